"""Curves through the development factors, carried on beyond the last age.

With f_k the factor of step k = 1, 2, ..., each curve is a straight line after a change of scale:

    exponential      ln(f_k - 1)             = a + b * k
    inverse power    ln(f_k - 1)             = a + b * ln(k)      Sherman (1984)
    Weibull          ln(ln(f_k / (f_k - 1))) = a + b * ln(k)
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError

TailCurve = Literal["none", "exponential", "inverse_power", "weibull"]
# How many steps the curve is run on for.
TAIL_STEPS = 100
# A curve that multiplies the last age by this much has not decayed.
ABSURD_TAIL = 1e3


@dataclass(frozen=True)
class Tail:
    """The development from the last age to ultimate."""

    factor: float = 1.0
    # The curve's factors, from the first age on through the tail.
    curve: Array | None = None
    # Which of the selected factors it was fitted to.
    used: Array | None = None


def fitted_tail(factors: Array, omitted: Array, curve: TailCurve) -> Tail:
    """Fit the curve by least squares, and multiply its factors beyond the last age."""
    # A factor of 1 or less has no logarithm on any of the scales.
    used = (np.nan_to_num(factors) > 1) & ~omitted
    if used.sum() < 2:
        raise InputError("A tail curve needs two factors above 1. Type a tail factor, or choose none.", "tail")

    observed = factors[used]
    steps = np.arange(1, len(factors) + TAIL_STEPS + 1)
    x = steps if curve == "exponential" else np.log(steps)
    y = np.log(np.log(observed / (observed - 1))) if curve == "weibull" else np.log(observed - 1)
    slope, intercept = np.polyfit(x[: len(factors)][used], y, 1)

    with np.errstate(over="ignore"):
        exp_line = np.exp(intercept + slope * x)
        if curve == "weibull":
            fitted = 1 / -np.expm1(-exp_line)
            decays = slope > 0
        else:
            fitted = 1 + exp_line
            decays = slope < 0
        tail_factor = float(np.prod(fitted[len(factors) :]))
    if not (decays and tail_factor < ABSURD_TAIL):
        raise InputError(
            "The factors do not decay, so no tail curve fits them. Leave out some points, or type a tail factor.",
            "tail",
        )
    return Tail(factor=tail_factor, curve=fitted, used=used)
