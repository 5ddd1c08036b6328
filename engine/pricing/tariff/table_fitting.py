"""Multiplicative tables fitted to a risk premium, by the method of marginal totals (Bailey 1963).

Each table in turn is corrected so that, in each of its cells, the tariff's total E meets the risk premium's, A. A
thin cell would then be priced for the few policies that happen to be in it, so the log corrections c are held towards
none, and towards those of the neighbouring bands, by a penalty P. One step of Newton's method is

    (diag(E) + P) * step = A - E - P * c
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm.terms import Predictors
from engine.pricing.tariff.rating import RatingTable, TariffScorer

# The penalty's weights, in years of an average policy: towards no correction, and between neighbouring bands.
YEARS_TO_NONE = 20.0
YEARS_TO_NONE_IN_BANDS = 0.1
YEARS_BETWEEN_BANDS = 500.0
MOST_SWEEPS = 25
# The fit has settled when a sweep moves the prices by less than this share of their total.
SETTLED = 1e-4
LARGEST_STEP = 1.0


def fitted_tables(
    start: Sequence[RatingTable],
    fixed: Sequence[RatingTable],
    predictors: Predictors,
    volume: Array,
    risk: Array,
    progress: Progress,
) -> TariffScorer:
    """The `start` tables corrected around the `fixed` ones, which then follow them. `risk` is each row's rate."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import spsolve

    expected = volume.astype(float)
    for table in (*start, *fixed):
        expected *= table.looked_up(predictors)
    # A row that a fixed table does not price tells nothing.
    actual = np.where(np.isnan(expected), 0, volume * risk)
    expected = np.nan_to_num(expected)
    total = actual.sum()
    base_rate = total / expected.sum()
    expected *= base_rate

    cells = [table.positions(predictors) for table in start]
    sizes = [len(table.relativities) for table in start]
    actuals = [np.bincount(cell, actual, size) for cell, size in zip(cells, sizes, strict=True)]
    penalties = [_penalty(table) * (total / volume.sum()) for table in start]
    corrections = [np.zeros(size) for size in sizes]
    # Small tables go first, so that a vehicle group takes what its models could take too.
    order = np.argsort(sizes, kind="stable")
    for _ in range(MOST_SWEEPS):
        progress.check()
        before = expected.copy()
        for at in order:
            totals = np.bincount(cells[at], expected, sizes[at])
            score = actuals[at] - totals - penalties[at] @ corrections[at]
            step = spsolve((diags_array(totals) + penalties[at]).tocsc(), score)
            step = np.clip(step, -LARGEST_STEP, LARGEST_STEP)
            corrections[at] += step
            expected *= np.exp(step)[cells[at]]
        balance = total / expected.sum()
        base_rate *= balance
        expected *= balance
        if np.abs(expected - before).sum() < SETTLED * total:
            break
    tables = [
        table.with_relativities(table.relativities * np.exp(correction))
        for table, correction in zip(start, corrections, strict=True)
    ]
    return TariffScorer(base_rate=float(base_rate), tables=[*tables, *fixed])


def _penalty(table: RatingTable) -> Any:
    """P, in years: a ridge, and the squared differences between neighbouring bands."""
    from scipy.sparse import coo_array, diags_array

    size = len(table.relativities)
    is_one_number = len(table.axes) == 1 and table.axes[0].is_banded
    penalty = diags_array(np.full(size, YEARS_TO_NONE_IN_BANDS if is_one_number else YEARS_TO_NONE))
    cells = np.arange(size).reshape(table.shape)
    for side, axis in enumerate(table.axes):
        if not axis.coding.edges:
            continue
        edges = np.arange(len(axis.coding.edges))
        below = cells.take(edges, side).ravel()
        above = cells.take(edges + 1, side).ravel()
        pairs = np.arange(len(below))
        signs = np.repeat([-1.0, 1.0], len(pairs))
        differences = coo_array((signs, (np.tile(pairs, 2), np.append(below, above))), shape=(len(pairs), size))
        penalty = penalty + YEARS_BETWEEN_BANDS * (differences.T @ differences)
    return penalty.tocsr()
