"""Gradient boosting (Friedman, 2001), with the trees grown by LightGBM (Ke and others, 2017).

A first fit keeps a fifth of the rows back, to find when to stop and to calibrate. A second grows as many trees on all
the rows, and is shifted so that expected equals actual in total.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.boosted import BoostedScorer, read_trees
from engine.pricing.learners.boosting_settings import MARGIN_LOSSES, BoostingSettings, lightgbm_parameters, margin_loss
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate
from engine.pricing.learners.growing import Growth, Losses, grow
from engine.pricing.learners.laid_out import LaidOut
from engine.pricing.learners.training import Training
from engine.pricing.learners.trees import Grower, Tree, TreeScorer

MOST_BINS = 250
# With fewer claims, trials of tree sizes differ mostly by chance.
EVENTS_FOR_TRIALS = 5_000
TRIAL_LEARNING_RATE = 0.2
TRIAL_PATIENCE = 12
# Haste costs large trees most. So in a book of so many rows, they win if within this share of the best trial's gain.
ROWS_FOR_LARGE_TREES = 250_000
NEAR_TIE = 0.005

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
        grown = boosting.grow_validated(all_rows, fit_start, after_round)
    else:
        grown = boosting.grow_every_round(all_rows)
    final = grown.booster
    scorer = BoostedScorer(trees=boosting.scorer(final, all_rows.binned), start=start, calibration=grown.calibration)
    gains = final.feature_importance("gain")

    if settings.loss == "quantile":
        family = family.unlinked()
    else:
        if settings.needs_calibration:
            eta = scorer.linear(portfolio.predictors, len(portfolio), training.progress)
        else:
            # On a log scale the trees leave the unit to the shift, unless their start already carries it.
            unit = 1 if boosting.is_logged and start is None else boosting.unit
            eta = LINKS[family.link].linear(family.valid(all_rows.training_means(final) * unit))
        scorer = scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, family)})
    return BoostingFit(
        scorer=scorer,
        family=family,
        rounds=grown.rounds,
        leaves=boosting.parameters["num_leaves"],
        losses=grown.losses,
        gains=gains,
        follows_gamma=boosting.follows_gamma,
    )


@dataclass(frozen=True)
class _Grown:
    """The booster of all the rows, and what any rows kept back have told."""

    booster: Any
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
        start_scores = None
        if start:
            eta = start.linear(portfolio.predictors, len(portfolio), self.training.progress)
            start_scores = eta - np.log(self.unit) if self.is_logged else eta / self.unit
        binned = Grower(portfolio, self.training.family, MOST_BINS)
        labels = portfolio.rate / self.unit
        return self.training.progress.wait_for(
            lambda: LaidOut.of(binned, labels, self.weight, start_scores, self.parameters)
        )

    def growth(self, boosters: list[Any], patience: int) -> Growth:
        """Boosters to be grown in step, on the chosen loss."""
        loss = self.settings.loss
        growth = Growth(boosters, self.settings.rounds, patience)
        if loss not in MARGIN_LOSSES:
            return growth

        def derivatives(scores: Array, data: Any) -> tuple[Array, Array]:
            by_row = margin_loss(loss, scores, data)
            return by_row.gradient, by_row.curvature

        def mean_loss(scores: Array, data: Any) -> tuple[str, float, bool]:
            return "loss", margin_loss(loss, scores, data).loss.mean(), False

        return replace(growth, derivatives=derivatives, measure=mean_loss)

    def trees(self, booster: Any, binned: Grower, rounds: int | None = None, share: float = 1) -> list[Tree]:
        """A booster's trees up to some round, each scaled to its `share` of an average."""
        scale = share if self.is_logged else share * self.unit
        return read_trees(booster.model_to_string(rounds), binned.sizes, scale)

    def scorer(self, booster: Any, binned: Grower, rounds: int | None = None) -> TreeScorer:
        return TreeScorer(bins=binned.bins, trees=self.trees(booster, binned, rounds))

    def report(self, growths: list[Growth]) -> None:
        """Say how far the boosting has got."""
        done = max(growth.grown for growth in growths)
        self.training.progress.report(f"Boosting, round {done:,}", done / self.settings.rounds)

    def grow_every_round(self, all_rows: LaidOut) -> _Grown:
        """With no rows kept back."""
        progress = self.training.progress
        final = self.growth([progress.wait_for(lambda: all_rows.booster(self.parameters))], patience=0)
        grow([final], progress, lambda: self.report([final]))
        return _Grown(booster=final.boosters[0], rounds=final.grown, losses={}, calibration=None)

    def grow_validated(self, all_rows: LaidOut, fit_start: FitStart, after_round: Callable[[Losses], None]) -> _Grown:
        """Fit four fifths of the rows, and watch the rest. The fit to all rows follows, up to the best round so far."""
        training = self.training
        progress = training.progress
        settings = self.settings
        held = training.validation_rows()
        in_fold = training.learned_from(~held)
        laid_out = all_rows
        if training.relearns:
            laid_out = self.lay_out(in_fold, fit_start(in_fold))
        self.settle_leaves(laid_out, held)
        watched_booster, final_booster = progress.wait_for(
            lambda: progress.together(
                lambda: laid_out.fold_booster(self.parameters, held, is_drawn=True),
                lambda: all_rows.booster(self.parameters),
            )
        )
        watched = self.growth([watched_booster], settings.patience)
        final = replace(self.growth([final_booster], patience=0), most_rounds=1)

        def follow() -> None:
            final.most_rounds = watched.best_round
            self.report([watched])
            after_round(watched.losses)

        grow([watched, final], progress, follow)

        calibration = None
        if settings.needs_calibration and training.portfolio.response[held].any():
            held_out = in_fold.take(held)
            trees = self.scorer(watched_booster, laid_out.binned, final.grown)
            scores = trees.linear(held_out.predictors, len(held_out), progress)
            calibration = calibrate(scores, held_out, training.family, progress)
        return _Grown(booster=final_booster, rounds=final.grown, losses=watched.losses, calibration=calibration)

    def settle_leaves(self, rows: LaidOut, held: Array) -> None:
        """Put an automatic size of tree into `parameters`, where there are claims enough to try a few."""
        has_enough_claims = np.count_nonzero(self.training.portfolio.actual) >= EVENTS_FOR_TRIALS
        if self.settings.leaves is None and not self.settings.needs_calibration and has_enough_claims:
            self.parameters["num_leaves"] = self._best_leaves(rows, held)

    def _best_leaves(self, rows: LaidOut, held: Array) -> int:
        """Deep interactions want large trees, and their absence small ones. Hasty fits tell which."""
        progress = self.training.progress
        hasty = self.parameters | {"learning_rate": max(self.settings.learning_rate, TRIAL_LEARNING_RATE)}
        usual: int = self.parameters["num_leaves"]
        sizes = (usual // 3, usual, 5 * usual // 2)

        def trial(leaves: int) -> Growth:
            booster = rows.fold_booster(hasty | {"num_leaves": leaves}, held)
            return Growth([booster], self.settings.rounds // 4 + 1, TRIAL_PATIENCE)

        trials = progress.wait_for(lambda: progress.map(trial, sizes))
        # The largest trees take longest, so they start first.
        grow(trials[::-1], progress, lambda: progress.report("Trying sizes of tree", 0))
        losses = [min(growth.losses["validation"]) for growth in trials]
        best = int(np.argmin(losses))
        if len(held) <= ROWS_FOR_LARGE_TREES:
            return sizes[best]
        gain = trials[best].losses["validation"][0] - losses[best]
        near_ties = [size for size, loss in zip(sizes, losses, strict=True) if loss <= losses[best] + NEAR_TIE * gain]
        return max(near_ties, default=sizes[best])
