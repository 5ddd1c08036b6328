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
class _Regression:
    # a_i + b_j, for every cell.
    fitted_logs: Array
    sigma_squared: float
    # The covariances of the coefficients: of a with a, of a with b, and of b with b.
    between_origins: Array
    origins_with_ages: Array
    between_ages: Array

    @property
    def fitted_variance(self) -> Array:
        """var(a_i + b_j), for every cell."""
        apart = self.between_origins.diagonal()[:, None] + self.between_ages.diagonal()
        return np.asarray(apart + 2 * self.origins_with_ages)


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
    fitted_logs = np.where(triangle.future, regression.fitted_logs, -np.inf)
    means = np.exp(fitted_logs + (sigma_squared + regression.fitted_variance) / 2)
    if correction == "christofides":
        projected = means
    elif correction == "plug_in":
        projected = np.exp(fitted_logs + sigma_squared / 2)
    else:
        projected = np.exp(fitted_logs)

    covariance = _reserve_covariance(regression, means, progress)
    return LogNormalFit(
        sigma_squared=sigma_squared,
        increments=projected,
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
    fitted_logs = np.add.outer(coefficients[:origin_count], coefficients[origin_count:])
    sigma_squared = float(((logs - fitted_logs[known]) ** 2).sum() / df_residual)
    covariance = sigma_squared * inverse
    return _Regression(
        fitted_logs=fitted_logs,
        sigma_squared=sigma_squared,
        between_origins=covariance[:origin_count, :origin_count],
        origins_with_ages=covariance[:origin_count, origin_count:],
        between_ages=covariance[origin_count:, origin_count:],
    )


def _reserve_covariance(regression: _Regression, means: Array, progress: Progress) -> Array:
    """Between the reserves of origins i and k: the sum over ages j and l of mean_ij * mean_kl * (exp(V) - 1).

    V is never formed, as it has a row and a column for each future cell. Between two cells it is u + w, where

    u = cov(a_i, a_k) + cov(a_i, b_l)   does not depend on j
    w = cov(b_j, a_k) + cov(b_j, b_l)   is summed over j by one matrix product

    Each sum is split by exp(x + y) - 1 = (exp(x) - 1) * exp(y) + (exp(y) - 1), which stays exact for a small V.
    A cell with itself has sigma^2 besides.
    """
    age_with_origin = np.expm1(regression.origins_with_ages)
    age_with_age = np.expm1(regression.between_ages)
    covariance = np.zeros(regression.between_origins.shape)
    for origin, mean in enumerate(means):
        progress.check()
        ages = np.flatnonzero(mean)
        # The covariance is symmetric, so the later origins fill in the rest.
        others = slice(origin + 1)
        # Rows are the origins k, and columns the ages l.
        exp_u_less_1 = np.expm1(regression.between_origins[origin, others, None] + regression.origins_with_ages[origin])
        w_summed = (mean[ages] * age_with_origin[others, ages]) @ (1 + age_with_age[ages]) + mean @ age_with_age
        summed = w_summed * (1 + exp_u_less_1) + mean.sum() * exp_u_less_1
        covariance[origin, others] = (summed * means[others]).sum(axis=1)
    process = means**2 * np.exp(regression.fitted_variance) * np.expm1(regression.sigma_squared)
    return np.asarray(covariance + np.tril(covariance, -1).T + np.diag(process.sum(axis=1)))
