"""The figures of a whole book, and the table of its segments."""

import json

import numpy as np

from engine.core.errors import counted, listing
from engine.core.results import Column, Findings, Metric, Note, Page, Table, Tool, column, info, metric, warning
from engine.data.book import Book
from engine.reserving.checks import is_part_way
from engine.reserving.methods.completing import occurred
from engine.reserving.pages.booking import SPLIT_TITLES, booked_title
from engine.reserving.pages.distribution import FAN
from engine.reserving.pages.grids import total_of
from engine.reserving.projection import Projection

OPEN = Tool(key="apply", label="Open", about="Show the selected segment's own pages.", least_rows=1)


def _occurred_reserve(projection: Projection) -> float:
    triangle = projection.triangle
    return float((occurred(triangle, projection.ultimates / projection.cover) - triangle.latest).sum())


def totals(projections: list[Projection], segments: int) -> list[Metric]:
    """Over the segments that could be projected. A title says so where that is not all of them."""
    title = projections[0].triangle.reserve_title
    live = segments == 1 and projections[0].live is not None
    scope = f" ({len(projections):,} of {segments:,} segments)" if len(projections) < segments else ""
    latest = sum(projection.triangle.latest.sum() for projection in projections)
    ultimate = sum(projection.ultimates.sum() for projection in projections)
    whole_periods = any(is_part_way(projection.triangle) and projection.cover[-1] == 1 for projection in projections)
    reserve_title = f"{title}, with losses still to occur" if whole_periods else title
    amounts = {
        "latest": ("Latest", latest),
        "ultimate": ("Ultimate", ultimate),
        "reserve": (reserve_title, ultimate - latest),
    }
    metrics = [
        metric(key, name + scope, "money", amount, total_of(key) if live else "")
        for key, (name, amount) in amounts.items()
    ]
    error = np.sqrt(sum(projection.total_error**2 for projection in projections))
    metrics.append(metric("reserve_se", f"Standard error{scope}", "money", error))
    if whole_periods:
        to_date = sum(map(_occurred_reserve, projections))
        metrics.append(metric("occurred_reserve", f"{title}, on losses to date{scope}", "money", to_date))
    if segments > 1 and all(projection.split for projection in projections):
        for key in SPLIT_TITLES:
            amount = sum(projection.split[key].sum() for projection in projections)
            metrics.append(metric(key, booked_title(key) + scope, "money", amount))
    return metrics


def segment_findings(book: Book, outcomes: list[Projection | str]) -> Findings:
    """`outcomes` holds each segment's projection, or the reason why it has none."""
    done = [outcome if isinstance(outcome, Projection) else None for outcome in outcomes]
    triangles = list(book.triangles.values())
    title = next(filter(None, done)).triangle.reserve_title
    read = zip(done, triangles, strict=True)
    latest = np.array([(projection.triangle if projection else triangle).latest.sum() for projection, triangle in read])
    ultimates = np.array([projection.ultimates.sum() if projection else np.nan for projection in done])
    errors = [projection.total_error if projection else None for projection in done]
    remarks = [
        outcome if isinstance(outcome, str) else " ".join(note.text for note in outcome.notes) for outcome in outcomes
    ]
    openers = [json.dumps({"options": {"segment": triangle.segment}}) for triangle in triangles]
    columns = [
        *(
            column(name, name, "text", [key[at] for key in book.triangles])
            for at, name in enumerate(book.segment_names)
        ),
        column("latest", "Latest", "money", latest, latest.sum()),
        column("ultimate", "Ultimate", "money", ultimates, np.nansum(ultimates)),
        column("reserve", title, "money", ultimates - latest, np.nansum(ultimates - latest)),
        *_split_columns(done, title),
        column("reserve_se", "Standard error", "money", errors),
        *_range_columns(done),
        column("note", "Note", "text", [remark or None for remark in remarks]),
        column("recipe", "Recipe", "text", openers).hidden(),
    ]
    page = Page(tab="Segments", tables=[Table(key="segments", title="Segments", columns=columns)], tools=[OPEN])
    failed = np.isnan(ultimates)
    notes = _segment_notes(done) if len(outcomes) > 1 else []
    if failed.any():
        labels = [triangle.segment for triangle, left_out in zip(triangles, failed, strict=True) if left_out]
        text = f"The totals leave out {counted(len(labels), 'segment')} that could not be projected"
        text += f", with latest {latest[failed].sum():,.0f}: {listing(labels)}. The Segments table says why."
        notes.insert(0, warning(text))
    return Findings(pages=[page], notes=notes)


def _split_columns(done: list[Projection | None], reserve_title: str) -> list[Column]:
    if not any(projection and projection.split for projection in done):
        return []
    columns = []
    for key, title in SPLIT_TITLES.items():
        amounts = np.array([each.split[key].sum() if each and each.split else np.nan for each in done])
        amount = column(key, title, "money", amounts, np.nansum(amounts))
        # One of the three is the reserve itself.
        columns.append(amount.hidden() if title == reserve_title else amount)
    return columns


def _range_columns(done: list[Projection | None]) -> list[Column]:
    if not any(projection and projection.outcomes is not None for projection in done):
        return []
    ultimates = np.full((len(done), len(FAN)), np.nan)
    for row, projection in enumerate(done):
        if projection and projection.outcomes is not None:
            ultimates[row] = projection.triangle.latest.sum() + np.quantile(projection.outcomes, FAN)
    return [
        column(f"ultimate_p{round(100 * level):02}", f"Ultimate, {level:.0%}", "money", amounts)
        for level, amounts in zip(FAN, ultimates.T, strict=True)
    ]


def _segment_notes(done: list[Projection | None]) -> list[Note]:
    projections = list(filter(None, done))
    notes = []
    warned = [each.triangle.segment for each in projections if any(note.level == "warning" for note in each.notes)]
    if warned:
        notes.append(
            warning(f"Read the Note in the Segments table for {counted(len(warned), 'segment')}: {listing(warned)}.")
        )
    if any(projection.errors is not None for projection in projections):
        notes.append(info("A total standard error takes the segments as independent, and needs one from each."))
    return notes
