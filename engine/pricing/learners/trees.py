"""Trees that split on deviance, weight by exposure, split categories as sets and route missing values."""

from collections.abc import Collection
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray, chunks
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.families import Family
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.tree_layout import ACTUAL, BINARY, FEATURE, GAIN, LEFT, MISSING_BIN, WEIGHT

ROWS_AT_A_TIME = 32_768


def kernels() -> ModuleType:
    """The compiled loops, which are slow to import and so wait until they are needed."""
    from engine.pricing.learners import tree_kernels

    return tree_kernels


class Bins(Stored):
    """The boundaries between the bins of each numeric predictor. Bin 0 holds missing values."""

    # None for a category, whose levels are its bins.
    edges: list[StoredArray | None]

    @classmethod
    def learn(cls, predictors: list[Predictor], most: int) -> "Bins":
        """A bin for each value, or where there are too many, about `most` bins with equal numbers of rows."""
        return cls(edges=[_edges(predictor, most) for predictor in predictors])

    def codes(self, predictors: list[Predictor], rows: int) -> Array:
        """Each row's bin, with a line for each predictor."""
        codes = np.zeros((len(predictors), rows), np.uint16)
        for line, predictor, edges in zip(codes, predictors, self.edges, strict=True):
            if edges is None or predictor.values is None:
                line[:] = predictor.codes
            else:
                bins = np.searchsorted(edges, predictor.values, "right") + 1
                bins[np.isnan(predictor.values)] = MISSING_BIN
                line[:] = bins.astype(np.uint16).take(predictor.codes)
        return codes

    def sizes(self, predictors: list[Predictor]) -> Array:
        """How many bins each predictor has, counting a number's missing one."""
        pairs = zip(predictors, self.edges, strict=True)
        return np.array([predictor.size if edges is None else len(edges) + 2 for predictor, edges in pairs], np.int64)


def _edges(predictor: Predictor, most: int) -> Array | None:
    if predictor.values is None:
        return None
    counts = predictor.totals()
    seen = (counts > 0) & ~np.isnan(predictor.values)
    values = predictor.values[seen]
    middles: Array = (values[1:] + values[:-1]) / 2
    if len(middles) < most:
        return middles
    shares_below = np.cumsum(counts[seen])[:-1] / counts[seen].sum()
    _, first_in_bin = np.unique((shares_below * most).astype(int), return_index=True)
    return middles[first_in_bin]


class Tree(Stored):
    """Its nodes and sets are as `tree_layout` describes, and it has a mean for each node."""

    nodes: StoredArray
    sets: StoredArray
    means: StoredArray

    def features(self) -> Array:
        """The position of the predictor that each split is on."""
        return np.asarray(self.nodes[self.nodes[:, LEFT] > 0, FEATURE])

    def leaves(self, codes: Array, rows: Array) -> Array:
        """The leaf of each of some rows, which are positions in `codes`."""
        return np.asarray(kernels().leaves(codes, self.nodes, self.sets, rows.astype(np.uint32, copy=False)))

    def with_means(self, means: Array) -> "Tree":
        """The same splits, with other predictions."""
        return self.model_copy(update={"means": means})


class TreeScorer(Scorer):
    """The sum of one or more trees."""

    tag: ClassVar[str] = "TreeScorer"

    bins: Bins
    trees: list[Tree]
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        codes = self.bins.codes(predictors, rows)
        sizes = self.bins.sizes(predictors)
        add_means = kernels().add_means
        totals = np.zeros(rows)

        def score(chunk: slice) -> None:
            chunk_totals = totals[chunk]
            for tree in self.trees:
                add_means(chunk_totals, chunk.start, codes, sizes, tree.nodes, tree.sets, tree.means)

        progress.map(score, chunks(rows, min(ROWS_AT_A_TIME, rows // 2 + 1)))
        return totals + self.shift

    def part_reading(self, names: Collection[str], predictors: list[Predictor]) -> Scorer | None:
        features = [tree.features() for tree in self.trees]
        split_on = np.flatnonzero(np.bincount(np.concatenate([np.empty(0, int), *features])))
        positions = [at for at in split_on.tolist() if predictors[at].name in names]
        reading = [tree for tree, used in zip(self.trees, features, strict=True) if np.isin(used, positions).any()]
        if not reading:
            return None
        # A part is scored twice, so only a small one saves time.
        return TreeScorer(bins=self.bins, trees=reading) if 2 * len(reading) < len(self.trees) else self


@dataclass(frozen=True)
class Grown:
    """A tree with the statistics of its training rows, which are not stored."""

    tree: Tree
    stats: Array

    @property
    def splits(self) -> Array:
        """The nodes that are not leaves, parents first."""
        return np.flatnonzero(self.tree.nodes[:, LEFT])

    def gains(self, predictors: int) -> Array:
        """The deviance removed by the splits on each predictor."""
        return np.asarray(np.bincount(self.tree.nodes[self.splits, FEATURE], self.stats[self.splits, GAIN], predictors))

    def credible_means(self, parent_weight: float) -> Array:
        """Each node's mean, drawn towards its parent's as if the parent added this much weight."""
        return np.asarray(kernels().credible_means(self.tree.nodes, self.stats, parent_weight))

    def with_means(self, means: Array) -> "Grown":
        """The same splits and statistics, with other predictions."""
        return Grown(tree=self.tree.with_means(means), stats=self.stats)


class Grower:
    """A portfolio cut into bins once, for any number of trees."""

    def __init__(self, portfolio: Portfolio, family: Family, most_bins: int) -> None:
        self.family = family
        self.bins = Bins.learn(portfolio.predictors, most_bins)
        self.codes = self.bins.codes(portfolio.predictors, len(portfolio))
        self.sizes = self.bins.sizes(portfolio.predictors)
        self.ordered = np.array([edges is not None for edges in self.bins.edges], bool)
        self.amounts = np.column_stack([portfolio.volume, portfolio.actual])
        # The events are the claims, or the rarer of yes and no.
        events = int(np.count_nonzero(portfolio.actual))
        if family.is_binary:
            events = min(events, int(np.count_nonzero(portfolio.response < 1)))
        self.rows_per_event = len(portfolio) / max(events, 1)

    def grow(
        self, counts: Array, min_leaf: int, max_depth: int, offered: int, seed: int = 1, level_price: float = 0.0
    ) -> Grown:
        """Grow on each row taken `counts` times, offering each split a draw of the predictors."""
        rows = np.flatnonzero(counts)
        amounts = self.amounts.take(rows, axis=0) * counts[rows, None]
        power = BINARY if self.family.is_binary else float(self.family.power)
        nodes, stats, sets = kernels().grow(
            self.codes,
            self.sizes,
            self.ordered,
            rows.astype(np.uint32),
            amounts,
            power,
            min_leaf,
            max_depth,
            offered,
            seed,
            level_price,
        )
        means = stats[:, ACTUAL] / stats[:, WEIGHT]
        return Grown(tree=Tree(nodes=nodes, sets=sets, means=means), stats=stats)
