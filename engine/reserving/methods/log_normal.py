"""Christofides (1990), "Regression models based on log-incremental payments", Claims Reserving Manual, volume 2.

The increment of origin i at age j has

ln P_ij = a_i + b_j + e_ij

where the errors e are independent and normal, with variance sigma^2.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import check_every_age, residual_df

Correction = Literal["christofides", "plug_in", "median"]

# An eigenvalue of X'X below this share of the largest is taken as zero.
RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class LogNormalFit:
    """The projected increments, with zero in the known cells, and the errors of the reserves."""

    sigma_squared: float
    increments: Array
    errors: Array
    total_error: float


@dataclass(frozen=True)
class _Cells:
    """Rows of the design matrix X. Each is zero but for two ones, so it is held as their two columns."""

    # The columns are a for every origin, then b for every age.
    origin_column: Array
    age_column: Array

    @classmethod
    def where(cls, marked: Array) -> "_Cells":
        origins, ages = np.nonzero(marked)
        return cls(origin_column=origins, age_column=len(marked) + ages)

    def times(self, by_parameter: Array) -> Array:
        """X times a vector or a matrix."""
        return np.asarray(by_parameter[self.origin_column] + by_parameter[self.age_column])


@dataclass(frozen=True)
class _Regression:
    coefficients: Array
    sigma_squared: float
    # The inverse of X'X. Times sigma^2, it is the covariance of the coefficients.
    unscaled_covariance: Array


def fit_log_normal(triangle: Triangle, correction: Correction, progress: Progress) -> LogNormalFit:
    """With Y the fitted log of a future cell and X the design of the future cells:

    covariance of the logs  V = sigma^2 * I + X * cov(coefficients) * X'
    projected increment     P = exp(Y + var / 2)

    var is the diagonal of V for Christofides' mean, sigma^2 for the plug-in mean, and zero for the median.
    The errors are those of the one predictive distribution, whichever of its figures is projected.
    """
    check_every_age(triangle)
    if (triangle.increments <= 0).any():
        raise InputError(
            f"Logs need amounts above zero, but {triangle.odd_increment()}. Use the over-dispersed Poisson."
        )
    regression = _regress(triangle)
    sigma_squared = regression.sigma_squared
    future = _Cells.where(triangle.future)
    fitted_logs = future.times(regression.coefficients)
    # X * cov(coefficients): the covariance of each cell's fitted log with each coefficient.
    with_coefficients = sigma_squared * future.times(regression.unscaled_covariance)

    cells = np.arange(len(fitted_logs))
    with_origin = with_coefficients[cells, future.origin_column]
    with_age = with_coefficients[cells, future.age_column]
    means = np.exp(fitted_logs + (sigma_squared + with_origin + with_age) / 2)
    if correction == "christofides":
        projected = means
    elif correction == "plug_in":
        projected = np.exp(fitted_logs + sigma_squared / 2)
    else:
        projected = np.exp(fitted_logs)

    covariance = _reserve_covariance(len(triangle.origins), future, means, with_coefficients, sigma_squared, progress)
    increments = np.zeros(triangle.increments.shape)
    increments[triangle.future] = projected
    return LogNormalFit(
        sigma_squared=sigma_squared,
        increments=increments,
        errors=np.sqrt(covariance.diagonal()),
        total_error=float(np.sqrt(covariance.sum())),
    )


def _regress(triangle: Triangle) -> _Regression:
    """Least squares: coefficients = inverse(X'X) * X'y, and sigma^2 = the sum of squared residuals / (n - p).

    A constant can move from every a to every b, so X'X is singular. Its pseudo-inverse gives the same fitted values
    and variances as Christofides' b_0 = 0.
    """
    origin_count, age_count = triangle.increments.shape
    df_residual = residual_df(triangle, origin_count + age_count - 1)
    known = ~np.isnan(triangle.increments)
    origins, ages = np.nonzero(known)
    logs = np.log(triangle.increments[known])
    cross_products = np.block([[np.diag(known.sum(axis=1)), known], [known.T, np.diag(known.sum(axis=0))]])
    log_totals = np.append(np.bincount(origins, logs, origin_count), np.bincount(ages, logs, age_count))
    inverse = np.linalg.pinv(cross_products.astype(float), rcond=RANK_TOLERANCE, hermitian=True)
    coefficients = inverse @ log_totals
    residuals = logs - coefficients[origins] - coefficients[origin_count + ages]
    sigma_squared = float((residuals**2).sum() / df_residual)
    return _Regression(coefficients=coefficients, sigma_squared=sigma_squared, unscaled_covariance=inverse)


def _reserve_covariance(
    origin_count: int, future: _Cells, means: Array, with_coefficients: Array, sigma_squared: float, progress: Progress
) -> Array:
    """Between the origins' reserves: the sum over their cells s and t of mean_s * mean_t * (exp(V_st) - 1)."""
    covariance = np.zeros((origin_count, origin_count))
    # One origin's rows of V at a time, as all of V would not fit in memory for a monthly triangle.
    for origin in range(origin_count):
        progress.check()
        cells = np.flatnonzero(future.origin_column == origin)
        rows = with_coefficients[cells]
        log_covariance = rows[:, future.origin_column] + rows[:, future.age_column]
        log_covariance[np.arange(len(cells)), cells] += sigma_squared
        with_each_cell = means[cells] @ np.expm1(log_covariance) * means
        covariance[origin] = np.bincount(future.origin_column, with_each_cell, origin_count)
    return covariance
