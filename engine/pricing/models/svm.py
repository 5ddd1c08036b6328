from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Page, Table, column, info, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate
from engine.pricing.learners.features import Scaling, claim_rich_sample
from engine.pricing.learners.machine import Kernel, KernelName, Machine, slices
from engine.pricing.learners.selection import CV_MARK, CV_TITLE, Curve
from engine.pricing.model import Fit, PortfolioModel, Task

EXACT_ROWS = 1_000
LANDMARKS = 500
MOST_ROWS = 100_000
COSTS = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class FeatureSpace:
    """Coordinates in which the kernel is a plain dot product. `features` ends with a column of ones."""

    scaling: Scaling
    kernel: Kernel
    whitening: Array
    features: Array


class MachineScorer(Scorer):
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
        return np.asarray(
            2 * (self._scores(predictors, rows, progress) - self.margins[0]) / (self.margins[1] - self.margins[0]) - 1
        )

    def _scores(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        positions = np.arange(rows)

        def score(part: slice) -> Array:
            return self.kernel.similarities(self.scaling.matrix(predictors, positions[part])) @ self.coefficients

        return np.asarray(np.concatenate(progress.map(score, slices(rows))) + self.bias)


class Svm(PortfolioModel):
    """A support vector machine. Its score is not a mean, so it is calibrated out of fold into one.

    Use it for yes/no with a curved boundary and modest data. Large files are sampled, with a note.

    CV error shows the cost that was chosen; a high cost follows the training rows more closely. Assess > Decision
    boundary draws its margin and support vectors.
    """

    title = "Support vector machine"
    complexity = ("cost", COSTS)

    kernel: KernelName = option("rbf", "Kernel", "Linear draws a flat boundary; the others can bend.", advanced=False)
    cost: float | None = option(
        None, "Cost", "Higher follows the data more closely. Automatic is cross-validated.", advanced=False, gt=0
    )
    gamma: float | None = option(
        None, "Gamma", "Higher makes the kernel more local. Automatic follows the spread.", gt=0
    )
    degree: int = option(3, "Degree", "Of the polynomial kernel.", ge=2, le=6)
    epsilon: float = option(0.0, "Epsilon", "Errors within this many standard deviations cost nothing.", ge=0)
    folds: int = option(4, "Folds", "For calibration and for choosing the cost.", ge=2, le=20)

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

        from engine.pricing.glm import (
            kernels,
            path,  # noqa: F401
        )

        kernels.load()

    def _space(self, portfolio: Portfolio, rows: Array, landmarks: Array | None, progress: Progress) -> FeatureSpace:
        """Of the sampled rows. Without the positions of some `landmarks` among them, the kernel is exact."""
        scaling = Scaling.learn(portfolio.predictors)
        points = scaling.matrix(portfolio.predictors, rows)
        if self.kernel == "linear":
            landmark_points = points[:0]
        else:
            landmark_points = points if landmarks is None else points[landmarks]
        kernel = Kernel(
            name=self.kernel,
            gamma=self.gamma or 1 / (2 * points.var(axis=0).sum() or 1),
            degree=self.degree,
            landmarks=landmark_points,
        )
        whitening = kernel.whitening()
        features = np.ones((len(points), whitening.shape[1] + 1))

        def fill(part: slice) -> None:
            features[part, :-1] = kernel.similarities(points[part]) @ whitening

        progress.map(fill, slices(len(points)), "Kernel, part")
        return FeatureSpace(scaling=scaling, kernel=kernel, whitening=whitening, features=features)

    def fit(self, task: Task) -> Fit:
        family, progress, random = task.family, task.progress, np.random.default_rng(task.recipe.seed)
        sample, drawn = claim_rich_sample(task.portfolio, MOST_ROWS, random)
        sampled_rows = np.flatnonzero(drawn)
        exact = len(sample) <= EXACT_ROWS or self.kernel == "linear"
        landmarks = None if exact else random.choice(len(sample), LANDMARKS, replace=False)
        space = self._space(task.portfolio, sampled_rows, landmarks, progress)
        weight = sample.volume / sample.volume.mean()
        centre = np.average(sample.rate, weights=weight)
        spread = np.sqrt(np.average((sample.rate - centre) ** 2, weights=weight)) or 1
        low, high = ((sample.rate - centre) / spread + side * self.epsilon for side in (-1, 1))
        if family.is_binary and np.isin(sample.rate, (0, 1)).all():
            low, high = np.where(sample.rate == 1, 1, -np.inf), np.where(sample.rate == 1, np.inf, -1)
        costs = (self.cost,) if self.cost else COSTS
        all_folds = task.folds(self.folds)
        sampled_folds, folds = np.unique(all_folds[drawn], return_inverse=True)

        def held_out(fold: int) -> Array:
            features = space.features
            if task.relearns:
                in_fold = task.learned_from(all_folds != sampled_folds[fold])
                features = self._space(in_fold, sampled_rows, landmarks, progress.quiet()).features
            machine = Machine(features, low, high, weight * (folds != fold), progress)
            return np.asarray(features[folds == fold] @ np.array([machine.solve(cost) for cost in costs]).T)

        scores = np.empty((len(sample), len(costs)))
        for fold, part in enumerate(progress.map(held_out, range(folds.max() + 1), "Fold")):
            scores[folds == fold] = centre + spread * part
        calibrations = [calibrate(own, sample, family, progress) for own in scores.T]
        deviances = [
            np.bincount(folds, family.deviances(sample, family.expected(calibration.linear(own), sample.exposure)))
            for calibration, own in zip(calibrations, scores.T, strict=True)
        ]
        curve = Curve.of(np.array(deviances).T, np.bincount(folds, sample.volume))
        progress.report("Fitting all training rows")
        machine = Machine(space.features, low, high, weight, progress)
        solved = spread * machine.solve(costs[curve.minimum])
        scorer = MachineScorer(
            scaling=space.scaling,
            kernel=space.kernel,
            coefficients=space.whitening @ solved[:-1],
            bias=centre + solved[-1],
            calibration=calibrations[curve.minimum],
            margins=(centre - spread, centre + spread) if np.isinf(low).any() else None,
        )
        shift = balancing_shift(
            scorer.linear(task.portfolio.predictors, len(task.portfolio), progress), task.portfolio, family
        )
        notes = [
            info("The machine's scores are calibrated on rows held out in turn, then balanced to the actual total.")
        ]
        if not exact:
            notes.append(info(f"Past {EXACT_ROWS:,} rows the kernel is approximated from {LANDMARKS} landmark rows."))
        if not drawn.all():
            notes.append(
                info(f"The machine is fitted on a weighted sample of {len(sample):,} rows that favours claims.")
            )
        findings = Findings(
            metrics=[
                metric("cost", "Cost", "number", costs[curve.minimum]),
                metric("support_vectors", "Support vectors", "count", machine.support.sum()),
            ],
            pages=[_cost_page(curve)] if len(costs) > 1 else [],
            notes=notes,
        )
        return Fit(scorer.model_copy(update={"shift": shift}), family, lambda expected: findings)


def _cost_page(curve: Curve) -> Page:
    logs = np.log10(COSTS)
    columns = [column("cost", "Cost", "number", COSTS), column("log_cost", "Cost, as a power of ten", "number", logs)]
    chart = Chart(
        title="Cross-validated error by cost",
        x="log_cost",
        y_title=CV_TITLE,
        marks=[CV_MARK],
        guides=curve.guides(logs)[:1],
    )
    return Page(
        tab="CV error",
        chart=chart,
        tables=[Table(key="costs", title="Cross-validation", columns=columns + curve.columns())],
    )
