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


def variances(development: Development, rule: SigmaRule) -> Array:
    """Sigma squared. A ratio from zero is undefined, so it is left out."""
    earlier = development.triangle.cumulative[:, :-1]
    usable = development.used & (earlier > 0)
    squares = np.where(usable, earlier * (development.ratios.values - development.factors) ** 2, 0)
    squared = ratio(squares.sum(axis=0), np.maximum(usable.sum(axis=0) - 1, 0))
    positive = np.flatnonzero(squared > 0)
    for age in np.flatnonzero(np.isnan(squared)).tolist():
        if rule == "log_linear" and len(positive) > 1:
            squared[age] = np.exp(np.polyval(np.polyfit(positive, np.log(squared[positive]), 1), age))
        elif age:
            before, last = squared[max(age - 2, 0)], squared[age - 1]
            squared[age] = last if np.isnan(before) else min(last**2 / before, before, last) if before else 0
    return np.where(development.silent, 0, squared)


def mack_errors(
    development: Development, squared: Array, tail_sigma: float | None = None, tail_error: float | None = None
) -> MackErrors:
    """`squared` is sigma squared at each age. The tail counts as one more age, as in Mack (1999)."""
    triangle, completed = development.triangle, development.completed
    for row, age in np.argwhere(completed[:, :-1] < 0)[:1]:
        raise InputError(
            f"Origin {triangle.origins[row]} is negative at age {triangle.ages[age]:g}, and Mack's variance "
            "is proportional to the cumulative amount."
        )
    developing = np.where(triangle.latest_age[:, None] <= np.arange(len(triangle.ages)), completed, 0)
    needed = np.asarray(developing.any(axis=0))
    for age in np.flatnonzero(needed[:-1] & np.isnan(squared))[:1]:
        raise InputError(
            f"Too few ratios remain from age {triangle.ages[age]:g} to {triangle.ages[age + 1]:g} to estimate "
            "their variance: it takes two, and a ratio from zero is undefined."
        )
    of_factors = np.nan_to_num(ratio(squared, development.volumes))
    tail = [
        _beyond(development, own) if given is None else given**2
        for own, given in ((squared, tail_sigma), (of_factors, tail_error))
    ]
    onward = np.where(needed, np.append(development.to_ultimate[1:], 1) ** 2, 0)
    process, parameter = (
        np.nan_to_num(np.append(own, last) * onward) for own, last in zip((squared, of_factors), tail, strict=True)
    )
    total_parameter = float(developing.sum(axis=0) ** 2 @ parameter)
    return MackErrors(np.sqrt(squared), np.abs(developing) @ process, developing**2 @ parameter, total_parameter)


def _beyond(development: Development, values: Array) -> float:
    """A variance for the tail: that of a factor of the tail's size, read off the line through the others."""
    excess, usable = (
        abs(development.tail.factor - 1),
        (np.nan_to_num(development.factors) > 1) & (np.nan_to_num(values) > 0),
    )
    if not excess or not usable.any():
        return 0.0
    sizes = np.log(development.factors[usable] - 1)
    return float(
        np.exp(np.polyval(np.polyfit(sizes, np.log(values[usable]), int(np.ptp(sizes) > 1e-3)), np.log(excess)))
    )


def one_year_errors(development: Development, squared: Array) -> tuple[Array, float]:
    """Merz and Wuthrich's (2008) error of next year's change in ultimate, by origin and in total, with no tail."""
    triangle, ultimates, ages = development.triangle, development.completed[:, -1], development.triangle.latest_age
    relative = np.append(np.nan_to_num(ratio(squared, development.factors**2)), 0)
    volumes, diagonal = np.append(development.volumes, 1), np.bincount(ages, triangle.latest, len(relative))
    direct = np.nan_to_num(ratio(relative, volumes))
    revised = direct * np.nan_to_num(ratio(diagonal, volumes + diagonal))
    shared = direct + np.cumsum(revised[::-1])[::-1] - revised
    process = ultimates**2 * np.nan_to_num(ratio(relative[ages], triangle.latest))
    total = np.abs(process).sum() + ultimates @ shared[np.maximum.outer(ages, ages)] @ ultimates
    return np.sqrt(np.abs(process) + ultimates**2 * shared[ages]), float(np.sqrt(abs(total)))
