"""Random forests (Breiman, 2001), with each node's mean drawn towards its parent's by credibility.

The prediction is the mean over trees. A row's out-of-bag prediction is the mean over the trees that did not see it,
and the deviance of those chooses the credibility.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.learners.training import Training
from engine.pricing.learners.trees import Grower, Grown, TreeScorer

MOST_BINS = 255
FOLDS = 3
OUT_OF_BAG_ROWS = 150_000
# The weights, in claims, that a node's parent may be given.
CREDIBILITIES = (0.1, 0.5, 2, 8, 30, 100)


@dataclass(frozen=True)
class ForestSettings:
    """The forest's options, which its model explains."""

    trees: int
    predictor_share: float
    max_depth: int
    min_leaf: int | None


@dataclass(frozen=True)
class BaggedTree:
    """A tree, the watched rows that it did not see (as positions among those), and their leaves."""

    grown: Grown
    unseen: Array
    leaves: Array


@dataclass(frozen=True)
class OutOfBag:
    """How the forest does on the watched rows, each judged by the trees that did not see it."""

    training: Training
    trees: list[BaggedTree]
    rate: Array
    weight: Array
    weight_per_claim: float

    def predictions(self, credibility: float, sizes: list[int]) -> Iterator[Array]:
        """With the first so many trees, for each of the `sizes`. A row that all have seen gets the overall mean."""
        sums = np.zeros(len(self.rate))
        votes = np.zeros(len(self.rate))
        for size, tree in enumerate(self.trees, 1):
            self.training.progress.check()
            means = tree.grown.credible_means(credibility * self.weight_per_claim)
            sums[tree.unseen] += means[tree.leaves]
            votes[tree.unseen] += 1
            if size in sizes:
                yield np.where(votes > 0, sums / np.maximum(votes, 1), tree.grown.tree.means[0])

    def deviances(self, credibility: float, sizes: list[int]) -> list[float]:
        """The mean deviance of those predictions."""
        return [
            float(np.average(self.training.family.unit_deviance(self.rate, predicted), weights=self.weight))
            for predicted in self.predictions(credibility, sizes)
        ]

    def margins(self, credibility: float) -> Array:
        """For yes/no, the probability of the true class less that of the other."""
        (probability,) = self.predictions(credibility, [len(self.trees)])
        return np.asarray((2 * self.rate - 1) * (2 * probability - 1))


@dataclass(frozen=True)
class ForestFit:
    """The forest, the credibility that was chosen and the out-of-bag deviance with it."""

    scorer: TreeScorer
    grown: list[Grown]
    min_leaf: int
    credibility: float
    deviance: float
    out_of_bag: OutOfBag
    # Whether only a sample of the rows was watched.
    is_sampled: bool

    def gains(self) -> Array:
        """The deviance that each predictor removes, in the mean over trees."""
        predictors = len(self.scorer.bins.edges)
        return np.asarray(np.mean([grown.gains(predictors) for grown in self.grown], axis=0))


def fit_forest(training: Training, settings: ForestSettings, policies: Array) -> ForestFit:
    """`policies` numbers each row's policy from 0. A policy's rows are resampled together."""
    portfolio = training.portfolio
    progress = training.progress
    rows = len(portfolio)
    grower = Grower(portfolio, training.family, MOST_BINS)
    bagging = _Bagging(
        training=training,
        settings=settings,
        policies=policies,
        min_leaf=settings.min_leaf or _automatic_min_leaf(rows, grower.rows_per_event),
        watched=np.sort(np.random.default_rng(training.seed).permutation(rows)[:OUT_OF_BAG_ROWS]),
    )
    forest = progress.map(lambda number: bagging.grow(number, grower), range(settings.trees), "Tree")
    weight_per_claim = grower.rows_per_event * portfolio.volume.mean()
    out_of_bag = OutOfBag(
        training=training,
        # A row out of the bag still helped any steps to learn. So then other trees are judged, grown in folds.
        trees=bagging.grow_in_folds() if training.relearns else forest,
        rate=portfolio.rate[bagging.watched],
        weight=portfolio.volume[bagging.watched],
        weight_per_claim=weight_per_claim,
    )
    deviances = progress.map(lambda tried: out_of_bag.deviances(tried, [settings.trees])[0], CREDIBILITIES)
    credibility = CREDIBILITIES[int(np.argmin(deviances))]

    grown_trees = [tree.grown for tree in forest]
    parent_weight = credibility * weight_per_claim
    trees = [grown.tree.with_means(grown.credible_means(parent_weight) / settings.trees) for grown in grown_trees]
    scorer = TreeScorer(bins=grower.bins, trees=trees)
    is_sampled = rows > OUT_OF_BAG_ROWS
    if not training.family.is_binary and not is_sampled:
        # Resampling and credibility both pull the total off, though only on a small file.
        scorer = _balanced(scorer, training)
    return ForestFit(
        scorer=scorer,
        grown=grown_trees,
        min_leaf=bagging.min_leaf,
        credibility=credibility,
        deviance=min(deviances),
        out_of_bag=out_of_bag,
        is_sampled=is_sampled,
    )


@dataclass(frozen=True)
class _Bagging:
    """Grows trees on resamples. Each has a seed of its own, so threads do not change the forest."""

    training: Training
    settings: ForestSettings
    policies: Array
    min_leaf: int
    # The rows on which the error is measured.
    watched: Array

    def grow(self, number: int, grower: Grower, held: Array | None = None) -> BaggedTree:
        """Given flags for some `held` rows, the tree sees none of them, and only they judge it."""
        random = np.random.default_rng([self.training.seed, number])
        policy_count = self.policies.max() + 1
        drawn = random.integers(policy_count, size=policy_count)
        counts = np.bincount(drawn, minlength=policy_count)[self.policies]
        if held is None:
            is_unseen = counts[self.watched] == 0
        else:
            is_unseen = held[self.watched]
            counts = np.where(held, 0, counts)
            if not counts.any():
                counts = np.where(held, 0, 1)
        offered = math.ceil(self.settings.predictor_share * len(self.training.portfolio.predictors))
        seed = int(random.integers(1, 2**31 - 1))
        grown = grower.grow(counts, self.min_leaf, self.settings.max_depth, offered, seed)
        unseen = np.flatnonzero(is_unseen).astype(np.int32)
        return BaggedTree(grown=grown, unseen=unseen, leaves=grown.tree.leaves(grower.codes, self.watched[unseen]))

    def grow_in_folds(self) -> list[BaggedTree]:
        """As many trees again, which take turns to leave out each fold, as do the steps that learn."""
        training = self.training
        folds = training.folds(min(FOLDS, max(self.settings.trees, 2)))
        held_by_fold = [folds == fold for fold in range(folds.max() + 1)]
        growers = [Grower(training.learned_from(~held), training.family, MOST_BINS) for held in held_by_fold]

        def grow(number: int) -> BaggedTree:
            fold = number % len(growers)
            return self.grow(number, growers[fold], held_by_fold[fold])

        return training.progress.map(grow, range(self.settings.trees), "Tree in a fold")


def _automatic_min_leaf(rows: int, rows_per_event: float) -> int:
    """Room for 1.5 claims, within a twentieth of the rows. Never under 2 rows, nor so few as to give 8,000 leaves."""
    return int(max(2, min(1.5 * rows_per_event, rows / 20), rows / 8000))


def _balanced(scorer: TreeScorer, training: Training) -> TreeScorer:
    """Scaled to give the actual total, or shifted where the response can be negative."""
    portfolio = training.portfolio
    actual = portfolio.actual.sum()
    expected = portfolio.volume @ scorer.linear(portfolio.predictors, len(portfolio), training.progress)
    if training.family.power == 0:
        return scorer.model_copy(update={"shift": float((actual - expected) / portfolio.volume.sum())})
    trees = [tree.with_means(tree.means * (actual / expected)) for tree in scorer.trees]
    return scorer.model_copy(update={"trees": trees})
