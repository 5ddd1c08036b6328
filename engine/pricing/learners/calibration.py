"""Turning a score that is not a mean into a rate or a probability, by a GLM on out-of-fold scores.

link(mean) = intercept + slope * score, with the score logged under a log link. For yes/no this is Platt's (1999)
scaling.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.portfolio import Portfolio
from engine.data.predictors import numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.structure import Structure
from engine.pricing.learners.selection import Curve

# Under a log link, no score counts for less than this share of a low rate.
FLOOR_SHARE = 0.2
TOLERANCE = 1e-7
# On the scale of the link, the balancing shift lies within this of zero.
LARGEST_SHIFT = 40


class Calibration(Stored):
    """A line on the link scale, held level beyond the scores it was fitted on."""

    logged: bool
    lowest: float
    highest: float
    intercept: float = 0
    slope: float = 1

    def linear(self, scores: Array) -> Array:
        """The linear predictor for each score."""
        bounded = np.clip(scores, self.lowest, self.highest)
        if self.logged:
            bounded = np.log(bounded)
        return np.asarray(self.intercept + self.slope * bounded)


def calibrate(scores: Array, portfolio: Portfolio, family: Family, progress: Progress) -> Calibration:
    """Fit the line to the scores of the portfolio's rows. It is flat if they rank the rows backwards."""
    from engine.pricing.glm.path import Path
    from engine.pricing.glm.problem import pose

    logged = family.link == "log"
    lowest = scores.min()
    if logged:
        # A score near or below zero says "low", not "no risk".
        overall_rate = portfolio.actual.sum() / portfolio.volume.sum()
        low_rate_with_claims = np.quantile(portfolio.rate[portfolio.rate > 0], 0.1)
        lowest = max(lowest, FLOOR_SHARE * min(overall_rate, low_rate_with_claims))
    unfitted = Calibration(logged=logged, lowest=lowest, highest=max(lowest, scores.max()))
    scored = replace(portfolio, predictors=[numbers("score", unfitted.linear(scores))])
    problem = pose(scored, family, Structure(), progress)
    path = Path(problem, 0, problem.load)
    # A touch of ridge keeps the slope finite where the score separates yes from no.
    ridge = 0.1 / path.total if family.is_binary else 0.0
    intercept, slope = problem.design.unscale(path.solve(ridge, path.null, TOLERANCE).beta)
    if slope < 0:
        intercept = path.null[0]
        slope = 0
    return unfitted.model_copy(update={"intercept": float(intercept), "slope": float(slope)})


@dataclass(frozen=True)
class Selection:
    """The candidates' held-out deviance, which of them has the least, and its calibration."""

    curve: Curve
    best: int
    calibration: Calibration | None


def calibrate_and_select(
    scores: Array, folds: Array, portfolio: Portfolio, family: Family, progress: Progress, *, calibrated: bool = True
) -> Selection:
    """Judge candidates by the deviance of their out-of-fold scores, once those are `calibrated`.

    `scores` has a row for each of the portfolio's and a column for each candidate.
    """
    _, fold_codes = np.unique(folds, return_inverse=True)
    calibrations = []
    fold_deviances = []
    for candidate_scores in scores.T:
        calibration = None
        eta = candidate_scores
        if calibrated:
            calibration = calibrate(candidate_scores, portfolio, family, progress)
            eta = calibration.linear(candidate_scores)
        deviances = family.deviances(portfolio, family.expected(eta, portfolio.exposure))
        calibrations.append(calibration)
        fold_deviances.append(np.bincount(fold_codes, deviances))
    curve = Curve.of(np.array(fold_deviances).T, np.bincount(fold_codes, portfolio.volume))
    return Selection(curve=curve, best=curve.minimum, calibration=calibrations[curve.minimum])


def balancing_shift(eta: Array, portfolio: Portfolio, family: Family) -> float:
    """What to add on the link scale so that expected equals actual in total."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(portfolio.prior @ family.expected(eta + shift, portfolio.exposure) - portfolio.actual.sum())

    if family.link == "identity":
        return -excess(0) / float(portfolio.volume.sum())
    return float(brentq(excess, -LARGEST_SHIFT, LARGEST_SHIFT, xtol=1e-13))
