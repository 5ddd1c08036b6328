"""The analyst's choices of pattern for one triangle, once their addresses have been turned into rows and steps."""

from dataclasses import dataclass, field
from typing import Literal

from engine.reserving.methods.tails import TailCurve

Average = Literal["volume", "simple", "last_n", "without_high_low", "last_quarter"]


@dataclass(frozen=True)
class PickedFactor:
    """An average or a typed factor that stands in for the default at one step."""

    average: Average | None
    factor: float | None
    reason: str


@dataclass(frozen=True)
class Choices:
    """How to select one triangle's pattern. Step k leads from the age in column k to the next."""

    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    # The row and step of each link ratio that no average uses.
    struck: list[tuple[int, int]] = field(default_factory=list)
    picks: dict[int, PickedFactor] = field(default_factory=dict)
    tail: TailCurve = "none"
    tail_factor: float | None = None
    tail_reason: str = ""
    # The steps whose factors the tail curve ignores.
    tail_omits: list[int] = field(default_factory=list)
    # Each factor is rounded to so many, and then each factor to ultimate, as in a printed exhibit.
    decimals: int | None = None
