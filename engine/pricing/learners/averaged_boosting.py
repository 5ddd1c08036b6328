"""An average of boosted models that err in different ways, each fitted in several folds.

    eta = (greedy trees + randomised trees + (smooth tariff + trees on what it misses)) / 3

Greedy trees find steps and interactions. Trees with random cuts (Geurts, Ernst and Wehenkel, 2006) blur them into
slopes, and the smooth tariff carries what thin data can only say smoothly. Each kind stops when its folds' pooled
validation loss stops falling, and its folds are averaged on the scale of the link, with no refit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.boosted import BoostedScorer
from engine.pricing.learners.boosting import Boosting, BoostingFit, LaidOut, Losses
from engine.pricing.learners.boosting_settings import BoostingSettings
from engine.pricing.learners.calibration import balancing_shift
from engine.pricing.learners.training import Training
from engine.pricing.learners.trees import Tree, TreeScorer

KINDS = 3
FOLDS = 5
# A large book is steady with fewer of its folds. Each kind is validated on about this many rows, or on all.
VALIDATION_ROWS = 80_000
# With fewer claims, a fold cannot tell when to stop.
LEAST_EVENTS = 50
# With more rows there is little variance to average away, and one model on all of them does as well, far sooner.
MOST_ROWS = 250_000


@dataclass(frozen=True)
class _Kind:
    """One kind's boosters, a fold each, and the round at which their pooled validation loss was least."""

    boosters: list[Any]
    rounds: int
    losses: Losses


def can_average(training: Training, settings: BoostingSettings) -> bool:
    """It needs a mean to average, a stop to choose, and predictors that are the same in every fold."""
    events = int(np.count_nonzero(training.portfolio.actual))
    if len(training.portfolio) > MOST_ROWS:
        return False
    return settings.loss == "deviance" and settings.patience > 0 and not training.relearns and events >= LEAST_EVENTS


def fit_averaged(
    training: Training,
    settings: BoostingSettings,
    start: Scorer | None,
    smooth: Scorer | None,
    after_round: Callable[[Losses], None],
) -> BoostingFit:
    """Every kind corrects the user's `start`, if there is one. Otherwise the third kind corrects `smooth`, if given."""
    portfolio = training.portfolio
    boosting = Boosting(training, settings)
    folds = training.folds(FOLDS)
    rows = boosting.lay_out(portfolio, start)
    boosting.settle_leaves(rows.folded(folds == 0))
    # LightGBM's threads spin while they wait, and crawl beside a busy program. So the kinds share the cores instead.
    greedy = boosting.parameters | {"num_threads": max(settings.threads // KINDS, 1)}
    by_kind = [
        _boosters(rows, _held(folds, 0), greedy, is_drawn=True),
        _boosters(rows, _held(folds, 1), greedy | {"extra_trees": True}),
    ]
    start_share = 1.0
    if smooth and not start:
        by_kind.append(_boosters(boosting.lay_out(portfolio, smooth), _held(folds, 2), greedy))
        start = smooth
        start_share = 1 / KINDS

    def grow(boosters: list[Any]) -> _Kind:
        if boosters is by_kind[0]:
            return _grown(boosters, settings, training.progress, after_round)
        return _grown(boosters, settings, training.progress.quiet(), lambda losses: None)

    kinds = training.progress.map(grow, by_kind)

    trees: list[Tree] = []
    gains = np.zeros(len(portfolio.predictors))
    for kind in kinds:
        share = 1 / (len(kinds) * len(kind.boosters))
        for booster in kind.boosters:
            trees += boosting.trees(booster, rows.binned, kind.rounds, share)
            gains += share * booster.feature_importance("gain", kind.rounds)
    scorer = BoostedScorer(trees=TreeScorer(bins=rows.binned.bins, trees=trees), start=start, start_share=start_share)
    eta = scorer.linear(portfolio.predictors, len(portfolio), training.progress)
    return BoostingFit(
        scorer=scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, training.family)}),
        family=training.family,
        rounds=kinds[0].rounds,
        leaves=boosting.parameters["num_leaves"],
        losses=kinds[0].losses,
        gains=gains,
        follows_gamma=boosting.follows_gamma,
        averaged=sum(len(kind.boosters) for kind in kinds),
    )


def _held(folds: Array, kind: int) -> list[Array]:
    """The validation rows of each of a kind's boosters. The kinds take different folds where they do not take all."""
    count = int(folds.max()) + 1
    wanted = int(np.clip(round(count * VALIDATION_ROWS / len(folds)), 1, count))
    return [folds == (kind * wanted + number) % count for number in range(wanted)]


def _boosters(rows: LaidOut, held: list[Array], parameters: dict[str, Any], is_drawn: bool = False) -> list[Any]:
    """One for each fold. Only the first of the kind that is drawn has its training loss worked out."""
    import lightgbm

    boosters = []
    for number, flags in enumerate(held):
        fold = rows.folded(flags)
        # Folds that drew the same predictors and cuts would err alike.
        booster = lightgbm.Booster(parameters | {"seed": (parameters["seed"] + number) % 2**31}, fold.fitted)
        booster.add_valid(fold.watched, "validation")
        if is_drawn and number == 0:
            booster.add_valid(fold.sample, "training")
        boosters.append(booster)
    return boosters


def _grown(
    boosters: list[Any], settings: BoostingSettings, progress: Progress, after_round: Callable[[Losses], None]
) -> _Kind:
    """The folds grow in step, until their mean validation loss has not fallen for `patience` rounds."""
    # LightGBM keeps its verbosity for each thread, and would otherwise print into the command line's JSON.
    boosters[0].reset_parameter({"verbosity": -1})
    losses: Losses = {}
    best = 0
    for latest in range(settings.rounds):
        progress.report(f"Boosting, round {latest + 1:,}", latest / settings.rounds)
        by_rows: Losses = {}
        for booster in boosters:
            booster.update()
            for rows_name, _, loss, *_ in booster.eval_valid():
                by_rows.setdefault(rows_name, []).append(loss)
        for rows_name, by_fold in by_rows.items():
            losses.setdefault(rows_name, []).append(float(np.mean(by_fold)))
        if latest:
            after_round(losses)
        if losses["validation"][latest] < losses["validation"][best]:
            best = latest
        if latest - best >= settings.patience:
            break
    return _Kind(boosters=boosters, rounds=best + 1, losses=losses)
