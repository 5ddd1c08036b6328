"""Permutation importance (Breiman, 2001): the rise in deviance when a predictor's values are shuffled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio

MOST_ROWS = 50_000
# Small sets are shuffled several times over, up to about this many rows in all.
STEADY_ROWS = 5_000
MOST_REPEATS = 20
# Each row's deviance, from the rows and their expected responses.
Deviances = Callable[[Portfolio, Array], Array]


def deviance_rises(
    portfolio: Portfolio,
    expected: Array,
    predict: Callable[[Portfolio], Array],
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

    def rise(group: list[str]) -> float:
        shuffled = [predictor.take(order) if predictor.name in group else predictor for predictor in sample.predictors]
        after = deviances(sample, predict(replace(sample, predictors=shuffled))).sum()
        return float(after - before) * rows / len(sample)

    return np.array(progress.in_turn(rise, groups, "Shuffling predictor"))
