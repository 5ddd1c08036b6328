"""The Company tab: what is booked by line and by origin, and when it is to be paid."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.results import (
    Chart,
    Column,
    Findings,
    Headline,
    Mark,
    Metric,
    Page,
    Table,
    column,
    metric,
    ref,
    warning,
)
from engine.reserving.close.company import Company, Line
from engine.reserving.methods.cash_flows import CashFlows
from engine.reserving.pages.cash_flows import cash_flow_page, flows_page
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.pages.run_off_formulas import run_off_formula
from engine.reserving.pages.totals import (
    LABEL,
    OPEN,
    coverage,
    label_columns,
    linked_column,
    reserve_columns,
    segment_notes,
    segments_table,
    totals,
)
from engine.reserving.projection import Live, Projection

COMPANY = "Company"
TITLES = {"paid": "Paid", "case": "Case reserves", "ibnr": "IBNR", "unpaid": "Unpaid", "ultimate": "Ultimate"}
METRIC_TITLES = {
    "paid": "Paid to date",
    "case": "Booked case reserves",
    "ibnr": "Booked IBNR",
    "unpaid": "Booked unpaid",
}
RESERVES = ("case", "ibnr", "unpaid")


def company_findings(company: Company, links: Links, more: list[Column]) -> Findings:
    """The answer of a close. `more` holds further columns for the table of lines, with a row for each line."""
    metrics = totals(company.outcomes, links, with_error=not company.has_range)
    for key in ("paid", *RESERVES):
        if company.has(key):
            formula = total_of(key, "segments") if len(company.outcomes) > 1 else amount_formula(company.lines[0], key)
            title = METRIC_TITLES[key] + coverage(company.outcomes)
            metrics.append(metric(key, title, "money", company.totals(key).sum(), links.formula(formula)))
    reserve = "unpaid" if company.has("unpaid") else "reserve"
    parts = ["case", "ibnr"] if company.has("case") else ["ultimate"]
    headlines = [
        Headline(key=key, title=TITLES.get(key, "") if len(company.lines) == len(company.outcomes) else "")
        for key in (reserve, *parts, "reserve_p75")
    ]
    findings = Findings(metrics=metrics, headlines=headlines)

    discounted = _discounted_column(company, links)
    if company.book.segment_names:
        figures = [*more, discounted] if discounted else more
        findings += Findings(
            pages=[_lines_page(company, links, figures)], notes=segment_notes(company.outcomes, COMPANY)
        )
    if len(company.outcomes) > 1:
        findings += Findings(pages=[_origins_page(company, links), _flows_page(company, links)])
    if discounted:
        findings += Findings(metrics=[_discounted_metric(company, discounted, links)])
        if not company.has("paid"):
            text = "Only a paid triangle's development is cash. Set the basis to paid, if it is."
            findings += Findings(notes=[warning(text)])
    return findings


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


def line_cash_flow_page(line: Line, spot_rates: tuple[float, ...]) -> Page:
    """Every period is listed, as an edit in the workbook may bring payments into one that has none."""
    payments = line.payments
    if payments.triangle.paired and line.projection.live:
        cell = run_off_formula(payments.triangle, line.projection.cover)
        payments = replace(payments, live=Live(ultimate=line.projection.live.ultimate, cell=cell))
    return cash_flow_page(payments, line.flows, spot_rates)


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
    table = segments_table(company.book, outcomes, columns).model_copy(update={"title": "Booked, by line"})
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


def _discounted_column(company: Company, links: Links) -> Column | None:
    present_values = company.present_values()
    if present_values is None:
        return None
    formulas = [
        links.into(line.projection, total_of("discounted" if method.discount else "flow", "cash_flows"))
        for line, method in zip(company.lines, company.methods, strict=True)
    ]
    return linked_column("discounted", "Discounted", present_values, formulas, links)


def _discounted_metric(company: Company, discounted: Column, links: Links) -> Metric:
    title = f"{company.lines[0].payments.triangle.reserve_title}, discounted{coverage(company.outcomes)}"
    formula = total_of("discounted", "segments" if len(company.outcomes) > 1 else "cash_flows")
    return metric("discounted_reserve", title, "money", discounted.total, links.formula(formula))


def _origins_page(company: Company, links: Links) -> Page:
    """The lines added origin by origin, and below that each line's origins, from which the workbook adds them."""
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
    tables = [
        Table(key="by_origin", title="Booked, by origin", columns=added),
        Table(key="by_line", title="Booked, by line and origin", columns=listed),
    ]
    if company.has("case"):
        chart = _reserve_chart(company, "origin", "origin")
    else:
        chart = Chart(
            title="Ultimate by origin", x="origin", y_title="Ultimate", marks=[Mark(kind="bars", y="ultimate")]
        )
    return Page(tab=COMPANY, name="By origin", chart=chart, tables=tables)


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


def _flows_page(company: Company, links: Links) -> Page:
    """The lines' flows added period by period. Each is discounted at its own line's rates."""
    longest = max(company.lines, key=lambda line: len(line.flows.amounts))
    periods = len(longest.flows.amounts)
    flows = np.zeros((len(company.lines), periods))
    discounted = np.zeros_like(flows)
    for row, (line, method) in enumerate(zip(company.lines, company.methods, strict=True)):
        amounts = line.flows.amounts
        flows[row, : len(amounts)] = amounts
        discounted[row, : len(amounts)] = amounts * line.flows.discount_factors(method.discount or (0,))

    def formulas(is_discounted: bool) -> list[str]:
        if not links.is_live:
            return []
        return [_period_formula(company, period, is_discounted, links) for period in range(periods)]

    in_all = CashFlows(amounts=flows.sum(axis=0), years=longest.flows.years)
    page = flows_page("company_flows", longest.payments.triangle, in_all, (), formulas(is_discounted=False))
    if any(method.discount for method in company.methods):
        page = _with_discounted(page, discounted.sum(axis=0), formulas(is_discounted=True), links)
    return page.model_copy(update={"tab": COMPANY, "name": "Cash flows"})


def _period_formula(company: Company, period: int, is_discounted: bool, links: Links) -> str:
    cells = []
    for line, method in zip(company.lines, company.methods, strict=True):
        if period < len(line.flows.amounts):
            key = "discounted" if is_discounted and method.discount else "flow"
            cells.append(links.into(line.projection, ref("cash_flows", key, period)))
    return "+".join(filter(None, cells))


def _with_discounted(page: Page, amounts: Array, formulas: list[str], links: Links) -> Page:
    assert page.chart is not None
    table = page.tables[0]
    discounted = linked_column("discounted", "Discounted", amounts, formulas, links, table.key)
    chart = page.chart.model_copy(update={"marks": [*page.chart.marks, Mark(kind="bars", y="discounted")]})
    table = table.model_copy(update={"columns": [*table.columns, discounted]})
    return page.model_copy(update={"chart": chart, "tables": [table]})
