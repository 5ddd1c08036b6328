"""What k-nearest neighbours and kernel regression share: a local average over scaled predictors."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.core.arrays import Array, StoredArray, ratio
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Page, Table, column, info, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate
from engine.pricing.learners.features import Scaling, claim_rich_sample
from engine.pricing.learners.selection import CV_MARK, CV_TITLE, Curve
from engine.pricing.model import Fit, Task

Method = Literal["nearest", "kernel"]
EXACT_ROWS = 10_000
PROTOTYPES = 1_500
DISTANCES_AT_A_TIME = 1_000_000


def _squared_distances(points: Array, references: Array) -> Array:
    """Rounded, so that equal distances stay equal."""
    distances = points @ (-2 * references.T)
    distances += (references**2).sum(axis=1)
    distances += (points**2).sum(axis=1)[:, None]
    return np.asarray(distances.round(9, out=distances))


def _averages(distances: Array, sums: Array, method: Method, sizes: tuple[float, ...]) -> Array:
    """For each size. `sums` holds each reference's actual and volume, and ties for last place all count."""
    if method == "nearest":
        places = np.minimum(np.array(sizes, int), distances.shape[1]) - 1
        reach = np.partition(distances, np.unique(places), axis=1)[:, places]
        totals = [(distances <= own[:, None]) @ sums for own in reach.T]
    else:
        gaps = distances.min(axis=1)[:, None] - distances
        totals = [np.exp(np.maximum(gaps / (2 * size**2), -700)) @ sums for size in sizes]
    return np.column_stack([ratio(*own.T) for own in totals])


def _chunks(rows: Array, references: int) -> list[Array]:
    return np.array_split(rows, len(rows) * references // DISTANCES_AT_A_TIME + 1)


class NeighbourScorer(Scorer):
    tag: ClassVar[str] = "NeighbourScorer"

    scaling: Scaling
    references: StoredArray
    sums: StoredArray
    method: Method
    size: float
    calibration: Calibration | None = None
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        def score(chunk: Array) -> Array:
            distances = _squared_distances(self.scaling.matrix(predictors, chunk), self.references)
            return _averages(distances, self.sums, self.method, (self.size,))[:, 0]

        scores = np.concatenate(progress.map(score, _chunks(np.arange(rows), len(self.references))))
        return (self.calibration.linear(scores) if self.calibration else scores) + self.shift


@dataclass(frozen=True)
class Neighbourhood:
    """The points that count as neighbours, and the one that each row is pooled with."""

    portfolio: Portfolio
    scaling: Scaling
    references: Array
    homes: Array

    @classmethod
    def of(cls, portfolio: Portfolio, prototypes: Array | None, progress: Progress) -> "Neighbourhood":
        """Without the positions of some `prototypes`, every row is a neighbour."""
        scaling = Scaling.learn(portfolio.predictors)
        rows = np.arange(len(portfolio))
        if prototypes is None:
            return cls(portfolio, scaling, scaling.matrix(portfolio.predictors, rows), homes=rows)
        references = scaling.matrix(portfolio.predictors, prototypes)
        nearest = progress.map(
            lambda chunk: _squared_distances(scaling.matrix(portfolio.predictors, chunk), references).argmin(axis=1),
            _chunks(rows, PROTOTYPES),
            "Pooling, part",
        )
        return cls(portfolio, scaling, references, homes=np.concatenate(nearest))

    def pooled(self, among: Array) -> tuple[Array, Array]:
        """The neighbours that hold any of some rows, with their actual and volume."""
        amounts = (self.portfolio.actual, self.portfolio.volume)
        sums = np.column_stack([np.bincount(self.homes, amount * among, len(self.references)) for amount in amounts])
        return self.references[sums[:, 1] > 0], sums[sums[:, 1] > 0]


def fit_neighbours(task: Task, method: Method, sizes: tuple[float, ...], title: str, fold_count: int) -> Fit:
    """`sizes` run from the smoothest to the most local, and cross-validation chooses among them."""
    portfolio, family, progress, random = (
        task.portfolio,
        task.family,
        task.progress,
        np.random.default_rng(task.recipe.seed),
    )
    rows = np.arange(len(portfolio))
    folds = task.folds(fold_count)
    exact = len(rows) <= EXACT_ROWS
    prototypes = None if exact else random.choice(rows, PROTOTYPES, replace=False)
    whole = Neighbourhood.of(portfolio, prototypes, progress)
    sample, drawn = claim_rich_sample(portfolio, EXACT_ROWS * (1 if exact else 5), random)
    sampled_rows = np.flatnonzero(drawn)
    sampled_folds = folds[drawn]
    scores = np.empty((len(sample), len(sizes)))

    def held_out(fold: int) -> None:
        training = folds != fold
        in_fold = whole
        if task.relearns:
            in_fold = Neighbourhood.of(task.learned_from(training), prototypes, progress.quiet())
        others, sums = in_fold.pooled(training)
        for chunk in _chunks(np.flatnonzero(sampled_folds == fold), len(others)):
            progress.check()
            points = in_fold.scaling.matrix(in_fold.portfolio.predictors, sampled_rows[chunk])
            scores[chunk] = _averages(_squared_distances(points, others), sums, method, sizes)

    progress.map(held_out, np.unique(sampled_folds).tolist(), "Fold")
    # A local average of claims is often exactly zero, which is no price.
    calibrations = [calibrate(own, sample, family, progress) if family.power else None for own in scores.T]
    etas = [
        calibration.linear(own) if calibration else own for calibration, own in zip(calibrations, scores.T, strict=True)
    ]
    codes = np.unique(sampled_folds, return_inverse=True)[1]
    deviances = [np.bincount(codes, family.deviances(sample, family.expected(eta, sample.exposure))) for eta in etas]
    curve = Curve.of(np.array(deviances).T, np.bincount(codes, sample.volume))
    at, (kept, sums) = curve.minimum, whole.pooled(rows >= 0)
    scorer = NeighbourScorer(
        scaling=whole.scaling, references=kept, sums=sums, method=method, size=sizes[at], calibration=calibrations[at]
    )
    notes = [
        info(
            f"Past {EXACT_ROWS:,} rows, each is pooled with the nearest of {PROTOTYPES:,} prototypes, "
            "which are then the neighbours."
        )
    ] * (not exact)
    if family.power:
        shift = balancing_shift(scorer.linear(portfolio.predictors, len(rows), progress), portfolio, family)
        scorer = scorer.model_copy(update={"shift": shift})
        notes.append(info("The local averages are calibrated out of fold, then balanced to the actual total."))
    logs = np.log10(sizes)
    columns = [
        column("size", title, "number", sizes),
        column("log_size", f"{title}, as a power of ten", "number", logs).hidden(),
        *curve.columns(),
    ]
    chart = Chart(
        title=f"Cross-validated error by {title.lower()}",
        x="log_size",
        y_title=CV_TITLE,
        marks=[CV_MARK],
        guides=curve.guides(logs),
    )
    page = Page(tab="CV error", chart=chart, tables=[Table(key="sizes", title=chart.title, columns=columns)])
    metrics = [metric("size", title, "number", sizes[at]), metric("cv_error", CV_TITLE, "number", curve.mean[at])]
    findings = Findings(metrics=metrics, pages=[page] * (len(sizes) > 1), notes=notes)
    return Fit(scorer, family, lambda expected: findings)
