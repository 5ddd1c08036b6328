"""Where an assumption applies: a segment, a measure, an origin and ages in months. It applies there alone."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

from pydantic import model_validator

from engine.core.errors import InputError
from engine.core.recipe import Basis, Value
from engine.core.results import Page, Table, column
from engine.data.triangle import Triangle
from engine.reading.names import squashed
from engine.reserving.methods.interpolation import overlapping_steps


class BadAssumption(InputError):
    """A fault in what the analyst typed. It stops the run, where a fault in one segment's data leaves that one out."""


class Place(Value):
    """A triangle without its figures: all that an address can name."""

    segment: str
    paired: str
    measure: Basis | None
    # The value column of a long table. A grid has none.
    column: str
    origins: tuple[str, ...]
    # As they are labelled, and in months.
    ages: tuple[float, ...]
    months: tuple[float, ...]
    # The month in which each origin begins.
    starts: tuple[float, ...]
    origin_months: int = 12

    @classmethod
    def of(cls, triangle: Triangle) -> "Place":
        """The place of a triangle."""
        return cls(
            segment=triangle.segment,
            paired=triangle.paired,
            measure=triangle.basis,
            column=triangle.column,
            origins=tuple(triangle.origins),
            ages=triangle.ages.tolist(),
            months=triangle.months.tolist(),
            starts=triangle.starts.tolist(),
            origin_months=triangle.origin_months,
        )

    @classmethod
    def on(cls, page: Page) -> "Place | None":
        """That which `placed` put on the page."""
        table = page.tables[-1]
        if not table.has("recipe"):
            return None
        return cls.model_validate_json(str(table["recipe"].values[0]))

    def step_from(self, age: float | None) -> int | None:
        """The position of the step that starts at an age, as labelled. The last age starts no step."""
        return self.ages.index(age) if age in self.ages[:-1] else None


def placed(table: Table, triangle: Triangle) -> Table:
    """The last table of a page, made to tell the page's tools which triangle they act on."""
    cells = [Place.of(triangle).model_dump_json(), *[None] * (table.rows - 1)]
    place_column = column("recipe", "Recipe", "text", cells).hidden()
    return table.model_copy(update={"columns": [*table.columns, place_column]})


def row_of(origin: str, origins: Sequence[str]) -> int | None:
    """The row that an origin names. 2025 also names AY 2025."""
    if origin in origins:
        return origins.index(origin)
    rows = [
        row
        for row, label in enumerate(origins)
        if squashed(label) == squashed(origin) or re.findall(r"\d+", label) == [origin]
    ]
    return rows[0] if len(rows) == 1 else None


class Choice(Value):
    """An assumption about one triangle.

    A recipe may leave out the measure, and so mean the main triangle. A run then fills it in.
    """

    segment: str = ""
    # "reported" or "paid", for the triangle that is paired with the main one.
    paired: str = ""
    measure: Basis | None = None
    column: str = ""

    def is_for(self, place: Place) -> bool:
        """Whether it names that triangle, whatever origin or age it names."""
        if self.segment != place.segment:
            return False
        if self.column and place.column:
            return self.column == place.column
        if self.measure:
            return self.measure == place.measure
        return self.paired == place.paired

    def is_in(self, place: Place) -> bool:
        """Whether its whole address exists there."""
        return self.is_for(place)

    def pinned(self, place: Place, **more: Any) -> Self:
        """With its address written out in full, so that it cannot come to mean another figure."""
        address = {"segment": place.segment, "measure": place.measure, "column": place.column}
        address["paired"] = "" if place.measure else place.paired
        return self.model_copy(update=address | more)

    def worded(self, rest: str) -> str:
        """The segment and the measure, before the rest of a choice's description."""
        return " ".join(filter(None, [self.segment, self.column or self.measure or self.paired, rest]))


class AtAge(Choice):
    """A choice about the step from one age to the next."""

    # The earlier age as the data labels it. `months`, with both ages, overrules it.
    age: float | None = None
    months: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _has_an_age(self) -> Self:
        if self.age is None and self.months is None:
            raise ValueError("Give its age, as in age = 24 or months = [24, 36]")
        return self

    def step(self, place: Place) -> int | None:
        """The position of its earlier age."""
        if self.months is None:
            return place.step_from(self.age)
        steps = list(pairwise(place.months))
        return steps.index(self.months) if self.months in steps else None

    def is_carried(self, place: Place) -> bool:
        """Whether it was made at another month end: its step is as long as the triangle's, and lies across them."""
        if self.months is None or len(place.months) < 2 or self.step(place) is not None:
            return False
        start, end = self.months
        is_as_long = end - start == place.months[-1] - place.months[-2]
        return is_as_long and bool(overlapping_steps(place.months, start, end))

    def steps(self, place: Place) -> list[int]:
        """Its own step, or those that it lies across."""
        if self.months and self.is_carried(place):
            return overlapping_steps(place.months, *self.months)
        step = self.step(place)
        return [] if step is None else [step]

    def is_in(self, place: Place) -> bool:
        return self.is_for(place) and bool(self.steps(place))

    def pinned(self, place: Place, **more: Any) -> Self:
        """One from another month end keeps its own ages, so it is exact again when they come round."""
        step = self.step(place)
        if step is None:
            return super().pinned(place, **more)
        return super().pinned(place, age=place.ages[step], months=place.months[step : step + 2], **more)

    @property
    def when(self) -> str:
        """Its ages, in words."""
        return "{:g}-{:g} months".format(*self.months) if self.months else f"age {self.age:g}"

    def __str__(self) -> str:
        return self.worded(self.when)
