"""The shape of a reserve's distribution: a lognormal, moved and stretched to a mean and about a standard error.

With Z a standard normal, and the skew s = se / unpaid:

    outcome = mean + se * (exp(s * Z - s^2 / 2) - 1) / s
"""

from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, ratio

# Beyond this a lognormal's median would collapse towards zero, so a wider range is shifted, not skewed more.
MOST_SKEW = 0.8
LEAST_SKEW = 1e-6
OUTCOMES = 2000
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / OUTCOMES) for rank in range(OUTCOMES)])


def skew_of(se: Array | float, unpaid: Array | float) -> Array:
    """s, within its limits."""
    variation = np.nan_to_num(ratio(np.asarray(se), np.abs(unpaid)), nan=MOST_SKEW)
    return np.asarray(np.clip(variation, LEAST_SKEW, MOST_SKEW))


def above_mean(se: Array | float, unpaid: Array | float, level: float) -> Array:
    """How far the percentile at a level lies above the mean."""
    skew = skew_of(se, unpaid)
    return np.asarray(se * np.expm1(skew * NormalDist().inv_cdf(level) - skew**2 / 2) / skew)


def lognormal_outcomes(mean: Array | float, se: Array | float, unpaid: Array | float) -> Array:
    """Evenly spaced quantiles, along a new last axis. They average exactly the mean."""
    skew = skew_of(se, unpaid)[..., None]
    lognormal = np.exp(skew * NORMAL_QUANTILES)
    centred = lognormal / lognormal.mean(axis=-1, keepdims=True) - 1
    return np.asarray(np.asarray(mean)[..., None] + np.asarray(se)[..., None] * centred / skew)
