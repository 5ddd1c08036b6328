"""The cells of a linear model's Relativities that are typed into: fixed relativities, and band edges."""

from collections.abc import Mapping

from engine.core.results import Findings, Input, Page, Table, column
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.pages.linear import RELATIVITIES_KEY

# What an input's address says that it sets.
RELATIVITY = "relativity"
EDGE = "edge"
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
    if may_fix and table.has("base") and table["base"].values[0]:
        table = _with_fixable_levels(table, page.name, term)
    tables = [table]
    if page.chart.edges:
        tables.append(_edge_grid(page.name, page.chart.edges.at, term))
    return page.model_copy(update={"tables": tables, "chart_leads": True})


def _with_fixable_levels(table: Table, name: str, term: TermOptions) -> Table:
    """The rows of one band or group share a relativity, so typing in any of them fixes all."""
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
        inputs.append(Input(address=address, changed=True, reason=term.reasons.get(edge_name(edge), "")))
    inputs += [Input(address={"sets": EDGE, "term": name, "spare": spare}) for spare in range(SPARE_EDGES)]
    title = "Knots" if term.shape in ("piecewise", "spline") else "Band edges"
    values = column("edge", title, "number", [*edges, *[None] * SPARE_EDGES])
    return Table(key=f"edges:{name}", title=title, columns=[values.typed(inputs)])
