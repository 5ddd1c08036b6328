"""Running a reserving method on one triangle, or on every segment of a book."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from engine.core.errors import InputError, unknown
from engine.core.progress import Progress
from engine.core.recipe import Recipe, checked
from engine.core.results import Findings, metric
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reserving.answer import with_answer
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.close.prior import with_earlier_closes
from engine.reserving.close.record import BookedClose
from engine.reserving.closing import Closing
from engine.reserving.model import ReservingModel
from engine.reserving.pages.links import Links
from engine.reserving.pages.run import as_one_of_many, foreign_findings, heading, scoped, stray_findings
from engine.reserving.pages.totals import segment_findings, totals
from engine.reserving.projecting import Outcome, Projector
from engine.reserving.projection import Refusal, projected
from engine.reserving.workings import Workings


@dataclass(frozen=True)
class ReservingRun:
    """What a run found, and how it was set."""

    # As it was fitted, with the address of each assumption written out.
    recipe: Recipe
    findings: Findings
    # The data settings as they were worked out, in a recipe's words. What is unknown is left out.
    inferred: dict[str, str]
    # A close, as it would be booked.
    close: BookedClose | None = None


def run_reserving(
    model: ReservingModel,
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    preview: Callable[[Findings], None],
    previous: Recipe | None = None,
    memory: dict[str, Any] | None = None,
    every_line: bool = False,
) -> ReservingRun:
    """Read the data set as a book, and run the method on it.

    `previous` is the recipe of the fit that this replaces, and `memory` keeps what that fit need not repeat.
    With `every_line`, the findings hold every segment's pages, and totals that a workbook computes from them.
    """
    started = perf_counter()
    # Sorting millions of transactions cannot be cancelled.
    projector = progress.wait_for(partial(Projector.of, dataset, recipe, {} if memory is None else memory))
    book = projector.book
    triangles = list(book.triangles.values())
    addressed = _moved_on(model, recipe, previous, dataset, triangles).pinned(triangles)
    if isinstance(addressed, CompanyOptions):
        addressed = with_earlier_closes(addressed, book, recipe.name)
    if addressed != model:
        model = addressed
        recipe = recipe.but(options=model.as_options())

    # From here on there is only the book.
    shown = _shown_position(model, triangles)
    outcomes = projector.project_all(model, progress)
    first = outcomes[0]
    if isinstance(first, Refusal) and not projected(outcomes):
        raise InputError(f"No segment could be projected. In {first.triangle.segment}: {first.reason}")
    seconds = perf_counter() - started
    if shown is not None and progress.preview and not isinstance(outcomes[shown], Refusal):
        _preview(model, triangles[shown], preview)

    has_all = every_line or len(triangles) == 1
    links = Links.to_all([triangle.segment for triangle in triangles]) if has_all else Links({})
    closing = None
    if isinstance(model, CompanyOptions):
        closing = Closing.of(model, projector, outcomes, recipe.name, progress)
    findings = Findings(notes=[heading(book, projected(outcomes)[0].triangle), *book.notes])
    findings += closing.findings(links) if closing else _book_findings(book, outcomes, links)

    workings = Workings(model, closing, recipe.seed, progress)
    if len(triangles) == 1:
        findings = _with_single(findings, workings.of(triangles[0], first))
    elif every_line:
        for triangle, outcome in zip(triangles, outcomes, strict=True):
            progress.report(f"Setting out {triangle.segment}")
            findings += links.workings(workings.of(triangle, outcome), triangle.segment)
    elif shown is not None:
        findings += as_one_of_many(workings.of(triangles[shown], outcomes[shown]), triangles[shown].segment)
    findings += stray_findings(model, triangles)
    findings += foreign_findings(model)
    findings += Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        assumptions=[*book.understood, *model.assumptions()],
    )
    # The lines' checks are added only where there are none, and come before the company's.
    without_checks = findings.model_copy(update={"checks": []})
    findings = with_answer(without_checks, model, outcomes) + Findings(checks=findings.checks)
    if closing and not has_all:
        findings = closing.with_open_line_first(closing.with_totals_in_sight(findings))
    close = closing.record if closing else None
    return ReservingRun(recipe=recipe, findings=findings, inferred=_inferred(book), close=close)


def _moved_on(
    model: ReservingModel, recipe: Recipe, previous: Recipe | None, dataset: Dataset, triangles: list[Triangle]
) -> ReservingModel:
    """What the last fit chose without an address was meant for the triangles that it read, if those were others."""
    if previous is None or previous.model != recipe.model:
        return model
    if previous.roles == recipe.roles and previous.data == recipe.data:
        return model
    try:
        previous_book = build_book(dataset, previous.data, previous.roles)
        previous_model = checked(type(model), previous.options)
        return model.moved_on(previous_model, list(previous_book.triangles.values()), triangles)
    except InputError:
        # The data has changed, so that the last fit's reading of it no longer works.
        return model


def _inferred(book: Book) -> dict[str, str]:
    inferred = {"cumulative": "true" if book.was_cumulative else "false"}
    if book.measure:
        inferred["basis"] = book.measure
    valuation = book.valuation
    if valuation:
        inferred["valuation"] = valuation.isoformat()
    return inferred


def _shown_position(model: ReservingModel, triangles: list[Triangle]) -> int | None:
    """That of the segment whose own pages are shown."""
    labels = [triangle.segment for triangle in triangles]
    if not model.segment:
        return 0 if len(labels) == 1 else None
    if model.segment not in labels:
        raise unknown("segment", model.segment, labels, "segment")
    return labels.index(model.segment)


def _preview(model: ReservingModel, triangle: Triangle, preview: Callable[[Findings], None]) -> None:
    first_pages = model.for_segment(triangle.segment).first_pages(triangle)
    if first_pages:
        preview(scoped(Findings(pages=first_pages), triangle.segment))


def _book_findings(book: Book, outcomes: list[Outcome], links: Links) -> Findings:
    """The totals, and the table of segments if there are any."""
    findings = Findings(metrics=totals(outcomes, links))
    if book.segment_names:
        findings += segment_findings(book, outcomes, links)
    return findings


def _with_single(of_book: Findings, of_line: Findings) -> Findings:
    """A line that stands alone states no figure that the book already has."""
    metrics = [figure for figure in of_line.metrics if not of_book.has(figure.key)]
    return of_book + of_line.model_copy(update={"metrics": metrics})
