"""Running a reserving method on one triangle, or on every segment of a book."""

import json
from collections.abc import Callable
from time import perf_counter

import numpy as np

from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.errors import InputError, counted, listing, unknown
from engine.models.contract import ReservingModel
from engine.progress import Progress
from engine.recipe import Recipe
from engine.reserving.distribution import FAN, distribution
from engine.reserving.movement import back_test, cash_flows, roll_forward
from engine.reserving.projection import Projection, curves_page, reserves_page, total_of, triangle_pages
from engine.results import Findings, Metric, Page, Table, Tool, column, info, metric, warning

OPEN = Tool(key="apply", label="Open", about="Show the selected segment's own pages.", least_rows=1)


def run_triangles(
    model: ReservingModel, recipe: Recipe, dataset: Dataset, progress: Progress, preview: Callable[[Findings], None]
) -> Findings:
    started = perf_counter()
    book = build_book(dataset, recipe.data, recipe.roles)
    labels = [triangle.segment for triangle in book.triangles.values()]
    if model.segment and model.segment not in labels:
        raise unknown("segment", model.segment, labels, "segment")
    focus = labels.index(model.segment) if model.segment else 0 if len(labels) == 1 else None

    def project(triangle: Triangle, method: ReservingModel = model) -> Projection:
        if len(triangle.origins) < 2 or len(triangle.ages) < 2:
            raise InputError("A triangle needs figures for at least two origins and two ages. Check the data.")
        projection = method.project(triangle, recipe.seed, progress)
        for row in np.flatnonzero(~np.isfinite(projection.ultimates))[:1]:
            raise InputError(
                f"This method gives no finite ultimate for origin {triangle.origins[row]}. Use the chain ladder."
            )
        return projection

    def scoped(findings: Findings) -> Findings:
        return findings.model_copy(
            update={"pages": [page.model_copy(update={"scope": labels[focus or 0]}) for page in findings.pages]}
        )

    def attempt(triangle: Triangle) -> Projection | str:
        try:
            return project(triangle)
        except InputError as error:
            if not segmented:
                raise
            return str(error)

    triangles, segmented = list(book.triangles.values()), bool(book.segment_names)
    done: dict[int, Projection | str] = {}
    for at, projection in model.project_together(triangles) if triangles[1:] else ():
        progress.check()
        done[at] = projection
    rest = [at for at in range(len(triangles)) if at not in done]
    done |= zip(rest, progress.share(attempt, [triangles[at] for at in rest], "Triangle"), strict=True)
    outcomes = [done[at] for at in range(len(triangles))]
    seconds = perf_counter() - started
    if (
        focus is not None
        and progress.preview
        and not isinstance(outcomes[focus], str)
        and (first_pages := model.first_pages(triangles[focus]))
    ):
        preview(scoped(Findings(pages=first_pages)))
    projections = [outcome for outcome in outcomes if isinstance(outcome, Projection)]
    if not projections:
        raise InputError(f"No segment could be projected. In the first: {outcomes[0]}")
    first = projections[0].triangle
    findings = Findings(metrics=_totals(projections, live=len(outcomes) == 1), notes=book.notes)
    if strays := model.stray_choices(triangles):
        text = f"These selections name no segment, origin or age of the data, and have no effect: {listing(strays)}."
        findings += Findings(notes=[warning(text)])
    if book.segment_names:
        findings += _segments(book, outcomes, first.reserve_title)
    if focus is not None:
        shown = outcomes[focus]
        detail = Findings(notes=[warning(shown)]) if isinstance(shown, str) else scoped(_detail(model, shown, project))
        if len(outcomes) > 1:
            metrics = [
                own.model_copy(update={"key": f"segment_{own.key}", "title": f"{labels[focus]}: {own.title}"})
                for own in detail.metrics
            ]
            detail = detail.model_copy(update={"metrics": metrics}) + Findings(
                notes=[info(f"The tabs after Segments show {labels[focus]}.")]
            )
        findings += detail
    return findings + Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        assumptions=[
            ("Figures as read", "cumulative" if book.was_cumulative else "incremental"),
            ("Basis", first.basis or "not stated"),
            *model.assumptions(),
        ],
    )


def _detail(
    model: ReservingModel, projection: Projection, project: Callable[[Triangle, ReservingModel], Projection]
) -> Findings:
    triangle, own = projection.triangle, projection.describe()
    findings = Findings(
        pages=[reserves_page(projection), *triangle_pages(projection), curves_page(projection)], notes=projection.notes
    )
    if projection.outcomes is not None:
        findings = distribution(projection.outcomes, triangle.reserve_title) + findings
    findings += own + cash_flows(projection, model.discount)
    if (prior := triangle.companions.get("prior")) is not None:
        try:
            findings += roll_forward(project(prior, model.as_it_was()), projection)
        except InputError as error:
            findings += Findings(
                notes=[
                    warning(f"Last quarter's triangle could not be projected, so nothing is rolled forward. {error}")
                ]
            )
    if model.hold_out:
        findings += back_test(project(triangle.earlier(model.hold_out), model), projection, model.hold_out)
    return findings


def _totals(projections: list[Projection], live: bool) -> list[Metric]:
    latest = sum(own.triangle.latest.sum() for own in projections)
    ultimate = sum(own.ultimates.sum() for own in projections)
    amounts = {
        "latest": ("Latest", latest),
        "ultimate": ("Ultimate", ultimate),
        "reserve": (projections[0].triangle.reserve_title, ultimate - latest),
    }
    return [
        *(
            metric(key, title, "money", value, total_of(key) if live and projections[0].live else "")
            for key, (title, value) in amounts.items()
        ),
        metric("reserve_se", "Standard error", "money", np.sqrt(sum(own.total_error**2 for own in projections))),
    ]


def _segments(book: Book, outcomes: list[Projection | str], title: str) -> Findings:
    done = [outcome if isinstance(outcome, Projection) else None for outcome in outcomes]
    latest = np.array(
        [(own.triangle if own else each).latest.sum() for own, each in zip(done, book.triangles.values(), strict=True)]
    )
    ultimates = np.array([own.ultimates.sum() if own else np.nan for own in done])
    remarks = [own if isinstance(own, str) else " ".join(note.text for note in own.notes) for own in outcomes]
    columns = [
        *(
            column(name, name, "text", [key[at] for key in book.triangles])
            for at, name in enumerate(book.segment_names)
        ),
        column("latest", "Latest", "money", latest, latest.sum()),
        column("ultimate", "Ultimate", "money", ultimates, np.nansum(ultimates)),
        column("reserve", title, "money", ultimates - latest, np.nansum(ultimates - latest)),
        column("reserve_se", "Standard error", "money", [own.total_error if own else None for own in done]),
    ]
    if any(own and own.outcomes is not None for own in done):
        spreads = np.array(
            [
                np.quantile(own.outcomes, FAN) if own and own.outcomes is not None else np.full(len(FAN), np.nan)
                for own in done
            ]
        )
        columns += [
            column(f"ultimate_p{round(100 * level):02}", f"Ultimate, {level:.0%}", "money", latest + own)
            for level, own in zip(FAN, spreads.T, strict=True)
        ]
    columns.append(column("note", "Note", "text", [remark or None for remark in remarks]))
    columns.append(
        column(
            "recipe",
            "Recipe",
            "text",
            [json.dumps({"options": {"segment": own.segment}}) for own in book.triangles.values()],
        ).hidden()
    )
    notes = []
    if len(outcomes) > 1 and any(own and own.errors is not None for own in done):
        notes.append(info("A total standard error takes the segments as independent, and needs one from each."))
    if failed := [triangle.segment for triangle, own in zip(book.triangles.values(), done, strict=True) if own is None]:
        notes.append(
            warning(
                f"The totals leave out {counted(len(failed), 'segment')} that could not be projected, with latest "
                f"{latest[np.isnan(ultimates)].sum():,.0f}: {listing(failed)}. The Segments table says why."
            )
        )
    return Findings(
        pages=[Page(tab="Segments", tables=[Table(key="segments", title="Segments", columns=columns)], tools=[OPEN])],
        notes=notes,
    )
