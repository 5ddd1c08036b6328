"""Merging neighbouring bands or levels whose shrunk effects hardly differ (Ward 1963).

Giving two of them one effect adds this to the expected deviance, where w is each one's information:

    (difference in effect)^2 * w1 * w2 / (w1 + w2)
"""

import numpy as np

from engine.core.arrays import Array

# A longer list is first pooled into this many runs of equal length.
MOST_RUNS = 400


def merged_runs(
    effects: Array, information: Array, budget: float, widest: float, most: int, hold: Array | None = None
) -> Array:
    """Where each run after the first begins, for `effects` in order, with a row for each and any number of columns.

    The cheapest pair is merged while the total cost is within the `budget`, or there are more than `most` runs. Until
    then, no run's first column spans more than `widest`, and each start's cost is ranked at `hold` times its size.
    One whose hold is infinite stays.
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
        ranked = costs if hold is None else (costs + 1e-300) * hold[starts[1:]]
        cheapest = int(ranked.argmin())
        if len(starts) <= most and (np.isinf(ranked[cheapest]) or costs[cheapest] > budget):
            break
        budget -= costs[cheapest]
        starts = np.delete(starts, cheapest + 1)
    return np.asarray(starts[1:])
