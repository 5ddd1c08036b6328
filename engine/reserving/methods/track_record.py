"""How well the chain ladder and Bornhuetter-Ferguson have predicted a triangle's own past diagonals.

Each known cell is predicted from the one before it, with the factor f[i, k] of the origins before its own and the
Cape Cod's a priori ultimate U_0 of that date. A miss is counted by how far it moves the method's ultimate:

    chain ladder            (C[i, k+1] - C[i, k] * f[i, k]) / p[k+1]
    Bornhuetter-Ferguson     C[i, k+1] - C[i, k] - U_0 * p[k+1] * (1 - 1 / f[i, k])

Successive moves are uncorrelated (Merz and Wüthrich 2008), so the variance of an origin's ultimate is the sum of the
mean squared moves of the steps that it has still to take. Moves are shares of the ultimate, and so have no units.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.reserving.methods.cape_cod import Adjustments
from engine.reserving.methods.development import AGE, ORIGIN, Development, sum_where

# The weight that an origin's loss ratio keeps with each year's distance, as in Gluck (1997).
USUAL_DECAY = 0.75


@dataclass(frozen=True)
class TrackRecord:
    """One method's misses on one triangle."""

    # By step: the mean squared move, with NaN where no cell could be predicted.
    squared_moves: Array
    # By step: how many cells were predicted.
    tests: Array

    def variance_from(self, ages: Array, untested: Array | float = 0) -> Array:
        """For origins at these ages.

        A step that could not be tested is like the last that could, or has its variance in `untested` if that is more.
        """
        steps = np.arange(len(self.tests))
        last_tested = np.maximum.accumulate(np.where(self.tests > 0, steps, 0))
        by_step = np.maximum(self.squared_moves[last_tested], np.where(self.tests > 0, 0, untested))
        still_to_come = np.append(np.cumsum(by_step[::-1])[::-1], 0)
        return np.asarray(still_to_come[ages])


def chain_ladder_record(development: Development, sizes: Array) -> TrackRecord:
    """`sizes` are rough ultimates, the same for every method that is compared."""
    ratios = development.ratios
    misses = ratios.later - ratios.earlier * _factors_of_the_time(development)
    return _record(misses * development.to_ultimate[1:], sizes)


def bornhuetter_ferguson_record(development: Development, premium: Array, sizes: Array) -> TrackRecord:
    """`premium` is for whole origin periods."""
    ratios = development.ratios
    developed = ratio(1, development.to_ultimate)
    a_priori = _a_priori_of_the_time(development, premium)[:, :-1]
    predicted = a_priori * developed[1:] * (1 - ratio(1, _factors_of_the_time(development)))
    return _record(ratios.later - ratios.earlier - predicted, sizes)


def _factors_of_the_time(development: Development) -> Array:
    """f[i, k], volume-weighted over the origins before i."""
    ratios = development.ratios
    later = np.where(ratios.known, ratios.later, 0)
    earlier = np.where(ratios.known, ratios.earlier, 0)
    return ratio(later.cumsum(axis=ORIGIN) - later, earlier.cumsum(axis=ORIGIN) - earlier)


def _a_priori_of_the_time(development: Development, premium: Array) -> Array:
    """For each cell, U_0 by the generalised Cape Cod on the diagonal that the cell lies on."""
    triangle = development.triangle
    developed = ratio(1, development.to_ultimate)
    rows, ages = np.nonzero(np.isfinite(triangle.cumulative * developed))
    diagonals = triangle.diagonals[rows, ages]
    amounts = np.zeros((len(premium), triangle.diagonals.max() + 1))
    used_up_premium = np.zeros_like(amounts)
    amounts[rows, diagonals] = triangle.cumulative[rows, ages]
    used_up_premium[rows, diagonals] = premium[rows] * developed[ages]
    nearness = Adjustments.plain(triangle.starts, decay=USUAL_DECAY).weights
    loss_ratios = ratio(nearness @ amounts, nearness @ used_up_premium)
    return np.asarray(np.take_along_axis(loss_ratios, triangle.diagonals, axis=AGE) * premium[:, None])


def _record(moves: Array, sizes: Array) -> TrackRecord:
    """Large origins count for more: the sum of squared moves over the sum of squared sizes."""
    tested = np.isfinite(moves) & (sizes[:, None] > 0)
    squared_moves = ratio(sum_where(tested, moves**2), sum_where(tested, sizes[:, None] ** 2))
    return TrackRecord(squared_moves=squared_moves, tests=tested.sum(axis=ORIGIN))
