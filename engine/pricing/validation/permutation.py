"""Permutation importance (Breiman, 2001): the rise in deviance when a predictor's values are shuffled."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.pricing.validation.fitted import FittedModel

MOST_ROWS = 50_000
# Small sets are shuffled several times over, up to about this many rows in all.
STEADY_ROWS = 5_000
MOST_REPEATS = 20
# Each row's deviance, from the rows and their expected responses.
Deviances = Callable[[Portfolio, Array], Array]


def deviance_rises(
    portfolio: Portfolio,
    expected: Array,
    model: FittedModel,
    deviances: Deviances,
    groups: list[list[str]],
    seed: int,
    progress: Progress,
) -> Array:
    """For each group of predictors, which are shuffled together. It is measured on a sample, and scaled to all rows."""
    random = np.random.default_rng([seed, 2])
    rows = len(portfolio)
    repeats = int(np.clip(STEADY_ROWS // rows, 1, MOST_REPEATS))
    drawn = np.tile(np.sort(random.choice(rows, min(rows, MOST_ROWS), replace=False)), repeats)
    sample = portfolio.at(drawn)
    before = deviances(sample, expected[drawn]).sum()
    order = random.permutation(len(drawn))

    predictors = model.as_scored(sample)
    eta = model.linear(sample, progress)

    def rise(group: list[str]) -> float:
        # Only what reads the group is scored again, or the time would grow with the square of the predictors.
        part = model.scorer.part_reading(group, predictors)
        if part is None:
            return 0.0
        shuffled = [predictor.take(order) if predictor.name in group else predictor for predictor in predictors]
        shuffled_eta = part.linear(shuffled, len(sample), progress)
        if part is not model.scorer:
            shuffled_eta += eta - part.linear(predictors, len(sample), progress)
        elif sample.offset is not None:
            shuffled_eta += sample.offset
        after = deviances(sample, model.family.expected(shuffled_eta, sample.exposure)).sum()
        return float(after - before) * rows / len(sample)

    return np.array(progress.in_turn(rise, groups, "Shuffling predictor"))
