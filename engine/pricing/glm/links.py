"""Link functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from engine.core.arrays import Array

LinkName = Literal["identity", "log", "logit", "probit", "cloglog"]
# Keeps a probability off 0 and 1, where its variance would vanish.
EDGE = 1e-15
# A rate is no price when it is this many times beyond those that the data supports.
WILD_RATE = 1e3


@dataclass(frozen=True)
class Link:
    linear: Callable[[Any], Any]
    mean: Callable[[Array], Array]
    # The derivative of the mean, given the linear predictor and the mean.
    slope: Callable[[Array, Array], Any]
    # What the exponential of a coefficient is called, where it means something.
    multiplier: str = ""


def _inside(probability: Array) -> Array:
    return np.clip(probability, EDGE, 1 - EDGE)


def _normal(function: str, values: Any) -> Any:
    import scipy.special

    return getattr(scipy.special, function)(values)


LINKS: dict[LinkName, Link] = {
    "identity": Link(lambda mean: mean, lambda eta: eta, lambda eta, mean: 1.0),
    "log": Link(np.log, np.exp, lambda eta, mean: mean, "Relativity"),
    "logit": Link(
        lambda mean: np.log(mean / (1 - mean)),
        lambda eta: _inside(1 / (1 + np.exp(-np.maximum(eta, -700)))),
        lambda eta, mean: mean * (1 - mean),
        "Odds ratio",
    ),
    "probit": Link(
        lambda mean: _normal("ndtri", mean),
        lambda eta: _inside(_normal("ndtr", eta)),
        lambda eta, mean: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), EDGE),
    ),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)),
        lambda eta: _inside(-np.expm1(-np.exp(np.minimum(eta, 700)))),
        lambda eta, mean: -(1 - mean) * np.log1p(-mean),
        "Relativity",
    ),
}
