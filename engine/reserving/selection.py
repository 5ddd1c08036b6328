"""The analyst's choices of development pattern."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.recipe import Value
from engine.reserving.addresses import AtAge, Choice, Place, row_of
from engine.reserving.shares import TailFactor

Average = Literal["volume", "simple", "last_n", "without_high_low", "last_quarter"]
AVERAGES: dict[Average, str] = {
    "volume": "Volume",
    "simple": "Simple",
    "last_n": "Last {}",
    "without_high_low": "No high or low",
    "last_quarter": "Last quarter's",
}
TailCurve = Literal["none", "exponential", "inverse_power", "weibull"]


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
        return self.worded(f"{self.origin} {'at' if self.months else 'from'} {self.when}")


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
    tails: tuple[TypedTail, ...] = ()
    tail_omits: tuple[float | AtAge, ...] = ()


@dataclass(frozen=True)
class Applied:
    """The choices that apply to one triangle, by row and step."""

    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    struck: list[tuple[int, int]] = field(default_factory=list)
    picks: dict[int, Pick] = field(default_factory=dict)
    tail: TailCurve = "none"
    tail_factor: float | None = None
    tail_reason: str = ""
    tail_omits: list[int] = field(default_factory=list)
