"""A company at one close: its lines, each with its payments to come and its movement since the last close."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.data.book import Book
from engine.reserving.close.calendar_claims import CalendarClaims, calendar_claims
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.close.prior import valuation_month
from engine.reserving.close.record import BookedClose, BookedLine, booked_line, measures_of
from engine.reserving.close.since_booked import Emergence, Movement, emergence, movement
from engine.reserving.methods.cash_flows import CashFlows, cash_flows
from engine.reserving.methods.run_off import run_off
from engine.reserving.projection import Projection, Refusal


@dataclass(frozen=True, eq=False)
class Line:
    """What follows from a line's projection alone. It is kept for as long as that is."""

    labels: tuple[str, ...]
    projection: Projection
    # The company's book at the last 31 December, where this one's diagonals miss the year ends.
    at_year_end: Book | None = None

    @property
    def segment(self) -> str:
        return self.projection.triangle.segment

    @cached_property
    def record(self) -> BookedLine:
        """Its figures as they would be booked."""
        return booked_line(self.labels, self.projection)

    @cached_property
    def amounts(self) -> dict[str, Array]:
        """By origin: the ultimate, and those of paid, case, IBNR and unpaid that its triangles give."""
        measures = measures_of(self.projection.triangle)
        ultimates = self.projection.ultimates
        amounts = {"ultimate": ultimates}
        if "paid" in measures:
            amounts["paid"] = measures["paid"].latest
            amounts["unpaid"] = ultimates - measures["paid"].latest
        if "reported" in measures:
            amounts["ibnr"] = ultimates - measures["reported"].latest
        if "paid" in measures and "reported" in measures:
            amounts["case"] = measures["reported"].latest - measures["paid"].latest
        return amounts

    @cached_property
    def payments(self) -> Projection:
        """The booked ultimates along the paid pattern, even where the main triangle is the reported one."""
        projection = self.projection
        developed = projection.share_developed("paid")
        if projection.triangle.basis != "reported" or developed is None:
            return projection
        paid = projection.triangle.need("paid")
        completed = run_off(paid, projection.ultimates, developed, projection.cover)
        return Projection(triangle=paid, completed=completed, ultimates=projection.ultimates)

    @cached_property
    def by_year(self) -> CalendarClaims:
        """What each measure moved by in each calendar year."""
        return calendar_claims(self.labels, self.projection.triangle, self.at_year_end)

    @cached_property
    def flows(self) -> CashFlows:
        return cash_flows(self.payments)


@dataclass(frozen=True)
class Change:
    """One line since the last close. It may be new, or be no longer there."""

    labels: tuple[str, ...]
    segment: str
    booked: BookedLine | None
    line: Line | None
    movement: Movement
    # By measure, for those that the close had a pattern of.
    emerged: dict[str, Emergence]


@dataclass(frozen=True)
class Company:
    """Every line of a book that could be projected, under the options of one close."""

    model: CompanyOptions
    book: Book
    outcomes: list[Projection | Refusal]
    lines: list[Line]

    @cached_property
    def methods(self) -> list[CompanyOptions]:
        """The options as they stand for each line."""
        return [self.model.for_segment(line.segment) for line in self.lines]

    @property
    def has_range(self) -> bool:
        """Whether every line has a standard error."""
        return all(np.isfinite(line.projection.total_error) for line in self.lines)

    def has(self, amount: str) -> bool:
        """Whether every line has this one of `Line.amounts`."""
        return all(amount in line.amounts for line in self.lines)

    def totals(self, amount: str) -> Array:
        """One of `Line.amounts` by line, with NaN where a line has none."""
        return np.array([line.amounts[amount].sum() if amount in line.amounts else np.nan for line in self.lines])

    def record(self, name: str) -> BookedClose:
        """The close as it would be booked."""
        return BookedClose(
            name=name,
            valuation_month=valuation_month(self.book),
            valuation=self.book.valuation,
            segment_names=tuple(self.book.segment_names),
            lines=tuple(line.record for line in self.lines),
            selections=self.model.selections(),
        )

    def changes(self, close: BookedClose, carried: Callable[[Line], Array | None]) -> list[Change]:
        """`carried` gives a line's ultimates under that close's selections."""
        booked_lines = {booked.segment: booked for booked in close.lines}
        changes = []
        for line in self.lines:
            booked = booked_lines.pop(line.segment, None)
            emerged = {}
            if booked:
                measures = [name for name in booked.developed if name in line.record.latest]
                emerged = {name: emergence(booked, line.record, name, self.model.between_ages) for name in measures}
            moved = movement(booked, line.record, carried(line))
            changes.append(Change(line.labels, line.segment, booked, line, moved, emerged))
        for booked in booked_lines.values():
            changes.append(Change(booked.labels, booked.segment, booked, None, movement(booked, None), {}))
        return changes
