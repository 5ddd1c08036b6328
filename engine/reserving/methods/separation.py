"""Taylor (1977), "Separation of inflation and other effects from the distribution of non-life insurance claim delays",
ASTIN Bulletin 9: the arithmetic separation method.

With n_i the number of claims of origin i, the increment at age j, in calendar period k, is

C_ij = n_i * r_j * lambda_k

r_j is the share paid at age j, and the shares add up to 1. lambda_k is the index of the cost of a claim.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import fit_product, padded


@dataclass(frozen=True)
class SeparationFit:
    """The shares and the index, and the increments that follow from them."""

    # r, by age.
    shares: Array
    # lambda, by calendar period: the first `past_periods` are fitted, and the rest projected.
    index: Array
    past_periods: int
    # Both are rates a year.
    past_inflation: float
    future_inflation: float
    increments: Array


def separate(triangle: Triangle, sizes: Array, inflation: float | None, progress: Progress) -> SeparationFit:
    """`sizes` is n. The index grows from its latest value at `inflation` a year, or else at its past trend.

    r and lambda reproduce the total of C / n down each column and along each diagonal. Taylor solves those equations
    backwards from the latest diagonal. Iterating gives the same solution, and allows for blank cells.
    """
    if not (sizes > 0).all():
        origin = triangle.origins[int(np.argmin(sizes > 0))]
        raise InputError(f"Origin {origin} has no claim count or premium above zero to divide by. Correct it.")
    origins, ages = np.nonzero(~np.isnan(triangle.increments))
    per_claim = triangle.increments[origins, ages] / sizes[origins]
    fit = fit_product(per_claim, ages, triangle.diagonals[origins, ages], "marginal_totals", progress)
    scale = fit.first.sum()
    past_index = fit.second * scale
    if not past_index[-1] > 0:
        raise InputError(
            "The latest diagonal totals zero or less, so it gives no index to project. Use the chain ladder."
        )
    shares = fit.first / scale

    years_per_period = min(triangle.months_per_age, triangle.origin_months) / 12
    past_inflation = _trend(past_index, years_per_period)
    future_inflation = past_inflation if inflation is None else inflation
    future_periods = triangle.diagonals.max() + 1 - len(past_index)
    years_ahead = years_per_period * np.arange(1, future_periods + 1)
    index = np.append(past_index, past_index[-1] * (1 + future_inflation) ** years_ahead)
    return SeparationFit(
        shares=shares,
        index=index,
        past_periods=len(past_index),
        past_inflation=past_inflation,
        future_inflation=future_inflation,
        increments=sizes[:, None] * padded(shares, len(triangle.ages)) * index[triangle.diagonals],
    )


def _trend(index: Array, years_per_period: float) -> float:
    """The growth a year of the least-squares line through the log of the index, where that is above zero."""
    periods = np.flatnonzero(index > 0)
    if len(periods) < 2:
        return 0.0
    slope = np.polyfit(periods * years_per_period, np.log(index[periods]), 1)[0]
    return float(np.expm1(slope))
