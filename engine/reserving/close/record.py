"""A booked close. It is written once, and later work is compared with it and never recomputes it."""

from datetime import date
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.arrays import ratio
from engine.core.recipe import Value
from engine.data.triangle import Triangle
from engine.reserving.methods.interpolation import Pattern
from engine.reserving.projection import Projection


class BookedLine(Value):
    """One line's figures by origin, and the patterns that they were to run off by."""

    # One for each segment column.
    labels: tuple[str, ...]
    segment: str
    origins: tuple[str, ...] = Field(min_length=1)
    # In the calendar's months: when each origin begins, and how old it was.
    starts: tuple[float, ...]
    ages: tuple[float, ...]
    origin_months: int = Field(gt=0)
    # The share of each origin period that had elapsed, whose losses alone were booked.
    cover: tuple[float, ...]
    # The latest diagonal of each measure: paid and reported, or the one that there was.
    latest: dict[str, tuple[float, ...]]
    # The measure that the reserve is the rest of.
    measure: str
    ultimates: tuple[float, ...]
    # The patterns' ages, and the share of a whole period's ultimate that each measure has reached by then.
    months: tuple[float, ...] = Field(min_length=2)
    developed: dict[str, tuple[float, ...]]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        by_origin = [self.starts, self.ages, self.cover, self.ultimates, *self.latest.values()]
        is_even = all(len(figures) == len(self.origins) for figures in by_origin)
        has_patterns = all(len(shares) == len(self.months) for shares in self.developed.values())
        if not (is_even and has_patterns and self.measure in self.latest and min(self.cover) > 0):
            raise ValueError(f"The booked figures of '{self.segment}' are incomplete")
        return self

    @property
    def reserve(self) -> float:
        """What was booked: unpaid, where the payments are known."""
        return sum(self.ultimates) - sum(self.latest[self.measure])

    def pattern(self, measure: str) -> Pattern | None:
        """The factors that were selected for a measure, if it had any."""
        if measure not in self.developed:
            return None
        developed = np.array(self.developed[measure])
        tail = 1 / developed[-1] if developed[-1] else 1
        return Pattern.of(np.array(self.months), ratio(developed[1:], developed[:-1]), tail)


class BookedClose(Value):
    """Every line at one valuation date, with the selections behind them."""

    # That of the run that it was booked from.
    name: str = ""
    # In the calendar's months, and as a date unless the origins are merely numbered.
    valuation_month: int
    valuation: date | None = None
    # When it was booked, as 2026-07-14 09:30. Empty until it is.
    booked_on: str = ""
    segment_names: tuple[str, ...]
    lines: tuple[BookedLine, ...] = Field(min_length=1)
    # The run's options, without the earlier closes that it held.
    selections: dict[str, Any] = {}

    @property
    def reserve(self) -> float:
        """The company's."""
        return sum(line.reserve for line in self.lines)

    @property
    def when(self) -> str:
        """Its valuation date, as it is to be read."""
        if self.valuation is None:
            return f"month {self.valuation_month}"
        return f"{self.valuation.day} {self.valuation:%B %Y}"

    def line(self, segment: str) -> BookedLine | None:
        """That of a segment, if it was booked."""
        return next((line for line in self.lines if line.segment == segment), None)


def measures_of(triangle: Triangle) -> dict[str, Triangle]:
    """A line's triangles of money, with the one that its reserve is the rest of first: paid, where there is one."""
    measures = {name: triangle.need(name) for name in ("paid", "reported") if triangle.cells_of(name) is not None}
    if triangle.basis not in measures:
        return {triangle.basis or "": triangle}
    return measures


def booked_line(labels: tuple[str, ...], projection: Projection) -> BookedLine:
    """A line's figures as they would be booked."""
    triangle = projection.triangle
    measures = measures_of(triangle)
    developed = {name: projection.share_developed(name) for name in measures}
    return BookedLine(
        labels=labels,
        segment=triangle.segment,
        origins=tuple(triangle.origins),
        starts=triangle.starts.tolist(),
        ages=triangle.months[triangle.latest_age].tolist(),
        origin_months=triangle.origin_months,
        cover=projection.cover.tolist(),
        latest={name: measure.latest.tolist() for name, measure in measures.items()},
        measure=next(iter(measures)),
        ultimates=projection.ultimates.tolist(),
        months=triangle.months.tolist(),
        developed={name: shares.tolist() for name, shares in developed.items() if shares is not None},
    )
