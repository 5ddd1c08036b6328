"""Projecting each segment of a book, and keeping what an edit to another segment leaves as it was."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption
from engine.reserving.checks import check_finite, check_size, remarks
from engine.reserving.close.calendar_claims import year_end_book
from engine.reserving.close.company import Line
from engine.reserving.methods.run_off import run_off
from engine.reserving.model import ReservingModel
from engine.reserving.pages.run_off_formulas import run_off_formula
from engine.reserving.projection import Live, Projection, Refusal

Outcome = Projection | Refusal
MEMORY_KEY = "reserving"
# For each segment: today's selections, the last close's, and one edit to undo.
KEPT_FITS = 3


@dataclass
class Projector:
    """A book, with the latest fits of each of its segments."""

    dataset: Dataset
    # That of the fit which read the book. Only its data, roles and seed count.
    recipe: Recipe
    book: Book
    # By the identity of each of the book's triangles, the latest first.
    _fits: dict[int, list[tuple[dict[str, Any], Outcome]]] = field(default_factory=dict)
    # By the identity of its projection, each line of the latest close.
    _lines: dict[int, Line] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, recipe: Recipe, memory: dict[str, Any]) -> "Projector":
        """The last fit's, if that read the same data in the same way."""
        kept: Projector | None = memory.get(MEMORY_KEY)
        if kept is None or kept.dataset is not dataset or _reading(kept.recipe) != _reading(recipe):
            kept = cls(dataset, recipe, build_book(dataset, recipe.data, recipe.roles))
            memory[MEMORY_KEY] = kept
        return kept

    @cached_property
    def at_year_end(self) -> Book | None:
        """The book at the last 31 December, where calendar years cannot be read from its own diagonals."""
        return year_end_book(self.book, self.dataset, self.recipe)

    def project_all(self, model: ReservingModel, progress: Progress) -> list[Outcome]:
        """In the book's order. Bad data costs a book one segment, but a bad assumption stops the run."""
        triangles = list(self.book.triangles.values())
        by_position: dict[int, Outcome] = {}
        if len(triangles) > 1:
            for position, projection in model.project_together(triangles):
                progress.check()
                projection.notes.extend(remarks(projection))
                by_position[position] = projection
        remaining = [position for position in range(len(triangles)) if position not in by_position]
        outcomes = self.project_some(model, [triangles[position] for position in remaining], progress)
        by_position.update(zip(remaining, outcomes, strict=True))
        return [by_position[position] for position in range(len(triangles))]

    def project_some(self, model: ReservingModel, triangles: list[Triangle], progress: Progress) -> list[Outcome]:
        """Only those are fitted whose options differ from their latest fits'."""
        options = model.options_by_segment([triangle.segment for triangle in triangles])
        outcomes = [self._recalled(triangle, given) for triangle, given in zip(triangles, options, strict=True)]
        changed = [position for position, outcome in enumerate(outcomes) if outcome is None]
        attempt = _attempter(model, self.recipe.seed, progress, stops=not self.book.segment_names)
        fitted = progress.share(attempt, [triangles[position] for position in changed], "Triangle")
        for position, outcome in zip(changed, fitted, strict=True):
            outcomes[position] = outcome
            fits = self._fits.setdefault(id(triangles[position]), [])
            fits.insert(0, (options[position], outcome))
            del fits[KEPT_FITS:]
        return [outcome for outcome in outcomes if outcome is not None]

    def lines(self, outcomes: list[Outcome]) -> list[Line]:
        """The segments that were projected. An unchanged one keeps what was worked out from it."""
        lines = {}
        for labels, outcome in zip(self.book.triangles, outcomes, strict=True):
            if isinstance(outcome, Projection):
                lines[id(outcome)] = self._lines.get(id(outcome)) or Line(labels, outcome, self.at_year_end)
        self._lines = lines
        return list(lines.values())

    def _recalled(self, triangle: Triangle, options: dict[str, Any]) -> Outcome | None:
        fits = self._fits.get(id(triangle), [])
        for position, (earlier, outcome) in enumerate(fits):
            if earlier == options:
                fits.insert(0, fits.pop(position))
                return outcome
        return None


def _reading(recipe: Recipe) -> tuple[object, ...]:
    return recipe.data, recipe.roles, recipe.seed


def _attempter(model: ReservingModel, seed: int, progress: Progress, stops: bool) -> Callable[[Triangle], Outcome]:
    """A task that holds no book, as a cluster is sent all that it holds. If it `stops`, bad data ends the run."""

    def attempt(triangle: Triangle) -> Outcome:
        try:
            projection = project(model.for_segment(triangle.segment), triangle, seed, progress)
        except BadAssumption as error:
            if not triangle.segment:
                raise
            raise BadAssumption(f"In {triangle.segment}: {error}", error.field) from None
        except InputError as error:
            if stops:
                raise
            return Refusal(triangle=triangle, reason=str(error))
        projection.notes.extend(remarks(projection))
        return projection

    return attempt


def project(method: ReservingModel, triangle: Triangle, seed: int, progress: Progress) -> Projection:
    """One triangle, checked before and after."""
    check_size(triangle)
    projection = method.project(triangle, seed, progress)
    check_finite(projection)
    return _with_part_periods_run_off(projection)


def _with_part_periods_run_off(projection: Projection) -> Projection:
    """The losses of a period's first months are older than a whole period's, so they develop sooner."""
    if projection.developed is None or projection.covered is None:
        return projection
    triangle = projection.triangle
    cover = projection.covered
    is_part = cover < 1
    if not is_part.any():
        return projection
    sooner = run_off(triangle, projection.ultimates, projection.developed, cover)
    projection = replace(projection, completed=np.where(is_part[:, None], sooner, projection.completed))
    live = projection.live
    if live is None:
        return projection

    def cell_formula(row: int, age: int) -> str:
        return run_off_formula(triangle, cover)(row, age) if is_part[row] else live.cell(row, age)

    return replace(projection, live=Live(ultimate=live.ultimate, cell=cell_formula))
