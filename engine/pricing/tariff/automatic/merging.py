"""Merging neighbouring bands or levels whose shrunk effects hardly differ (Ward 1963).

Giving two of them one effect adds this to the expected deviance, where w is each one's information:

    (difference in effect)^2 * w1 * w2 / (w1 + w2)
"""

import numpy as np

from engine.core.arrays import Array

# A longer list is first pooled into this many runs of equal length.
MOST_RUNS = 400


def merged_runs(
    effects: Array, information: Array, budget: float, widest: float, most: int, kept: Array | None = None
) -> Array:
    """Where each run after the first begins, for `effects` in order, with a row for each and any number of columns.

    The cheapest pair is merged while the total cost is within the `budget`, or there are more than `most` runs. Until
    then, no run's first column spans more than `widest`, and the starts that are `kept` stay.
    """
    count = len(effects)
    starts = np.unique(np.linspace(0, count, min(count, MOST_RUNS), endpoint=False).astype(int))
    information = np.maximum(information, 1e-300)
    while len(starts) > 1:
        weights = np.add.reduceat(information, starts)
        means = np.add.reduceat(effects * information[:, None], starts) / weights[:, None]
        costs = (np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / weights[1:] + 1 / weights[:-1])
        if len(starts) <= most:
            highest = np.maximum.reduceat(effects[:, 0], starts)
            lowest = np.minimum.reduceat(effects[:, 0], starts)
            spans = np.maximum(highest[1:], highest[:-1]) - np.minimum(lowest[1:], lowest[:-1])
            costs[spans > widest] = np.inf
            if kept is not None:
                costs[np.isin(starts[1:], kept)] = np.inf
            if not costs.min() <= budget:
                break
        budget -= costs.min()
        starts = np.delete(starts, costs.argmin() + 1)
    return np.asarray(starts[1:])
