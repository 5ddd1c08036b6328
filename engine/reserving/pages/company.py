"""The Company tab: what is booked by line and by origin."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import (
    Chart,
    Check,
    Column,
    Cure,
    Findings,
    Headline,
    Mark,
    Metric,
    Page,
    Table,
    column,
    metric,
    ref,
)
from engine.reserving.close.company import Company, Line
from engine.reserving.pages.company_flows import COMPANY, company_flows
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.pages.reinsurance import BY_LINE as NET_LINES
from engine.reserving.pages.totals import (
    LABEL,
    OPEN,
    coverage,
    label_columns,
    left_out_notes,
    linked_column,
    reserve_columns,
    segments_table,
    totals,
)
from engine.reserving.projection import Projection

TITLES = {"paid": "Paid", "case": "Case reserves", "ibnr": "IBNR", "unpaid": "Unpaid", "ultimate": "Ultimate"}
METRIC_TITLES = {
    "paid": "Paid to date",
    "case": "Booked case reserves",
    "ibnr": "Booked IBNR",
    "unpaid": "Booked unpaid",
}
RESERVES = ("case", "ibnr", "unpaid")


def company_findings(company: Company, links: Links, further: list[Column], net: Array | None) -> Findings:
    """The answer of a close. `further` columns have a row for each line, and `net` is each line's net unpaid."""
    flows = company_flows(company, links, net)
    figures = [*further, *flows.columns]
    if net is not None:
        cells = [ref(NET_LINES, "net_unpaid", row) for row in range(len(net))]
        figures.append(linked_column("net_unpaid", "Net unpaid", net, cells, links))
    findings = Findings(metrics=_metrics(company, links), headlines=_headlines(company, has_net=net is not None))
    if company.book.segment_names:
        page = _lines_page(company, links, figures)
        findings += Findings(pages=[page], notes=left_out_notes(company.outcomes, COMPANY), checks=_warned(company))
    if len(company.outcomes) > 1:
        findings += Findings(pages=_origins_pages(company, links))
    return findings + flows.findings


def net_unpaid(net: Findings) -> Array | None:
    """By line, from the Net tab's findings, where there is reinsurance."""
    return np.array(net.table(NET_LINES)["net_unpaid"].values, float) if net.has("net_unpaid") else None


def _warned(company: Company) -> list[Check]:
    """The warnings of the lines that are not open, each with the way to its line."""
    if len(company.outcomes) == 1:
        return []
    checks = []
    for line in company.lines:
        warnings = [note.text for note in line.projection.notes if note.level == "warning"]
        if warnings and line.segment != company.model.segment:
            opener = Cure(label=f"Open {line.segment}", changes={"options": {"segment": line.segment}})
            first, *others = warnings
            title = first.removesuffix(".")
            evidence = " ".join(others) or "The line's own pages show the figures."
            checks.append(Check(id="warning", title=title, evidence=evidence, segment=line.segment, cure=opener))
    return checks


def _metrics(company: Company, links: Links) -> list[Metric]:
    metrics = totals(company.outcomes, links, with_error=not company.has_range)
    for key, title in METRIC_TITLES.items():
        if company.has(key):
            formula = total_of(key, "segments") if len(company.outcomes) > 1 else amount_formula(company.lines[0], key)
            total = company.totals(key).sum()
            metrics.append(metric(key, title + coverage(company.outcomes), "money", total, links.formula(formula)))
    return metrics


def _headlines(company: Company, has_net: bool) -> list[Headline]:
    keys = ["unpaid", "case", "ibnr"] if company.has("case") else ["reserve", "ultimate"]
    # A metric's own title says when it leaves a line out.
    is_whole = len(company.lines) == len(company.outcomes)
    headlines = [Headline(key=key, title=TITLES.get(key, "") if is_whole else "") for key in keys]
    return [*headlines, Headline(key="net_unpaid" if has_net else "reserve_p75")]


def amount_formula(line: Line, key: str, row: int | None = None) -> str:
    """One of `Line.amounts` on the line's own tables: an origin's, or else the total."""

    def cell(table: str, name: str) -> str:
        return total_of(name, table) if row is None else ref(table, name, row)

    if key == "ultimate":
        return cell("origins", "ultimate")
    if "case" not in line.amounts:
        return cell("origins", "latest" if key == "paid" else "reserve")
    if key == "paid":
        return f"({cell('origins', 'ultimate')}-{cell('booked', 'unpaid')})"
    return cell("booked", key)


def amount_column(company: Company, key: str, links: Links, table: str = "segments") -> Column:
    """One of `Line.amounts`, with a row for each line."""
    formulas = [
        links.into(line.projection, amount_formula(line, key)) if key in line.amounts else None
        for line in company.lines
    ]
    return linked_column(key, TITLES[key], company.totals(key), formulas, links, table)


def line_names(company: Company) -> list[Column]:
    """The columns that name each line in a table of lines."""
    if not company.book.segment_names:
        return [column("segment", "Line", "text", ["All"])]
    return label_columns(company.book.segment_names, [line.labels for line in company.lines])


def _lines_page(company: Company, links: Links, more: list[Column]) -> Page:
    outcomes = company.outcomes
    latest, ultimate, reserve = reserve_columns(outcomes, links)
    known = [key for key in ("paid", *RESERVES) if any(key in line.amounts for line in company.lines)]
    amounts = [_with_refusals(company, amount_column(company, key, links)) for key in known]
    further = [_with_refusals(company, figures) for figures in more]
    if company.has("paid"):
        columns = [*amounts, *further, ultimate, latest.hidden(), reserve.hidden()]
    else:
        columns = [latest, *amounts, *further, ultimate, reserve.hidden() if amounts else reserve]
    table = segments_table(company.book, outcomes, columns, with_info=False).model_copy(
        update={"title": "Booked, by line"}
    )
    chart = _reserve_chart(company, "line", LABEL)
    page = Page(tab=COMPANY, name="By line", chart=chart, tables=[table], tools=[OPEN])
    return page.as_answer() if len(outcomes) > 1 else page


def _reserve_chart(company: Company, by: str, x: str) -> Chart:
    if company.has("case"):
        marks = [Mark(kind="bars", y="case"), Mark(kind="bars", y="ibnr")]
        return Chart(title=f"Case reserves and IBNR by {by}", x=x, y_title="Amount", marks=marks)
    title = company.lines[0].projection.triangle.reserve_title
    return Chart(title=f"{title} by {by}", x=x, y_title=title, marks=[Mark(kind="bars", y="reserve")])


def _with_refusals(company: Company, by_line: Column) -> Column:
    """With a blank row for each segment that could not be projected."""
    values = list(by_line.values)
    formulas = list(by_line.formulas)
    for row, outcome in enumerate(company.outcomes):
        if not isinstance(outcome, Projection):
            values.insert(row, None)
            if formulas:
                formulas.insert(row, None)
    return by_line.model_copy(update={"values": values, "formulas": formulas})


def _origins_pages(company: Company, links: Links) -> list[Page]:
    """The lines added origin by origin, and each line's origins, from which the workbook adds them."""
    keys = [key for key in TITLES if company.has(key)]
    origins = [origin for line in company.lines for origin in line.record.origins]
    starts = [start for line in company.lines for start in line.record.starts]
    in_order = list(dict.fromkeys(origin for _, origin in sorted(zip(starts, origins, strict=True))))
    positions = {origin: position for position, origin in enumerate(in_order)}
    groups = np.array([positions[origin] for origin in origins])
    labels = [line.labels for line in company.lines for _ in line.record.origins]

    added = [column("origin", "Origin", "text", in_order)]
    listed = [*label_columns(company.book.segment_names, labels), column("origin", "Origin", "text", origins)]
    for key in keys:
        amounts = np.concatenate([line.amounts[key] for line in company.lines])
        listed.append(linked_column(key, TITLES[key], amounts, _origin_formulas(company, key, links), links, "by_line"))
        sums = _sums_by_origin(key, len(in_order))
        added.append(linked_column(key, TITLES[key], np.bincount(groups, amounts), sums, links, "by_origin"))
    by_origin = Table(key="by_origin", title="Booked, by origin", columns=added)
    by_line = Table(key="by_line", title="Booked, by line and origin", columns=listed)
    if company.has("case"):
        chart = _reserve_chart(company, "origin", "origin")
    else:
        chart = Chart(
            title="Ultimate by origin", x="origin", y_title="Ultimate", marks=[Mark(kind="bars", y="ultimate")]
        )
    return [
        Page(tab=COMPANY, name="By origin", chart=chart, tables=[by_origin]),
        Page(tab=COMPANY, name="By line and origin", tables=[by_line]),
    ]


def _origin_formulas(company: Company, key: str, links: Links) -> list[str | None]:
    if not links.is_live:
        return []
    return [
        links.into(line.projection, amount_formula(line, key, row))
        for line in company.lines
        for row in range(len(line.record.origins))
    ]


def _sums_by_origin(key: str, count: int) -> list[str]:
    origins = ref("by_line", "origin")
    return [f"SUMPRODUCT(({origins}={ref('by_origin', 'origin', row)})*{ref('by_line', key)})" for row in range(count)]
