"""One tree, grown large and pruned back by cross-validation (Breiman, Friedman, Olshen and Stone, 1984)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.pricing.learners.pruning import collapse_costs, held_out_losses, pruned
from engine.pricing.learners.selection import Curve, Rule
from engine.pricing.learners.training import Training
from engine.pricing.learners.tree_layout import ACTUAL, LEFT, WEIGHT
from engine.pricing.learners.trees import Grower, Grown, TreeScorer

Shrinkage = Literal["parent", "overall", "none"]
MOST_BINS = 4096
# A parent counts for the square root of the number of claims over this, and for at least one claim.
PARENT_SHARE = 10
MOST_PARENT_CLAIMS = 30
# No row is in this fold, so the tree grown without it has them all.
NO_FOLD = -1


@dataclass(frozen=True)
class TreeSettings:
    """The decision tree's options, which its model explains."""

    max_depth: int
    min_leaf: int | None
    shrinkage: Shrinkage
    level_price: float
    folds: int
    rule: Rule


@dataclass(frozen=True)
class TreeFit:
    """The pruned tree, and the sequence of subtrees that it was chosen from."""

    scorer: TreeScorer
    pruned: Grown
    min_leaf: int
    # For each subtree from the root alone upwards: its leaves, the least alpha at which it is best, and its error.
    leaves: Array
    alphas: Array
    curve: Curve
    chosen: int


def fit_tree(training: Training, settings: TreeSettings) -> TreeFit:
    """Grow a tree on all rows and one without each fold, then prune the first at the alpha that suits the others."""
    portfolio = training.portfolio
    family = training.family
    grower = Grower(portfolio, family, MOST_BINS)
    min_leaf = settings.min_leaf or _automatic_min_leaf(len(portfolio), grower.rows_per_event)
    folds = training.folds(settings.folds)
    # A family with a dispersion has no fixed scale of deviance to state the price in.
    level_price = 0.0 if family.has_dispersion else settings.level_price

    def grow_without(fold: int) -> tuple[Grown, Array]:
        """The tree, and the leaf of each of the fold's rows."""
        used = folds != fold
        in_fold = grower
        if fold != NO_FOLD and training.relearns:
            in_fold = Grower(training.learned_from(used), family, MOST_BINS)
        grown = in_fold.grow(used, min_leaf, settings.max_depth, len(portfolio.predictors), level_price=level_price)
        grown = grown.with_means(_shrunk_means(grown, training, settings.shrinkage, grower.rows_per_event))
        return grown, grown.tree.leaves(in_fold.codes, np.flatnonzero(~used))

    (full, _), *fold_trees = training.progress.map(grow_without, range(NO_FOLD, folds.max() + 1), "Tree")
    costs = collapse_costs(full)
    alphas = np.append(np.unique(costs[costs > 0])[::-1], 0)
    # Each subtree is best over a range of alpha, and is tried at the geometric middle of it.
    tried_alphas = np.append(np.inf, np.sqrt(alphas[1:] * alphas[:-1]))

    def held_out_deviances(fold: int) -> Array:
        rows = np.flatnonzero(folds == fold)
        grown, leaves = fold_trees[fold]
        # Alpha is in total deviance, so it is scaled to the weight that the fold's tree was grown on.
        share = grown.stats[0, WEIGHT] / full.stats[0, WEIGHT]
        losses = held_out_losses(grown, leaves, grower.amounts[rows], family, tried_alphas * share)
        return losses + family.deviance_constant(portfolio.rate[rows], portfolio.volume[rows])

    deviances = np.array(training.progress.map(held_out_deviances, range(len(fold_trees))))
    curve = Curve.of(deviances, np.bincount(folds, portfolio.volume))
    chosen = curve.choice(settings.rule)
    kept = pruned(full, costs > alphas[chosen])
    if settings.shrinkage == "parent" and family.allows_zero and not family.is_binary:
        kept = _balanced(kept, portfolio.actual.sum())
    return TreeFit(
        scorer=TreeScorer(bins=grower.bins, trees=[kept.tree]),
        pruned=kept,
        min_leaf=min_leaf,
        leaves=1 + np.searchsorted(np.sort(-costs), -alphas),
        alphas=alphas,
        curve=curve,
        chosen=chosen,
    )


def _automatic_min_leaf(rows: int, rows_per_event: float) -> int:
    """Room for three claims, within a twentieth of the rows. Never under 5 rows, nor so few as to give 6,000 leaves."""
    return int(max(5, min(3 * rows_per_event, rows / 20), rows / 6000))


def _shrunk_means(grown: Grown, training: Training, shrinkage: Shrinkage, rows_per_event: float) -> Array:
    """Where zero is a possible response, no leaf may be priced at zero. So with k the weight of some claims:

    mean = (actual + k * complement) / (weight + k)

    The complement is the parent's mean, or the overall mean with k for one claim.
    """
    weight = grown.stats[:, WEIGHT]
    actual = grown.stats[:, ACTUAL]
    overall = grown.tree.means[0]
    if shrinkage == "none" or not training.family.allows_zero:
        return np.asarray(actual / weight)
    if training.family.is_count and overall > 0:
        weight_per_claim = 1 / overall
    else:
        weight_per_claim = rows_per_event * training.portfolio.volume.mean()
    if shrinkage == "overall":
        return np.asarray((actual + weight_per_claim * overall) / (weight + weight_per_claim))
    parent_claims = np.clip(np.sqrt(weight[0] / weight_per_claim) / PARENT_SHARE, 1, MOST_PARENT_CLAIMS)
    return grown.credible_means(float(weight_per_claim * parent_claims))


def _balanced(grown: Grown, actual_total: float) -> Grown:
    """Drawing a costly leaf towards its parent takes more from the total than the cheap ones give back."""
    is_leaf = grown.tree.nodes[:, LEFT] == 0
    expected_total = grown.stats[is_leaf, WEIGHT] @ grown.tree.means[is_leaf]
    return grown.with_means(grown.tree.means * actual_total / expected_total)
