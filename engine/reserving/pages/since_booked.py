"""The Movement tab: the reserve since the last booked close, actual against expected, and the ultimates' history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Chart, Column, Findings, Mark, Note, Page, Table, column, info, metric, ref, warning
from engine.reserving.close.company import Change, Line
from engine.reserving.close.record import BookedClose, BookedLine
from engine.reserving.close.since_booked import STEPS, actual_over_expected, booked_share, gross_movement, shared_rows
from engine.reserving.pages.company import amount_formula
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.pages.totals import label_columns, linked_column

MOVEMENT = "Movement"
TITLES = {
    "opening": "Opening",
    "paid": "Paid",
    "experience": "Experience",
    "assumptions": "Assumptions",
    "new": "New losses",
    "closing": "Closing",
}


def movement_findings(changes: list[Change], closes: list[BookedClose], now: BookedClose, links: Links) -> Findings:
    """The company's pages. `closes` are those that were booked, oldest first."""
    last = closes[-1]
    by_line = _movement_table(changes, now, links)
    amounts = [sum(getattr(change.movement, step) for change in changes) for step in STEPS]
    formulas = [total_of(step, "movement") for step in STEPS] if links.is_live else []
    waterfall = _waterfall("movement_steps", last, now, amounts, formulas)
    pages = [waterfall, Page(tab=MOVEMENT, name="Movement by line", tables=[by_line])]
    pages += _emergence_pages(changes, now, last)
    pages.append(_history_page("history", [*closes, now], changes, links))
    development = sum(change.movement.experience + change.movement.assumptions for change in changes)
    development_formula = f"{total_of('experience', 'movement')}+{total_of('assumptions', 'movement')}"
    metrics = [
        metric("opening", f"Booked at {last.when}", "money", last.reserve),
        metric("development", "Change on earlier losses", "money", development, links.formula(development_formula)),
    ]
    return Findings(metrics=metrics, pages=pages, notes=_notes(changes, last))


def line_movement_pages(change: Change, closes: list[BookedClose], now: BookedClose) -> list[Page]:
    """The same for one line of several. Its formulas are on its own tables."""
    amounts = [getattr(change.movement, step) for step in STEPS]
    steps = _step_formulas(change)
    pages = [_waterfall("line_movement", closes[-1], now, amounts, [steps.get(step) for step in STEPS])]
    pages += _emergence_by_origin([change], closes[-1], "line_actual_expected")
    pages.append(_history_page("line_history", [*closes, now], [change], Links.to_all([change.segment])))
    return [page.model_copy(update={"name": f"{change.segment}: {page.name.lower()}"}) for page in pages]


def _step_titles(close: BookedClose) -> dict[str, str]:
    """Without a paid triangle, the reserve is of what is still to be reported."""
    measure = close.lines[0].measure
    return TITLES if measure == "paid" else TITLES | {"paid": f"{measure or 'emerged'} since".capitalize()}


def _names(changes: list[Change], now: BookedClose) -> list[Column]:
    if not now.segment_names:
        return [column("segment", "Line", "text", ["All"])]
    width = len(now.segment_names)
    # A line that has gone may have been named by other columns.
    labels = [change.labels if len(change.labels) == width else (change.segment,) * width for change in changes]
    return label_columns(now.segment_names, labels)


def _movement_table(changes: list[Change], now: BookedClose, links: Links) -> Table:
    formulas = [_step_formulas(change) if links.is_live else {} for change in changes]
    columns = _names(changes, now)
    for step, title in _step_titles(now).items():
        amounts = np.array([getattr(change.movement, step) for change in changes], float)
        cells = [
            links.into(change.line.projection, by_step[step]) if change.line and step in by_step else None
            for change, by_step in zip(changes, formulas, strict=True)
        ]
        columns.append(linked_column(step, title, amounts, cells, links, "movement"))
    return Table(key="movement", title="Opening - paid + experience + assumptions + new = closing", columns=columns)


def _step_formulas(change: Change) -> dict[str, str]:
    """What an edit in the workbook moves is a change of assumption, or of the new losses."""
    line = change.line
    if line is None:
        return {}
    closing = amount_formula(line, "unpaid") if "unpaid" in line.amounts else total_of("reserve")
    if change.booked is None:
        return {"new": closing, "closing": closing}
    new_shares = enumerate((1 - booked_share(change.booked, line.record)).tolist())
    new = "+".join(f"{ref('origins', 'ultimate', row)}*{share!r}" for row, share in new_shares if share) or "0"
    moved = change.movement
    carried = float(moved.opening - moved.paid + moved.experience)
    return {"assumptions": f"{closing}-({new})-({carried!r})", "new": new, "closing": closing}


def _waterfall(
    key: str, last: BookedClose, now: BookedClose, amounts: list[float], formulas: Sequence[str | None]
) -> Page:
    paid = STEPS.index("paid")
    signed = [-amount if row == paid else amount for row, amount in enumerate(amounts)]
    cells = [f"-{formula}" if formula and row == paid else formula for row, formula in enumerate(formulas)]
    columns = [
        column("step", "Step", "text", _step_titles(now).values()),
        column("amount", "Amount", "money", signed).live(cells),
    ]
    title = f"From the reserve booked at {last.when} to that at {now.when}"
    mark = Mark(kind="waterfall", y="amount", levels=(0, len(STEPS) - 1))
    chart = Chart(title=title, x="step", y_title="Reserve", marks=[mark])
    return Page(tab=MOVEMENT, name="Movement", chart=chart, tables=[Table(key=key, title=title, columns=columns)])


def _emergence_pages(changes: list[Change], now: BookedClose, last: BookedClose) -> list[Page]:
    """By origin, and for several lines by line too."""
    pages = _emergence_by_origin(changes, last, "actual_expected")
    if len(changes) == 1 or not pages:
        return pages
    columns = _names(changes, now)
    for measure in _measures(changes):
        emerged = [change.emerged.get(measure) for change in changes]
        expected = np.array([part.expected.sum() if part else np.nan for part in emerged])
        actual = np.array([part.actual.sum() if part else np.nan for part in emerged])
        gross = np.array([gross_movement(part.actual, part.expected) if part else np.nan for part in emerged])
        columns += _emergence_columns(measure, expected, actual, gross)
    by_line = Table(
        key="actual_expected_by_line", title=f"Actual and expected since {last.when}, by line", columns=columns
    )
    return [*pages, Page(tab=MOVEMENT, name="Actual and expected by line", tables=[by_line])]


def _measures(changes: list[Change]) -> list[str]:
    return list(dict.fromkeys(measure for change in changes for measure in change.emerged))


def _emergence_by_origin(changes: list[Change], last: BookedClose, key: str) -> list[Page]:
    measures = _measures(changes)
    if not measures:
        return []
    origins = _in_order(change.line.record for change in changes if change.line)
    followed = {origin for change in changes for part in change.emerged.values() for origin in part.origins}
    origins = [origin for origin in origins if origin in followed]
    columns = [column("origin", "Origin", "text", origins)]
    marks = []
    for measure in measures:
        parts = [change.emerged[measure] for change in changes if measure in change.emerged]
        expected = _added(origins, [(part.origins, part.expected) for part in parts])
        actual = _added(origins, [(part.origins, part.actual) for part in parts])
        difference, *others = _emergence_columns(measure, expected, actual)
        columns += [difference, *others]
        marks.append(Mark(kind="bars", y=difference.key))
    title = f"Actual and expected since {last.when}"
    chart_title = f"Actual less expected since {last.when}: above zero is worse than expected"
    chart = Chart(title=chart_title, x="origin", y_title="Difference", marks=marks)
    table = Table(key=key, title=title, columns=columns)
    return [Page(tab=MOVEMENT, name="Actual and expected", chart=chart, tables=[table], table_leads=True)]


def _emergence_columns(measure: str, expected: Array, actual: Array, gross: Array | None = None) -> list[Column]:
    """The difference comes first. `gross` is each row's own gross movement, where a row is a whole line."""

    def amounts(name: str, title: str, values: Array) -> Column:
        key = f"{name}_{measure}" if measure else name
        return column(key, f"{title} {measure}".strip(), "money", values, np.nansum(values))

    gross_in_all = gross_movement(actual, expected) if gross is None else float(np.nansum(gross))
    ratios = actual_over_expected(actual, expected, gross_in_all if gross is None else gross)
    in_all = actual_over_expected(np.nansum(actual, keepdims=True), np.nansum(expected, keepdims=True), gross_in_all)
    return [
        amounts("difference", "A - E", actual - expected),
        amounts("actual", "Actual", actual),
        amounts("expected", "Expected", expected),
        column(f"ratio_{measure}".rstrip("_"), f"A / E {measure}".strip(), "percent", ratios, in_all[0]),
    ]


def _in_order(lines: Iterable[BookedLine]) -> list[str]:
    """The origins of all these lines, oldest first."""
    starts = {origin: start for line in lines for origin, start in zip(line.origins, line.starts, strict=True)}
    return sorted(starts, key=starts.__getitem__)


def _added(origins: list[str], parts: Iterable[tuple[Sequence[str], Iterable[float]]]) -> Array:
    """Amounts by origin, added over the lines. NaN where no line has the origin."""
    sums: dict[str, float] = defaultdict(float)
    for labels, amounts in parts:
        for origin, amount in zip(labels, amounts, strict=True):
            sums[origin] += amount
    return np.array([sums.get(origin, np.nan) for origin in origins])


def _history_page(key: str, closes: list[BookedClose], changes: list[Change], links: Links) -> Page:
    """A column for each close, of which the last is this one."""
    segments = {change.segment for change in changes}
    lines = [[line for line in close.lines if line.segment in segments] for close in closes]
    origins = _in_order(line for of_close in lines for line in of_close)
    ultimates = [_added(origins, [(line.origins, line.ultimates) for line in of_close]) for of_close in lines]
    columns = [column("origin", "Origin", "text", origins)]
    for close, amounts in zip(closes[:-1], ultimates[:-1], strict=True):
        name = close.valuation.isoformat() if close.valuation else close.when
        columns.append(column(name, close.when, "money", amounts, np.nansum(amounts)))
    new_shares = {change.line: _new_shares(change.booked, change.line.record) for change in changes if change.line}
    formulas = _ultimate_formulas(origins, {line: np.ones(len(line.record.origins)) for line in new_shares}, links)
    columns.append(linked_column("now", f"{closes[-1].when}, now", ultimates[-1], formulas, links, key))

    new_losses = [(line.record.origins, shares * line.record.ultimates) for line, shares in new_shares.items()]
    new = np.nan_to_num(_added(origins, new_losses))
    new_formulas = _ultimate_formulas(origins, new_shares, links)
    differences = [
        f"N({ref(key, 'now', row)})-N({ref(key, columns[-2].key, row)})-{ref(key, 'new', row)}"
        for row in range(len(origins))
    ]
    on_earlier_losses = np.nan_to_num(ultimates[-1]) - np.nan_to_num(ultimates[-2]) - new
    columns.append(linked_column("new", TITLES["new"], new, new_formulas, links, key))
    columns.append(linked_column("change", "Change on earlier losses", on_earlier_losses, differences, links, key))
    title = f"Change in the ultimate of the losses booked at {closes[-2].when}"
    chart = Chart(title=title, x="origin", y_title="Change", marks=[Mark(kind="bars", y="change")])
    table = Table(key=key, title="Each origin's ultimate, close by close", columns=columns)
    return Page(tab=MOVEMENT, name="History", chart=chart, tables=[table], table_leads=True)


def _new_shares(booked: BookedLine | None, now: BookedLine) -> Array:
    """For each origin, the share of its losses that the last close did not book."""
    return np.ones(len(now.origins)) if booked is None else 1 - booked_share(booked, now)


def _ultimate_formulas(origins: list[str], shares: dict[Line, Array], links: Links) -> list[str | None]:
    """For each origin, these shares of the lines' ultimates added up."""
    if not links.is_live:
        return []
    cells = defaultdict(list)
    for line, by_origin in shares.items():
        for row, (origin, share) in enumerate(zip(line.record.origins, by_origin.tolist(), strict=True)):
            ultimate = ref("origins", "ultimate", row)
            if share:
                cells[origin].append(links.into(line.projection, ultimate if share == 1 else f"{ultimate}*{share!r}"))
    return ["+".join(filter(None, cells[origin])) or None for origin in origins]


def _notes(changes: list[Change], last: BookedClose) -> list[Note]:
    notes = [info(f"The movement is from the close at {last.when}, as it was booked on {last.booked_on}.")]
    gone = []
    for change in changes:
        if change.booked and change.line is None:
            gone.append(change.segment)
        elif change.booked and change.line:
            old_rows, _ = shared_rows(change.booked, change.line.record)
            if len(old_rows) < len(change.booked.origins):
                gone += [f"{change.segment} {origin}".strip() for origin in np.delete(change.booked.origins, old_rows)]
    if gone:
        text = f"Booked at {last.when} and not in this close: {listing(gone)}."
        notes.append(warning(f"{text} The movement releases that reserve under Assumptions."))
    arrived = [change.segment for change in changes if change.booked is None]
    if arrived:
        notes.append(warning(f"Not booked at {last.when}, so all of the reserve is new: {listing(arrived)}."))
    return notes
