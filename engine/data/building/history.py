"""Whether a file of movements holds the whole history. Without the earlier ones, no cumulative figure is known."""

from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import Question, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.diagonals import Outline
from engine.data.building.placing import Placed

# Fewer transactions than this from origins that ended before the file begins may be late reports.
MANY_ROWS = 10
# A diagonal with this many figures is a busy one, and a triangle with this share of its cells filled is dense.
BUSY_CELLS = 3
DENSE = 0.6
# Months with no transactions are no chance between this many on either side with this many rows each.
FLANKING_MONTHS = 3
BUSY_MONTH_ROWS = 20


def from_first_record(
    outline: Outline, known: Array, observed: Array, are_transactions: bool, data: Data, account: Account
) -> Array:
    """The known cells. Movements that begin for several origins at once are an extract that starts late."""
    placed = outline.placed
    valuations = outline.cells.valuations
    on_first_diagonal = outline.seen.any(axis=0) & (valuations == observed[0])
    older = on_first_diagonal & (outline.cells.months > max(placed.origins.length, outline.cells.step))
    starts_late = older.sum() >= 2
    first = int(observed[0])
    where = ""
    if are_transactions:
        by_month = _rows_by_month(placed)
        firsts = (by_month > 0).argmax(axis=1) + placed.valuations.min()
        ended_before = placed.origins.starts + placed.origins.length < firsts[placed.segments]
        late_segments = np.flatnonzero(np.bincount(placed.segments[ended_before]) >= MANY_ROWS)
        first = int(firsts.min())
        if len(late_segments) and not starts_late:
            starts_late = True
            first = int(firsts[late_segments[0]])
            where = _of_segment(outline, late_segments[0])
    if not starts_late:
        return known
    begin = f"The movements{where} begin only in the period to {outline.date_name(first)}"
    begin += ", after the oldest origins ended"
    if not data.nothing_missing:
        raise Question(
            f"{begin}. What moved before then is unknown, so their link ratios and the reserve would be too high. "
            "Extract the whole history, add each origin's opening balance, or filter out those origins. If the first "
            "rows are opening balances, set `nothing_missing = true` under [data].",
            "nothing_missing",
            {True: "The first rows are opening balances"},
        )
    account.tell(f"{begin}. The first ones are taken as opening balances.")
    return np.asarray(known & (valuations >= observed[0]))


def check_empty_diagonals(
    outline: Outline, known: Array, observed: Array, are_transactions: bool, data: Data, account: Account
) -> None:
    """A period in which nothing at all moved, between busy ones, is more likely missing from the file."""
    valuations = outline.cells.valuations
    in_triangle = np.asarray(known.any(axis=0))
    empty = np.setdiff1d(valuations[in_triangle & (valuations > observed[0])], observed)
    if not len(empty):
        return
    seen = np.asarray(outline.seen.any(axis=0))
    is_dense = seen.sum() >= DENSE * (in_triangle & np.isin(valuations, observed)).sum()

    def is_busy(valuation: int) -> bool:
        return bool(seen[valuations == valuation].sum() >= BUSY_CELLS)

    suspects = []
    for valuation in empty[empty < observed[-1]]:
        following = np.searchsorted(observed, valuation)
        if is_busy(observed[following]) and (is_dense or is_busy(observed[following - 1])):
            suspects.append(valuation)
    if suspects and not data.nothing_missing:
        raise _ask_about_gap(f"No row is dated in the period to {listing(map(outline.date_name, suspects))}.")
    if outline.placed.origins.dated and not are_transactions:
        dates = listing(map(outline.date_name, empty))
        account.warn(f"No row is dated in the period to {dates}, so nothing moved in it. Check that none is missing.")


def check_empty_months(outline: Outline, data: Data) -> None:
    """A gap in busy transactions need not line up with a diagonal, or touch every segment."""
    if data.nothing_missing:
        return
    first = int(outline.placed.valuations.min())
    by_month = _rows_by_month(outline.placed)
    for segment in np.flatnonzero(by_month.max(axis=1) >= BUSY_MONTH_ROWS):
        rows = by_month[segment]
        for before, after in pairwise(np.flatnonzero(rows).tolist()):
            if after == before + 1 or before + 1 < FLANKING_MONTHS or first + before >= outline.cells.valuation:
                continue
            flanks = np.append(rows[before + 1 - FLANKING_MONTHS : before + 1], rows[after : after + FLANKING_MONTHS])
            if flanks.min() >= BUSY_MONTH_ROWS:
                raise _ask_about_gap(
                    f"No row{_of_segment(outline, int(segment))} is dated after {outline.date_name(first + before)} "
                    f"and by {outline.date_name(first + after - 1)}."
                )


def _rows_by_month(placed: Placed) -> Array:
    """By segment, and by month from the first row's."""
    months = placed.valuations - placed.valuations.min()
    width = int(months.max()) + 1
    return np.bincount(placed.segments * width + months, minlength=len(placed.keys) * width).reshape(-1, width)


def _of_segment(outline: Outline, segment: int) -> str:
    name = outline.segment_name(segment)
    return f" of {name}" if name else ""


def _ask_about_gap(finding: str) -> Question:
    return Question(
        f"{finding} If rows are missing, every later total is unknown: add them, or give cumulative figures. "
        "If nothing moved then, set `nothing_missing = true` under [data].",
        "nothing_missing",
        {True: "Nothing moved in that period"},
    )
