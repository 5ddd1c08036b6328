"""The cells of a linear model's Relativities that are typed into: fixed relativities, and band edges."""

from collections.abc import Mapping

from engine.core.results import Findings, Input, Page, Table, column
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.pages.linear import RELATIVITIES_KEY

# What an input's address says that it sets.
RELATIVITY = "relativity"
EDGE = "edge"
BANDS_KEY = "bands:"
# Empty cells under the edges, to type or paste more into.
SPARE_EDGES = 12


def with_term_grids(findings: Findings, terms: Mapping[str, TermOptions], may_fix: bool) -> Findings:
    """With inputs on the page of each predictor's relativities."""
    pages = []
    for page in findings.pages:
        if page.chart and page.tables[0].key == RELATIVITIES_KEY + page.name:
            pages.append(_with_grids(page, terms.get(page.name, TermOptions()), may_fix))
        else:
            pages.append(page)
    return findings.model_copy(update={"pages": pages})


def _with_grids(page: Page, term: TermOptions, may_fix: bool) -> Page:
    assert page.chart is not None
    table = page.tables[0]
    tables = [table]
    groups = table["group"].values
    if table.has("base") and table.has("start") and len(set(groups)) < len(groups):
        tables.append(_band_table(table, page.name))
    if may_fix and table.has("base") and table["base"].values[0]:
        tables[-1] = _with_fixable_levels(tables[-1], page.name, term)
    if page.chart.edges:
        tables.append(_edge_grid(page.name, page.chart.edges.at, term))
    return page.model_copy(update={"tables": tables, "chart_leads": True})


def fixed_rows(page: Page) -> list[int]:
    """The rows of a page's first table whose relativities the analyst typed, there or in the table of bands."""
    first = page.tables[0]
    bands = next((table for table in page.tables if table.key == BANDS_KEY + page.name), None)
    if bands is None:
        return [row for row, field in first["relativity"].inputs.items() if field.changed]
    fixed = {bands["group"].values[row] for row, field in bands["relativity"].inputs.items() if field.changed}
    return [row for row, group in enumerate(first["group"].values) if group in fixed]


def _band_table(slices: Table, name: str) -> Table:
    """One row for each band of a number, which the chart shows in finer slices."""
    groups = slices["group"].values
    bands = list(dict.fromkeys(groups))
    firsts = [groups.index(band) for band in bands]
    relativity = slices["relativity"]
    columns = [
        column("level", "Band", "text", bands),
        column("relativity", relativity.title, "factor", [relativity.values[row] for row in firsts]),
        column("group", "Group", "text", bands).hidden(),
        column("base", "Base", "text", slices["base"].values[: len(bands)]).hidden(),
    ]
    return Table(key=BANDS_KEY + name, title=f"Bands of {name}", columns=columns)


def _with_fixable_levels(table: Table, name: str, term: TermOptions) -> Table:
    """The rows of one group share a relativity, so typing in any of them fixes all."""
    base = table["base"].values[0]
    inputs: list[Input | None] = []
    for level, group in zip(table["level"].values, map(str, table["group"].values), strict=True):
        field = Input(
            address={"sets": RELATIVITY, "term": name, "group": group, "level": level},
            changed=group in term.fixed,
            reason=term.reasons.get(group, ""),
            above=0,
        )
        # The row that stands for all the smallest levels is no level itself.
        is_level = level == group or group in term.groups or table.has("start")
        inputs.append(field if is_level and group != base else None)
    typed = table["relativity"].typed(inputs)
    return table.model_copy(update={"columns": [typed if old.key == typed.key else old for old in table.columns]})


def edge_name(edge: float) -> str:
    """What an edge's reason is kept under, beside those of the fixed levels."""
    return f"edge at {edge:.10g}"


def _edge_grid(name: str, edges: tuple[float, ...], term: TermOptions) -> Table:
    """Delete takes an edge out, and a number in an empty cell adds one."""
    inputs = []
    for edge in edges:
        address = {"sets": EDGE, "term": name, "at": edge}
        # An edge that was typed or dragged has a reason, if only a blank one.
        reason = term.reasons.get(edge_name(edge))
        inputs.append(Input(address=address, changed=reason is not None, removable=True, reason=reason or ""))
    inputs += [Input(address={"sets": EDGE, "term": name, "spare": spare}) for spare in range(SPARE_EDGES)]
    title = "Knots" if term.shape in ("piecewise", "spline") else "Band edges"
    values = column("edge", title, "number", [*edges, *[None] * SPARE_EDGES])
    return Table(key=f"edges:{name}", title=title, columns=[values.typed(inputs)])
