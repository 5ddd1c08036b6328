"""An average of boosted models that err in different ways, each fitted in several folds.

    eta = (greedy trees + randomised trees + (smooth tariff + trees on what it misses)) / 3

Greedy trees find steps and interactions. Trees with random cuts (Geurts, Ernst and Wehenkel, 2006) blur them into
slopes, and the smooth tariff carries what thin data can only say smoothly. Each kind stops when its folds' pooled
validation loss stops falling, and its folds are averaged on the scale of the link, with no refit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.boosted import BoostedScorer
from engine.pricing.learners.boosting import Boosting, BoostingFit
from engine.pricing.learners.boosting_settings import BoostingSettings
from engine.pricing.learners.calibration import balancing_shift
from engine.pricing.learners.growing import Growth, Losses, grow
from engine.pricing.learners.laid_out import LaidOut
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
    boosting.settle_leaves(rows, folds == 0)
    greedy = boosting.parameters
    kinds = [
        _kind(boosting, rows, _held(folds, 0), greedy, is_drawn=True),
        _kind(boosting, rows, _held(folds, 1), greedy | {"extra_trees": True}),
    ]
    start_share = 1.0
    if smooth and not start:
        kinds.append(_kind(boosting, boosting.lay_out(portfolio, smooth), _held(folds, 2), greedy))
        start = smooth
        start_share = 1 / KINDS

    def tell() -> None:
        boosting.report(kinds)
        after_round(kinds[0].losses)

    grow(kinds, training.progress, tell)

    trees: list[Tree] = []
    gains = np.zeros(len(portfolio.predictors))
    for kind in kinds:
        share = 1 / (len(kinds) * len(kind.boosters))
        for booster in kind.boosters:
            trees += boosting.trees(booster, rows.binned, kind.best_round, share)
            gains += share * booster.feature_importance("gain", kind.best_round)
    scorer = BoostedScorer(trees=TreeScorer(bins=rows.binned.bins, trees=trees), start=start, start_share=start_share)
    eta = scorer.linear(portfolio.predictors, len(portfolio), training.progress)
    return BoostingFit(
        scorer=scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, training.family)}),
        family=training.family,
        rounds=kinds[0].best_round,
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


def _kind(
    boosting: Boosting, rows: LaidOut, held: list[Array], parameters: dict[str, Any], is_drawn: bool = False
) -> Growth:
    """A booster for each fold. Only the first of the kind that is drawn has its training loss worked out."""

    def booster(number: int) -> Any:
        # Folds that drew the same predictors and cuts would err alike.
        seed = (parameters["seed"] + number) % 2**31
        return rows.fold_booster(parameters | {"seed": seed}, held[number], is_drawn and number == 0)

    return boosting.growth(boosting.training.progress.map(booster, range(len(held))), boosting.settings.patience)
