"""The increments as a generalised linear model. The increment C_ij of origin i at age j has

mean      m_ij = exp(c + alpha_i + beta_j)
variance  phi * m_ij^p

p = 1 is the over-dispersed Poisson, whose reserves are the chain ladder's: Renshaw and Verrall (1998), "A stochastic
model underlying the chain-ladder technique", British Actuarial Journal 4. p = 2 is the gamma.

The prediction error is that of England and Verrall (2002), "Stochastic claims reserving in general insurance".
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.data.triangle import Triangle
from engine.pricing.glm.families import Family
from engine.pricing.glm.structure import Structure
from engine.reserving.methods.regression import check_every_age, residual_df


@dataclass(frozen=True)
class IncrementsFit:
    """The mean of every cell, and the prediction errors of the reserves."""

    increments: Array
    dispersion: float
    df_residual: int
    errors: Array
    total_error: float


def fit_increments(triangle: Triangle, family: Family, progress: Progress) -> IncrementsFit:
    """With X the design matrix and W the working weights, and each sum over a reserve's future cells:

    dispersion          phi = sum over the known cells of (C - m)^2 / m^p, over n less the number of parameters
    process variance    phi * sum of m^p
    parameter variance  phi * g' * inverse(X'WX) * g, where g = X'm is the gradient of the reserve
    """
    from engine.pricing.glm.plain import fit_plain
    from engine.pricing.glm.problem import pose

    check_every_age(triangle)
    _check_totals(triangle)
    origin_count, age_count = triangle.increments.shape
    df_residual = residual_df(triangle, origin_count + age_count - 1)
    amounts = triangle.increments.ravel()
    known = ~np.isnan(amounts)
    origins, ages = np.indices(triangle.increments.shape, np.int32).reshape(2, -1)
    factors = [_factor("origin", origins, origin_count), _factor("age", ages, age_count)]
    # The cells to come are rows with no weight, so the same design predicts them.
    weights = known.astype(float)
    cells = Portfolio(np.nan_to_num(amounts), None, weights, factors, np.arange(len(amounts)))
    fit = fit_plain(pose(cells, family, Structure(), progress))
    design = fit.problem.design

    # An origin or an age whose increments are all zero has a parameter of minus infinity, and means of zero.
    vanishes = design.times(fit.extreme.astype(float)) > 0
    means = np.where(vanishes, 0, fit.point.mean)
    if not fit.solution.converged or fit.solution.runaway.any() or not np.isfinite(means).all():
        raise InputError(f"The model has no solution here, as {triangle.odd_increment()}. Use Mack.")
    fitted = known & ~vanishes
    squared_pearson_residuals = (amounts - means)[fitted] ** 2 / family.variance(means[fitted])
    dispersion = float(squared_pearson_residuals.sum() / df_residual)

    future_means = means * triangle.future.ravel()
    gradients = np.column_stack(
        [design.transposed_times(np.where(origins == origin, future_means, 0)) for origin in range(origin_count)]
    )
    unscaled_process = np.diag(np.bincount(origins, future_means**family.power))
    unscaled_parameter = gradients.T @ fit.inverse.times(gradients)
    covariance = dispersion * (unscaled_parameter + unscaled_process)
    return IncrementsFit(
        increments=means.reshape(origin_count, age_count),
        dispersion=dispersion,
        df_residual=df_residual,
        # Rounding can leave a variance of zero just below it.
        errors=np.sqrt(np.abs(covariance.diagonal())),
        total_error=float(np.sqrt(abs(covariance.sum()))),
    )


def _factor(name: str, codes: Array, level_count: int) -> Predictor:
    return Predictor(name, codes, tuple(str(level) for level in range(level_count)))


def _check_totals(triangle: Triangle) -> None:
    """A log link can fit negative increments, but not an age or an origin whose total is zero or less."""
    increments = np.nan_to_num(triangle.increments)
    _check_margin(increments, 0, [f"at age {age:g}" for age in triangle.ages])
    _check_margin(increments, 1, [f"of origin {origin}" for origin in triangle.origins])
    if not increments.any():
        raise InputError("Every increment is zero, so there is nothing to fit.")


def _check_margin(increments: Array, axis: int, names: list[str]) -> None:
    totals = increments.sum(axis=axis)
    unfittable = (totals <= 0) & increments.any(axis=axis)
    if unfittable.any():
        first = int(unfittable.argmax())
        raise InputError(
            f"The increments {names[first]} total {totals[first]:,.6g}, and this model's means are all above zero. "
            "Use Mack."
        )
