"""Running a reserving method on one triangle, or on every segment of a book."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from engine.core.errors import InputError, listing, unknown
from engine.core.progress import Progress
from engine.core.recipe import Recipe, checked
from engine.core.results import Findings, Page, Table, Tool, column, info, metric, warning
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption
from engine.reserving.checks import check_finite, check_size, remarks
from engine.reserving.methods.loss_ratios import premium_is_to_date
from engine.reserving.model import ReservingModel
from engine.reserving.pages.distribution import distribution
from engine.reserving.pages.movement import back_test, cash_flows, roll_forward
from engine.reserving.pages.projection import curves_page, reserves_page, triangle_pages
from engine.reserving.pages.totals import segment_findings, totals
from engine.reserving.projection import Projection

FORGET = Tool(key="apply", label="Forget them all", about="Take these assumptions out of the run.")


@dataclass(frozen=True)
class ReservingRun:
    # As it was fitted, with the address of each assumption written out.
    recipe: Recipe
    findings: Findings


def run_reserving(
    model: ReservingModel,
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    preview: Callable[[Findings], None],
    previous: Recipe | None = None,
) -> ReservingRun:
    """`previous` is the recipe of the fit that this one replaces."""
    started = perf_counter()
    book = build_book(dataset, recipe.data, recipe.roles)
    triangles = list(book.triangles.values())
    addressed = _addressed(model, recipe, previous, dataset, triangles)
    if addressed != model:
        model = addressed
        recipe = recipe.but(options=model.as_options())
    focus = _focus(model, triangles)
    outcomes = _project_all(model, book, recipe.seed, progress)
    seconds = perf_counter() - started
    projections = [outcome for outcome in outcomes if isinstance(outcome, Projection)]
    if not projections:
        raise InputError(f"No segment could be projected. In {triangles[0].segment}: {outcomes[0]}")
    findings = Findings(
        metrics=totals(projections, len(outcomes)), notes=[info(_heading(book, projections)), *book.notes]
    )
    if book.segment_names:
        findings += segment_findings(book, outcomes)
    if focus is not None:
        shown = outcomes[focus]
        label = triangles[focus].segment
        if isinstance(shown, str):
            detail = Findings(notes=[warning(shown)])
        else:
            method = model.for_segment(label)
            if progress.preview and (first_pages := method.first_pages(triangles[focus])):
                preview(_scoped(Findings(pages=first_pages), label))
            detail = _scoped(_detail(method, triangles[focus], shown, recipe.seed, progress), label)
        findings += _as_one_of_many(detail, label) if len(outcomes) > 1 else detail
    findings += _strays(model, triangles)
    if foreign := model.foreign_options():
        findings += Findings(notes=[warning(f"This method has no such settings, so it ignores: {listing(foreign)}.")])
    findings += Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        assumptions=[*book.understood, *model.assumptions()],
    )
    return ReservingRun(recipe, findings)


def _addressed(
    model: ReservingModel, recipe: Recipe, previous: Recipe | None, dataset: Dataset, triangles: list[Triangle]
) -> ReservingModel:
    """What the last fit chose without an address was meant for the triangles that it read."""
    if previous and previous.model == recipe.model and (previous.roles, previous.data) != (recipe.roles, recipe.data):
        # The data may have changed so that the last fit's reading no longer works.
        with suppress(InputError):
            before = list(build_book(dataset, previous.data, previous.roles).triangles.values())
            model = model.moved_on(checked(type(model), previous.options), before, triangles)
    return model.pinned(triangles)


def _focus(model: ReservingModel, triangles: list[Triangle]) -> int | None:
    """The position of the segment whose own pages are shown."""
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


def _project_all(model: ReservingModel, book: Book, seed: int, progress: Progress) -> list[Projection | str]:
    """Each segment's projection, or the reason why it has none."""
    triangles = list(book.triangles.values())

    def attempt(triangle: Triangle) -> Projection | str:
        try:
            return _project(model.for_segment(triangle.segment), triangle, seed, progress)
        except BadAssumption as error:
            if not triangle.segment:
                raise
            raise BadAssumption(f"In {triangle.segment}: {error}", error.field) from None
        except InputError as error:
            if not book.segment_names:
                raise
            return str(error)

    done: dict[int, Projection | str] = {}
    if len(triangles) > 1:
        for at, projection in model.project_together(triangles):
            progress.check()
            done[at] = projection
    rest = [at for at in range(len(triangles)) if at not in done]
    done |= zip(rest, progress.share(attempt, [triangles[at] for at in rest], "Triangle"), strict=True)
    outcomes = [done[at] for at in range(len(triangles))]
    for outcome in outcomes:
        if isinstance(outcome, Projection):
            outcome.notes.extend(remarks(outcome))
    return outcomes


def _heading(book: Book, projections: list[Projection]) -> str:
    triangle = projections[0].triangle
    measure = f"{triangle.basis} figures" if triangle.basis else "figures"
    source = f" of '{triangle.column}'" if triangle.column else ""
    when = f"at {book.valuation.day} {book.valuation:%B %Y}" if book.valuation else "at the latest diagonal"
    return f"Projected from the {measure}{source} {when}."


def _scoped(findings: Findings, label: str) -> Findings:
    return findings.model_copy(update={"pages": [page.model_copy(update={"scope": label}) for page in findings.pages]})


def _as_one_of_many(detail: Findings, label: str) -> Findings:
    metrics = [
        figure.model_copy(update={"key": f"segment_{figure.key}", "title": f"{label}: {figure.title}"})
        for figure in detail.metrics
    ]
    return detail.model_copy(update={"metrics": metrics}) + Findings(
        notes=[info(f"The tabs after Segments show {label}.")]
    )


def _strays(model: ReservingModel, triangles: list[Triangle]) -> Findings:
    """The assumptions whose address is not in the data."""
    tidied, strays = model.without_strays(triangles)
    if not strays:
        return Findings()
    change = json.dumps({"options": dict.fromkeys(model.as_options()) | tidied.as_options()})
    columns = [
        column("assumption", "Assumption", "text", strays),
        column("recipe", "Recipe", "text", [change, *[None] * (len(strays) - 1)]).hidden(),
    ]
    table = Table(key="not_applied", title="Assumptions whose address is not in this run", columns=columns)
    text = f"These selections name nothing in this run, and have no effect: {listing(strays)}."
    return Findings(notes=[warning(text)], pages=[Page(tab="Not applied", tables=[table], tools=[FORGET])])


def _detail(
    method: ReservingModel, triangle: Triangle, projection: Projection, seed: int, progress: Progress
) -> Findings:
    """The pages of one segment. `triangle` is as it was read, which a method may have restated."""
    findings = Findings(
        pages=[reserves_page(projection), *triangle_pages(projection), curves_page(projection)], notes=projection.notes
    )
    if projection.outcomes is not None:
        findings = distribution(projection.outcomes, projection.triangle.reserve_title) + findings
    findings += projection.describe() + cash_flows(projection, method.discount)
    if (prior := triangle.companions.get("prior")) is not None:
        try:
            findings += roll_forward(_project(method.as_it_was(triangle.segment), prior, seed, progress), projection)
        except InputError as error:
            text = f"Last quarter's triangle could not be projected, so nothing is rolled forward. {error}"
            findings += Findings(notes=[warning(text)])
    if method.hold_out:
        try:
            earlier = _project(method, _held_back(triangle, method.hold_out), seed, progress)
        except InputError as error:
            raise InputError(f"Without its last {method.hold_out} diagonals: {error}", "hold_out") from None
        findings += back_test(earlier, projection, method.hold_out)
    return findings


def _held_back(triangle: Triangle, diagonals: int) -> Triangle:
    """The triangle as it stood some periods ago, with only the premium that was earned by then."""
    earlier = triangle.earlier(diagonals)
    check_size(earlier)
    if earlier.premium is None or not premium_is_to_date(triangle):
        return earlier
    elapsed_now = triangle.elapsed[np.isin(triangle.starts, earlier.starts)]
    return replace(earlier, premium=earlier.premium * earlier.elapsed / elapsed_now)
