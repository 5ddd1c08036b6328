"""Gradient boosting (Friedman, 2001), with the trees grown by LightGBM (Ke and others, 2017).

A first fit keeps a fifth of the rows back, to find when to stop and to calibrate. The trees are then grown again on
all the rows, and shifted so that expected equals actual in total.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.boosted import BoostedScorer, read_trees, training_matrix
from engine.pricing.learners.boosting_settings import MARGIN_LOSSES, BoostingSettings, lightgbm_parameters, margin_loss
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate
from engine.pricing.learners.training import Training
from engine.pricing.learners.trees import Grower, Tree, TreeScorer

MOST_BINS = 250
# With fewer claims, trials of tree sizes differ mostly by chance.
EVENTS_FOR_TRIALS = 5_000
TRIAL_LEARNING_RATE = 0.2
TRIAL_PATIENCE = 12
# From this many rows, the training curve is drawn from a sample, since all would double the time.
ROWS_FOR_SAMPLING = 100_000
# LightGBM runs its callbacks by their `order`. It records a round at 20, and stops early at 30.
AFTER_RECORDING = 25

# The mean loss after each round, of the "validation" and the "training" rows.
Losses = dict[str, list[float]]
# Fits the model that the trees correct, if there is one, to some rows.
FitStart = Callable[[Portfolio], Scorer | None]


@dataclass(frozen=True)
class BoostingFit:
    """The trees, and how their number and size were chosen."""

    scorer: BoostedScorer
    # With the link that the scorer's predictions are on.
    family: Family
    rounds: int
    leaves: int
    # Empty if no rows were kept back.
    losses: Losses
    # The loss that each predictor removes.
    gains: Array
    # Whether the gamma's loss stood in for the inverse Gaussian's.
    follows_gamma: bool
    # How many boosted models are averaged in it.
    averaged: int = 1


def fit_boosting(
    training: Training, settings: BoostingSettings, fit_start: FitStart, after_round: Callable[[Losses], None]
) -> BoostingFit:
    """`after_round` is told the losses so far, while the first fit runs."""
    portfolio = training.portfolio
    family = training.family
    boosting = Boosting(training, settings)
    start = fit_start(portfolio)
    all_rows = boosting.lay_out(portfolio, start)
    if settings.patience or settings.needs_calibration:
        validation = boosting.validate(all_rows, fit_start, after_round)
    else:
        validation = _Validation(rounds=settings.rounds, losses={}, calibration=None)
    final = boosting.train(all_rows.dataset, validation.rounds, "Fitting all training rows")
    trees = boosting.scorer(final, all_rows.binned)
    scorer = BoostedScorer(trees=trees, start=start, calibration=validation.calibration)
    gains = final.feature_importance("gain")

    if settings.loss == "quantile":
        family = family.unlinked()
    else:
        if settings.needs_calibration:
            eta = scorer.linear(portfolio.predictors, len(portfolio), training.progress)
        else:
            # On a log scale the trees leave the unit to the shift, unless their start already carries it.
            unit = 1 if boosting.is_logged and start is None else boosting.unit
            eta = LINKS[family.link].linear(family.valid(_training_means(final) * unit))
        scorer = scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, family)})
    return BoostingFit(
        scorer=scorer,
        family=family,
        rounds=validation.rounds,
        leaves=boosting.parameters["num_leaves"],
        losses=validation.losses,
        gains=gains,
        follows_gamma=boosting.follows_gamma,
    )


@dataclass(frozen=True)
class Folded:
    """LightGBM's data sets of the rows to fit, those to watch, and a sample of the first to draw their loss from."""

    fitted: Any
    watched: Any
    sample: Any


@dataclass(frozen=True)
class LaidOut:
    """Rows as LightGBM takes them, and their bins."""

    dataset: Any
    binned: Grower

    def folded(self, held: Array) -> Folded:
        """With the flagged rows kept back."""
        fitted_rows = np.flatnonzero(~held)
        stride = 4 * (len(held) // ROWS_FOR_SAMPLING) + 1
        return Folded(
            fitted=self.dataset.subset(fitted_rows.tolist()),
            watched=self.dataset.subset(np.flatnonzero(held).tolist()),
            sample=self.dataset.subset(fitted_rows[::stride].tolist()),
        )


@dataclass(frozen=True)
class _Validation:
    """What the rows kept back have told."""

    rounds: int
    losses: Losses
    calibration: Calibration | None


class Boosting:
    """What the fits share: LightGBM's parameters, and the units of the response and of the weights."""

    def __init__(self, training: Training, settings: BoostingSettings) -> None:
        portfolio = training.portfolio
        family = training.family
        self.training = training
        self.settings = settings
        self.parameters = lightgbm_parameters(training, settings)
        self.is_logged = family.link == "log" and settings.loss == "deviance"
        self.follows_gamma = self.is_logged and family.power == 3
        # In these units, penalties mean the same in any currency and any unit of exposure.
        if family.is_binary:
            self.unit = 1.0
        elif self.is_logged:
            self.unit = float(np.average(portfolio.rate, weights=portfolio.volume))
        else:
            self.unit = float(np.std(portfolio.rate) or 1)
        self.weight = portfolio.volume / portfolio.volume.mean()
        if self.is_logged and family.allows_zero:
            self.weight = self.weight * np.count_nonzero(portfolio.actual) / len(portfolio)

    def lay_out(self, portfolio: Portfolio, start: Scorer | None) -> LaidOut:
        import lightgbm

        start_scores = None
        if start:
            eta = start.linear(portfolio.predictors, len(portfolio), self.training.progress)
            start_scores = eta - np.log(self.unit) if self.is_logged else eta / self.unit
        binned = Grower(portfolio, self.training.family, MOST_BINS)
        dataset = lightgbm.Dataset(
            training_matrix(binned.codes, binned.ordered),
            portfolio.rate / self.unit,
            weight=self.weight,
            init_score=start_scores,
            categorical_feature=np.flatnonzero(~binned.ordered).tolist(),
            params={name: value for name, value in self.parameters.items() if name != "objective"},
        )
        return LaidOut(dataset=dataset, binned=binned)

    def train(self, dataset: Any, rounds: int, stage: str, *callbacks: Any, **validation: Any) -> Any:
        """LightGBM's booster after at most so many rounds."""
        import lightgbm

        def report(state: Any) -> None:
            done = state.iteration + 1
            self.training.progress.report(f"{stage}, round {done:,}", done / rounds)

        return lightgbm.train(
            self.parameters, dataset, rounds, callbacks=[report, *callbacks], keep_training_booster=True, **validation
        )

    def trees(self, booster: Any, binned: Grower, rounds: int | None = None, share: float = 1) -> list[Tree]:
        """A booster's trees up to some round, each scaled to its `share` of an average."""
        scale = share if self.is_logged else share * self.unit
        return read_trees(booster.model_to_string(rounds), binned.sizes, scale)

    def scorer(self, booster: Any, binned: Grower) -> TreeScorer:
        return TreeScorer(bins=binned.bins, trees=self.trees(booster, binned))

    def validate(self, all_rows: LaidOut, fit_start: FitStart, after_round: Callable[[Losses], None]) -> _Validation:
        """Fit four fifths of the rows, and watch the rest. An automatic size of tree is settled in `parameters`."""
        training = self.training
        settings = self.settings
        held = training.validation_rows()
        in_fold = training.learned_from(~held)
        laid_out = all_rows
        if training.relearns:
            laid_out = self.lay_out(in_fold, fit_start(in_fold))
        fold = laid_out.folded(held)
        self.settle_leaves(fold)
        booster, losses = self._train_watching(fold, after_round)

        calibration = None
        if settings.needs_calibration and training.portfolio.response[held].any():
            held_out = in_fold.take(held)
            scores = self.scorer(booster, laid_out.binned).linear(held_out.predictors, len(held_out), training.progress)
            calibration = calibrate(scores, held_out, training.family, training.progress)
        rounds = booster.best_iteration if settings.patience else settings.rounds
        return _Validation(rounds=rounds, losses=losses, calibration=calibration)

    def _train_watching(self, fold: Folded, after_round: Callable[[Losses], None]) -> tuple[Any, Losses]:
        """Add trees until the watched rows stop gaining."""
        import lightgbm

        settings = self.settings
        history: dict[str, Any] = {}

        def losses() -> Losses:
            return {rows: next(iter(by_measure.values())) for rows, by_measure in history.items()}

        def tell(state: Any) -> None:
            if state.iteration:
                after_round(losses())

        def mean_margin_loss(scores: Array, data: Any) -> tuple[str, float, bool]:
            return "loss", margin_loss(settings.loss, scores, data).loss.mean(), False

        tell.order = AFTER_RECORDING  # type: ignore[attr-defined]
        booster = self.train(
            fold.fitted,
            settings.rounds,
            "Finding when to stop",
            lightgbm.record_evaluation(history),
            tell,
            lightgbm.early_stopping(settings.patience or settings.rounds, verbose=False),
            valid_sets=[fold.watched, fold.sample],
            valid_names=["validation", "training"],
            feval=mean_margin_loss if settings.loss in MARGIN_LOSSES else None,
        )
        return booster, losses()

    def settle_leaves(self, fold: Folded) -> None:
        """Put an automatic size of tree into `parameters`, where there are claims enough to try a few."""
        has_enough_claims = np.count_nonzero(self.training.portfolio.actual) >= EVENTS_FOR_TRIALS
        if self.settings.leaves is None and not self.settings.needs_calibration and has_enough_claims:
            self.parameters["num_leaves"] = self._best_leaves(fold)

    def _best_leaves(self, fold: Folded) -> int:
        """Deep interactions want large trees, and their absence small ones. Hasty fits tell which."""
        import lightgbm

        learning_rate = max(self.settings.learning_rate, TRIAL_LEARNING_RATE)
        rounds = self.settings.rounds // 4 + 1

        def validation_loss(leaves: int) -> float:
            parameters = self.parameters | {"num_leaves": leaves, "learning_rate": learning_rate}
            callbacks: list[Any] = [
                lambda _: self.training.progress.report(f"Trying trees of {leaves} leaves", 0),
                lightgbm.early_stopping(TRIAL_PATIENCE, verbose=False),
            ]
            booster = lightgbm.train(parameters, fold.fitted, rounds, [fold.watched], callbacks=callbacks)
            return float(min(booster.best_score["valid_0"].values()))

        usual: int = self.parameters["num_leaves"]
        return min((usual // 3, usual, 5 * usual // 2), key=validation_loss)


def _training_means(booster: Any) -> Array:
    """LightGBM already has them, and shows them only to a measure."""
    seen: list[Array] = []

    def measure(means: Array, _: Any) -> tuple[str, float, bool]:
        seen.append(means.copy())
        return "", 0.0, False

    booster.eval_train(measure)
    return seen[0]
