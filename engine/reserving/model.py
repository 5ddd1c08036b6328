"""What a reserving method is, and how its options apply to each segment."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from engine.core.errors import InputError, unknown
from engine.core.model import Model, option
from engine.core.progress import Progress
from engine.core.recipe import REINSURANCE_ROLES, checked
from engine.core.results import Page
from engine.data.triangle import Triangle
from engine.reserving.addresses import Choice, Place
from engine.reserving.catalogue import RESERVING_MODELS
from engine.reserving.projection import Projection
from engine.reserving.shares import Rate

# Options about the run as a whole, which a segment cannot have for itself.
OF_THE_RUN = ("segment", "segments", "last_quarter", "prior", "prior_copy", "closes")


class ReservingModel(Model):
    """A menu entry that projects one triangle at a time. A new one declares its options and writes `project`."""

    menu = "Reserving"
    roles = (
        *("origin", "age", "value", "premium", "segment", "reported", "case", "claim", "count", "closed", "open"),
        *("recoveries", *REINSURANCE_ROLES),
    )
    shared_options: ClassVar[tuple[str, ...]] = ("discount", "segment", "segments")
    # The options that list choices, each with an address of its own.
    addressed: ClassVar[tuple[str, ...]] = ()
    # The options that no segment's projection depends on.
    of_the_totals: ClassVar[tuple[str, ...]] = ("discount", "hold_out", "segment")

    discount: tuple[Rate, ...] = option(
        (), "Discount rates", "0.03 is 3%: one flat rate, or a spot rate for each year ahead."
    )
    hold_out: int = option(
        0, "Back-test diagonals", "Refit without this many of the latest diagonals, and compare.", ge=0
    )
    segment: str | None = option(
        None, "Segment shown", "The one whose own pages are shown: its labels, with spaces between.", picks="kept"
    )
    segments: dict[str, dict[str, Any]] = option(
        {}, "For one segment", "Settings that overrule the others for one segment alone.", picks="segments"
    )
    last_quarter: dict[str, Any] | None = option(
        None, "Last quarter's options", "As they stood before the roll forward.", picks="kept"
    )

    @field_validator("discount", mode="before")
    @classmethod
    def _listed(cls, rates: Any) -> Any:
        return (rates,) if isinstance(rates, float | int | str) else rates

    @model_validator(mode="before")
    @classmethod
    def _gather_choices(cls, values: Any) -> Any:
        """Choices listed under a segment join the others, with that segment in their address."""
        segments = values.get("segments") if isinstance(values, dict) else None
        if not isinstance(segments, dict) or not all(isinstance(given, dict) for given in segments.values()):
            return values
        # Copies, as the caller's options must stay as they are.
        values = values | {"segments": {label: dict(given) for label, given in segments.items()}}
        for label, given in values["segments"].items():
            for name in cls.addressed:
                choices = given.get(name)
                if isinstance(choices, list | tuple) and all(isinstance(choice, dict) for choice in choices):
                    with_segment = [choice | {"segment": label} for choice in choices]
                    values[name] = [*values.get(name, ()), *with_segment]
                    del given[name]
        return values

    @model_validator(mode="after")
    def _check_segments(self) -> Self:
        if not self.segments:
            return self
        # Another method's option is let through, so that a segment keeps it from one method to the next.
        allowed = _option_names() - set(OF_THE_RUN)
        for label, given in self.segments.items():
            misnamed = [name for name in given if name not in allowed]
            if misnamed:
                offered = [field for field in type(self).model_fields if field in allowed]
                raise InputError(f"For segment {label}: {unknown('setting', misnamed[0], offered)}", "segments")
            # This raises the error of a setting with a bad value.
            self.for_segment(label)
        return self

    def for_segment(self, label: str) -> Self:
        """The method as it stands for one segment."""
        if label not in self.segments:
            return self
        given = {name: value for name, value in self.segments[label].items() if name in type(self).model_fields}
        try:
            values: dict[str, Any] = dict(self) | self.overruled(given) | {"segments": {}}
            return checked(type(self), values, f"options.segments.{label}")
        except InputError as error:
            raise InputError(str(error), "segments") from None

    def options_by_segment(self, labels: list[str]) -> list[dict[str, Any]]:
        """For each segment, all that its projection depends on. Where that is the same, so is the projection."""
        common = {name: value for name, value in self if name not in (*self.of_the_totals, "segments")}
        common["method"] = type(self)
        by_segment = []
        for label in labels:
            given = self.segments.get(label, {})
            options = common | {"segments": {name: given[name] for name in given if name not in self.of_the_totals}}
            for name in self.addressed:
                options[name] = [entry for entry in common[name] if getattr(entry, "segment", "") in (label, "")]
            by_segment.append(options)
        return by_segment

    def foreign_options(self) -> list[str]:
        """What the segments hold for other methods."""
        fields = type(self).model_fields
        foreign = []
        for label, given in self.segments.items():
            foreign += [f"{name} of {label}" for name in given if name not in fields]
        return foreign

    def overruled(self, given: dict[str, Any]) -> dict[str, Any]:
        """The options that change when a segment is given these."""
        return given

    def with_options(self, label: str, **changes: Any) -> Self:
        """With some options changed for one segment. None takes one away."""
        if not label:
            return self.but(**changes)
        changed = self.segments.get(label, {}) | changes
        given = {name: value for name, value in changed.items() if value is not None}
        segments = self.segments | {label: given}
        return self.but(segments={name: options for name, options in segments.items() if options})

    def as_options(self) -> dict[str, Any]:
        """Those that differ from their defaults, as a recipe holds them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def as_it_was(self, label: str) -> "ReservingModel":
        """The method as it stood for a segment last quarter."""
        if self.last_quarter is None:
            return self.for_segment(label)
        return checked(type(self), self.last_quarter, "last_quarter").for_segment(label)

    def assumptions(self) -> list[tuple[str, str]]:
        """Those of all segments, then what single ones have for themselves."""
        common = self.model_copy(update={"last_quarter": None, "hold_out": self.hold_out or None, "segments": {}})
        lines = Model.assumptions(common)
        fields = type(self).model_fields
        for label, given in self.segments.items():
            titles = {fields[name].title for name in given if name in fields}
            stated = Model.assumptions(self.for_segment(label))
            lines += [(f"{title}, for {label}", text) for title, text in stated if title in titles]
        return lines

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        """The triangles of a segment that the analyst's choices can act on."""
        return [triangle]

    def _home_finder(self, triangles: list[Triangle]) -> Callable[[Choice], Place | None]:
        """A function that gives the place where a choice applies, if there is one."""
        segments_with_choices = {choice.segment for choice in self.choices()}
        places = {}
        for triangle in triangles:
            if triangle.segment in segments_with_choices:
                patterns = self.for_segment(triangle.segment).patterns(triangle)
                places[triangle.segment] = [Place.of(pattern) for pattern in patterns]

        def home_of(choice: Choice) -> Place | None:
            for place in places.get(choice.segment, ()):
                if choice.is_in(place):
                    return place
            return None

        return home_of

    def choices(self) -> list[Choice]:
        """Every assumption that has an address of its own."""
        choices = []
        for name in self.addressed:
            choices += [entry for entry in getattr(self, name) if isinstance(entry, Choice)]
        return choices

    def pinned(self, triangles: list[Triangle]) -> Self:
        """With every assumption that applies to these triangles given its full address."""
        home_of = self._home_finder(triangles)

        def pin(entry: Any) -> Any:
            home = home_of(entry) if isinstance(entry, Choice) else None
            return entry if home is None else entry.pinned(home)

        return self.model_copy(update={name: tuple(map(pin, getattr(self, name))) for name in self.addressed})

    def moved_on(self, earlier: Self, before: list[Triangle], now: list[Triangle]) -> Self:
        """For a refit on another measure or other ages: what was chosen for the triangles `before` stays with them."""
        return self.pinned(before)

    def without_strays(self, triangles: list[Triangle]) -> tuple[Self, list[str]]:
        """The method without the assumptions whose address is not in the data, and those assumptions in words."""
        home_of = self._home_finder(triangles)
        strays = [choice for choice in self.choices() if home_of(choice) is None]
        kept: dict[str, Any] = {}
        for name in self.addressed:
            kept[name] = tuple(entry for entry in getattr(self, name) if entry not in strays)
        labels = {triangle.segment for triangle in triangles}
        kept["segments"] = {label: given for label, given in self.segments.items() if label in labels}
        gone = [f"{label}: {', '.join(given)}" for label, given in self.segments.items() if label not in labels]
        return self.model_copy(update=kept), [*map(str, strays), *gone]

    def first_pages(self, triangle: Triangle) -> list[Page]:
        """The pages that are edited by mouse, which the window redraws before the rest are ready."""
        return []

    def project_together(self, triangles: list[Triangle]) -> Iterator[tuple[int, Projection]]:
        """A quicker way for many segments, by position. Any that it leaves out are projected one at a time."""
        yield from ()

    @abstractmethod
    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """One segment's figures. Raises an InputError that names the cell, where the method cannot apply."""


def _option_names() -> set[str]:
    """Those of every reserving method."""
    return {name for method in RESERVING_MODELS.values() for name in method.model_fields}
