"""What the methods that work from a selected development pattern share, and selecting it by mouse."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Recipe, checked
from engine.core.results import Column, Findings, Page
from engine.data.book import build_book
from engine.data.triangle import Triangle, stacked
from engine.reserving.addresses import AtAge, Place
from engine.reserving.methods.development import Development, develop
from engine.reserving.model import ReservingModel
from engine.reserving.pages.diagnostics import diagnostics
from engine.reserving.pages.factors import factor_pages, ratio_page
from engine.reserving.selection import AVERAGES, Applied, Pick, Selection, Struck, TailCurve, TypedTail
from engine.reserving.shares import TailFactor

# Between stacks, Cancel is seen.
MOST_STACKED = 400


class PatternedModel(ReservingModel):
    addressed: ClassVar[tuple[str, ...]] = ("struck", "picks", "tails", "tail_omits")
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
        None, "Or typed tail", "Overrides the curve, in every segment. Type one segment's on Factors.", advanced=False
    )
    tails: tuple[TypedTail, ...] = option((), "Typed tails", "The tail of one triangle, with the reason.", picks="kept")
    tail_omits: tuple[float | AtAge, ...] = option(
        (), "Left out of the tail", "The ages whose factors the curve ignores.", picks="kept"
    )
    struck: tuple[Struck, ...] = option((), "Struck out", "Ratios left out, by origin and earlier age.", picks="kept")
    picks: tuple[Pick, ...] = option(
        (), "Picked factors", "An average or a typed factor for an age, with the reason.", picks="kept"
    )

    def overruled(self, given: dict[str, Any]) -> dict[str, Any]:
        """A segment's own curve comes before the tail that is typed for all."""
        changes = super().overruled(given)
        return {"tail_factor": None} | changes if "tail" in given else changes

    def selection(self, triangle: Triangle) -> Applied:
        """The choices whose address is in this triangle."""
        settings = {name: getattr(self, name) for name in ("average", "last", "drop_high_low", "tail", "tail_factor")}
        if not (self.struck or self.picks or self.tails or self.tail_omits):
            return Applied(**settings)
        place = Place.of(triangle)
        for tail in self.tails:
            if tail.is_in(place):
                settings |= {"tail_factor": tail.factor, "tail_reason": tail.reason}
        steps = {pick: pick.step(place) for pick in self.picks if pick.is_for(place)}
        omitted = [_omitted_step(omit, place) for omit in self.tail_omits]
        return Applied(
            **settings,
            struck=[struck.cell(place) for struck in self.struck if struck.is_in(place)],
            picks={step: pick for pick, step in steps.items() if step is not None},
            tail_omits=[step for step in omitted if step is not None],
        )

    def develop(self, triangle: Triangle, strict: bool = True) -> Development:
        return develop(triangle, self.selection(triangle), self._last_quarters_factors(triangle), strict)

    def _last_quarters_factors(self, triangle: Triangle) -> Array | None:
        """Those between the same two ages in months."""
        earlier = triangle.companions.get("prior")
        if earlier is None:
            return None
        then = self.as_it_was(triangle.segment)
        by_step = {}
        if isinstance(then, PatternedModel) and len(earlier.ages) > 1:
            factors = then.model_copy(update={"tail": "none"}).develop(earlier, strict=False).factors
            by_step = dict(zip(zip(earlier.months, earlier.months[1:], strict=False), factors, strict=True))
        return np.array([by_step.get(step, np.nan) for step in zip(triangle.months, triangle.months[1:], strict=False)])

    def stacks(self, triangles: list[Triangle]) -> Iterator[tuple[Development, list[tuple[int, int]]]]:
        """Segments of one shape with no choices of their own, and the layer and position of each that completes."""
        if self.tail != "none" or self.tail_factor:
            return
        apart = {choice.segment for choice in self.choices()} | set(self.segments)
        by_shape = defaultdict(list)
        for at, triangle in enumerate(triangles):
            shape = triangle.cumulative.shape
            if triangle.segment not in apart and "prior" not in triangle.companions and min(shape) > 1:
                by_shape[shape].append(at)
        selection = Applied(average=self.average, last=self.last, drop_high_low=self.drop_high_low)
        for positions in (alike[part] for alike in by_shape.values() for part in chunks(len(alike), MOST_STACKED)):
            stack = develop(stacked([triangles[at] for at in positions]), selection, strict=False)
            complete = (np.isfinite(stack.completed) | ~stack.triangle.future).all(axis=(0, 1))
            yield stack, [(layer, positions[layer]) for layer in np.flatnonzero(complete).tolist()]

    def pattern_findings(self, development: Development, *more: Column) -> Findings:
        return Findings(pages=factor_pages(development, *more)) + diagnostics(development)

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(self.develop(triangle, strict=False), formulas=False)]

    def moved_on(self, earlier: Self, before: list[Triangle], now: list[Triangle]) -> Self:
        """A tail in the form was typed for the measure and the last age that it then stood beside."""
        method = super().moved_on(earlier, before, now)
        by_segment = {triangle.segment: triangle for triangle in now}
        left = []
        for old in before:
            new = by_segment.get(old.segment)
            factor = self.for_segment(old.segment).tail_factor
            if new is None or factor is None or factor != earlier.for_segment(old.segment).tail_factor:
                continue
            tail = TypedTail(months=old.months[-1], factor=factor, reason="Typed in the form").pinned(Place.of(old))
            if not tail.is_in(Place.of(new)):
                left.append(tail)
        for tail in left:
            method = method.with_options(tail.segment, tail_factor=None)
        if left and self.tail_factor == earlier.tail_factor:
            method = method.but(tail_factor=None)
        return method.but(tails=(*left, *method.tails))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        changes: dict[str, Any]
        if edit.tool in ("strike", "diagonal", "restore"):
            changes = {"struck": self._restruck(edit, self.place_of(recipe, edit))}
        elif edit.tool in ("pick", "type", "unpick"):
            changes = {"picks": self._repicked(edit, self.place_of(recipe, edit))}
        elif edit.tool == "type_tail":
            changes = {"tails": self._retailed(edit, self.place_of(recipe, edit))}
        elif edit.tool == "omit":
            changes = {"tail_omits": self._reomitted(edit, self.place_of(recipe, edit))}
        else:
            return super().revise(recipe, edit)
        return recipe.but(options=self.but(**changes).as_options())

    def place_of(self, recipe: Recipe, edit: Edit) -> Place:
        """The triangle that a tool was used on. A page from the first release does not say, so the data is read."""
        if place := Place.on(edit.page):
            return place
        paired = edit.page.tables[0].key.partition(":")[2]
        for triangle in build_book(edit.dataset, recipe.data, recipe.roles).triangles.values():
            if triangle.segment == edit.page.scope:
                return Place.of(triangle.need(paired) if paired else self.patterns(triangle)[0])
        raise InputError("The settings have changed since this page was drawn. Press Fit first.")

    def _repicked(self, edit: Edit, place: Place) -> list[Pick]:
        table = edit.page.tables[0]
        picks = [pick for pick in self.picks if not (pick.is_for(place) and pick.step(place) in edit.rows)]
        if edit.tool == "unpick":
            return picks
        for step in edit.rows:
            values: dict[str, Any] = {"age": place.ages[step], "reason": edit.answers[-1]}
            if edit.tool == "type":
                values["factor"] = edit.answers[0]
            else:
                values["average"] = table.columns[dict(edit.cells)[step]].key
                if values["average"] not in AVERAGES:
                    raise InputError("Select a cell in one of the columns of averages.", "picks")
            picks.append(checked(Pick, values).pinned(place))
        return picks

    def _retailed(self, edit: Edit, place: Place) -> list[TypedTail]:
        factor, reason = edit.answers
        tails = [tail for tail in self.tails if not tail.is_in(place)]
        if not factor:
            return tails
        typed = checked(TypedTail, {"months": place.months[-1], "factor": factor, "reason": reason})
        return [*tails, typed.pinned(place)]

    def _reomitted(self, edit: Edit, place: Place) -> list[float | AtAge]:
        # The rows beyond the triangle's ages hold only the curve.
        steps = {step for step in edit.rows if step < len(place.ages) - 1}
        omitted = {_omitted_step(omit, place) for omit in self.tail_omits}
        kept = [omit for omit in self.tail_omits if _omitted_step(omit, place) not in steps]
        return [*kept, *(AtAge(age=place.ages[step]).pinned(place) for step in sorted(steps - omitted))]

    def _restruck(self, edit: Edit, place: Place) -> list[Struck]:
        if edit.tool == "restore":
            return [struck for struck in self.struck if not struck.is_for(place)]
        ratios = np.array([column.values for column in edit.page.tables[0].columns[1:]], float).T
        known = [(row, step) for row, step in np.argwhere(~np.isnan(ratios)).tolist()]
        marked = {struck.cell(place): struck for struck in self.struck if struck.is_in(place)}
        if edit.tool == "diagonal":
            if not marked:
                raise InputError("First strike out one ratio on the diagonal.", "struck")
            last_row, last_step = list(marked)[-1]
            valuation = place.starts[last_row] + place.months[last_step]
            chosen = [(row, step) for row, step in known if place.starts[row] + place.months[step] == valuation]
        else:
            # The first column holds the origins, and stands for the whole row.
            chosen = [(row, step) for row, step in known if (row, step + 1) in edit.cells or (row, 0) in edit.cells]
            if marked.keys() >= set(chosen):
                return [struck for struck in self.struck if not (struck.is_in(place) and struck.cell(place) in chosen)]
        fresh = [
            Struck(origin=place.origins[row], age=place.ages[step]) for row, step in chosen if (row, step) not in marked
        ]
        return [*self.struck, *(struck.pinned(place) for struck in fresh)]


def _omitted_step(omit: float | AtAge, place: Place) -> int | None:
    """A bare age is left out of every segment's curve."""
    if isinstance(omit, AtAge):
        return omit.step(place) if omit.is_for(place) else None
    return place.ages.index(omit) if omit in place.ages[:-1] else None
