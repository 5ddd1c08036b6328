"""The tariff's factor tables, whose relativities are typed over, each with the list of its adjustments."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.formats import shown
from engine.core.results import Address, Chart, Column, Input, Mark, Page, Table, Tool, column
from engine.pricing.tariff.adjusting import Adjustment
from engine.pricing.tariff.rating import RatingTable, TariffScorer
from engine.pricing.tariff.rebasing import interaction_bases, lost_bases, restating_factors

TAB = "Factor tables"
MOST_CHARTED_LEVELS = 1_000
# Starts the key of a column that holds an interaction's base level.
BASE_KEY = "base:"
# What an input's address says that it sets.
RELATIVITY = "relativity"
STEP = "step"
REASON = "reason"
USUAL_STEP = 0.05
SMOOTH = Tool(key="smooth", label="Smooth", about="Average the selected levels, or all, with their neighbours.")
ROUND = Tool(key="round", label="Round", about=f"Round the selected levels, or all, to {USUAL_STEP} at first.")
CLEAR = Tool(key="clear", label="Clear", about="Remove this table's adjustments.")


def table_key(table: RatingTable) -> str:
    """The key by which the workbook's formulas find it."""
    return f"factors:{table.name}"


def table_pages(
    tariff: TariffScorer, fitted: TariffScorer, exposures: list[Array], adjustments: Sequence[Adjustment]
) -> list[Page]:
    """Each factor table, before and after its adjustments."""
    pages = []
    for table, unadjusted, cell_exposures in zip(tariff.tables, fitted.tables, exposures, strict=True):
        bases = interaction_bases(unadjusted, fitted.tables)
        made = [adjustment for adjustment in adjustments if adjustment.table == table.name]
        page = _table_page(table, unadjusted, cell_exposures, bases, made)
        if made:
            grid = _adjustment_grid(unadjusted, fitted.tables, made)
            page = page.model_copy(update={"tables": [*page.tables, grid]})
        pages.append(page)
    return pages


def _table_page(
    table: RatingTable, fitted: RatingTable, exposures: Array, bases: dict[str, str], adjustments: list[Adjustment]
) -> Page:
    relativities = column("relativity", "Tariff", "factor", table.relativities)
    columns = [
        *level_columns(table),
        column("exposure", "Exposure", "money", exposures, exposures.sum()),
        column("fitted", "Fitted", "factor", fitted.relativities),
        relativities.as_input().typed(_relativity_inputs(fitted, adjustments)),
    ]
    for name, level in bases.items():
        columns.append(column(f"{BASE_KEY}{name}", f"Base {name}", "text", [level] * len(exposures)).hidden())
    title = f"Relativities by {table.name}"
    tables = [Table(key=table_key(table), title=title, columns=columns)]
    chart = None
    if len(table.axes) == 1 and len(exposures) <= MOST_CHARTED_LEVELS:
        marks = [
            Mark(kind="bars", y="exposure", backdrop=True),
            Mark(kind="line" if table.axes[0].is_banded else "points", y="relativity"),
            Mark(kind="crosses", y="fitted"),
        ]
        chart = Chart(title=title, x="level_0", y_title="Relativity", marks=marks)
    tools = [SMOOTH, ROUND, CLEAR] if len(table.axes) == 1 else [ROUND, CLEAR]
    return Page(tab=TAB, name=table.name, chart=chart, tables=tables, tools=tools, chart_leads=True)


def level_columns(table: RatingTable) -> list[Column]:
    """Each cell's levels, and for the formulas the edges of those that are bands."""
    cells = table.cells
    columns = []
    for side, axis in enumerate(table.axes):
        levels = [cell[side] for cell in cells]
        columns.append(column(f"level_{side}", axis.name, "text", levels))
        if axis.is_banded:
            bounds = dict(zip(axis.levels, axis.bounds(), strict=True))
            lower, upper = zip(*(bounds[level] for level in levels), strict=True)
            columns.append(column(f"from_{side}", "From", "number", lower).hidden())
            columns.append(column(f"below_{side}", "Below", "number", upper).hidden())
    return columns


def _relativity_inputs(fitted: RatingTable, adjustments: list[Adjustment]) -> list[Input]:
    """A cell has the reason of the last adjustment that reached it."""
    cells = fitted.cell_names
    reasons = {cell: adjustment.reason for adjustment in adjustments for cell in adjustment.levels or cells}
    inputs = []
    for cell, relativity in zip(cells, fitted.relativities.tolist(), strict=True):
        address = {"sets": RELATIVITY, "table": fitted.name, "cell": cell}
        inputs.append(
            Input(address=address, changed=cell in reasons, old=relativity, reason=reasons.get(cell, ""), above=0)
        )
    return inputs


def adjustment_addresses(adjustments: Sequence[Adjustment]) -> list[Address]:
    """What each does and where, and how many like it come before."""
    addresses: list[Address] = []
    seen: list[Address] = []
    for adjustment in adjustments:
        address = {"table": adjustment.table, "action": adjustment.action, "levels": list(adjustment.levels)}
        addresses.append(address | {"repeat": seen.count(address)})
        seen.append(address)
    return addresses


def _against_other_bases(table: RatingTable, fitted: list[RatingTable], adjustment: Adjustment) -> str | None:
    """Its base levels, if the table now stands against others, and what an override comes to against those."""
    bases = adjustment.base or {}
    if lost_bases(table, fitted, bases):
        return f"{adjustment.stated_against}: gone"
    restating = restating_factors(table, fitted, bases)
    if np.allclose(restating, 1):
        return None
    cells = [row for row, cell in enumerate(table.cell_names) if adjustment.reaches(table.name, cell)]
    if adjustment.action == "override" and adjustment.value and len(cells) == 1:
        return f"{adjustment.stated_against}: now {shown('factor', adjustment.value / restating[cells[0]])}"
    return adjustment.stated_against


def _adjustment_grid(table: RatingTable, fitted: list[RatingTable], adjustments: list[Adjustment]) -> Table:
    steps: list[Input | None] = []
    reasons = []
    for adjustment, address in zip(adjustments, adjustment_addresses(adjustments), strict=True):
        step = Input(
            address={"sets": STEP, "of": address}, changed=adjustment.value != USUAL_STEP, old=USUAL_STEP, above=0
        )
        steps.append(step if adjustment.action == "round" else None)
        reasons.append(Input(address={"sets": REASON, "of": address}, changed=bool(adjustment.reason)))
    columns = [
        column("what", "Adjustment", "text", [adjustment.in_brief for adjustment in adjustments]),
        column("value", "To", "number", [adjustment.value for adjustment in adjustments]).typed(steps),
        column("reason", "Reason", "text", [adjustment.reason or None for adjustment in adjustments]).typed(reasons),
    ]
    against = [_against_other_bases(table, fitted, adjustment) for adjustment in adjustments]
    if any(against):
        columns.insert(-1, column("against", "Against base", "text", against))
    return Table(key=f"adjustments:{table.name}", title="Adjustments, in order", columns=columns)


def cells_shown(page: Page) -> list[str]:
    """The name of the cell on each row of a factor table's page."""
    sides = [side.values for side in page.tables[0].columns if side.key.startswith("level_")]
    return [" / ".join(map(str, levels)) for levels in zip(*sides, strict=True)]


def shown_bases(page: Page) -> dict[str, str]:
    """The base levels that the relativities on a factor table's page stand against."""
    table = page.tables[0]
    exposures = np.array(table["exposure"].values)
    base_rows = np.flatnonzero(np.array(table["fitted"].values) == 1)
    bases = {}
    for side in table.columns:
        if side.key.startswith("level_") and len(base_rows):
            # Merged levels share the base, and the largest is the least likely to go.
            bases[side.title] = str(side.values[base_rows[exposures[base_rows].argmax()]])
        elif side.key.startswith(BASE_KEY):
            bases[side.key.removeprefix(BASE_KEY)] = str(side.values[0])
    return bases
