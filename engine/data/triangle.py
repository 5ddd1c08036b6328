"""A cumulative triangle, with any others that describe the same claims."""

from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, positions_along
from engine.core.errors import InputError
from engine.core.recipe import Basis
from engine.data.calendar import last_day

NEEDED = {
    "paid": "a paid triangle",
    "reported": "a reported triangle",
    "count": "reported claim counts",
    "closed": "closed claim counts",
    "open": "open claim counts",
}


@dataclass(frozen=True)
class Triangle:
    """Origins down, oldest first. Zero is data and NaN is unknown.

    Segments of one shape can be stacked on a third axis, so that the chain ladder's sums are done for all at once.
    """

    origins: list[str]
    # As the file numbers them, which may be from 0 or 1.
    ages: Array
    cumulative: Array
    premium: Array | None = None
    basis: Basis | None = None
    segment: str = ""
    # The length of an origin period.
    origin_months: int = 12
    # On the same origins and ages: paid, reported, count, closed and open. On its own: prior, as it stood last quarter.
    companions: dict[str, "Triangle"] = field(default_factory=dict)
    # Which of those it is itself, if it is not the main triangle.
    paired: str = ""
    _: KW_ONLY
    # When each origin begins, in the calendar's months.
    starts: Array
    # The ages in months from an origin's start.
    months: Array
    # False where the origins are merely numbered, so that only the distances between starts mean anything.
    dated: bool = True
    # The column of a long table that its figures came from.
    column: str = ""

    @property
    def tag(self) -> str:
        """Keeps its tables' keys apart from the main triangle's."""
        return f":{self.paired}" if self.paired else ""

    @cached_property
    def latest_age(self) -> Array:
        """The position of each origin's last known cell."""
        return np.asarray(len(self.ages) - 1 - np.argmax(~np.isnan(self.cumulative[:, ::-1]), axis=1))

    @cached_property
    def latest(self) -> Array:
        """The latest diagonal."""
        return np.take_along_axis(self.cumulative, self.latest_age[:, None], axis=1)[:, 0]

    @cached_property
    def future(self) -> Array:
        """The cells after each origin's latest."""
        return np.asarray(positions_along(self.cumulative, 1) > self.latest_age[:, None])

    @cached_property
    def increments(self) -> Array:
        return np.diff(self.cumulative, prepend=0)

    @property
    def months_per_age(self) -> float:
        return float(self.months[1] - self.months[0]) if len(self.months) > 1 else float(self.origin_months)

    @cached_property
    def cell_valuations(self) -> Array:
        """When each cell is valued, in the calendar's months."""
        return np.asarray(self.starts[:, None] + self.months)

    @cached_property
    def diagonals(self) -> Array:
        """Each cell's calendar period, from 0. A skipped origin leaves a gap."""
        elapsed = self.cell_valuations - self.cell_valuations[0, 0]
        return np.asarray(np.rint(elapsed / min(self.months_per_age, self.origin_months)), int)

    @property
    def valuation_month(self) -> int:
        """When the latest diagonal is valued, in the calendar's months."""
        return int((self.starts + self.months[self.latest_age]).max())

    @property
    def valuation(self) -> date | None:
        """The date of the latest diagonal, unless the origins are merely numbered."""
        return last_day(self.valuation_month) if self.dated else None

    @property
    def elapsed(self) -> Array:
        """The share of each origin period that lies before the valuation date."""
        return np.asarray(np.clip((self.valuation_month - self.starts) / self.origin_months, 0, 1))

    @property
    def reserve_title(self) -> str:
        """What ultimate less latest is called on its basis."""
        return {"paid": "Unpaid", "reported": "IBNR"}.get(self.basis or "", "Future development")

    def cells_of(self, name: str) -> Array | None:
        """The cumulative figures of a measure, whether that is this triangle or a companion."""
        triangle = self if name == self.basis else self.companions.get(name)
        return None if triangle is None else triangle.cumulative

    def need(self, name: str) -> "Triangle":
        """The triangle of a measure, or an error that says how to supply it."""
        if self.cells_of(name) is None:
            raise InputError(
                f"This method needs {NEEDED[name]}. Choose its column, or use Data > Pair with other data.", name
            )
        return self if name == self.basis else self.companions[name]

    def odd_increment(self) -> str:
        """Words that name the first increment of zero or less, for a method that cannot take one."""
        odd = np.argwhere(self.increments <= 0)
        if not len(odd):
            return "its increments are too irregular"
        row, age = odd[0]
        cell = f"origin {self.origins[row]} at age {self.ages[age]:g}"
        return f"the increment of {cell} is {self.increments[row, age]:,.6g}"

    def earlier(self, diagonals: int) -> "Triangle":
        """As it stood some periods ago."""
        known = ~np.isnan(self.cumulative) & (self.diagonals <= self.diagonals[~self.future].max() - diagonals)
        rows = known.any(axis=1)
        width = int(np.flatnonzero(known.any(axis=0)).max(initial=0)) + 1

        def cut(triangle: Triangle) -> Triangle:
            return replace(
                triangle,
                origins=np.array(triangle.origins)[rows].tolist(),
                starts=triangle.starts[rows],
                ages=triangle.ages[:width],
                months=triangle.months[:width],
                cumulative=np.where(known, triangle.cumulative, np.nan)[rows, :width],
                premium=None if triangle.premium is None else triangle.premium[rows],
                companions={},
            )

        companions = {name: cut(companion) for name, companion in self.companions.items() if name != "prior"}
        return replace(cut(self), companions=companions)


def stacked(triangles: list[Triangle]) -> Triangle:
    """Triangles of one shape along a third axis, on the first one's calendar."""
    cells = np.stack([triangle.cumulative for triangle in triangles], axis=-1)
    stack = replace(triangles[0], cumulative=cells, premium=None, basis=None, segment="", companions={})
    # Working these out one triangle at a time would take longer than the chain ladder itself.
    for triangle, ages, latest in zip(triangles, stack.latest_age.T, stack.latest.T, strict=True):
        vars(triangle).update(latest_age=ages, latest=latest)
    return stack
