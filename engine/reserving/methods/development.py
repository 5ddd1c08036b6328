"""The chain ladder: link ratios, the factors selected from them, and the triangle that those complete.

In the notation of Mack (1993), with C[i, k] the cumulative amount of origin i at age k:

    link ratio               F[i, k]   = C[i, k+1] / C[i, k]
    volume-weighted factor   f[k]      = sum over i of C[i, k+1] / sum over i of C[i, k]
    simple factor            f[k]      = mean over i of F[i, k]
    projection               C[i, k+1] = C[i, k] * f[k]

Origins run down the first axis and ages along the second. A stack of segments adds a third.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, positions_along, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.choices import Average, Choices
from engine.reserving.methods.interpolation import tail_at_last_age, with_spans
from engine.reserving.methods.tails import Tail, fitted_tail

ORIGIN = 0
AGE = 1
# The n of "last n", where the analyst has not given one.
USUAL_WINDOW = 3


@dataclass(frozen=True)
class Averaged:
    """A factor for each step, and which link ratios are in it."""

    factors: Array
    used: Array


@dataclass(frozen=True)
class LinkRatios:
    """A triangle's link ratios, and the ways of averaging those that are not struck out."""

    triangle: Triangle
    struck: Array

    @property
    def earlier(self) -> Array:
        """C[i, k], the amount at the start of each step."""
        return self.triangle.cumulative[:, :-1]

    @property
    def later(self) -> Array:
        """C[i, k+1], the amount at its end."""
        return self.triangle.cumulative[:, 1:]

    @cached_property
    def values(self) -> Array:
        """F[i, k]. A ratio from zero is NaN."""
        return ratio(self.later, self.earlier)

    @cached_property
    def known(self) -> Array:
        """Where both amounts are known, even if the earlier is zero."""
        return np.asarray(~np.isnan(self.earlier + self.later))

    def used(self, last: int | None, drop_high_low: bool) -> Array:
        """The window comes first, reaching back past anything struck out. Then one high and one low go."""
        used = self.known & ~self.struck
        if last:
            used &= count_from_end(used) <= last
        if drop_high_low:
            defined = ~np.isnan(self.values)
            three_or_more = (used & defined).sum(axis=ORIGIN) > 2
            rows = positions_along(used, ORIGIN)
            highest = np.where(used & defined, self.values, -np.inf).argmax(axis=ORIGIN)
            used &= ~(three_or_more & (rows == highest))
            lowest = np.where(used & defined, self.values, np.inf).argmin(axis=ORIGIN)
            used &= ~(three_or_more & (rows == lowest))
        return np.asarray(used)

    def average(self, used: Array, simple: bool) -> Array:
        """f[k], from the link ratios that are used."""
        if simple:
            defined = used & ~np.isnan(self.values)
            return ratio(sum_where(defined, self.values), defined.sum(axis=ORIGIN))
        return ratio(sum_where(used, self.later), sum_where(used, self.earlier))

    def named_average(self, name: Average, last: int | None, prior: Array | None) -> Averaged:
        """One of the averages that the analyst picks among. `prior` holds last quarter's factors."""
        window = (last or USUAL_WINDOW) if name == "last_n" else None
        used = self.used(window, drop_high_low=name == "without_high_low")
        if name != "last_quarter":
            return Averaged(factors=self.average(used, simple=name == "simple"), used=used)
        if prior is None:
            return Averaged(factors=np.full(used.shape[AGE], np.nan), used=used)
        return Averaged(factors=prior, used=used)


@dataclass(frozen=True)
class Development:
    """A selected pattern, and the triangle that it completes."""

    ratios: LinkRatios
    choices: Choices
    # The link ratios behind each factor.
    used: Array
    # For each step, whether its factor is their simple average.
    simple: Array
    # Last quarter's factors.
    prior: Array | None
    # NaN where a factor is undefined and no origin needs it.
    factors: Array
    tail: Tail
    completed: Array
    # The steps from which every origin stands at zero, so that no development is seen.
    silent: Array
    # The form's average at each step, and the form's tail. That is NaN if its curve does not fit and is not needed.
    averages: Array
    unblended_tail: float
    # Last quarter's tail, from this last age.
    prior_tail: float = np.nan

    @property
    def default_factors(self) -> Array:
        """The factors if none were picked or typed."""
        return rounded(_blended_factors(self.averages, self.choices), self.choices.decimals)

    @property
    def default_tail(self) -> float:
        """The tail if it were not typed."""
        return float(rounded(np.array(_blended_tail(self.unblended_tail, self.choices)), self.choices.decimals))

    @property
    def triangle(self) -> Triangle:
        """The triangle that was developed."""
        return self.ratios.triangle

    @cached_property
    def to_ultimate(self) -> Array:
        """For each age, the product of the factors from there on, and the tail."""
        factors = with_tail(self.factors, self.tail.factor)
        products = rounded(np.cumprod(factors[::-1], axis=0)[::-1], self.choices.decimals)
        if self.choices.floored:
            products[:-1] = np.maximum(products[:-1], 1)
        return products

    @property
    def ultimates(self) -> Array:
        """Each origin's amount at the last age, times the tail. Or its latest, times a rounded or floored factor."""
        if self.choices.alters_products:
            latest = self.triangle.latest
            return np.where(latest == 0, 0, latest * self.to_ultimate[self.triangle.latest_age])
        return np.asarray(self.completed[:, -1] * self.tail.factor)

    @cached_property
    def volumes(self) -> Array:
        """S[k], such that var(f[k]) = sigma[k]^2 / S[k].

        That is the sum of C[i, k] for a volume-weighted factor, and n^2 / sum of (1 / C[i, k]) for a mean of n ratios.
        """
        earlier = np.where(self.used, self.ratios.earlier, 0)
        weighted_volumes = np.asarray(earlier.sum(axis=ORIGIN))
        if not self.simple.any():
            return weighted_volumes
        ratio_count = np.count_nonzero(earlier, axis=ORIGIN)
        simple_volumes = ratio(ratio_count**2.0, np.nansum(ratio(1, earlier), axis=ORIGIN))
        return np.where(self.simple, np.nan_to_num(simple_volumes), weighted_volumes)

    def layer(self, layer: int, triangle: Triangle) -> "Development":
        """That of one triangle in a stack."""
        return Development(
            ratios=LinkRatios(triangle, self.ratios.struck[..., layer]),
            choices=self.choices,
            used=self.used[..., layer],
            simple=self.simple[:, layer],
            prior=None,
            factors=self.factors[:, layer],
            tail=self.tail,
            completed=self.completed[..., layer],
            silent=self.silent[:, layer],
            averages=self.averages[:, layer],
            unblended_tail=self.unblended_tail,
        )

    def developed(self) -> Array:
        """The share of ultimate seen at each age, for the methods that work from a pattern."""
        youngest = int(self.triangle.latest_age.min())
        unusable = np.flatnonzero(~(self.to_ultimate[youngest:] > 0)) + youngest
        if len(unusable):
            age = self.triangle.ages[unusable[-1]]
            raise InputError(f"The factor from age {age:g} is undefined, or zero or less. Type one for it.")
        return ratio(1, self.to_ultimate)


def sum_where(included: Array, values: Array) -> Array:
    """For each age, the sum over the origins that are included."""
    return np.asarray(np.where(included, values, 0).sum(axis=ORIGIN))


def count_from_end(flags: Array) -> Array:
    """How many flags are set from each position to the end of the first axis."""
    return np.cumsum(flags[::-1], axis=0)[::-1]


def rounded(factors: Array, decimals: int | None) -> Array:
    """As a spreadsheet rounds: a half goes up, even one that is stored as a shade less."""
    if decimals is None:
        return factors
    scale = 10.0**decimals
    return np.asarray(np.sign(factors) * np.floor(np.round(np.abs(factors) * scale, 8) + 0.5) / scale)


def with_tail(by_step: Array, tail_value: float) -> Array:
    """The values of the steps, with the tail's as one more step. In a stack, every layer gets it."""
    return np.concatenate([by_step, np.full((1, *by_step.shape[1:]), tail_value)])


def develop(
    triangle: Triangle, choices: Choices | None = None, prior: Array | None = None, strict: bool = True
) -> Development:
    """Select the factors and the tail, and complete the triangle.

    `prior` holds last quarter's factors. Unless `strict`, what cannot be projected is left as NaN.
    """
    choices = choices or Choices()
    struck = np.zeros(triangle.cumulative[:, 1:].shape, bool)
    for row, step in choices.struck:
        struck[row, step] = True
    ratios = LinkRatios(triangle, struck)

    used = ratios.used(choices.last, choices.drop_high_low)
    simple = np.full(struck.shape[1:], choices.average == "simple")
    averages = ratios.average(used, simple=choices.average == "simple")
    silent = _silent_steps(ratios)
    averages[silent] = 1
    factors = _blended_factors(averages, choices)
    if choices.spans:
        factors = with_spans(triangle.months, factors, choices.spans, triangle.origin_months)
    for step, pick in choices.picks.items():
        picked = ratios.named_average(pick.average or "volume", choices.last, prior)
        factors[step] = pick.factor or picked.factors[step]
        used[:, step] = picked.used[:, step]
        simple[step] = pick.average == "simple"
    factors = rounded(factors, choices.decimals)

    completed = _complete(triangle, factors)
    if strict:
        _check_complete(triangle, completed, used)
    form_tail = _form_tail(factors, choices)
    return Development(
        ratios=ratios,
        choices=choices,
        used=used,
        simple=simple,
        prior=prior,
        factors=factors,
        tail=replace(form_tail, factor=_selected_tail(triangle, factors, form_tail.factor, choices)),
        completed=completed,
        silent=silent,
        averages=averages,
        unblended_tail=form_tail.factor,
    )


def _silent_steps(ratios: LinkRatios) -> Array:
    """The steps from which on every known amount is zero."""
    not_zero = ratios.known & ((ratios.earlier != 0) | (ratios.later != 0))
    return np.asarray(count_from_end(not_zero.any(axis=ORIGIN)) == 0)


def _complete(triangle: Triangle, factors: Array) -> Array:
    """Each future cell is its origin's latest amount, times the factors that lead there."""
    factor_into_age = np.concatenate([np.ones((1, *factors.shape[1:])), factors])
    growth = np.where(triangle.future, factor_into_age, 1).cumprod(axis=AGE)
    latest = triangle.latest[:, None]
    # Zero stays zero, even through a factor that is undefined.
    projected = np.where(latest == 0, 0, latest * growth)
    return np.where(triangle.future, projected, triangle.cumulative)


def _check_complete(triangle: Triangle, completed: Array, used: Array) -> None:
    """Name the first origin that needs a factor which is undefined."""
    missing = triangle.future & np.isnan(completed)
    if not missing.any():
        return
    row, age = np.argwhere(missing)[0]
    earlier_age, later_age = triangle.ages[age - 1 : age + 1]
    cause = f"they total zero at age {earlier_age:g}" if used[:, age - 1].any() else "none is left"
    raise InputError(
        f"Origin {triangle.origins[row]} needs a factor from age {earlier_age:g} to {later_age:g}, but of "
        f"the origins known at both ages, {cause}. Check those cells, or type the factor."
    )


def _blended_factors(averages: Array, choices: Choices) -> Array:
    if choices.benchmark is None:
        return averages.copy()
    return choices.benchmark.blended(averages, slice(-1))


def _blended_tail(tail: float, choices: Choices) -> float:
    if choices.benchmark is None:
        return tail
    return float(choices.benchmark.blended(np.array([tail]), slice(-1, None))[0])


def _form_tail(factors: Array, choices: Choices) -> Tail:
    """A factor comes before a curve."""
    if choices.tail_factor:
        return Tail(factor=choices.tail_factor)
    if choices.tail == "none":
        return Tail()
    omitted = np.isin(np.arange(len(factors)), choices.tail_omits)
    try:
        return fitted_tail(factors, omitted, choices.tail)
    except InputError:
        if choices.typed_tail is None:
            raise
        return Tail(factor=np.nan)


def _selected_tail(triangle: Triangle, factors: Array, form_tail: float, choices: Choices) -> float:
    """A typed tail comes before the form's, which is blended with any benchmark."""
    typed = choices.typed_tail
    if typed is None:
        tail = _blended_tail(form_tail, choices)
    elif typed.months == triangle.months[-1]:
        tail = typed.factor
    else:
        tail = tail_at_last_age(triangle.months, factors, typed.factor, typed.months, triangle.origin_months)
    return float(rounded(np.array(tail), choices.decimals))
