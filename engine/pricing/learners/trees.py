"""Trees that split on deviance, weight by exposure, split categories as sets and route missing values."""

from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.progress import Progress
from engine.core.results import Block
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.families import Family
from engine.pricing.glm.scoring import Scorer

BINARY = -1.0
# Columns of a tree's nodes. A node's right child follows its left one, and a leaf's left is 0.
LEFT, FEATURE, CUT, SET, ROWS, DEPTH, START = range(7)
# Columns of its statistics.
WEIGHT, ACTUAL, GAIN = range(3)
ROWS_AT_A_TIME = 32_768


def kernels() -> ModuleType:
    from engine.pricing.learners import tree_kernels

    return tree_kernels


class Bins(Block):
    """The boundaries between the bins of each numeric predictor. Bin 0 holds missing values."""

    edges: list[StoredArray | None]

    @classmethod
    def learn(cls, predictors: list[Predictor], most: int) -> "Bins":
        edges: list[Array | None] = []
        for predictor in predictors:
            if predictor.values is None:
                edges.append(None)
                continue
            counts = predictor.totals()
            seen = (counts > 0) & ~np.isnan(predictor.values)
            values = predictor.values[seen]
            middles = (values[1:] + values[:-1]) / 2
            if len(middles) >= most:
                shares = np.cumsum(counts[seen])[:-1] / counts[seen].sum()
                middles = middles[np.unique((shares * most).astype(int), return_index=True)[1]]
            edges.append(middles)
        return cls(edges=edges)

    def codes(self, predictors: list[Predictor], rows: int) -> Array:
        codes = np.zeros((len(predictors), rows), np.uint16)
        for own, predictor, edges in zip(codes, predictors, self.edges, strict=True):
            if edges is None or predictor.values is None:
                own[:] = predictor.codes
            else:
                bins = np.where(np.isnan(predictor.values), 0, np.searchsorted(edges, predictor.values, "right") + 1)
                own[:] = bins.astype(np.uint16).take(predictor.codes)
        return codes


class Tree(Block):
    nodes: StoredArray
    sets: StoredArray
    means: StoredArray

    def leaves(self, codes: Array, rows: Array) -> Array:
        return np.asarray(kernels().leaves(codes, self.nodes, self.sets, rows.astype(np.uint32, copy=False)))


class TreeScorer(Scorer):
    """The sum of one or more trees."""

    tag: ClassVar[str] = "TreeScorer"

    bins: Bins
    trees: list[Tree]
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        codes = self.bins.codes(predictors, rows)

        def score(chunk: Array) -> Array:
            return np.asarray(sum(tree.means.take(tree.leaves(codes, chunk)) for tree in self.trees))

        chunks = np.array_split(np.arange(rows, dtype=np.uint32), rows // ROWS_AT_A_TIME + 2)
        return np.asarray(np.concatenate(progress.map(score, chunks)) + self.shift)


@dataclass(frozen=True)
class Grown:
    tree: Tree
    stats: Array

    @property
    def splits(self) -> Array:
        return np.flatnonzero(self.tree.nodes[:, LEFT])

    def gains(self, predictors: int) -> Array:
        return np.asarray(np.bincount(self.tree.nodes[self.splits, FEATURE], self.stats[self.splits, GAIN], predictors))

    def with_means(self, means: Array) -> Tree:
        return self.tree.model_copy(update={"means": means})


class Grower:
    def __init__(self, portfolio: Portfolio, family: Family, most_bins: int) -> None:
        self.family = family
        self.bins = Bins.learn(portfolio.predictors, most_bins)
        self.codes = self.bins.codes(portfolio.predictors, len(portfolio))
        self.amounts = np.column_stack([portfolio.volume, portfolio.actual])
        pairs = zip(portfolio.predictors, self.bins.edges, strict=True)
        self.sizes = np.array([own.size if edges is None else len(edges) + 2 for own, edges in pairs], np.int64)
        self.ordered = np.array([edges is not None for edges in self.bins.edges], bool)
        # The events are the claims, or the rarer of yes and no.
        events = int(np.count_nonzero(portfolio.actual))
        if family.is_binary:
            events = min(events, int(np.count_nonzero(portfolio.response < 1)))
        self.rows_per_event = len(portfolio) / max(events, 1)

    def grow(
        self, counts: Array, least: int, deepest: int, offered: int, seed: int = 1, level_price: float = 0.0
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
            least,
            deepest,
            offered,
            seed,
            level_price,
        )
        return Grown(Tree(nodes=nodes, sets=sets, means=stats[:, ACTUAL] / stats[:, WEIGHT]), stats)
