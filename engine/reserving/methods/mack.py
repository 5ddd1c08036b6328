"""Mack's (1993) standard error of the chain-ladder reserve."""

from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import Array, positions_along, ratio
from engine.reserving.methods.development import Development, with_last

SigmaRule = Literal["mack", "log_linear"]


class MackErrors(NamedTuple):
    """Standard errors. The total is NaN where they cannot be had, and `obstacle` says why."""

    by_origin: Array
    total: Array
    process: Array
    parameter: Array


def variances(development: Development, rule: SigmaRule) -> Array:
    """Sigma squared. A ratio from zero is undefined, so it is left out."""
    earlier = development.triangle.cumulative[:, :-1]
    usable = development.used & (earlier > 0)
    squares = np.where(usable, earlier * (development.ratios.values - development.factors) ** 2, 0)
    squared = ratio(squares.sum(axis=0), np.maximum(usable.sum(axis=0) - 1, 0))
    if rule == "log_linear":
        squared = np.apply_along_axis(_log_linear, 0, squared)
    for age in np.unique(np.nonzero(np.isnan(squared[1:]))[0] + 1).tolist():
        before, last = np.asarray(squared[max(age - 2, 0)]), np.asarray(squared[age - 1])
        guess = np.where(np.isnan(before), last, np.fmin(ratio(last**2, before), np.minimum(before, last)))
        squared[age] = np.where(np.isnan(squared[age]), guess, squared[age])
    return np.where(development.silent, 0, squared)


def _log_linear(squared: Array) -> Array:
    positive = np.flatnonzero(squared > 0)
    if len(positive) < 2:
        return squared
    line = np.polyval(np.polyfit(positive, np.log(squared[positive]), 1), np.arange(len(squared)))
    return np.where(np.isnan(squared), np.exp(line), squared)


def _developing(development: Development) -> Array:
    """Each origin's amounts from its latest age on."""
    completed = development.completed
    return np.where(development.triangle.latest_age[:, None] <= positions_along(completed, 1), completed, 0)


def mack_errors(
    development: Development, squared: Array, tail_sigma: float | None = None, tail_error: float | None = None
) -> MackErrors:
    """`squared` is sigma squared at each age. The tail counts as one more age, as in Mack (1999)."""
    developing, of_factors = _developing(development), np.nan_to_num(ratio(squared, development.volumes))
    needed = np.asarray(developing.any(axis=0))
    blocked = (development.completed[:, :-1] < 0).any(axis=(0, 1)) | (needed[:-1] & np.isnan(squared)).any(axis=0)
    onward = np.where(needed, with_last(development.to_ultimate[1:], 1) ** 2, 0)
    random, estimation = (
        np.nan_to_num(with_last(own, _beyond(development, own) if given is None else given**2) * onward)
        + np.where(blocked, np.nan, 0)
        for own, given in ((squared, tail_sigma), (of_factors, tail_error))
    )
    process = (np.abs(developing) * random).sum(axis=1)
    # The parameter errors of origins are correlated, so their total is not their sum.
    in_all = process.sum(axis=0), (developing.sum(axis=0) ** 2 * estimation).sum(axis=0)
    by_origin = process + (developing**2 * estimation).sum(axis=1)
    return MackErrors(*map(np.sqrt, (by_origin, in_all[0] + in_all[1], *in_all)))


def obstacle(development: Development, squared: Array) -> str:
    triangle = development.triangle
    for row, age in np.argwhere(development.completed[:, :-1] < 0)[:1].tolist():
        return (
            f"Origin {triangle.origins[row]} is negative at age {triangle.ages[age]:g}, and Mack's variance "
            "is proportional to the cumulative amount."
        )
    age = int((_developing(development)[:, :-1].any(axis=0) & np.isnan(squared)).argmax())
    return (
        f"Too few ratios remain from age {triangle.ages[age]:g} to {triangle.ages[age + 1]:g} to estimate "
        "their variance: it takes two, and a ratio from zero is undefined."
    )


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
