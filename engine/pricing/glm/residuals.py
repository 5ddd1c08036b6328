"""A GLM's residuals, in the two forms that can be read where most rows have no claim: binned, and by quantile."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.core.arrays import Array
from engine.data.predictors import banded, numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.plain import GlmFit

BINS = 40
QQ_ROWS = 50_000
QQ_POINTS = 200


@dataclass(frozen=True)
class BinnedResiduals:
    """By bin of the fitted value."""

    mean_fitted: Array
    residual: Array


@dataclass(frozen=True)
class QuantilePlot:
    """Sorted residuals against the normal's quantiles, from a sample of so many `rows`."""

    normal: Array
    residual: Array
    rows: int
    # Otherwise they are deviance residuals.
    are_quantile_residuals: bool


def binned_residuals(fit: GlmFit) -> BinnedResiduals:
    """In bins of equal weight: sum of w (y - mu), over the root of phi times the sum of w V(mu)."""
    family = fit.problem.family
    weight = fit.problem.load.weight
    mean = family.valid(fit.point.mean)
    bins = banded(numbers("", mean), weight, BINS)
    std_error = np.sqrt(fit.dispersion * bins.totals(weight * family.variance(mean)))
    return BinnedResiduals(
        mean_fitted=bins.totals(weight * mean) / bins.totals(weight),
        residual=bins.totals(fit.problem.load.actual - weight * mean) / std_error,
    )


def quantile_plot(fit: GlmFit, seed: int) -> QuantilePlot:
    """Of quantile residuals, or where the family has none, of sign(y - mu) * sqrt(w d(y, mu) / phi)."""
    family = fit.problem.family
    cells = fit.problem.cells
    random = np.random.default_rng(seed)
    count = min(len(cells.portfolio), QQ_ROWS)
    rows = random.choice(len(cells.portfolio), count, replace=False)
    y, weight = family.observed(cells.portfolio.bare.at(rows))
    mean = family.valid(fit.point.mean)[cells.of_row[rows]]
    has_quantiles = family.name == "gamma" or not family.has_dispersion
    if has_quantiles:
        residuals = _quantile_residuals(family, y, mean, weight, fit.dispersion, random.random(count))
    else:
        residuals = np.sign(y - mean) * np.sqrt(weight * family.unit_deviance(y, mean) / fit.dispersion)
    normal = special.ndtri((np.arange(count) + 0.5) / count)
    shown = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], QQ_POINTS)))
    return QuantilePlot(
        normal=normal[shown], residual=np.sort(residuals)[shown], rows=count, are_quantile_residuals=has_quantiles
    )


def _quantile_residuals(
    family: Family, y: Array, mean: Array, weight: Array, dispersion: float, uniform: Array
) -> Array:
    """Dunn and Smyth (1996): the normal quantile of F(y), which is standard normal under a true model.

    For a count, F(y) is drawn uniformly between F(y - 1) and F(y).
    """
    if family.name == "gamma":
        probability = special.gammainc(weight / dispersion, y / mean * weight / dispersion)
    else:
        count = (y * weight).round()
        up_to = _count_distribution(family, count, mean, weight)
        below = _count_distribution(family, count - 1, mean, weight)
        probability = uniform * up_to + (1 - uniform) * below
    return np.asarray(special.ndtri(np.clip(probability, 1e-12, 1 - 1e-12)))


def _count_distribution(family: Family, count: Array, mean: Array, weight: Array) -> Array:
    """The probability of at most `count` from so much `weight`."""
    at_least_zero = np.maximum(count, 0)
    if family.theta:
        probability = special.betainc(family.theta * weight, at_least_zero + 1, family.theta / (family.theta + mean))
    elif family.is_binary:
        failures = np.maximum(weight - at_least_zero, 1e-9)
        probability = np.where(count < weight, special.betainc(failures, at_least_zero + 1, 1 - mean), 1)
    else:
        probability = special.pdtr(at_least_zero, mean * weight)
    return np.where(count < 0, 0, probability)
