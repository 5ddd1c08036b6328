"""Curves through the development factors, carried on beyond the last age."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.reserving.selection import TailCurve

PERIODS = 100


@dataclass(frozen=True)
class Tail:
    factor: float = 1.0
    # The curve's factors, from the first age on through the tail, and the observed ones that it was fitted to.
    curve: Array | None = None
    used: Array | None = None


def fitted_tail(factors: Array, omitted: Array, curve: TailCurve) -> Tail:
    """Each curve is a straight line after a change of scale. A factor of 1 or less has no place on it."""
    used, steps = (np.nan_to_num(factors) > 1) & ~omitted, np.arange(1, len(factors) + PERIODS + 1)
    if used.sum() < 2:
        raise InputError("A tail curve needs two factors above 1. Type a tail factor, or choose none.", "tail")
    x, above = steps if curve == "exponential" else np.log(steps), factors[used]
    slope, intercept = np.polyfit(
        x[: len(factors)][used], np.log(np.log(above / (above - 1)) if curve == "weibull" else above - 1), 1
    )
    with np.errstate(over="ignore"):
        line = np.exp(intercept + slope * x)
        fitted = 1 / -np.expm1(-line) if curve == "weibull" else 1 + line
        factor = float(np.prod(fitted[len(factors) :]))
    if (slope <= 0 if curve == "weibull" else slope >= 0) or not factor < 1e3:
        raise InputError(
            "The factors do not decay, so no tail curve fits them. Leave out some points, or type a tail factor.",
            "tail",
        )
    return Tail(factor, fitted, used)
