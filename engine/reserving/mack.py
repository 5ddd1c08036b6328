"""Mack's (1993) standard error of the chain-ladder reserve."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Array, ratio
from engine.errors import InputError
from engine.reserving.development import Development

SigmaRule = Literal["mack", "log_linear"]


@dataclass(frozen=True)
class MackErrors:
    sigmas: Array
    # Variances by origin. The parameter errors of origins are correlated, so their total is its own.
    process: Array
    parameter: Array
    total_parameter: float

    @property
    def by_origin(self) -> Array:
        return np.asarray(np.sqrt(self.process + self.parameter))

    @property
    def total(self) -> float:
        return float(np.sqrt(self.process.sum() + self.total_parameter))


def _variances(development: Development, rule: SigmaRule) -> Array:
    """Sigma squared. A ratio from zero is undefined, so it is left out."""
    earlier = development.triangle.cumulative[:, :-1]
    usable = development.used & (earlier > 0)
    squares = np.where(usable, earlier * (development.link_ratios - development.factors) ** 2, 0)
    variances = ratio(squares.sum(axis=0), np.maximum(usable.sum(axis=0) - 1, 0))
    positive = np.flatnonzero(variances > 0)
    for age in np.flatnonzero(np.isnan(variances)).tolist():
        if rule == "log_linear" and len(positive) > 1:
            variances[age] = np.exp(np.polyval(np.polyfit(positive, np.log(variances[positive]), 1), age))
        elif age:
            before, last = variances[max(age - 2, 0)], variances[age - 1]
            variances[age] = last if np.isnan(before) else min(last**2 / before, before, last) if before else 0
    return np.where(development.silent, 0, variances)


def mack_errors(development: Development, rule: SigmaRule) -> MackErrors:
    triangle, completed = development.triangle, development.completed
    for row, age in np.argwhere(completed[:, :-1] < 0)[:1]:
        raise InputError(
            f"Origin {triangle.origins[row]} is negative at age {triangle.ages[age]:g}, and Mack's variance "
            "is proportional to the cumulative amount."
        )
    variances = _variances(development, rule)
    developing = np.where(triangle.latest_age[:, None] <= np.arange(len(variances)), completed[:, :-1], 0)
    needed = developing.any(axis=0)
    for age in np.flatnonzero(needed & np.isnan(variances))[:1]:
        raise InputError(
            f"Too few ratios remain from age {triangle.ages[age]:g} to {triangle.ages[age + 1]:g} to estimate "
            "their variance: it takes two, and a ratio from zero is undefined."
        )
    onward = np.where(needed, variances * development.to_ultimate[1:] ** 2, 0)
    of_factors = np.nan_to_num(ratio(onward, development.volumes))
    total_parameter = float(developing.sum(axis=0) ** 2 @ of_factors)
    return MackErrors(np.sqrt(variances), developing @ onward, developing**2 @ of_factors, total_parameter)
