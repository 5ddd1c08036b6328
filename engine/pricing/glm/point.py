"""A GLM's loss and its derivatives at one linear predictor (McCullagh and Nelder 1989, section 2.5).

For a cell of weight w, total response a and mean mu, with mu' the slope of the mean in eta:

    residual = -d loss / d eta        = (a - w mu) mu' / V(mu)
    fisher   = E[d^2 loss / d eta^2]  = w mu'^2 / V(mu)

So the score is X' residual, and the information is X' diag(fisher) X.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.cells import Load
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import EDGE, LINKS


@dataclass(frozen=True)
class Point:
    """The fit at one set of coefficients. Its arrays are by cell."""

    mean: Array
    loss: float
    residual: Array
    fisher: Array
    # For a variance power p under the log link, a mu^(1 - p).
    tilted: Array | None = None

    @property
    def is_valid(self) -> bool:
        """Whether every mean is in the family's range, with nothing overflowed."""
        return bool(np.isfinite(self.loss))

    def curvature(self, power: float) -> Array:
        """The exact second derivative where it is sure to be positive, as it converges faster. Otherwise Fisher's."""
        if self.tilted is not None and 1 < power <= 2 and self.tilted.min() >= 0:
            return np.asarray((2 - power) * self.fisher + (power - 1) * self.tilted)
        return self.fisher


def point_at(family: Family, load: Load, eta: Array) -> Point:
    """The fit at the linear predictor `eta`, which may be overwritten."""
    mean = LINKS[family.link].mean(eta)
    if family.link == "log" and not (family.is_binary or family.theta):
        return _log_power_point(family.power, load, eta, mean)
    if family.link == "logit":
        return _logit_point(load, eta, mean)
    slope = LINKS[family.link].slope(eta, mean)
    gain = slope / family.variance(mean)
    loss = np.inf
    if family.power == 0 or mean.min() > 0:
        loss = float(family.loss(load.weight, load.actual, mean).sum())
    residual = (load.actual - load.weight * mean) * gain
    return Point(mean=mean, loss=loss, residual=residual, fisher=load.weight * slope * gain)


def _log_power_point(power: float, load: Load, eta: Array, mean: Array) -> Point:
    """The loss and both derivatives share w mu^(2 - p) and a mu^(1 - p), so no logarithm is needed."""
    if power == 1:
        tilted = load.actual
        fisher = load.weight * mean
        actual_part = load.actual @ eta
    else:
        tilt = np.exp((1 - power) * eta)
        tilted = load.actual * tilt
        fisher = load.weight * mean * tilt
        actual_part = tilted.sum() / (1 - power)
    weight_part = load.weight @ eta if power == 2 else fisher.sum() / (2 - power)
    loss = float(weight_part - actual_part)
    return Point(mean=mean, loss=loss, residual=tilted - fisher, fisher=fisher, tilted=tilted)


def _logit_point(load: Load, eta: Array, mean: Array) -> Point:
    """Under the canonical link the loss is w (eta - log mu) - a eta, which needs one logarithm."""
    expected = load.weight * mean
    np.clip(eta, np.log(EDGE), -np.log(EDGE), out=eta)
    loss = float(load.weight @ (eta - np.log(mean)) - load.actual @ eta)
    return Point(mean=mean, loss=loss, residual=load.actual - expected, fisher=expected * (1 - mean))
