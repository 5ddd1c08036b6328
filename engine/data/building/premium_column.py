"""Each origin's premium, from a column beside the claims."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.building.account import Account
from engine.data.building.cells import AGE, Cells
from engine.data.building.moments import used_levels
from engine.data.dataset import Dataset
from engine.reading.names import says

MOST_LINES = 1000


def column_premiums(dataset: Dataset, name: str, cells: Cells, claim_level: bool, account: Account) -> Array:
    """By segment and origin. A premium that is repeated on an origin's rows counts once."""
    amounts = dataset.numbers(name, "premium")
    rows = np.flatnonzero((cells.places < cells.size) & (np.nan_to_num(amounts) != 0))
    origins = cells.first_places[rows] // len(cells.months)
    count = cells.size // len(cells.months)
    once = _repeated(origins, amounts[rows], count)
    if once is None and not claim_level:
        # Rows that share a cell are parts of the segment, each with a premium of its own.
        return np.asarray(np.fmax.reduce(cells.figures(amounts), axis=AGE))
    if once is None:
        once = _summed_over_parts(dataset, name, rows, origins, count, account)
    stated = ~np.isnan(cells.figures(amounts)).all(axis=AGE)
    return np.where(stated, once.reshape(stated.shape), np.nan)


def _repeated(groups: Array, amounts: Array, count: int) -> Array | None:
    """Each group's one amount, unless some group has two."""
    once = np.zeros(count)
    once[groups] = amounts
    return once if (once[groups] == amounts).all() else None


def _summed_over_parts(dataset: Dataset, name: str, rows: Array, origins: Array, count: int, account: Account) -> Array:
    """Where the rows repeat the premium of their line, and the lines are not split into segments."""
    amounts = dataset.numbers(name)[rows]
    parts = [part for part in dataset.names if dataset.is_text(part) and len(dataset.levels(part)) <= MOST_LINES]
    for part in sorted(parts, key=lambda part: len(dataset.levels(part))):
        codes, levels = used_levels(dataset, part, "premium")
        groups, keys = pd.factorize(origins * len(levels) + codes[rows])
        once = _repeated(groups, amounts, len(keys))
        if once is not None and not says(part, r"claim|\bid\b"):
            account.chose("Premium", f"'{name}', once for each origin and '{part}'")
            return np.bincount(keys // len(levels), once, count)
    raise InputError(
        f"Column '{name}' differs between the claims of one origin, so it is not that origin's premium. Leave it out, "
        "and use Data > Pair with other data to give a table of premium by origin.",
        "premium",
    )
