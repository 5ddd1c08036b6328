"""The analyst's choices of development pattern."""

from typing import Literal

from pydantic import Field, PositiveFloat

from engine.data.triangle import Triangle
from engine.recipe import Value

Average = Literal["volume", "simple", "last_n", "without_high_low", "last_quarter"]
AVERAGES: dict[Average, str] = {
    "volume": "Volume",
    "simple": "Simple",
    "last_n": "Last {}",
    "without_high_low": "No high or low",
    "last_quarter": "Last quarter's",
}
TailCurve = Literal["none", "exponential", "inverse_power", "weibull"]


class Choice(Value):
    """Origins and ages are named, not counted, so a choice still holds when the next diagonal arrives."""

    # The segment, and "reported" or "paid" for the triangle that is paired with the main one.
    segment: str = ""
    paired: str = ""

    def is_for(self, other: "Choice | Triangle") -> bool:
        return (self.segment, self.paired) == (other.segment, other.paired)

    def is_in(self, triangle: Triangle) -> bool:
        origin, age = getattr(self, "origin", None), getattr(self, "age", None)
        return origin in (None, *triangle.origins) and age in (None, *triangle.ages[:-1])


class Struck(Choice):
    origin: str
    age: float

    def __str__(self) -> str:
        return f"{self.segment} {self.paired} {self.origin} from age {self.age:g}".strip()


class Pick(Choice):
    age: float
    average: Average | None = None
    factor: PositiveFloat | None = None
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        return f"{self.segment} {self.paired} age {self.age:g}: {self.factor or self.average} ({self.reason})".strip()


class Selection(Value):
    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    struck: tuple[Struck, ...] = ()
    picks: tuple[Pick, ...] = ()
    tail: TailCurve = "none"
    tail_factor: float | None = None
    tail_omits: tuple[float, ...] = ()
