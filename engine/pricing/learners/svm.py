"""A support vector machine as a model of the mean: its cost is cross-validated, and its score is calibrated."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.families import Family
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate_and_select
from engine.pricing.learners.features import Scaling, claim_rich_sample, slices
from engine.pricing.learners.machine import Kernel, KernelName, Machine
from engine.pricing.learners.selection import Curve
from engine.pricing.learners.training import Training


class MachineScorer(Scorer):
    """eta = calibration(score) + shift, where score = bias + the sum over landmarks z of coefficient * K(x, z)."""

    tag: ClassVar[str] = "MachineScorer"

    scaling: Scaling
    kernel: Kernel
    coefficients: StoredArray
    bias: float
    calibration: Calibration
    shift: float = 0
    # The scores at which the machine's margins lie, for yes/no.
    margins: tuple[float, float] | None = None

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        return self.calibration.linear(self._scores(predictors, rows, progress)) + self.shift

    def margin(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array | None:
        if self.margins is None:
            return None
        lower, upper = self.margins
        return np.asarray(2 * (self._scores(predictors, rows, progress) - lower) / (upper - lower) - 1)

    def _scores(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        positions = np.arange(rows)

        def score(part: slice) -> Array:
            return self.kernel.similarities(self.scaling.matrix(predictors, positions[part])) @ self.coefficients

        return np.asarray(np.concatenate(progress.map(score, slices(rows))) + self.bias)


@dataclass(frozen=True)
class SvmSettings:
    """The machine's options, which its model explains, and the limits that keep a large file quick."""

    kernel: KernelName
    costs: tuple[float, ...]
    gamma: float | None
    degree: int
    epsilon: float
    folds: int
    # Past `exact_rows` the kernel is approximated from so many `landmarks`, and past `most_rows` rows are sampled.
    exact_rows: int
    landmarks: int
    most_rows: int


@dataclass(frozen=True)
class SvmFit:
    """The machine at the best of the costs, and the error at each."""

    scorer: MachineScorer
    cost: float
    curve: Curve
    support_vectors: int
    is_exact: bool
    # None where every row was fitted.
    sampled_rows: int | None


def fit_svm(training: Training, settings: SvmSettings) -> SvmFit:
    """Choose the cost out of fold, fit all the sampled rows at it, and balance to the actual total."""
    portfolio = training.portfolio
    progress = training.progress
    random = np.random.default_rng(training.seed)
    sample = claim_rich_sample(portfolio, settings.most_rows, random)
    size = len(sample.rows)
    is_exact = size <= settings.exact_rows or settings.kernel == "linear"
    landmarks = None if is_exact else random.choice(size, settings.landmarks, replace=False)
    space = _feature_space(portfolio, sample.rows, landmarks, settings, progress)
    target = _target(sample.portfolio, training.family, settings.epsilon)
    folds = training.folds(settings.folds)
    sampled_folds = folds[sample.rows]

    def held_out_scores(fold: int) -> Array:
        features = space.features
        if training.relearns:
            in_fold = training.learned_from(folds != fold)
            features = _feature_space(in_fold, sample.rows, landmarks, settings, progress.quiet()).features
        held = sampled_folds == fold
        machine = Machine(features, target.low, target.high, np.where(held, 0, target.weight), progress)
        coefficients = np.array([machine.solve(cost) for cost in settings.costs])
        return np.asarray(target.centre + target.spread * (features[held] @ coefficients.T))

    scores = np.empty((size, len(settings.costs)))
    fold_numbers = np.unique(sampled_folds).tolist()
    for fold, fold_scores in zip(fold_numbers, progress.map(held_out_scores, fold_numbers, "Fold"), strict=True):
        scores[sampled_folds == fold] = fold_scores
    selection = calibrate_and_select(scores, sampled_folds, sample.portfolio, training.family, progress)
    assert selection.calibration is not None
    cost = settings.costs[selection.best]

    progress.report("Fitting all training rows")
    machine = Machine(space.features, target.low, target.high, target.weight, progress)
    coefficients = target.spread * machine.solve(cost)
    scorer = MachineScorer(
        scaling=space.scaling,
        kernel=space.kernel,
        coefficients=space.whitening @ coefficients[:-1],
        bias=target.centre + coefficients[-1],
        calibration=selection.calibration,
        margins=target.margins,
    )
    eta = scorer.linear(portfolio.predictors, len(portfolio), progress)
    return SvmFit(
        scorer=scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, training.family)}),
        cost=cost,
        curve=selection.curve,
        support_vectors=int(machine.support.sum()),
        is_exact=is_exact,
        sampled_rows=size if size < len(portfolio) else None,
    )


@dataclass(frozen=True)
class _FeatureSpace:
    """Coordinates in which the kernel is a plain dot product. `features` ends with a column of ones."""

    scaling: Scaling
    kernel: Kernel
    whitening: Array
    features: Array


def _feature_space(
    portfolio: Portfolio, rows: Array, landmarks: Array | None, settings: SvmSettings, progress: Progress
) -> _FeatureSpace:
    """Of the sampled rows. Without the positions of some `landmarks` among them, the kernel is exact."""
    scaling = Scaling.learn(portfolio.predictors)
    points = scaling.matrix(portfolio.predictors, rows)
    if settings.kernel == "linear":
        landmark_points = points[:0]
    elif landmarks is None:
        landmark_points = points
    else:
        landmark_points = points[landmarks]
    gamma = settings.gamma
    if gamma is None:
        mean_squared_distance = 2 * points.var(axis=0).sum()
        gamma = 1 / (mean_squared_distance or 1)
    kernel = Kernel(name=settings.kernel, gamma=gamma, degree=settings.degree, landmarks=landmark_points)
    whitening = kernel.whitening()
    features = np.ones((len(points), whitening.shape[1] + 1))

    def fill(part: slice) -> None:
        features[part, :-1] = kernel.similarities(points[part]) @ whitening

    progress.map(fill, slices(len(points)), "Kernel, part")
    return _FeatureSpace(scaling=scaling, kernel=kernel, whitening=whitening, features=features)


@dataclass(frozen=True)
class _Target:
    """The range in which each row's score costs nothing, in units of `spread` from `centre`."""

    low: Array
    high: Array
    weight: Array
    centre: float
    spread: float
    margins: tuple[float, float] | None


def _target(sample: Portfolio, family: Family, epsilon: float) -> _Target:
    """A yes should score at least 1 and a no at most -1. Any other response should be met to within epsilon."""
    weight = sample.volume / sample.volume.mean()
    centre = np.average(sample.rate, weights=weight)
    spread = np.sqrt(np.average((sample.rate - centre) ** 2, weights=weight)) or 1
    if family.is_binary and np.isin(sample.rate, (0, 1)).all():
        is_yes = sample.rate == 1
        low = np.where(is_yes, 1, -np.inf)
        high = np.where(is_yes, np.inf, -1)
    else:
        standardised = (sample.rate - centre) / spread
        low = standardised - epsilon
        high = standardised + epsilon
    margins = (centre - spread, centre + spread) if np.isinf(low).any() else None
    return _Target(low=low, high=high, weight=weight, centre=centre, spread=spread, margins=margins)
