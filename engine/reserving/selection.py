"""The analyst's choices of development pattern, as a recipe stores them: each with its address."""

from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.recipe import Value
from engine.reserving.addresses import AtAge, Choice, Place, row_of
from engine.reserving.methods.choices import Average
from engine.reserving.methods.tails import TailCurve
from engine.reserving.shares import TailFactor


class Struck(AtAge):
    """A link ratio that no average uses."""

    origin: str

    def is_in(self, place: Place) -> bool:
        return super().is_in(place) and row_of(self.origin, place.origins) is not None

    def cell(self, place: Place) -> tuple[int, int]:
        """Its row and step, in a place that it is in."""
        row = row_of(self.origin, place.origins)
        step = self.step(place)
        assert row is not None and step is not None
        return row, step

    def __str__(self) -> str:
        preposition = "at" if self.months else "from"
        return self.worded(f"{self.origin} {preposition} {self.when}")


class Pick(AtAge):
    """An average or a typed factor for one step."""

    average: Average | None = None
    factor: PositiveFloat | None = None
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        return self.worded(f"{self.when}: {self.factor or self.average} ({self.reason})")


class TypedTail(Choice):
    """The development beyond one triangle's last age, which is `months`."""

    months: float
    factor: TailFactor
    reason: str = Field(min_length=1)

    def is_in(self, place: Place) -> bool:
        return self.is_for(place) and self.months == place.months[-1]

    def __str__(self) -> str:
        return self.worded(f"tail from {self.months:g} months: {self.factor} ({self.reason})")


class Selection(Value):
    """The options that select a pattern, for all of a run's triangles."""

    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    struck: tuple[Struck, ...] = ()
    picks: tuple[Pick, ...] = ()
    tail: TailCurve = "none"
    tail_factor: float | None = None
    decimals: int | None = None
    tails: tuple[TypedTail, ...] = ()
    tail_omits: tuple[float | AtAge, ...] = ()


def omitted_step(omit: float | AtAge, place: Place) -> int | None:
    """The step that an entry of `tail_omits` names here, if any. A bare age is left out of every segment's curve."""
    if not isinstance(omit, AtAge):
        return place.step_from(omit)
    return omit.step(place) if omit.is_for(place) else None
