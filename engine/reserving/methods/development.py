"""Age-to-age factors as the analyst selects them, and the triangle completed by them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, positions_along, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.tails import Tail, fitted_tail
from engine.reserving.selection import Applied, Average, Pick

USUAL_WINDOW = 3


@dataclass(frozen=True)
class Ratios:
    """A triangle's link ratios, and the ways of averaging those that are not struck out."""

    triangle: Triangle
    struck: Array

    @cached_property
    def values(self) -> Array:
        return ratio(self.triangle.cumulative[:, 1:], self.triangle.cumulative[:, :-1])

    @cached_property
    def known(self) -> Array:
        return np.asarray(~np.isnan(self.triangle.cumulative[:, :-1] + self.triangle.cumulative[:, 1:]))

    def used(self, last: int | None, drop_high_low: bool) -> Array:
        """The window comes first, reaching back past anything struck out. Then one high and one low go."""
        used = self.known & ~self.struck
        if last:
            used &= np.cumsum(used[::-1], axis=0)[::-1] <= last
        if drop_high_low:
            enough, rows = (used & ~np.isnan(self.values)).sum(axis=0) > 2, positions_along(used, 0)
            for sign in (1, -1):
                extreme = np.where(used & ~np.isnan(self.values), sign * self.values, -np.inf).argmax(axis=0)
                used &= ~(enough & (rows == extreme))
        return np.asarray(used)

    def average(self, used: Array, simple: bool) -> Array:
        if simple:
            used = used & ~np.isnan(self.values)
            return ratio(np.where(used, self.values, 0).sum(axis=0), used.sum(axis=0))
        cells = self.triangle.cumulative
        return ratio(np.where(used, cells[:, 1:], 0).sum(axis=0), np.where(used, cells[:, :-1], 0).sum(axis=0))

    def named(self, name: Average, last: int | None, prior: Array | None) -> tuple[Array, Array]:
        """One of the averages that stand side by side, and the ratios in it."""
        used = self.used((last or USUAL_WINDOW) if name == "last_n" else None, name == "without_high_low")
        if name == "last_quarter":
            return np.full(used.shape[1], np.nan) if prior is None else prior, used
        return self.average(used, name == "simple"), used


@dataclass(frozen=True)
class Development:
    ratios: Ratios
    selection: Applied
    # The ratios behind each factor, and whether it is their simple average.
    used: Array
    simple: Array
    picks: dict[int, Pick]
    prior: Array | None
    # NaN where a factor is undefined and no origin needs it.
    factors: Array
    tail: Tail
    completed: Array
    # The ages past which every origin stands at zero, so that no development is seen.
    silent: Array

    @property
    def triangle(self) -> Triangle:
        return self.ratios.triangle

    @cached_property
    def to_ultimate(self) -> Array:
        return np.asarray(np.cumprod(with_last(self.factors, self.tail.factor)[::-1], axis=0)[::-1])

    @property
    def ultimates(self) -> Array:
        return np.asarray(self.completed[:, -1] * self.tail.factor)

    @cached_property
    def volumes(self) -> Array:
        """What each factor's variance is divided by: the total at the earlier age, if it is volume-weighted."""
        earlier = np.where(self.used, self.triangle.cumulative[:, :-1], 0)
        if not self.simple.any():
            return np.asarray(earlier.sum(axis=0))
        harmonic = ratio(np.count_nonzero(earlier, axis=0) ** 2.0, np.nansum(ratio(1, earlier), axis=0))
        return np.where(self.simple, np.nan_to_num(harmonic), earlier.sum(axis=0))

    def layer(self, at: int, triangle: Triangle) -> "Development":
        """That of one triangle in a stack."""
        ratios, used, simple = Ratios(triangle, self.ratios.struck[..., at]), self.used[..., at], self.simple[:, at]
        factors, completed, silent = self.factors[:, at], self.completed[..., at], self.silent[:, at]
        return Development(ratios, self.selection, used, simple, {}, None, factors, self.tail, completed, silent)

    def developed(self) -> Array:
        """The share of ultimate seen at each age, for the methods that work from a pattern."""
        first = int(self.triangle.latest_age.min())
        unusable = np.flatnonzero(~(self.to_ultimate[first:] > 0)) + first
        if len(unusable):
            age = self.triangle.ages[unusable[-1]]
            raise InputError(f"The factor from age {age:g} is undefined, or zero or less. Type one for it.")
        return ratio(1, self.to_ultimate)


def with_last(values: Array, last: float) -> Array:
    """One more age, in a stack too."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), last)])


def develop(
    triangle: Triangle, selection: Applied | None = None, prior: Array | None = None, strict: bool = True
) -> Development:
    """`prior` holds last quarter's factors. Unless `strict`, what cannot be projected is left as NaN."""
    selection = selection or Applied()
    cells = triangle.cumulative
    struck = np.zeros(cells[:, 1:].shape, bool)
    for row, step in selection.struck:
        struck[row, step] = True
    ratios = Ratios(triangle, struck)
    used = ratios.used(selection.last, selection.drop_high_low)
    simple = np.full(struck.shape[1:], selection.average == "simple")
    factors = ratios.average(used, selection.average == "simple")
    moving = (ratios.known & ((cells[:, :-1] != 0) | (cells[:, 1:] != 0))).any(axis=0)
    silent = np.cumsum(moving[::-1], axis=0)[::-1] == 0
    factors[silent] = 1
    for step, pick in selection.picks.items():
        averages, among = ratios.named(pick.average or "volume", selection.last, prior)
        factors[step] = pick.factor or averages[step]
        used[:, step] = among[:, step]
        simple[step] = pick.average == "simple"
    future = triangle.future
    latest = triangle.latest[:, None]
    growth = np.where(future, with_last(factors[::-1], 1)[::-1], 1).cumprod(axis=1)
    completed = np.where(future, np.where(latest == 0, 0, latest * growth), cells)
    if strict and np.isnan(completed[future]).any():
        row, age = np.argwhere(future & np.isnan(completed))[0]
        earlier, later = triangle.ages[age - 1 : age + 1]
        cause = f"they total zero at age {earlier:g}" if used[:, age - 1].any() else "none is left"
        raise InputError(
            f"Origin {triangle.origins[row]} needs a factor from age {earlier:g} to {later:g}, but of "
            f"the origins known at both ages, {cause}. Check those cells, or type the factor."
        )
    tail = Tail(selection.tail_factor or 1.0)
    if selection.tail != "none" and not selection.tail_factor:
        tail = fitted_tail(factors, np.isin(np.arange(len(factors)), selection.tail_omits), selection.tail)
    return Development(ratios, selection, used, simple, selection.picks, prior, factors, tail, completed, silent)
