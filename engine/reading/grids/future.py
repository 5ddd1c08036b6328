"""Which cells of a grid lie beyond its latest diagonal, where zeros and errors stand for figures not yet known."""

import numpy as np

from engine.core.arrays import Array

AGES_PER_ORIGIN = (1, 2, 3, 4, 6, 12)


def future_by_age(cells: Array, origins: Array) -> Array:
    """Outside the smallest staircase that covers every figure but zero.

    `origins` counts each row's origin periods from the first, so a skipped origin makes a double step.
    """
    seen = np.nan_to_num(cells) != 0
    positions = np.arange(cells.shape[1])
    candidates = [_beyond_latest(cells, seen, origins[:, None] * slope + positions) for slope in AGES_PER_ORIGIN]
    return np.asarray(max(candidates, key=np.count_nonzero))


def _beyond_latest(cells: Array, seen: Array, diagonals: Array) -> Array:
    latest = diagonals[seen].max(initial=0)
    # Rows made ready for later origins hold zeros too. But in thin increments a whole diagonal may truly be zero.
    if not (_climbs(cells, seen) or (seen[diagonals == latest].all() and (diagonals == latest).sum() > 2)):
        latest = max(latest, diagonals[:, 0].max())
    return np.asarray(diagonals > latest)


def _climbs(cells: Array, seen: Array) -> bool:
    steps = np.diff(cells, axis=1)[seen[:, 1:] & seen[:, :-1]]
    return len(steps) > 2 and bool((steps >= 0).mean() >= 0.8)


def future_by_valuation(cells: Array, ends: Array) -> Array:
    """The columns after the last that has any figure but zero."""
    seen = (np.nan_to_num(cells) != 0).any(axis=0)
    return np.broadcast_to(ends > ends[seen].max(initial=ends.min()), cells.shape)
