"""Cost-complexity pruning."""

import heapq

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.families import Family
from engine.pricing.learners.trees import GAIN, LEFT, Grown, Tree


def collapse_costs(grown: Grown) -> Array:
    """For each node, the price of a leaf, in deviance, from which its split is no longer worth keeping."""
    lefts, gains = grown.tree.nodes[:, LEFT].tolist(), grown.stats[:, GAIN].tolist()
    costs = np.zeros(len(lefts))
    # Each heap holds the groups of splits below a node that collapse together, strongest first.
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in grown.splits[::-1].tolist():
        small, heap = sorted((heaps.pop(lefts[node] + side, []) for side in (0, 1)), key=len)
        for group in small:
            heapq.heappush(heap, group)
        gain, splits = gains[node], 1
        while heap and -heap[0][0] >= gain / splits:
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, splits = gain + more_gain, splits + more_splits
        costs[node] = gain / splits
        heapq.heappush(heap, (-gain / splits, gain, splits))
        heaps[node] = heap
    for node in grown.splits.tolist():
        children = slice(lefts[node], lefts[node] + 2)
        costs[children] = np.minimum(costs[children], costs[node])
    return costs


def pruned(grown: Grown, keep: Array) -> Grown:
    """With only the splits marked in `keep`, which must include the parent of each."""
    nodes = grown.tree.nodes
    reached = np.zeros(len(nodes), bool)
    reached[0] = reached[nodes[keep, LEFT]] = reached[nodes[keep, LEFT] + 1] = True
    nodes = nodes.copy()
    nodes[:, LEFT] = np.where(keep, (np.cumsum(reached) - 1)[nodes[:, LEFT]], 0)
    return Grown(
        Tree(nodes=nodes[reached], sets=grown.tree.sets, means=grown.tree.means[reached]), grown.stats[reached]
    )


def held_out_losses(grown: Grown, leaves: Array, amounts: Array, family: Family, prices: Array) -> Array:
    """Twice the loss of some rows, with the tree pruned at each price."""
    lefts, splits = grown.tree.nodes[:, LEFT], grown.splits
    sums = np.column_stack([np.bincount(leaves, amounts[:, part], len(lefts)) for part in (0, 1)])
    for node in splits[::-1]:
        sums[node] = sums[lefts[node]] + sums[lefts[node] + 1]
    losses = 2 * family.loss(sums[:, 0], sums[:, 1], family.valid(grown.tree.means))
    changes = losses[lefts[splits]] + losses[lefts[splits] + 1] - losses[splits]
    costs = collapse_costs(grown)[splits]
    order = np.argsort(-costs)
    return np.asarray(losses[0] + np.append(0, np.cumsum(changes[order]))[np.searchsorted(-costs[order], -prices)])
