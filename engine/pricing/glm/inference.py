"""What R's `summary.glm` reports: Wald tests, the likelihood and the information criteria.

    AIC = 2 k - 2 log L        BIC = k log(n) - 2 log L

where k counts the effective coefficients, and one more for an estimated dispersion or theta.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from engine.core.arrays import Array, ratio
from engine.pricing.glm.plain import GlmFit


@dataclass(frozen=True)
class Likelihood:
    """All are NaN for a family that has no likelihood."""

    log_likelihood: float
    aic: float
    bic: float


@dataclass(frozen=True)
class RSquared:
    """The share of the weighted sum of squares that a Gaussian model explains."""

    plain: float
    adjusted: float


def wald_p_values(fit: GlmFit, estimates: Array, std_errors: Array) -> Array:
    """Two-sided: by Student's t where the dispersion is estimated, and otherwise by the normal."""
    statistic = -np.abs(ratio(estimates, std_errors))
    if fit.problem.family.has_dispersion:
        return np.asarray(2 * stdtr(fit.df_residual, statistic))
    return np.asarray(2 * ndtr(statistic))


def likelihood(fit: GlmFit, expected: Array) -> Likelihood:
    """At the `expected` response of each fitted row."""
    family = fit.problem.family
    portfolio = fit.problem.cells.portfolio
    log_likelihood = family.log_likelihood(portfolio, expected)
    parameters = fit.rank
    if family.has_dispersion or family.theta is not None:
        parameters += 1
    return Likelihood(
        log_likelihood=log_likelihood,
        aic=2 * parameters - 2 * log_likelihood,
        bic=np.log(len(portfolio)) * parameters - 2 * log_likelihood,
    )


def r_squared(fit: GlmFit, expected: Array) -> RSquared:
    """R^2 = 1 - RSS / TSS. The adjusted one divides each sum by its degrees of freedom."""
    portfolio = fit.problem.cells.portfolio
    total = portfolio.volume @ (portfolio.rate - np.average(portfolio.rate, weights=portfolio.volume)) ** 2
    unexplained = fit.problem.family.deviances(portfolio, expected).sum() / (total or np.nan)
    return RSquared(plain=1 - unexplained, adjusted=1 - unexplained * (len(portfolio) - 1) / fit.df_residual)
