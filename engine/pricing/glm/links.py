"""Link functions: eta = g(mu), as in McCullagh and Nelder (1989), section 2.2."""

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
# The exponential of anything much larger overflows.
LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Link:
    """`linear` is g, and `mean` is its inverse."""

    linear: Callable[[Any], Any]
    mean: Callable[[Array], Array]
    # The derivative of the mean, given the linear predictor and the mean.
    slope: Callable[[Array, Array], Any]
    # What the exponential of a coefficient is called, where it means something.
    multiplier: str = ""


def _inside(probability: Array) -> Array:
    return np.clip(probability, EDGE, 1 - EDGE)


def _normal_quantile(probability: Any) -> Any:
    from scipy.special import ndtri

    return ndtri(probability)


def _normal_probability(eta: Array) -> Array:
    from scipy.special import ndtr

    return _inside(ndtr(eta))


LINKS: dict[LinkName, Link] = {
    "identity": Link(linear=lambda mean: mean, mean=lambda eta: eta, slope=lambda eta, mean: 1.0),
    "log": Link(linear=np.log, mean=np.exp, slope=lambda eta, mean: mean, multiplier="Relativity"),
    "logit": Link(
        linear=lambda mean: np.log(mean / (1 - mean)),
        mean=lambda eta: _inside(1 / (1 + np.exp(-np.maximum(eta, -LARGEST_EXPONENT)))),
        slope=lambda eta, mean: mean * (1 - mean),
        multiplier="Odds ratio",
    ),
    "probit": Link(
        linear=_normal_quantile,
        mean=_normal_probability,
        slope=lambda eta, mean: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), EDGE),
    ),
    "cloglog": Link(
        linear=lambda mean: np.log(-np.log1p(-mean)),
        mean=lambda eta: _inside(-np.expm1(-np.exp(np.minimum(eta, LARGEST_EXPONENT)))),
        slope=lambda eta, mean: -(1 - mean) * np.log1p(-mean),
        multiplier="Relativity",
    ),
}
