"""The page on which a segment's rate changes are typed, and the formulas of the on-level factors that they give."""

import numpy as np

from engine.core.results import Input, Table, column, ref
from engine.reserving.a_priori_choices import RateChange, RateHistory
from engine.reserving.shares import HIGHEST_RATE, LOWEST_RATE

TABLE = "rate_changes"
# Enough to paste a long history into.
LEAST_ROWS = 30
SPARE_ROWS = 10


def rate_change_table(history: RateHistory, segment: str) -> Table:
    """The changes as they were typed, with blank rows under them."""
    row_count = max(LEAST_ROWS, len(history.changes) + SPARE_ROWS)
    changes = [*history.changes, *[RateChange()] * (row_count - len(history.changes))]
    levels = np.full(row_count, np.nan)
    level_formulas: list[str | None] = [None] * row_count
    if history.on_level:
        levels[history.counted_rows] = history.on_level.levels[1:]
        for row, level_before in zip(history.counted_rows, _level_refs(history), strict=False):
            level_formulas[row] = f"{level_before}*(1+{ref(TABLE, 'change', row)})"

    date_inputs = []
    size_inputs = []
    for row, change in enumerate(changes):
        address = {"sets": TABLE, "segment": segment, "row": row}
        has_date = change.effective is not None
        has_size = change.change is not None
        date_inputs.append(
            Input(address=address | {"part": "effective"}, kind="date", changed=has_date, reason=change.reason)
        )
        size_inputs.append(
            Input(
                address=address | {"part": "change"},
                changed=has_size,
                reason=change.reason,
                above=LOWEST_RATE,
                at_most=HIGHEST_RATE,
            )
        )
    dates = [change.effective.isoformat() if change.effective else None for change in changes]
    columns = [
        column("effective", "Policies written from", "text", dates).typed(date_inputs),
        column("change", "Rate change", "percent", [change.change for change in changes]).typed(size_inputs),
        column("level", "Rate level", "factor", levels).live(level_formulas),
        column("reason", "Note", "text", map(_note, changes)),
    ]
    return Table(
        key=TABLE, title="Rate changes. In a workbook their sizes recalculate, and their dates do not", columns=columns
    )


def _note(change: RateChange) -> str | None:
    if change.is_whole:
        return change.reason or None
    return None if change.is_blank else "Not used until it has both a date and a size"


def _level_refs(history: RateHistory) -> list[str]:
    """Each rate level, from the one before any change."""
    return ["1", *(ref(TABLE, "level", row) for row in history.counted_rows)]


def on_level_formula(history: RateHistory, origin: int) -> str | None:
    """One origin's entry in `OnLevel.factors`."""
    if history.on_level is None:
        return None
    levels = _level_refs(history)
    portions = history.on_level.portions[origin].tolist()
    earned = [f"{portion!r}*{level}" for portion, level in zip(portions, levels, strict=True) if portion]
    return f"{levels[-1]}/({'+'.join(earned)})"
