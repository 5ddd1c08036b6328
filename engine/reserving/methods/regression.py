"""What the regressions on increments share: checks of the triangle, and a fit of one factor times another."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle

Criterion = Literal["least_squares", "marginal_totals"]

MOST_ITERATIONS = 5_000
# A fit has settled when no factor moves by more than this share of the largest.
TOLERANCE = 1e-13
RUNAWAY_FACTOR = 1e100


def residual_df(triangle: Triangle, parameters: int) -> int:
    """n - p: the known increments less the parameters."""
    return degrees_of_freedom(int((~np.isnan(triangle.increments)).sum()), parameters)


def degrees_of_freedom(observations: int, parameters: int) -> int:
    """n - p. A dispersion needs at least one."""
    df_residual = observations - parameters
    if df_residual < 1:
        raise InputError(
            f"The triangle has too few known increments for {parameters} parameters. Use the chain ladder."
        )
    return df_residual


def check_every_age(triangle: Triangle) -> None:
    """Every age and origin with a cell to project needs a known increment, to estimate its parameter from."""
    known = ~np.isnan(triangle.increments)
    empty_ages = ~known.any(axis=0) & triangle.future.any(axis=0)
    if empty_ages.any():
        age = triangle.ages[empty_ages.argmax()]
        raise InputError(f"No increment is known at age {age:g}. Fill in the cells before it, or use the chain ladder.")
    empty_origins = ~known.any(axis=1) & triangle.future.any(axis=1)
    if empty_origins.any():
        origin = triangle.origins[int(empty_origins.argmax())]
        raise InputError(
            f"No increment is known for origin {origin}. Fill in its early cells, or use the chain ladder."
        )


@dataclass(frozen=True)
class Product:
    """The two sets of factors of a fit, by level. Only their products are determined."""

    first: Array
    second: Array


@np.errstate(over="ignore", invalid="ignore")
def fit_product(
    amounts: Array, first_levels: Array, second_levels: Array, criterion: Criterion, progress: Progress
) -> Product:
    """Fit each amount c as x * y, solving in turn for the x of each first level and the y of each second level.

    least squares:    x = sum of c * y / sum of y^2
    marginal totals:  x = sum of c / sum of y

    The sums are over the amounts of that level, and the same holds with x and y exchanged.
    """

    def solve(levels: Array, other_factors: Array) -> Array:
        if criterion == "least_squares":
            numerators = np.bincount(levels, amounts * other_factors)
            denominators = np.bincount(levels, other_factors**2)
        else:
            numerators = np.bincount(levels, amounts)
            denominators = np.bincount(levels, other_factors)
        return np.nan_to_num(ratio(numerators, denominators))

    first = np.ones(first_levels.max() + 1)
    second = np.ones(second_levels.max() + 1)
    for _ in range(MOST_ITERATIONS):
        progress.check()
        previous = first
        first = solve(first_levels, second[second_levels])
        second = solve(second_levels, first[first_levels])
        largest = np.abs(first).max()
        if largest > RUNAWAY_FACTOR:
            break
        if np.abs(first - previous).max() <= TOLERANCE * largest:
            return Product(first=first, second=second)
    raise InputError(
        "The fit does not settle on this triangle, which has too many zero or negative cells. Use the chain ladder."
    )


def padded(factors: Array, length: int) -> Array:
    """With zeros for the last levels, which had no amount to fit."""
    return np.pad(factors, (0, length - len(factors)))
