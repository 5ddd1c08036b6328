"""Whether a file of movements holds the whole history. Without the earlier ones, no cumulative figure is known."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import Question, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.diagonals import Outline

# Fewer transactions than this from origins that ended before the file begins may be late reports.
MANY_ROWS = 10
# A diagonal with this many figures is a busy one, and a triangle with this share of its cells filled is dense.
BUSY_CELLS = 3
DENSE = 0.6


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
    if are_transactions:
        first = int(placed.valuations.min())
        starts_late |= np.count_nonzero(placed.origins.starts + placed.origins.length < first) >= MANY_ROWS
    if not starts_late:
        return known
    begin = f"The movements begin only in the period to {outline.date_name(first)}, after the oldest origins ended"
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
        raise Question(
            f"No row is dated in the period to {listing(map(outline.date_name, suspects))}. If that diagonal is "
            "missing, every later total is unknown: add its rows, or give cumulative figures. If nothing moved in it, "
            "set `nothing_missing = true` under [data].",
            "nothing_missing",
            {True: "Nothing moved in that period"},
        )
    if outline.placed.origins.dated and not are_transactions:
        dates = listing(map(outline.date_name, empty))
        account.warn(f"No row is dated in the period to {dates}, so nothing moved in it. Check that none is missing.")
