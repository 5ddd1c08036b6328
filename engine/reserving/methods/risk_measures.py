"""Measures of a reserve's distribution, from equally likely outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class RiskMeasures:
    """One of each for every level."""

    value_at_risk: Array
    tail_value_at_risk: Array


def risk_measures(outcomes: Array, levels: Sequence[float]) -> RiskMeasures:
    """VaR is the quantile at a level, and TVaR is the mean of the outcomes at or above it."""
    quantiles = np.quantile(outcomes, levels)
    tail_means = np.array([outcomes[outcomes >= quantile].mean() for quantile in quantiles])
    return RiskMeasures(value_at_risk=quantiles, tail_value_at_risk=tail_means)
