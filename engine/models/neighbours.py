"""What k-nearest neighbours and kernel regression share: a local average over scaled predictors."""

from typing import Literal

import numpy as np

from engine.arrays import Array, StoredArray, ratio
from engine.data.predictors import Predictor
from engine.glm.scoring import Scorer
from engine.learning.calibration import Calibration, balancing_shift, calibrate
from engine.learning.features import Scaling, claim_rich_sample
from engine.models.contract import Fit, Task
from engine.models.selection import CV_MARK, CV_TITLE, Curve
from engine.progress import Progress
from engine.results import Chart, Findings, Page, Table, column, info, metric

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


def fit_neighbours(task: Task, method: Method, sizes: tuple[float, ...], title: str, fold_count: int) -> Fit:
    """`sizes` run from the smoothest to the most local, and cross-validation chooses among them."""
    portfolio, family, progress, random = (
        task.portfolio,
        task.family,
        task.progress,
        np.random.default_rng(task.recipe.seed),
    )
    scaling, rows, folds = Scaling.learn(portfolio.predictors), np.arange(len(portfolio)), task.folds(fold_count)
    exact, homes = len(rows) <= EXACT_ROWS, rows
    references = scaling.matrix(portfolio.predictors, rows if exact else random.choice(rows, PROTOTYPES, replace=False))
    if not exact:
        nearest = progress.map(
            lambda chunk: _squared_distances(scaling.matrix(portfolio.predictors, chunk), references).argmin(axis=1),
            _chunks(rows, PROTOTYPES),
            "Pooling, part",
        )
        homes = np.concatenate(nearest)

    def pooled(among: Array) -> tuple[Array, Array]:
        sums = np.column_stack(
            [np.bincount(homes, own * among, len(references)) for own in (portfolio.actual, portfolio.volume)]
        )
        return references[sums[:, 1] > 0], sums[sums[:, 1] > 0]

    sample, drawn = claim_rich_sample(portfolio, EXACT_ROWS * (1 if exact else 5), random)
    points, own_folds = scaling.matrix(sample.predictors, np.arange(len(sample))), folds[drawn]
    scores = np.empty((len(sample), len(sizes)))

    def held_out(fold: int) -> None:
        others, sums = pooled(folds != fold)
        for chunk in _chunks(np.flatnonzero(own_folds == fold), len(others)):
            progress.check()
            scores[chunk] = _averages(_squared_distances(points[chunk], others), sums, method, sizes)

    progress.map(held_out, np.unique(own_folds).tolist(), "Fold")
    # A local average of claims is often exactly zero, which is no price.
    calibrations = [calibrate(own, sample, family, progress) if family.power else None for own in scores.T]
    etas = [
        calibration.linear(own) if calibration else own for calibration, own in zip(calibrations, scores.T, strict=True)
    ]
    codes = np.unique(own_folds, return_inverse=True)[1]
    deviances = [np.bincount(codes, family.deviances(sample, family.expected(eta, sample.exposure))) for eta in etas]
    curve = Curve.of(np.array(deviances).T, np.bincount(codes, sample.volume))
    at, (kept, sums) = curve.minimum, pooled(rows >= 0)
    scorer = NeighbourScorer(
        scaling=scaling, references=kept, sums=sums, method=method, size=sizes[at], calibration=calibrations[at]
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
