"""The analyst's choices of development pattern, as a recipe stores them: each with its address."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, field_serializer, field_validator, model_validator

from engine.core.arrays import Array
from engine.core.recipe import Value
from engine.reserving.addresses import AtAge, Choice, Place, row_of
from engine.reserving.methods.choices import Average, BenchmarkBlend
from engine.reserving.methods.interpolation import Pattern, overlapping_steps
from engine.reserving.methods.tails import TailCurve
from engine.reserving.shares import Share, TailFactor

Weight = Annotated[Share, Field(ge=0, le=1)]


def _with_reason(text: str, reason: str) -> str:
    return f"{text} ({reason})" if reason else text


class Struck(AtAge):
    """A link ratio that no average uses."""

    origin: str

    def is_in(self, place: Place) -> bool:
        return super().is_in(place) and row_of(self.origin, place.origins) is not None

    def cells(self, place: Place) -> list[tuple[int, int]]:
        """The row and step of each ratio that it strikes out there."""
        row = row_of(self.origin, place.origins)
        if row is None or not self.is_for(place):
            return []
        return [(row, step) for step in self.steps(place)]

    def __str__(self) -> str:
        preposition = "at" if self.months else "from"
        return self.worded(f"{self.origin} {preposition} {self.when}")


class Pick(AtAge):
    """An average or a typed factor for one step."""

    average: Average | None = None
    factor: PositiveFloat | None = None
    reason: str = ""
    # Whether the factor was not typed at these ages, but is this step's part of one from another month end.
    inherited: bool = False

    def __str__(self) -> str:
        return self.worded(_with_reason(f"{self.when}: {self.factor or self.average}", self.reason))


class TypedTail(Choice):
    """The development beyond `months`, which was the triangle's last age when it was typed."""

    months: float
    factor: TailFactor
    reason: str = ""

    def is_in(self, place: Place) -> bool:
        if not self.is_for(place) or len(place.months) < 2:
            return False
        next_age = 2 * place.months[-1] - place.months[-2]
        return place.months[0] <= self.months < next_age

    def __str__(self) -> str:
        return self.worded(_with_reason(f"tail from {self.months:g} months: {self.factor}", self.reason))


class Benchmark(Choice):
    """A pattern from elsewhere, and its weight against the triangle's own average."""

    months: tuple[PositiveFloat, ...] = Field(min_length=2)
    # From each age to the next, and from the last to ultimate. None where there is none.
    factors: tuple[PositiveFloat | None, ...]
    # One for all ages, or one for each.
    weights: tuple[Weight, ...] = (0,)
    reason: str = ""

    @field_validator("weights", mode="before")
    @classmethod
    def _listed(cls, weights: Any) -> Any:
        return (weights,) if isinstance(weights, float | int | str) else weights

    @field_validator("factors", mode="before")
    @classmethod
    def _blank_is_none(cls, factors: Any) -> Any:
        """TOML has no word for nothing, so a gap is written as an empty text."""
        if not isinstance(factors, list | tuple):
            return factors
        return [None if factor == "" else factor for factor in factors]

    @field_serializer("factors")
    def _none_is_blank(self, factors: tuple[float | None, ...]) -> list[float | str]:
        return ["" if factor is None else factor for factor in factors]

    @model_validator(mode="after")
    def _fits_its_ages(self) -> Self:
        if any(earlier >= later for earlier, later in pairwise(self.months)):
            raise ValueError("List a benchmark's months in rising order")
        if len(self.factors) != len(self.months) or len(self.weights) not in (1, len(self.months)):
            raise ValueError("Give a factor for each of its months, the last being the tail, and one weight or as many")
        return self

    def at(self, months: Array, origin_months: float) -> BenchmarkBlend:
        """At a triangle's ages. A step has no factor if it starts before the first age, or overlaps a gap."""
        factors = np.array(self.factors, float)
        weights = np.broadcast_to(np.array(self.weights, float), len(factors)).copy()
        if tuple(months) == self.months:
            return BenchmarkBlend(factors=factors, weights=weights, reason=self.reason, is_interpolated=False)
        pattern = Pattern.of(np.array(self.months), factors[:-1], self.factors[-1] or 1)
        to_ultimate = pattern.at(months, origin_months)
        at_months = to_ultimate / np.append(to_ultimate[1:], 1)
        weights_at_months = np.zeros(len(months))
        for step, (start, end) in enumerate(pairwise([*months, np.inf])):
            sources = overlapping_steps([*self.months, np.inf], start, end)
            if start < self.months[0] or np.isnan(factors[sources]).any():
                at_months[step] = np.nan
            else:
                weights_at_months[step] = weights[sources].mean()
        return BenchmarkBlend(factors=at_months, weights=weights_at_months, reason=self.reason, is_interpolated=True)

    def __str__(self) -> str:
        factors = ", ".join("none" if factor is None else f"{factor:g}" for factor in self.factors)
        weights = ", ".join(f"{weight:.0%}" for weight in self.weights)
        return self.worded(_with_reason(f"from {self.months[0]:g} months: {factors}, weighted {weights}", self.reason))


class Selection(Value):
    """The options that select a pattern, for all of a run's triangles."""

    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    struck: tuple[Struck, ...] = ()
    picks: tuple[Pick, ...] = ()
    benchmarks: tuple[Benchmark, ...] = ()
    tail: TailCurve = "none"
    tail_factor: float | None = None
    decimals: int | None = None
    tails: tuple[TypedTail, ...] = ()
    tail_omits: tuple[float | AtAge, ...] = ()


def omitted_steps(omit: float | AtAge, place: Place) -> list[int]:
    """The steps that an entry of `tail_omits` names here. A bare age is left out of every segment's curve."""
    if isinstance(omit, AtAge):
        return omit.steps(place) if omit.is_for(place) else []
    step = place.step_from(omit)
    return [] if step is None else [step]
