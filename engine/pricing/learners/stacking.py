"""Stacked regressions (Breiman, 1996), by deviance.

The weights w minimise the deviance of sum of w * out-of-fold rate, with each w at least 0 and their sum 1.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family

# The optimiser's tolerance is absolute, so the deviance is scaled to start at this.
STARTING_OBJECTIVE = 1e3


@dataclass(frozen=True)
class Blend:
    """Each member's weight and mean out-of-fold deviance, and the deviance of them all together."""

    weights: Array
    member_deviances: list[float]
    deviance: float


def best_blend(rates: Array, portfolio: Portfolio, family: Family, progress: Progress) -> Blend:
    """`rates` has a row for each of the portfolio's, and a column of out-of-fold predictions for each member."""
    from scipy.optimize import minimize

    def mean_deviance(weights: Array) -> float:
        progress.check()
        return float(np.average(family.unit_deviance(portfolio.rate, rates @ weights), weights=portfolio.volume))

    members = rates.shape[1]
    even = np.full(members, 1 / members)
    even_deviance = mean_deviance(even) or 1
    solution = minimize(
        lambda weights: STARTING_OBJECTIVE * mean_deviance(weights) / even_deviance,
        even,
        method="SLSQP",
        bounds=[(0, 1)] * members,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    )
    # The optimiser may miss its constraints by a hair.
    weights = np.maximum(solution.x, 0)
    weights = weights / weights.sum()
    return Blend(
        weights=weights,
        member_deviances=[mean_deviance(alone) for alone in np.eye(members)],
        deviance=mean_deviance(weights),
    )
