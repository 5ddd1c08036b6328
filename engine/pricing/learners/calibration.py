"""Turning a score that is not a mean into a rate or a probability, by a GLM on out-of-fold scores."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.results import Block
from engine.data.portfolio import Portfolio
from engine.data.predictors import numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.structure import Structure


class Calibration(Block):
    """A line on the link scale, held level beyond the scores it was fitted on."""

    logged: bool
    lowest: float
    highest: float
    intercept: float = 0
    slope: float = 1

    def linear(self, scores: Array) -> Array:
        bounded = np.clip(scores, self.lowest, self.highest)
        return np.asarray(self.intercept + self.slope * (np.log(bounded) if self.logged else bounded))


def calibrate(scores: Array, portfolio: Portfolio, family: Family, progress: Progress) -> Calibration:
    from engine.pricing.glm.path import Path
    from engine.pricing.glm.problem import pose

    lowest, highest = scores.min(), scores.max()
    if family.link == "log":
        # A score near or below zero says "low", not "no risk".
        lowest = max(
            lowest,
            0.2
            * min(
                portfolio.actual.sum() / portfolio.volume.sum(), np.quantile(portfolio.rate[portfolio.rate > 0], 0.1)
            ),
        )
    raw = Calibration(logged=family.link == "log", lowest=lowest, highest=max(lowest, highest))
    problem = pose(replace(portfolio, predictors=[numbers("score", raw.linear(scores))]), family, Structure(), progress)
    # A touch of ridge keeps the slope finite where the score separates yes from no.
    path = Path(problem, 0, problem.load)
    intercept, slope = problem.design.unscale(path.solve(family.is_binary / 10 / path.total, path.null, 1e-7).beta)
    if slope < 0:
        intercept, slope = path.null[0], 0
    return raw.model_copy(update={"intercept": float(intercept), "slope": float(slope)})


def balancing_shift(eta: Array, portfolio: Portfolio, family: Family) -> float:
    """What to add on the link scale so that expected equals actual in total."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(portfolio.prior @ family.expected(eta + shift, portfolio.exposure) - portfolio.actual.sum())

    if family.link == "identity":
        return -excess(0) / float(portfolio.volume.sum())
    return float(brentq(excess, -40, 40, xtol=1e-13))
