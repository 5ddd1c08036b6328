"""What the methods that work from a selected development pattern share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from engine.core.arrays import chunks
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Column, Findings, Page
from engine.data.book import build_book
from engine.data.triangle import Triangle, stacked
from engine.reserving.addresses import AtAge, Place
from engine.reserving.choosing import with_addressed
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.development import Development, develop
from engine.reserving.methods.interpolation import Pattern, tail_at_last_age
from engine.reserving.methods.tails import TailCurve
from engine.reserving.model import ReservingModel
from engine.reserving.pages.diagnostics import diagnostics
from engine.reserving.pages.factors import factor_pages
from engine.reserving.pages.link_ratios import CLICK, DIAGONAL, RESTORE, ratio_page
from engine.reserving.pages.selection_rows import BENCHMARK, LAST_CLOSE, SELECTED, WEIGHT, default_row
from engine.reserving.pages.tail import OMIT_TOOL
from engine.reserving.pattern_edits import (
    edited_omits,
    edited_strikes,
    picks_after_click,
    step_of,
    tails_after_click,
    typed_benchmarks,
    typed_picks,
    with_tail,
)
from engine.reserving.selection import Benchmark, Pick, Selection, Struck, TypedTail
from engine.reserving.shares import TailFactor

# Between stacks, Cancel is seen.
MOST_STACKED = 400
# Those on the pages of a project that an earlier release saved.
RETIRED_TOOLS = ("pick", "type", "unpick", "type_tail", "loss_ratio")


@dataclass(frozen=True)
class Stack:
    """Segments of one shape, developed at once."""

    development: Development
    # For each layer that could be completed, the position of its segment in the book.
    positions: dict[int, int]


class PatternedModel(ReservingModel):
    """A method whose factors and tail the analyst selects."""

    addressed: ClassVar[tuple[str, ...]] = ("struck", "picks", "benchmarks", "tails", "tail_omits")
    shared_options = (*ReservingModel.shared_options, *Selection.model_fields)

    average: Literal["volume", "simple"] = option("volume", "Average", "The default at every age.", advanced=False)
    last: int | None = option(None, "Last n only", "Average only the latest ratios.", advanced=False, ge=1)
    drop_high_low: bool = option(
        False, "No high or low", "Drop the highest and the lowest, where three or more are left.", advanced=False
    )
    tail: TailCurve = option(
        "none", "Tail curve", "Fitted to the selected factors, and run on for 100 periods.", advanced=False
    )
    tail_factor: TailFactor | None = option(
        None, "Or typed tail", "Overrides the curve, in every segment. Or type it on Development.", advanced=False
    )
    decimals: int | None = option(
        None, "Round factors to", "Decimals of each factor, and then of each factor to ultimate.", ge=1, le=8
    )
    tails: tuple[TypedTail, ...] = option((), "Typed tails", "The tail of one triangle, with the reason.", picks="kept")
    tail_omits: tuple[float | AtAge, ...] = option(
        (), "Left out of the tail", "The ages whose factors the curve ignores.", picks="kept"
    )
    struck: tuple[Struck, ...] = option((), "Struck out", "Ratios left out, by origin and earlier age.", picks="kept")
    picks: tuple[Pick, ...] = option(
        (), "Picked factors", "An average or a typed factor for an age, with the reason.", picks="kept"
    )
    benchmarks: tuple[Benchmark, ...] = option(
        (), "Benchmark patterns", "Factors from elsewhere, and their weight against the average.", picks="kept"
    )

    def overruled(self, given: dict[str, Any]) -> dict[str, Any]:
        """A segment's own curve comes before the tail that is typed for all."""
        changes = super().overruled(given)
        if "tail" in given:
            return {"tail_factor": None} | changes
        return changes

    def selection(self, triangle: Triangle) -> Choices:
        """The choices whose address is in this triangle."""
        if not (self.struck or self.picks or self.benchmarks or self.tails or self.tail_omits):
            return self._common_choices()
        return with_addressed(self._common_choices(), self, triangle)

    def _common_choices(self) -> Choices:
        """Those that have no address, and so apply to every triangle."""
        return Choices(
            average=self.average,
            last=self.last,
            drop_high_low=self.drop_high_low,
            tail=self.tail,
            tail_factor=self.tail_factor,
            decimals=self.decimals,
        )

    def develop(self, triangle: Triangle, strict: bool = True) -> Development:
        """The triangle developed by the selected pattern. Unless `strict`, what cannot be projected is left as NaN."""
        choices = self.selection(triangle)
        prior = self.prior_pattern(triangle)
        if prior is None:
            return develop(triangle, choices, strict=strict)
        to_ultimate = prior.at(triangle.months, triangle.origin_months)
        # The last close said nothing of earlier or later ages, and a curve is a poor guide to the first months.
        starts = triangle.months[:-1]
        is_known = (starts >= prior.months[0]) & (starts < prior.months[-1])
        prior_factors = np.where(is_known, to_ultimate[:-1] / to_ultimate[1:], np.nan)
        picks = {step: pick for step, pick in choices.picks.items() if is_known[step] or pick.average != LAST_CLOSE}
        choices = replace(choices, picks=picks)
        development = develop(triangle, choices, prior_factors, strict)
        # As a typed tail is carried, so that the two agree, and to pick it keeps the booked factor to ultimate.
        prior_tail = tail_at_last_age(
            triangle.months, development.factors, prior.to_ultimate[-1], prior.months[-1], triangle.origin_months
        )
        return replace(development, prior_tail=prior_tail)

    def prior_pattern(self, triangle: Triangle) -> Pattern | None:
        """What was selected for this measure at the last close, at that close's ages."""
        prior_triangle = triangle.companions.get("prior")
        if prior_triangle is None or len(prior_triangle.ages) < 2:
            return None
        prior_method = self.as_it_was(triangle.segment)
        if not isinstance(prior_method, PatternedModel):
            return None
        try:
            development = prior_method.develop(prior_triangle, strict=False)
        except InputError:
            # Its tail curve did not fit, so it had no result.
            return None
        return Pattern.of(prior_triangle.months, development.factors, development.tail.factor)

    def stacks(self, triangles: list[Triangle]) -> Iterator[Stack]:
        """The segments that have no tail and no choices of their own, stacked by shape."""
        if self.tail != "none" or self.tail_factor or self.decimals:
            return
        with_choices = {choice.segment for choice in self.choices()} | set(self.segments)
        by_shape = defaultdict(list)
        for position, triangle in enumerate(triangles):
            shape = triangle.cumulative.shape
            if triangle.segment not in with_choices and "prior" not in triangle.companions and min(shape) > 1:
                by_shape[shape].append(position)
        for positions in by_shape.values():
            for chunk in chunks(len(positions), MOST_STACKED):
                yield self._stack(triangles, positions[chunk])

    def _stack(self, triangles: list[Triangle], positions: list[int]) -> Stack:
        layers = stacked([triangles[position] for position in positions])
        development = develop(layers, self._common_choices(), strict=False)
        complete = (np.isfinite(development.completed) | ~layers.future).all(axis=(0, 1))
        return Stack(development, {layer: positions[layer] for layer in np.flatnonzero(complete).tolist()})

    def pattern_findings(self, development: Development, *more_columns: Column) -> Findings:
        """The pages of the pattern and its diagnostics. A method may add columns to the table of factors."""
        return Findings(pages=factor_pages(development, *more_columns)) + diagnostics(development)

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(self.develop(triangle, strict=False), formulas=False)]

    def moved_on(self, earlier: Self, before: list[Triangle], now: list[Triangle]) -> Self:
        """A tail in the form was typed for the measure and the last age that it then stood beside."""
        method = super().moved_on(earlier, before, now)
        by_segment = {triangle.segment: triangle for triangle in now}
        left_behind = []
        for old in before:
            new = by_segment.get(old.segment)
            factor = self.for_segment(old.segment).tail_factor
            if new is None or factor is None or factor != earlier.for_segment(old.segment).tail_factor:
                continue
            tail = TypedTail(months=old.months[-1], factor=factor, reason="Typed in the form").pinned(Place.of(old))
            if not tail.is_for(Place.of(new)) or tail.months != new.months[-1]:
                left_behind.append(tail)
        for tail in left_behind:
            method = method.with_options(tail.segment, tail_factor=None)
        if left_behind and self.tail_factor == earlier.tail_factor:
            method = method.but(tail_factor=None)
        return method.but(tails=(*left_behind, *method.tails))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.tool in RETIRED_TOOLS:
            raise InputError("This page was drawn by an earlier release. Press Fit, and then type into its grid.")
        if any(entry.address["sets"] in (SELECTED, BENCHMARK, WEIGHT) for entry in edit.entries):
            revised = self._after_entries(edit, self.place_of(recipe, edit))
        elif edit.tool == CLICK.key:
            revised = self._after_click(edit, self.place_of(recipe, edit))
        elif edit.tool in (DIAGONAL.key, RESTORE.key):
            revised = self.but(struck=edited_strikes(self.struck, edit, self.place_of(recipe, edit)))
        elif edit.tool == OMIT_TOOL.key:
            revised = self.but(tail_omits=edited_omits(self.tail_omits, edit, self.place_of(recipe, edit)))
        else:
            return super().revise(recipe, edit)
        return recipe.but(options=revised.as_options())

    def _after_click(self, edit: Edit, place: Place) -> Self:
        default = default_row(self.for_segment(place.segment)._common_choices())
        if any(benchmark.is_in(place) for benchmark in self.benchmarks):
            # The default is then a blend, so every average is a pick.
            default = ""
        return self.but(
            struck=edited_strikes(self.struck, edit, place),
            picks=picks_after_click(self.picks, edit, place, default),
            tails=tails_after_click(self.tails, edit, place),
        )

    def _after_entries(self, edit: Edit, place: Place) -> Self:
        factors = []
        of_benchmark = []
        tails = list(self.tails)
        for entry in edit.entries:
            if entry.address["sets"] != SELECTED:
                of_benchmark.append(entry)
            elif step_of(entry, place) == len(place.months) - 1:
                tails = with_tail(tails, place, entry.value, entry.reason)
            else:
                factors.append(entry)
        return self.but(
            picks=typed_picks(self.picks, factors, edit.page.tables[0], place),
            benchmarks=typed_benchmarks(self.benchmarks, of_benchmark, place),
            tails=tails,
        )

    def place_of(self, recipe: Recipe, edit: Edit) -> Place:
        """The triangle that a tool was used on. A page from the first release does not say, so the data is read."""
        if place := Place.on(edit.page):
            return place
        paired = edit.page.tables[0].key.partition(":")[2]
        for triangle in build_book(edit.dataset, recipe.data, recipe.roles).triangles.values():
            if triangle.segment == edit.page.scope:
                return Place.of(triangle.need(paired) if paired else self.patterns(triangle)[0])
        raise InputError("The settings have changed since this page was drawn. Press Fit first.")
