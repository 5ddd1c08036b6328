"""What the analyst states about premium and claims by origin, as a recipe stores it, and the adjustments it makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat, SerializerFunctionWrapHandler, model_serializer

from engine.core.arrays import Array
from engine.data.triangle import Triangle
from engine.pricing.indication.on_level import OnLevel, in_months, parallelogram
from engine.reserving.addresses import BadAssumption, Choice, Place, row_of
from engine.reserving.shares import Rate


class OfSegment(Choice):
    """A choice that holds for every measure of one segment."""

    reason: str = ""

    def is_for(self, place: Place) -> bool:
        return self.segment == place.segment

    def pinned(self, place: Place, **more: Any) -> Self:
        return self

    def explained(self, text: str) -> str:
        """In words, between its segment and its reason."""
        return self.worded(f"{text} ({self.reason})" if self.reason else text)


class RateChange(OfSegment):
    """A row of the rate history. It counts once it has both a date and a size."""

    effective: date | None = None
    change: Rate | None = None

    @property
    def is_blank(self) -> bool:
        return self.effective is None and self.change is None

    @property
    def is_whole(self) -> bool:
        return self.effective is not None and self.change is not None

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """TOML has no word for nothing."""
        return {name: value for name, value in serialize(self).items() if value is not None}

    def __str__(self) -> str:
        size = "no size" if self.change is None else f"{self.change:+.1%}"
        return self.explained(f"{size} from {self.effective or 'no date'}")


class OriginFactor(OfSegment):
    """A factor that brings one origin's premium or claims to today's level."""

    origin: str
    factor: PositiveFloat

    def is_in(self, place: Place) -> bool:
        return self.is_for(place) and row_of(self.origin, place.origins) is not None

    def __str__(self) -> str:
        return self.explained(f"{self.origin}: {self.factor:g}")


def by_row(factors: Sequence[OriginFactor], triangle: Triangle) -> dict[int, OriginFactor]:
    """Those that are for this triangle's origins."""
    found = {}
    for factor in factors:
        row = row_of(factor.origin, triangle.origins) if factor.segment == triangle.segment else None
        if row is not None:
            found[row] = factor
    return found


def overlaid(automatic: Array, typed: dict[int, OriginFactor]) -> Array:
    """The automatic factors, but for those that are typed."""
    factors = automatic.copy()
    for row, choice in typed.items():
        factors[row] = choice.factor
    return factors


@dataclass(frozen=True)
class RateHistory:
    """One segment's rate changes, as they stand in the sheet, and the rate levels that they give."""

    changes: list[RateChange]
    # The rows that count, oldest first.
    counted_rows: list[int]
    # None where there is no change.
    on_level: OnLevel | None

    @classmethod
    def of(cls, changes: Sequence[RateChange], triangle: Triangle, covered: Array, term: float) -> "RateHistory":
        """`covered` is the share of each origin period that its premium is for."""
        rows = [change for change in changes if change.segment == triangle.segment]
        times = {row: in_months(change.effective) for row, change in enumerate(rows) if change.effective}
        counted_rows = sorted((row for row in times if rows[row].is_whole), key=times.__getitem__)
        if not counted_rows:
            return cls(changes=rows, counted_rows=[], on_level=None)
        if not triangle.dated:
            raise BadAssumption(
                "The origins are numbered, not dated, so rate changes cannot be placed. Type the on-level factors.",
                "rate_changes",
            )
        on_level = parallelogram(
            starts=triangle.starts,
            ends=triangle.starts + covered * triangle.origin_months,
            effective=np.array([times[row] for row in counted_rows]),
            changes=np.array([rows[row].change for row in counted_rows]),
            term=term,
        )
        return cls(changes=rows, counted_rows=counted_rows, on_level=on_level)


@dataclass(frozen=True)
class Stated:
    """All that is typed on one segment's a priori sheet, and what each setting would be if it were not."""

    history: RateHistory
    on_level: dict[int, OriginFactor]
    adjustments: dict[int, OriginFactor]
    # By the name of the option. Reasons are by that too, or by the origin of a loss ratio.
    settings: dict[str, float | None]
    default_settings: dict[str, float | None]
    reasons: dict[str, str]
    # Whether the method takes a typed loss ratio. If so, the rows that have their own, and the one for all others.
    can_type: bool
    named_rows: frozenset[int] = frozenset()
    common_ratio: float | None = None

    @property
    def automatic_on_level(self) -> Array | float:
        """From the rate changes alone."""
        return 1.0 if self.history.on_level is None else self.history.on_level.factors
