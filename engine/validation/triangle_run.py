"""Running a reserving method on one triangle, or on every segment of a book."""

from time import perf_counter

import numpy as np

from engine.data.dataset import Dataset
from engine.data.triangle import Book, Triangle, build_book
from engine.errors import InputError, counted, listing
from engine.models.contract import ReservingModel
from engine.progress import Progress
from engine.recipe import Recipe
from engine.reserving.projection import Projection, projection_pages
from engine.results import Findings, Metric, Page, Table, column, info, metric, warning


def run_triangles(model: ReservingModel, recipe: Recipe, dataset: Dataset, progress: Progress) -> Findings:
    started = perf_counter()
    book = build_book(dataset, recipe.data, recipe.roles)

    def project(triangle: Triangle) -> Projection:
        if len(triangle.origins) < 2 or len(triangle.ages) < 2:
            raise InputError("A triangle needs figures for at least two origins and two ages. Check the data.")
        return model.project(triangle, recipe.seed, progress)

    outcomes: list[Projection | str] = []
    for at, triangle in enumerate(book.triangles.values()):
        progress.report(f"Triangle {at + 1:,} of {len(book.triangles):,}", at / len(book.triangles))
        try:
            outcomes.append(project(triangle))
        except InputError as error:
            if not book.segment_names:
                raise
            outcomes.append(str(error))
    seconds = perf_counter() - started
    projections = [outcome for outcome in outcomes if isinstance(outcome, Projection)]
    if not projections:
        raise InputError(f"No segment could be projected. In the first: {outcomes[0]}")
    first = projections[0]
    findings = Findings(metrics=_totals(projections), notes=book.notes)
    if book.segment_names:
        findings += _segments(book, outcomes, first.triangle.reserve_title)
    if len(outcomes) == 1:
        findings += Findings(pages=projection_pages(first), notes=first.notes) + first.describe()
    return findings + Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        assumptions=[
            ("Figures as read", "cumulative" if book.was_cumulative else "incremental"),
            ("Basis", first.triangle.basis or "not stated"),
            *model.assumptions(),
        ],
    )


def _totals(projections: list[Projection]) -> list[Metric]:
    latest = sum(own.triangle.latest.sum() for own in projections)
    ultimate = sum(own.ultimates.sum() for own in projections)
    return [
        metric("latest", "Latest", "money", latest),
        metric("ultimate", "Ultimate", "money", ultimate),
        metric("reserve", projections[0].triangle.reserve_title, "money", ultimate - latest),
        metric("reserve_se", "Standard error", "money", np.sqrt(sum(own.total_error**2 for own in projections))),
    ]


def _segments(book: Book, outcomes: list[Projection | str], title: str) -> Findings:
    done = [outcome if isinstance(outcome, Projection) else None for outcome in outcomes]
    latest = np.array([triangle.latest.sum() for triangle in book.triangles.values()])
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
        column("note", "Note", "text", [remark or None for remark in remarks]),
    ]
    notes = []
    if len(outcomes) > 1 and any(own and own.errors is not None for own in done):
        notes.append(info("A total standard error takes the segments as independent, and needs one from each."))
    if failed := [" ".join(key) for key, own in zip(book.triangles, done, strict=True) if own is None]:
        notes.append(
            warning(
                f"The totals leave out {counted(len(failed), 'segment')} that could not be projected, with latest "
                f"{latest[np.isnan(ultimates)].sum():,.0f}: {listing(failed)}. The Segments table says why."
            )
        )
    return Findings(
        pages=[Page(tab="Segments", tables=[Table(key="segments", title="Segments", columns=columns)])], notes=notes
    )
