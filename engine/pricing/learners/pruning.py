"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984, chapter 3).

At a price alpha for each leaf, the best subtree minimises deviance + alpha * leaves.
"""

import heapq
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.families import Family
from engine.pricing.learners.tree_layout import ACTUAL, GAIN, LEFT, WEIGHT
from engine.pricing.learners.trees import Grown, Tree


class _Group(NamedTuple):
    """Splits that collapse together. The cost is negated so that a heap gives the strongest group first."""

    negated_cost: float
    gain: float
    splits: int


def collapse_costs(grown: Grown) -> Array:
    """For each node, the alpha from which its split is no longer worth keeping.

    alpha = deviance removed / splits, over the node and those below it that last as long as it does.
    """
    lefts = grown.tree.nodes[:, LEFT].tolist()
    gains = grown.stats[:, GAIN].tolist()
    costs = np.zeros(len(lefts))
    groups_below: dict[int, list[_Group]] = {}
    for node in grown.splits[::-1].tolist():
        left = lefts[node]
        smaller, heap = sorted((groups_below.pop(left, []), groups_below.pop(left + 1, [])), key=len)
        for group in smaller:
            heapq.heappush(heap, group)
        gain = gains[node]
        splits = 1
        while heap and -heap[0].negated_cost >= gain / splits:
            strongest = heapq.heappop(heap)
            gain += strongest.gain
            splits += strongest.splits
        costs[node] = gain / splits
        heapq.heappush(heap, _Group(-gain / splits, gain, splits))
        groups_below[node] = heap
    # No split outlasts its parent.
    for node in grown.splits.tolist():
        children = slice(lefts[node], lefts[node] + 2)
        costs[children] = np.minimum(costs[children], costs[node])
    return costs


def pruned(grown: Grown, keep: Array) -> Grown:
    """With only the splits marked in `keep`, which must include the parent of each."""
    nodes = grown.tree.nodes.copy()
    kept_lefts = nodes[keep, LEFT]
    reached = np.zeros(len(nodes), bool)
    reached[0] = True
    reached[kept_lefts] = True
    reached[kept_lefts + 1] = True
    new_numbers = np.cumsum(reached) - 1
    nodes[:, LEFT] = np.where(keep, new_numbers[nodes[:, LEFT]], 0)
    tree = Tree(nodes=nodes[reached], sets=grown.tree.sets, means=grown.tree.means[reached])
    return Grown(tree=tree, stats=grown.stats[reached])


def held_out_losses(grown: Grown, leaves: Array, amounts: Array, family: Family, alphas: Array) -> Array:
    """Twice the loss of some rows, given their leaves and amounts, with the tree pruned at each alpha."""
    lefts = grown.tree.nodes[:, LEFT]
    splits = grown.splits
    sums = np.column_stack([np.bincount(leaves, amounts[:, part], len(lefts)) for part in (WEIGHT, ACTUAL)])
    for node in splits[::-1]:
        sums[node] = sums[lefts[node]] + sums[lefts[node] + 1]
    loss_as_leaf = 2 * family.loss(sums[:, WEIGHT], sums[:, ACTUAL], family.valid(grown.tree.means))
    change_by_split = loss_as_leaf[lefts[splits]] + loss_as_leaf[lefts[splits] + 1] - loss_as_leaf[splits]
    costs = collapse_costs(grown)[splits]
    strongest_first = np.argsort(-costs)
    running_change = np.append(0, np.cumsum(change_by_split[strongest_first]))
    splits_kept = np.searchsorted(-costs[strongest_first], -alphas)
    return np.asarray(loss_as_leaf[0] + running_change[splits_kept])
