"""Cutting a fine two-way table of a GLM's errors into a few blocks.

With U a block's score and I its information, its effect is U / (I + PRIOR), and its merit is U^2 / (I + PRIOR).
"""

import numpy as np

from engine.core.arrays import Array

MOST_CUTS = 12
# In units of dispersion: the information added to every cell, and the deviance that a new cut and cell must save.
PRIOR = 10.0
CUT_PRICE = 4.0
CELL_PRICE = 1.5


def best_places(score: Array, information: Array, is_category: list[bool]) -> tuple[Array, Array]:
    """Each fine level's row or column: the best pair of cuts, and then one cut at a time while it pays.

    `is_category` has an entry for each predictor. With one predictor, the table has a single column.
    """
    orders = _orders(score, information, is_category)
    score_sums = _running_sums(score, orders)
    information_sums = _running_sums(information, orders)
    # Cuts fall before these. A number's missing values go with its last band.
    ends = list(score.shape)
    for axis, category in enumerate(is_category):
        if not category:
            ends[axis] -= 1
    cuts = [[0, size] for size in score.shape]
    if min(ends) > 1:
        quarters = zip(_quarters(score_sums), _quarters(information_sums), strict=True)
        gains = np.sum([_merit(*quarter) for quarter in quarters], axis=0)[1 : ends[0], 1 : ends[1]]
        for axis, cut in enumerate(np.unravel_index(gains.argmax(), gains.shape)):
            cuts[axis].insert(1, int(cut) + 1)
    while True:
        row_gain, row_cut = _next_cut(score_sums, information_sums, cuts[0], cuts[1], ends[0])
        column_gain, column_cut = _next_cut(score_sums.T, information_sums.T, cuts[1], cuts[0], ends[1])
        if row_gain > max(column_gain, 0):
            cuts[0] = sorted([*cuts[0], row_cut])
        elif column_gain > 0:
            cuts[1] = sorted([*cuts[1], column_cut])
        else:
            break
    rows = np.searchsorted(cuts[0], np.argsort(orders[0]), "right") - 1
    columns = np.searchsorted(cuts[1], np.argsort(orders[1]), "right") - 1
    return rows, columns


def _merit(score: Array, information: Array) -> Array:
    return np.asarray(score**2 / (np.abs(information) + PRIOR))


def _orders(score: Array, information: Array, is_category: list[bool]) -> list[Array]:
    """Categories are lined up along the strongest pattern in the errors: their first singular vector."""
    orders = [np.arange(size) for size in score.shape]
    if any(is_category):
        left, _, right = np.linalg.svd(score / np.sqrt(information + PRIOR), full_matrices=False)
        patterns = (left[:, 0], right[0])
        for axis, category in enumerate(is_category):
            if category:
                effects = patterns[axis] / np.sqrt(information.sum(axis=1 - axis) + PRIOR)
                orders[axis] = np.argsort(effects, kind="stable")
    return orders


def _running_sums(table: Array, orders: list[Array]) -> Array:
    """At [i, j], the sum over the first i rows and the first j columns."""
    return np.pad(table[np.ix_(*orders)].cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))


def _quarters(sums: Array) -> list[Array]:
    """The four blocks that each pair of cuts would make."""
    above = sums[:, -1:]
    before = sums[-1:]
    return [sums, above - sums, before - sums, sums[-1, -1] - above - before + sums]


def _next_cut(
    score_sums: Array, information_sums: Array, row_cuts: list[int], column_cuts: list[int], end: int
) -> tuple[float, int]:
    """The net gain of the best further cut between rows, and where it falls."""
    places = np.setdiff1d(np.arange(1, end), row_cuts)
    if not len(places) or len(row_cuts) >= MOST_CUTS + 2:
        return 0.0, 0
    scores = np.diff(score_sums[:, column_cuts], axis=1)
    informations = np.diff(information_sums[:, column_cuts], axis=1)

    def merit(start: Array, stop: Array) -> Array:
        return _merit(scores[stop] - scores[start], informations[stop] - informations[start])

    following = np.searchsorted(row_cuts, places)
    low = np.array(row_cuts)[following - 1]
    high = np.array(row_cuts)[following]
    saved = (merit(low, places) + merit(places, high) - merit(low, high)).sum(axis=1)
    gains = saved - CUT_PRICE - CELL_PRICE * (len(column_cuts) - 1)
    return float(gains.max()), int(places[gains.argmax()])
