"""k-nearest neighbours and kernel regression: a local average over scaled predictors.

score(x) = sum of K * actual / sum of K * volume, over the neighbours.

For the k nearest, K is 1 for each of them and 0 for the rest. For kernel regression (Nadaraya, 1964; Watson, 1964)
K = exp(-distance^2 / (2 * bandwidth^2)). A "size" here is k or the bandwidth.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.core.arrays import Array, StoredArray, ratio
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate_and_select
from engine.pricing.learners.features import Scaling, claim_rich_sample
from engine.pricing.learners.selection import Curve
from engine.pricing.learners.training import Training

Method = Literal["nearest", "kernel"]
# Past this many rows, each is pooled with the nearest of some prototypes.
EXACT_ROWS = 10_000
PROTOTYPES = 1_500
# Pooled rows are quick to score, so cross-validation judges up to this many times EXACT_ROWS.
JUDGED_MULTIPLE = 5
DISTANCES_AT_A_TIME = 1_000_000
# Below this the exponential underflows, which is slow.
LOWEST_EXPONENT = -700
# The columns of the neighbours' sums.
ACTUAL, VOLUME = range(2)


def _squared_distances(points: Array, references: Array) -> Array:
    """|x - z|^2 = |x|^2 - 2 x.z + |z|^2, rounded so that equal distances stay equal."""
    distances = points @ (-2 * references.T)
    distances += (references**2).sum(axis=1)
    distances += (points**2).sum(axis=1)[:, None]
    return np.asarray(distances.round(9, out=distances))


def _local_averages(squared_distances: Array, sums: Array, method: Method, sizes: tuple[float, ...]) -> Array:
    """A column for each size. Ties for the last place among the nearest all count."""
    if method == "nearest":
        last_places = np.minimum(np.array(sizes, int), squared_distances.shape[1]) - 1
        reaches = np.partition(squared_distances, np.unique(last_places), axis=1)[:, last_places]
        totals = [(squared_distances <= reach[:, None]) @ sums for reach in reaches.T]
    else:
        # Measured from the nearest, which cancels in the ratio and keeps a remote point's weights above zero.
        closeness = squared_distances.min(axis=1)[:, None] - squared_distances
        totals = [np.exp(np.maximum(closeness / (2 * bandwidth**2), LOWEST_EXPONENT)) @ sums for bandwidth in sizes]
    return np.column_stack([ratio(total[:, ACTUAL], total[:, VOLUME]) for total in totals])


def _chunks(rows: Array, references: int) -> list[Array]:
    return np.array_split(rows, len(rows) * references // DISTANCES_AT_A_TIME + 1)


class NeighbourScorer(Scorer):
    """eta = calibration(local average) + shift."""

    tag: ClassVar[str] = "NeighbourScorer"

    scaling: Scaling
    # Each neighbour's coordinates, and its actual and volume.
    references: StoredArray
    sums: StoredArray
    method: Method
    size: float
    calibration: Calibration | None = None
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        def score(chunk: Array) -> Array:
            distances = _squared_distances(self.scaling.matrix(predictors, chunk), self.references)
            return _local_averages(distances, self.sums, self.method, (self.size,))[:, 0]

        scores = np.concatenate(progress.map(score, _chunks(np.arange(rows), len(self.references))))
        if self.calibration:
            scores = self.calibration.linear(scores)
        return np.asarray(scores + self.shift)


@dataclass(frozen=True)
class Neighbours:
    """Their coordinates, and the actual and volume that each holds."""

    references: Array
    sums: Array


@dataclass(frozen=True)
class Neighbourhood:
    """The points that may count as neighbours, and the one that each row is pooled with."""

    portfolio: Portfolio
    scaling: Scaling
    references: Array
    reference_of_row: Array

    @classmethod
    def of(cls, portfolio: Portfolio, prototypes: Array | None, progress: Progress) -> "Neighbourhood":
        """Without the positions of some `prototypes`, every row is a neighbour."""
        scaling = Scaling.learn(portfolio.predictors)
        rows = np.arange(len(portfolio))
        if prototypes is None:
            references = scaling.matrix(portfolio.predictors, rows)
            return cls(portfolio=portfolio, scaling=scaling, references=references, reference_of_row=rows)
        references = scaling.matrix(portfolio.predictors, prototypes)

        def nearest(chunk: Array) -> Array:
            return np.asarray(
                _squared_distances(scaling.matrix(portfolio.predictors, chunk), references).argmin(axis=1)
            )

        reference_of_row = np.concatenate(progress.map(nearest, _chunks(rows, PROTOTYPES), "Pooling, part"))
        return cls(portfolio=portfolio, scaling=scaling, references=references, reference_of_row=reference_of_row)

    def pooled(self, used: Array) -> Neighbours:
        """The points that hold any of the flagged rows, with the sums of those rows."""
        size = len(self.references)
        actual = np.bincount(self.reference_of_row, np.where(used, self.portfolio.actual, 0), size)
        volume = np.bincount(self.reference_of_row, np.where(used, self.portfolio.volume, 0), size)
        occupied = volume > 0
        return Neighbours(references=self.references[occupied], sums=np.column_stack([actual, volume])[occupied])


@dataclass(frozen=True)
class NeighbourFit:
    """The local average at the best of the sizes, and the error at each."""

    scorer: NeighbourScorer
    sizes: tuple[float, ...]
    curve: Curve
    is_pooled: bool


def fit_neighbours(training: Training, method: Method, sizes: tuple[float, ...], fold_count: int) -> NeighbourFit:
    """`sizes` run from the smoothest to the most local, and cross-validation chooses among them."""
    portfolio = training.portfolio
    family = training.family
    progress = training.progress
    random = np.random.default_rng(training.seed)
    rows = len(portfolio)
    folds = training.folds(fold_count)
    is_pooled = rows > EXACT_ROWS
    prototypes = random.choice(rows, PROTOTYPES, replace=False) if is_pooled else None
    whole = Neighbourhood.of(portfolio, prototypes, progress)
    sample = claim_rich_sample(portfolio, JUDGED_MULTIPLE * EXACT_ROWS, random)
    sampled_folds = folds[sample.rows]
    scores = np.empty((len(sample.rows), len(sizes)))

    def score_held_out(fold: int) -> None:
        used = folds != fold
        in_fold = whole
        if training.relearns:
            in_fold = Neighbourhood.of(training.learned_from(used), prototypes, progress.quiet())
        others = in_fold.pooled(used)
        for chunk in _chunks(np.flatnonzero(sampled_folds == fold), len(others.references)):
            progress.check()
            points = in_fold.scaling.matrix(in_fold.portfolio.predictors, sample.rows[chunk])
            scores[chunk] = _local_averages(_squared_distances(points, others.references), others.sums, method, sizes)

    progress.map(score_held_out, np.unique(sampled_folds).tolist(), "Fold")
    # A local average of claims is often exactly zero, which is no price. A normal response needs no such care.
    calibrated = family.power != 0
    selection = calibrate_and_select(scores, sampled_folds, sample.portfolio, family, progress, calibrated=calibrated)
    neighbours = whole.pooled(np.ones(rows, bool))
    scorer = NeighbourScorer(
        scaling=whole.scaling,
        references=neighbours.references,
        sums=neighbours.sums,
        method=method,
        size=sizes[selection.best],
        calibration=selection.calibration,
    )
    if calibrated:
        eta = scorer.linear(portfolio.predictors, rows, progress)
        scorer = scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, family)})
    return NeighbourFit(scorer=scorer, sizes=sizes, curve=selection.curve, is_pooled=is_pooled)
