"""Running a reserving method on one triangle, or on every segment of a book."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from engine.core.errors import InputError, unknown
from engine.core.progress import Progress
from engine.core.recipe import Recipe, checked
from engine.core.results import Findings, metric, warning
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption
from engine.reserving.checks import check_finite, check_size, remarks
from engine.reserving.close.movement import held_back
from engine.reserving.model import ReservingModel
from engine.reserving.pages.cash_flows import cash_flow_findings
from engine.reserving.pages.distribution import distribution
from engine.reserving.pages.movement import back_test_findings, roll_forward_findings
from engine.reserving.pages.projection import curves_page, reserves_page, triangle_pages
from engine.reserving.pages.run import as_one_of_many, foreign_findings, heading, scoped, stray_findings
from engine.reserving.pages.totals import segment_findings, totals
from engine.reserving.projection import Projection, Refusal, projected


@dataclass(frozen=True)
class ReservingRun:
    """What a run found, and how it was set."""

    # As it was fitted, with the address of each assumption written out.
    recipe: Recipe
    findings: Findings
    # The data settings as they were worked out, in a recipe's words. What is unknown is left out.
    inferred: dict[str, str]


def run_reserving(
    model: ReservingModel,
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    preview: Callable[[Findings], None],
    previous: Recipe | None = None,
) -> ReservingRun:
    """Read the data set as a book, and run the method on it. `previous` is the recipe of the fit that this replaces."""
    started = perf_counter()
    book = build_book(dataset, recipe.data, recipe.roles)
    triangles = list(book.triangles.values())
    addressed = _moved_on(model, recipe, previous, dataset, triangles).pinned(triangles)
    if addressed != model:
        model = addressed
        recipe = recipe.but(options=model.as_options())

    # From here on there is only the book.
    shown = _shown_position(model, triangles)
    outcomes = _project_all(model, book, recipe.seed, progress)
    seconds = perf_counter() - started

    findings = _book_findings(book, outcomes)
    if shown is not None:
        triangle = triangles[shown]
        detail = _shown_findings(model, triangle, outcomes[shown], recipe.seed, progress, preview)
        findings += as_one_of_many(detail, triangle.segment) if len(triangles) > 1 else detail
    findings += stray_findings(model, triangles)
    findings += foreign_findings(model)
    findings += Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        assumptions=[*book.understood, *model.assumptions()],
    )
    return ReservingRun(recipe=recipe, findings=findings, inferred=_inferred(book))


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


def _project(method: ReservingModel, triangle: Triangle, seed: int, progress: Progress) -> Projection:
    check_size(triangle)
    projection = method.project(triangle, seed, progress)
    check_finite(projection)
    return projection


def _project_all(model: ReservingModel, book: Book, seed: int, progress: Progress) -> list[Projection | Refusal]:
    """In the book's order. Bad data costs a book one segment, but a bad assumption stops the run."""
    triangles = list(book.triangles.values())

    def attempt(triangle: Triangle) -> Projection | Refusal:
        try:
            return _project(model.for_segment(triangle.segment), triangle, seed, progress)
        except BadAssumption as error:
            if not triangle.segment:
                raise
            raise BadAssumption(f"In {triangle.segment}: {error}", error.field) from None
        except InputError as error:
            if not book.segment_names:
                raise
            return Refusal(triangle=triangle, reason=str(error))

    by_position: dict[int, Projection | Refusal] = {}
    if len(triangles) > 1:
        for position, projection in model.project_together(triangles):
            progress.check()
            by_position[position] = projection
    remaining = [position for position in range(len(triangles)) if position not in by_position]
    attempts = progress.share(attempt, [triangles[position] for position in remaining], "Triangle")
    by_position.update(zip(remaining, attempts, strict=True))
    outcomes = [by_position[position] for position in range(len(triangles))]
    for projection in projected(outcomes):
        projection.notes.extend(remarks(projection))
    return outcomes


def _book_findings(book: Book, outcomes: list[Projection | Refusal]) -> Findings:
    """The totals, and the table of segments if there are any."""
    projections = projected(outcomes)
    first = outcomes[0]
    if isinstance(first, Refusal) and not projections:
        raise InputError(f"No segment could be projected. In {first.triangle.segment}: {first.reason}")
    notes = [heading(book, projections[0].triangle), *book.notes]
    findings = Findings(metrics=totals(projections, len(outcomes)), notes=notes)
    if book.segment_names:
        findings += segment_findings(book, outcomes)
    return findings


def _shown_findings(
    model: ReservingModel,
    triangle: Triangle,
    outcome: Projection | Refusal,
    seed: int,
    progress: Progress,
    preview: Callable[[Findings], None],
) -> Findings:
    """The pages of one segment. `triangle` is as it was read, which a method may have restated."""
    if isinstance(outcome, Refusal):
        return Findings(notes=[warning(outcome.reason)])
    method = model.for_segment(triangle.segment)
    if progress.preview:
        first_pages = method.first_pages(triangle)
        if first_pages:
            preview(scoped(Findings(pages=first_pages), triangle.segment))

    pages = [reserves_page(outcome), *triangle_pages(outcome), curves_page(outcome)]
    findings = Findings(pages=pages, notes=outcome.notes)
    if outcome.outcomes is not None:
        findings = distribution(outcome.outcomes, outcome.triangle.reserve_title) + findings
    findings += outcome.describe()
    findings += cash_flow_findings(outcome, method.discount)
    if "prior" in triangle.companions:
        findings += _roll_forward(method, triangle, outcome, seed, progress)
    if method.hold_out:
        findings += _back_test(method, triangle, outcome, seed, progress)
    return scoped(findings, triangle.segment)


def _roll_forward(
    method: ReservingModel, triangle: Triangle, projection: Projection, seed: int, progress: Progress
) -> Findings:
    try:
        last_quarters = _project(method.as_it_was(triangle.segment), triangle.companions["prior"], seed, progress)
    except InputError as error:
        text = f"Last quarter's triangle could not be projected, so nothing is rolled forward. {error}"
        return Findings(notes=[warning(text)])
    return roll_forward_findings(last_quarters, projection)


def _back_test(
    method: ReservingModel, triangle: Triangle, projection: Projection, seed: int, progress: Progress
) -> Findings:
    try:
        earlier = _project(method, held_back(triangle, method.hold_out), seed, progress)
    except InputError as error:
        raise InputError(f"Without its last {method.hold_out} diagonals: {error}", "hold_out") from None
    return back_test_findings(earlier, projection, method.hold_out)
