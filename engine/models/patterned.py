"""What the methods that work from a selected development pattern share, and selecting it by mouse."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from engine.arrays import chunks
from engine.data.triangle import Triangle, stacked
from engine.errors import InputError
from engine.models.contract import Edit, ReservingModel, option
from engine.recipe import Recipe, checked
from engine.reserving.development import Development, develop
from engine.reserving.diagnostics import diagnostics
from engine.reserving.factor_pages import factor_pages, ratio_page
from engine.reserving.selection import AVERAGES, Choice, Pick, Selection, Struck, TailCurve
from engine.results import Column, Findings, Page

# Between stacks, Cancel is seen.
MOST_STACKED = 400


class PatternedModel(ReservingModel):
    shared_options = (*ReservingModel.shared_options, *Selection.model_fields)

    average: Literal["volume", "simple"] = option("volume", "Average", "The default at every age.", advanced=False)
    last: int | None = option(None, "Last n only", "Average only the latest ratios.", advanced=False, ge=1)
    drop_high_low: bool = option(
        False, "No high or low", "Drop the highest and the lowest, where three or more are left.", advanced=False
    )
    tail: TailCurve = option(
        "none", "Tail curve", "Fitted to the selected factors, and run on for 100 periods.", advanced=False
    )
    tail_factor: float | None = option(None, "Or typed tail", "Overrides the curve.", advanced=False, gt=0)
    tail_omits: tuple[float, ...] = option(
        (), "Left out of the tail", "The ages whose factors the curve ignores.", picks="kept"
    )
    struck: tuple[Struck, ...] = option((), "Struck out", "Ratios left out, by origin and earlier age.", picks="kept")
    picks: tuple[Pick, ...] = option(
        (), "Picked factors", "An average or a typed factor for an age, with the reason.", picks="kept"
    )

    def develop(self, triangle: Triangle, strict: bool = True) -> Development:
        def own(choices: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(each for each in choices if each.is_for(triangle))

        settings: dict[str, Any] = {name: getattr(self, name) for name in Selection.model_fields} | {
            "struck": own(self.struck),
            "picks": own(self.picks),
        }
        prior, earlier = None, triangle.companions.get("prior")
        if earlier is not None:
            then = self.as_it_was()
            factors = then.develop(earlier, strict=False).factors if isinstance(then, PatternedModel) else np.empty(0)
            by_age = dict(zip(earlier.ages, factors, strict=False))
            prior = np.array([by_age.get(age, np.nan) for age in triangle.ages[:-1]])
        return develop(triangle, Selection(**settings), prior, strict)

    def stacks(self, triangles: list[Triangle]) -> Iterator[tuple[Development, list[tuple[int, int]]]]:
        """Segments of one shape with no choices of their own, and the layer and position of each that completes."""
        chosen, shapes = {own.segment for own in (*self.struck, *self.picks)}, defaultdict(list)
        for at, own in enumerate(triangles if self.tail == "none" and not self.tail_factor else ()):
            if own.segment not in chosen and "prior" not in own.companions and min(own.cumulative.shape) > 1:
                shapes[own.cumulative.shape].append(at)
        for places in (alike[part] for alike in shapes.values() for part in chunks(len(alike), MOST_STACKED)):
            stack = self.but(struck=(), picks=()).develop(stacked([triangles[at] for at in places]), strict=False)
            complete = (np.isfinite(stack.completed) | ~stack.triangle.future).all(axis=(0, 1))
            yield stack, [(layer, places[layer]) for layer in np.flatnonzero(complete).tolist()]

    def pattern_findings(self, development: Development, *more: Column) -> Findings:
        return Findings(pages=factor_pages(development, *more)) + diagnostics(development)

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(self.develop(triangle, strict=False), formulas=False)]

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.page.tab not in ("Link ratios", "Factors", "Tail"):
            return super().revise(recipe, edit)
        table = edit.page.tables[0]
        scope = Choice(segment=edit.page.scope, paired=table.key.partition(":")[2])
        changes: dict[str, Any]
        if edit.page.tab == "Link ratios":
            changes = {"struck": self._restruck(edit, scope)}
        elif edit.tool == "omit":
            changes = {
                "tail_omits": sorted(set(self.tail_omits) ^ {float(table["age"].values[row] or 0) for row in edit.rows})
            }
        else:
            ages = {row: table["age"].values[row] for row in edit.rows}
            picks = [own for own in self.picks if own.age not in ages.values() or not own.is_for(scope)]
            for row, at in dict(edit.cells).items() if edit.tool != "unpick" else ():
                if edit.tool == "pick" and table.columns[at].key not in AVERAGES:
                    raise InputError("Select a cell in one of the columns of averages.", "picks")
                how = {"factor": edit.answers[0]} if edit.tool == "type" else {"average": table.columns[at].key}
                picks.append(checked(Pick, dict(scope) | how | {"age": ages[row], "reason": edit.answers[-1]}))
            changes = {"picks": picks}
        return recipe.but(options=self.but(**changes).model_dump(mode="json", exclude_defaults=True))

    def _restruck(self, edit: Edit, scope: Choice) -> list[Struck]:
        table = edit.page.tables[0]
        ages = [float(own.key.split("-")[0]) for own in table.columns[1:]]
        known = np.array([own.values for own in table.columns[1:]], float).T

        def struck_at(row: int, at: int) -> Struck:
            return Struck(**dict(scope), origin=str(table["origin"].values[row]), age=ages[at])

        if edit.tool == "restore":
            return [own for own in self.struck if not own.is_for(scope)]
        if edit.tool == "diagonal":
            cells = {struck_at(row, at): (row, at) for row, at in np.argwhere(~np.isnan(known)).tolist()}
            if not (marked := [cells[own] for own in self.struck if own in cells]):
                raise InputError("First strike out one ratio on the diagonal.", "struck")
            lengths = known.shape[1] - np.isnan(known[:, ::-1]).cumprod(axis=1).sum(axis=1)
            slope = max(int(np.abs(np.diff(lengths)).max(initial=1)), 1)
            row, at = marked[-1]
            return list(
                dict.fromkeys(
                    [*self.struck, *(own for own, (r, a) in cells.items() if slope * r + a == slope * row + at)]
                )
            )
        places = [
            (row, each)
            for row, at in edit.cells
            for each in ([at - 1] if at else range(len(ages)))
            if not np.isnan(known[row, each])
        ]
        chosen = [struck_at(row, at) for row, at in places]
        if set(chosen) <= set(self.struck):
            return [own for own in self.struck if own not in chosen]
        return list(dict.fromkeys([*self.struck, *chosen]))
