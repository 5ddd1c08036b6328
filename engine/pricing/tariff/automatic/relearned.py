"""Predictors that a step learned from the response, such as bands cut by a tree.

On the rows that it learned from, such a predictor shows evidence even if it is noise. So its levels are first learned
afresh without each fold, and that fold's claims must lean the way that they say. This is a score test of b = 0 in

    rate = flat + b (learned rate - flat),    score = sum over held-out rows of w (y - flat) (learned rate - flat)

It asks only for the direction. The learned rates are hardly shrunk, so a real factor's may not lower the deviance.
"""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family

# Each level's rate is drawn towards the average as if by this many rows with a claim.
PRIOR_CLAIMS = 10
# One-sided at 5%. Each pair of folds meets twice, as learner and as judge, which may double the score's variance.
CLEAR_SCORE = 1.645 * np.sqrt(2)


def chance_predictors(
    portfolio: Portfolio, family: Family, folds: Array, learned_from: Callable[[Array], Portfolio]
) -> set[str]:
    """The learned factors whose held-out score is no more than chance would give."""
    scores: dict[str, Array] = {}
    y, weight = family.observed(portfolio)
    for fold in range(int(folds.max()) + 1):
        training = folds != fold
        weights = weight * training
        flat = weights @ y / weights.sum()
        prior_weight = PRIOR_CLAIMS * weights.sum() / max(np.count_nonzero(weights * y), 1)
        for predictor, original in zip(learned_from(training).predictors, portfolio.predictors, strict=True):
            is_unchanged = predictor.levels == original.levels and np.array_equal(predictor.codes, original.codes)
            if predictor.values is not None or is_unchanged:
                continue
            rates = (predictor.totals(weights * y) + prior_weight * flat) / (predictor.totals(weights) + prior_weight)
            score = weight * (y - flat) * (rates.take(predictor.codes) - flat)
            scores.setdefault(predictor.name, np.zeros(len(y)))[~training] = score[~training]
    return {name for name, score in scores.items() if score.sum() <= CLEAR_SCORE * score.std() * np.sqrt(len(y))}
