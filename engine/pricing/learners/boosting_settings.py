"""The options of gradient boosting, and what they are in LightGBM's terms."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family
from engine.pricing.learners.training import Training

Loss = Literal["deviance", "huber", "quantile", "hinge", "adaboost"]
# The losses for yes/no that LightGBM lacks.
MARGIN_LOSSES = ("hinge", "adaboost")
# LightGBM's objective for each variance power. It has none for the inverse Gaussian.
OBJECTIVES: dict[float, str] = {0: "l2", 1: "poisson", 2: "gamma", 3: "gamma"}
# With this many rows or fewer, every tree sees them all.
TOO_FEW_TO_SUBSAMPLE = 20


@dataclass(frozen=True)
class BoostingSettings:
    """Boosting's options, which its model explains."""

    loss: Loss
    learning_rate: float
    leaves: int | None
    rounds: int
    patience: int
    min_leaf: int | None
    subsample: float
    predictor_share: float
    l1: float
    l2: float
    quantile: float
    tweedie_power: float
    increasing: tuple[str, ...]
    decreasing: tuple[str, ...]

    @property
    def needs_calibration(self) -> bool:
        """Whether the trees give a score that must be turned into a mean."""
        return self.loss == "huber" or self.loss in MARGIN_LOSSES


@dataclass(frozen=True)
class MarginLoss:
    """Each row's weighted loss, and its first and second derivatives by the score."""

    loss: Array
    gradient: Array
    curvature: Array


def margin_loss(loss: Loss, scores: Array, data: Any) -> MarginLoss:
    """With y = -1 or 1 from LightGBM's `data` and f the score, hinge = max(1 - y f, 0) and AdaBoost's = exp(-y f)."""
    sign = 2 * data.get_label() - 1
    weight = 1.0 if data.get_weight() is None else data.get_weight()
    if loss == "hinge":
        inside_margin = sign * scores < 1
        return MarginLoss(
            loss=weight * np.maximum(1 - sign * scores, 0),
            gradient=-weight * sign * inside_margin,
            # The hinge has no curvature, so it takes plain gradient steps.
            curvature=weight * np.ones(len(sign)),
        )
    exponential = weight * np.exp(-sign * scores)
    return MarginLoss(loss=exponential, gradient=-sign * exponential, curvature=exponential)


def lightgbm_parameters(training: Training, settings: BoostingSettings) -> dict[str, Any]:
    """Options that do not suit the data are refused here."""
    portfolio = training.portfolio
    rows = len(portfolio)
    objective = _objective(settings.loss, training.family)
    directions = _monotone_directions(portfolio, settings)
    events = max(int(np.count_nonzero(portfolio.actual)), 1)
    # Leaves hold more rows where claims are rare, and trees have more leaves where claims are many.
    min_leaf = settings.min_leaf or int(np.clip(rows / 40, 3, 20) * np.sqrt(rows / events))
    leaves = settings.leaves or int(np.clip(np.sqrt(events) / 6, 6, 48))
    parameters = {
        "objective": objective,
        "metric": "None" if settings.loss in MARGIN_LOSSES else objective,
        "tweedie_variance_power": settings.tweedie_power,
        "alpha": settings.quantile if settings.loss == "quantile" else 1.0,
        "learning_rate": settings.learning_rate,
        "num_leaves": leaves,
        "min_data_in_leaf": min_leaf,
        "min_data_per_group": min_leaf,
        "min_data_in_bin": 1,
        "bagging_fraction": settings.subsample if rows > TOO_FEW_TO_SUBSAMPLE else 1,
        "bagging_freq": 1,
        "feature_fraction": settings.predictor_share,
        "feature_pre_filter": False,
        "lambda_l1": settings.l1,
        "lambda_l2": settings.l2,
        "seed": training.seed,
        # The boosters share the cores, as `growing` explains. On one thread, sums are quickest a row at a time.
        "num_threads": 1,
        "force_row_wise": True,
        "deterministic": True,
        "verbosity": -1,
    }
    if any(directions):
        parameters["monotone_constraints"] = directions
    return parameters


def _objective(loss: Loss, family: Family) -> str:
    """LightGBM's name for it. Where it has none, it is given the gradient and curvature in each round."""
    if loss == "deviance":
        return "cross_entropy" if family.is_binary else OBJECTIVES.get(family.power, "tweedie")
    if (loss in MARGIN_LOSSES) != family.is_binary:
        raise InputError(
            "Hinge and AdaBoost are for yes/no, and Huber and quantile for amounts. Choose another loss.", "loss"
        )
    return "none" if loss in MARGIN_LOSSES else loss


def _monotone_directions(portfolio: Portfolio, settings: BoostingSettings) -> list[int]:
    """For each predictor, 1 if its effect may only rise, -1 if it may only fall, and otherwise 0."""
    numeric = [predictor.name for predictor in portfolio.predictors if predictor.values is not None]
    for option, names in (("increasing", settings.increasing), ("decreasing", settings.decreasing)):
        for name in names:
            if name not in numeric:
                raise unknown("numeric predictor", name, numeric, option)
    directions = [int(name in settings.increasing) - int(name in settings.decreasing) for name in portfolio.by_name]
    if any(directions) and settings.loss == "quantile":
        raise InputError("LightGBM cannot hold a quantile monotone. Choose another loss.", "loss")
    return directions
