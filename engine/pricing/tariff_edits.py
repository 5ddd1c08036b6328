"""What each edit on a factor table does to a tariff's adjustments."""

from collections.abc import Sequence

from engine.core.model import Edit
from engine.core.results import Entry, Page
from engine.pricing.pages.factor_tables import (
    CLEAR,
    RELATIVITY,
    SMOOTH,
    STEP,
    USUAL_STEP,
    adjustment_addresses,
    cells_shown,
    shown_bases,
)
from engine.pricing.tariff.adjusting import Adjustment


def edited(adjustments: Sequence[Adjustment], edit: Edit) -> list[Adjustment]:
    """After a relativity, a step or a reason is typed, or a tool is used."""
    page = edit.page
    revised = list(adjustments)
    if edit.entries:
        for entry in edit.entries:
            if entry.address["sets"] == RELATIVITY:
                revised = _with_relativity(revised, entry, page)
            else:
                revised = _with_detail(revised, entry)
        return revised
    if edit.tool == CLEAR.key:
        return [adjustment for adjustment in adjustments if adjustment.table != page.name]
    cells = cells_shown(page)
    levels = tuple(cells[row] for row in edit.rows)
    bases = shown_bases(page)
    if edit.tool == SMOOTH.key:
        # An average on the log scale is the same against any of the table's own levels.
        bases.pop(page.name, None)
        return [*revised, Adjustment(table=page.name, action="smooth", levels=levels, base=bases)]
    return [*revised, Adjustment(table=page.name, action="round", levels=levels, value=USUAL_STEP, base=bases)]


def _with_relativity(adjustments: list[Adjustment], entry: Entry, page: Page) -> list[Adjustment]:
    """A typed figure is the last word on its cell. Delete gives the cell back its fitted figure."""
    cell = entry.address["cell"]
    cells = cells_shown(page)
    relativities = page.tables[0]["relativity"]
    row = cells.index(cell)
    reaching = [number for number, adjustment in enumerate(adjustments) if adjustment.reaches(page.name, cell)]
    only_reason_is_new = entry.value == relativities.values[row] and entry.reason != relativities.inputs[row].reason
    if reaching and only_reason_is_new:
        revised = list(adjustments)
        revised[reaching[-1]] = adjustments[reaching[-1]].but(reason=entry.reason)
        return revised

    revised = []
    for number, adjustment in enumerate(adjustments):
        is_superseded = number in reaching and (entry.value is None or adjustment.action == "override")
        if not is_superseded:
            revised.append(adjustment)
        elif others := [other for other in adjustment.levels or cells if other != cell]:
            revised.append(adjustment.but(levels=others))
    if entry.value is not None:
        override = Adjustment(table=page.name, action="override", levels=(cell,), base=shown_bases(page))
        revised.append(override.but(value=entry.value, reason=entry.reason))
    return revised


def _with_detail(adjustments: list[Adjustment], entry: Entry) -> list[Adjustment]:
    """With one adjustment's step or reason as typed."""
    revised = []
    for adjustment, address in zip(adjustments, adjustment_addresses(adjustments), strict=True):
        if address != entry.address["of"]:
            revised.append(adjustment)
        elif entry.address["sets"] == STEP:
            revised.append(adjustment.but(value=entry.value or USUAL_STEP, reason=entry.reason or adjustment.reason))
        else:
            revised.append(adjustment.but(reason=entry.value or ""))
    return revised
