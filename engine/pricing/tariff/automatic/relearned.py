"""Predictors that a step learned from the response, such as bands cut by a tree.

On the rows that it learned from, such a predictor shows evidence even if it is noise. So its levels are first learned
afresh without each fold, and must predict that fold better than a flat rate does.
"""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family

# Each level's rate is drawn towards the average as if by this many rows with a claim.
PRIOR_CLAIMS = 10


def chance_predictors(
    portfolio: Portfolio, family: Family, folds: Array, learned_from: Callable[[Array], Portfolio]
) -> set[str]:
    """The learned factors whose held-out gain is no more than its standard error."""
    gains: dict[str, Array] = {}
    y, weight = family.observed(portfolio)
    for fold in range(int(folds.max()) + 1):
        training = folds != fold
        weights = weight * training
        flat = np.full(len(y), weights @ y / weights.sum())
        prior_weight = PRIOR_CLAIMS * weights.sum() / max(np.count_nonzero(weights * y), 1)
        for predictor, original in zip(learned_from(training).predictors, portfolio.predictors, strict=True):
            is_unchanged = predictor.levels == original.levels and np.array_equal(predictor.codes, original.codes)
            if predictor.values is not None or is_unchanged:
                continue
            rates = (predictor.totals(weights * y) + prior_weight * flat[0]) / (
                predictor.totals(weights) + prior_weight
            )
            gain = weight * (family.unit_deviance(y, flat) - family.unit_deviance(y, rates.take(predictor.codes)))
            gains.setdefault(predictor.name, np.zeros(len(y)))[~training] = gain[~training]
    return {name for name, gain in gains.items() if gain.sum() <= gain.std() * np.sqrt(len(gain))}
