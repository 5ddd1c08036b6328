"""A cumulative triangle, with any others that describe the same claims."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from engine.arrays import Array, positions_along
from engine.errors import InputError
from engine.recipe import Basis

NEEDED = {
    "paid": "a paid triangle",
    "reported": "a reported triangle",
    "count": "reported claim counts",
    "closed": "closed claim counts",
}


@dataclass(frozen=True)
class Triangle:
    """Origins down, oldest first. Zero is data and NaN is unknown.

    Segments of one shape can be stacked on a third axis, so that the chain ladder's sums are done for all at once.
    """

    origins: list[str]
    ages: Array
    cumulative: Array
    premium: Array | None = None
    basis: Basis | None = None
    segment: str = ""
    # The length of an origin period, where its label says.
    origin_months: int = 12
    # On the same origins and ages: paid, reported, count and closed. On its own: prior, as it stood last quarter.
    companions: dict[str, "Triangle"] = field(default_factory=dict)
    # Which of those it is itself, if it is not the main triangle.
    paired: str = ""

    @property
    def tag(self) -> str:
        """Keeps its tables' keys apart from the main triangle's."""
        return self.paired and f":{self.paired}"

    @cached_property
    def latest_age(self) -> Array:
        """The position of each origin's last known cell."""
        return np.asarray(len(self.ages) - 1 - np.argmax(~np.isnan(self.cumulative[:, ::-1]), axis=1))

    @cached_property
    def latest(self) -> Array:
        return np.take_along_axis(self.cumulative, self.latest_age[:, None], axis=1)[:, 0]

    @cached_property
    def future(self) -> Array:
        return np.asarray(positions_along(self.cumulative, 1) > self.latest_age[:, None])

    @cached_property
    def increments(self) -> Array:
        return np.diff(self.cumulative, prepend=0)

    @cached_property
    def ages_per_origin(self) -> int:
        """4 for annual origins with quarterly ages."""
        ages: list[int] = self.latest_age.tolist()
        steps = sorted(older - newer for older, newer in pairwise(ages[max(ages.count(len(self.ages) - 1) - 1, 0) :]))
        return max(steps[len(steps) // 2], 1) if steps else 1

    @property
    def months_per_age(self) -> float:
        step = float(np.diff(self.ages).max(initial=0))
        return step if step in (3, 6, 12) else self.origin_months / self.ages_per_origin

    @property
    def months(self) -> Array:
        """The ages in months, whether they are labelled so, or counted from 0 or 1."""
        if np.diff(self.ages).max(initial=0) in (3, 6, 12) and self.ages[0] > 0:
            return self.ages
        return np.asarray(self.months_per_age * np.arange(1, len(self.ages) + 1))

    @cached_property
    def diagonals(self) -> Array:
        """Each cell's calendar period, from 0."""
        return np.asarray(self.ages_per_origin * np.arange(len(self.origins))[:, None] + np.arange(len(self.ages)))

    @property
    def reserve_title(self) -> str:
        return {"paid": "Unpaid", "reported": "IBNR"}.get(self.basis or "", "Future development")

    def cells_of(self, name: str) -> Array | None:
        own = self if name == self.basis else self.companions.get(name)
        return None if own is None else own.cumulative

    def need(self, name: str) -> "Triangle":
        if self.cells_of(name) is None:
            raise InputError(
                f"This method needs {NEEDED[name]}. Choose its column, or use Data > Pair with other data.", name
            )
        return self if name == self.basis else self.companions[name]

    def odd_increment(self) -> str:
        for row, age in np.argwhere(self.increments <= 0)[:1]:
            return (
                f"the increment of origin {self.origins[row]} at age {self.ages[age]:g} is "
                f"{self.increments[row, age]:,.6g}"
            )
        return "its increments are too irregular"

    def earlier(self, diagonals: int) -> "Triangle":
        """As it stood some periods ago."""
        known = ~np.isnan(self.cumulative) & (self.diagonals <= self.diagonals[~self.future].max() - diagonals)
        rows, width = known.any(axis=1), int(np.flatnonzero(known.any(axis=0)).max(initial=0)) + 1

        def cut(own: Triangle) -> Triangle:
            origins, premium = np.array(own.origins)[rows].tolist(), None if own.premium is None else own.premium[rows]
            cells = np.where(known, own.cumulative, np.nan)[rows, :width]
            return replace(
                own, origins=origins, ages=own.ages[:width], cumulative=cells, premium=premium, companions={}
            )

        return replace(
            cut(self), companions={name: cut(own) for name, own in self.companions.items() if name != "prior"}
        )


def stacked(triangles: list[Triangle]) -> Triangle:
    first = triangles[0]
    stack = Triangle(first.origins, first.ages, np.stack([own.cumulative for own in triangles], axis=-1))
    # Working these out one triangle at a time would take longer than the chain ladder itself.
    for own, ages, latest in zip(triangles, stack.latest_age.T, stack.latest.T, strict=True):
        vars(own).update(latest_age=ages, latest=latest)
    return stack
