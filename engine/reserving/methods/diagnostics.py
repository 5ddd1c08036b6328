"""Whether a triangle behaves as the chain ladder assumes.

Mack (1994), Measuring the variability of chain ladder reserve estimates, CAS Forum.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.reserving.methods.development import ORIGIN, Development
from engine.reserving.methods.mack import estimate_sigma_squared

# The standard deviations each way that Mack takes to hold 95%, and 50%, of a normal distribution.
WITHIN_95_PERCENT = 2
WITHIN_50_PERCENT = 0.67


@dataclass(frozen=True)
class MackTest:
    """A test statistic, and the range that it should lie in if the assumption holds."""

    statistic: float
    expected: float
    half_width: float

    @property
    def rejects(self) -> bool:
        """Whether the statistic lies outside the range."""
        return bool(abs(self.statistic - self.expected) > self.half_width)


def standardised_residuals(development: Development) -> Array:
    """(F[i, k] - f[k]) / sqrt(sigma[k]^2 / C[i, k]), at the steps whose factor has more than one ratio in it."""
    ratios = development.ratios
    earlier = np.where(ratios.earlier > 0, ratios.earlier, np.nan)
    link_ratio_sd = np.sqrt(ratio(estimate_sigma_squared(development, "mack"), earlier))
    residuals = ratio(ratios.values - development.factors, link_ratio_sd)
    return np.where(development.used.sum(axis=ORIGIN) > 1, residuals, np.nan)


def calendar_trend(development: Development) -> float:
    """The slope of the standardised residuals on the calendar period, in its own standard errors. NaN if too few.

    Each step has a factor of its own, so both are measured from their means within the step.
    """
    residuals = np.where(development.used, standardised_residuals(development), np.nan)
    known = ~np.isnan(residuals)
    counts = known.sum(axis=ORIGIN)
    df_residual = int(known.sum() - np.count_nonzero(counts) - 1)
    if df_residual < 1:
        return np.nan

    def centred(values: Array) -> Array:
        return np.asarray((values - ratio(np.where(known, values, 0).sum(axis=ORIGIN), counts))[known])

    x = centred(development.triangle.diagonals[:, 1:])
    y = centred(residuals)
    with np.errstate(all="ignore"):
        slope = x @ y / (x @ x)
        variance = ((y - slope * x) ** 2).sum() / df_residual
        return float(slope / np.sqrt(variance / (x @ x)))


def calendar_year_test(link_ratios: Array, diagonals: Array) -> MackTest:
    """On each diagonal, L ratios are larger than the median of their age and S are smaller.

    With n = L + S, m = floor((n - 1) / 2) and c = choose(n - 1, m) / 2^n, each summed over the diagonals:

        Z      = min(L, S)
        E(Z)   = n / 2 - c * n
        var(Z) = n * (n - 1) * (1 / 4 - c) + E(Z) - E(Z)^2
    """
    medians = np.array([_median_of_known(at_age) for at_age in link_ratios.T])
    diagonal_count = diagonals.max() + 1
    larger = np.bincount(diagonals[link_ratios > medians], minlength=diagonal_count)
    smaller = np.bincount(diagonals[link_ratios < medians], minlength=diagonal_count)
    mean = 0.0
    variance = 0.0
    for n in (larger + smaller).tolist():
        if n > 1:
            c = math.comb(n - 1, (n - 1) // 2) / 2**n
            expected = n / 2 - c * n
            mean += expected
            variance = variance + n * (n - 1) * (1 / 4 - c) + expected - expected**2
    statistic = float(np.minimum(larger, smaller).sum())
    return MackTest(statistic=statistic, expected=mean, half_width=WITHIN_95_PERCENT * variance**0.5)


def correlation_test(link_ratios: Array) -> MackTest:
    """Spearman's correlation T[k] of the ratios of successive steps, over the n origins that have both:

    T[k]   = 1 - 6 * sum of (difference in rank)^2 / (n^3 - n)
    T      = sum of (n - 1) * T[k] / sum of (n - 1)
    var(T) = 1 / sum of (n - 1)
    """
    weighted_sum = 0.0
    total_weight = 0.0
    for earlier, later in zip(link_ratios.T, link_ratios.T[1:], strict=False):
        both = ~np.isnan(earlier + later)
        n = int(both.sum())
        if n > 1:
            rank_differences = _ranks(earlier[both]) - _ranks(later[both])
            spearman = 1 - 6 * (rank_differences**2).sum() / (n**3 - n)
            weighted_sum += (n - 1) * spearman
            total_weight += n - 1
    if not total_weight:
        return MackTest(statistic=np.nan, expected=0.0, half_width=np.nan)
    variance = 1 / total_weight
    return MackTest(statistic=weighted_sum / total_weight, expected=0.0, half_width=WITHIN_50_PERCENT * variance**0.5)


def _median_of_known(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def _ranks(values: Array) -> Array:
    """Ranks, less a half. Ties share the mean of theirs."""
    below = (values[:, None] > values).sum(axis=1)
    at_or_below = (values[:, None] >= values).sum(axis=1)
    return np.asarray((below + at_or_below) / 2)
