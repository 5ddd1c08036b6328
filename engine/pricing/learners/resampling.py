"""The bootstrap and the jackknife. Efron and Tibshirani (1993), An Introduction to the Bootstrap."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

RESAMPLE = 0


@dataclass(frozen=True)
class Intervals:
    """For each statistic, its estimate from all the rows and what the resamples say of it. Limits are 95%."""

    estimate: Array
    bias: Array
    standard_error: Array
    lower: Array
    upper: Array


@dataclass(frozen=True)
class BiasAndVariance:
    """Of each candidate's predicted rate, averaged over rows. Bias is known only where the true rates are."""

    variance: Array
    squared_bias: Array | None = None
    bayes_error: float | None = None


def bootstrap_rows(groups: Array, random: np.random.Generator) -> Array:
    """Policies are drawn with replacement, each with all its rows."""
    policies = groups.max() + 1
    times_drawn = np.bincount(random.integers(policies, size=policies), minlength=policies)
    return np.repeat(np.arange(len(groups)), times_drawn[groups])


def jackknife_blocks(groups: Array, blocks: int, seed: int) -> Array:
    """Each row's block, with the policies dealt out at random."""
    block_of_policy = np.random.default_rng(seed).permutation(groups.max() + 1) % blocks
    return np.asarray(block_of_policy[groups])


def bootstrap_intervals(estimate: Array, resampled: Array) -> Intervals:
    """bias = mean of the resamples - estimate. The error is their standard deviation, and the limits percentiles."""
    lower, upper = np.nanquantile(resampled, [0.025, 0.975], axis=RESAMPLE)
    return Intervals(
        estimate=estimate,
        bias=np.nanmean(resampled, axis=RESAMPLE) - estimate,
        standard_error=np.nanstd(resampled, axis=RESAMPLE, ddof=1),
        lower=lower,
        upper=upper,
    )


def jackknife_intervals(estimate: Array, resampled: Array, z: float) -> Intervals:
    """With n blocks each left out in turn, and s the standard deviation of the n estimates:

    bias           = (n - 1) * (their mean - estimate)
    standard error = s * (n - 1) / sqrt(n)
    limits         = estimate - bias +- z * standard error
    """
    blocks = len(resampled)
    bias = (blocks - 1) * (np.nanmean(resampled, axis=RESAMPLE) - estimate)
    standard_error = np.nanstd(resampled, axis=RESAMPLE, ddof=1) * (blocks - 1) / np.sqrt(blocks)
    return Intervals(
        estimate=estimate,
        bias=bias,
        standard_error=standard_error,
        lower=estimate - bias - z * standard_error,
        upper=estimate - bias + z * standard_error,
    )


def bias_and_variance(rates: Array, volume: Array, true_rates: Array | None) -> BiasAndVariance:
    """From predicted `rates` by candidate, resample and row. With B resamples, and rows weighted by volume:

    variance     = mean of the variance between resamples
    squared bias = mean of (average rate - true rate)^2 - variance / B
    """
    variance = np.average(rates.var(axis=1, ddof=1), axis=1, weights=volume)
    if true_rates is None:
        return BiasAndVariance(variance=variance)
    squared_error = np.average((rates.mean(axis=1) - true_rates) ** 2, axis=1, weights=volume)
    return BiasAndVariance(
        variance=variance,
        squared_bias=squared_error - variance / rates.shape[1],
        # A Poisson rate over exposure e has variance rate / e, whatever the model.
        bayes_error=true_rates.sum() / volume.sum(),
    )
