"""The figures of a whole book, and the table of its segments."""

import json
from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.results import Column, Findings, Metric, Note, Page, Table, Tool, column, info, metric, warning
from engine.data.book import Book
from engine.reserving.checks import is_part_way
from engine.reserving.pages.booking import BOOKED_TITLES, SPLIT_TITLES
from engine.reserving.pages.distribution import FAN
from engine.reserving.pages.grids import total_of
from engine.reserving.projection import Projection, Refusal, projected

OPEN = Tool(key="apply", label="Open", about="Show the selected segment's own pages.", least_rows=1)
# The part of the split that is the reserve itself, on each basis.
RESERVE_IN_SPLIT = {"paid": "unpaid", "reported": "ibnr"}


def totals(projections: list[Projection], segment_count: int) -> list[Metric]:
    """Over the segments that could be projected. A title says so where that is not all of them."""
    title = projections[0].triangle.reserve_title
    is_live = segment_count == 1 and projections[0].live is not None
    scope = f" ({len(projections):,} of {segment_count:,} segments)" if len(projections) < segment_count else ""

    def total(key: str, name: str, amount: float, has_formula: bool = False) -> Metric:
        return metric(key, name + scope, "money", amount, total_of(key) if has_formula else "")

    latest = sum(projection.triangle.latest.sum() for projection in projections)
    ultimate = sum(projection.ultimates.sum() for projection in projections)
    # The segments are taken as independent.
    error = np.sqrt(sum(projection.total_error**2 for projection in projections))
    has_future_losses = any(
        is_part_way(projection.triangle) and projection.cover[-1] == 1 for projection in projections
    )
    reserve_title = f"{title}, with losses still to occur" if has_future_losses else title
    metrics = [
        total("latest", "Latest", latest, has_formula=is_live),
        total("ultimate", "Ultimate", ultimate, has_formula=is_live),
        total("reserve", reserve_title, ultimate - latest, has_formula=is_live),
        total("reserve_se", "Standard error", error),
    ]
    if has_future_losses:
        to_date = sum(projection.occurred_reserve for projection in projections)
        metrics.append(total("occurred_reserve", f"{title}, on losses to date", to_date))
    if segment_count > 1 and all(projection.split for projection in projections):
        for key, name in BOOKED_TITLES.items():
            metrics.append(total(key, name, sum(projection.split[key].sum() for projection in projections)))
    return metrics


def segment_findings(book: Book, outcomes: list[Projection | Refusal]) -> Findings:
    """The Segments tab, with a row for each outcome, and what the totals leave out."""
    projections = projected(outcomes)
    reserve_title = projections[0].triangle.reserve_title
    latest = np.array([outcome.triangle.latest.sum() for outcome in outcomes])
    ultimates = _by_segment(outcomes, lambda projection: projection.ultimates.sum())
    reserves = ultimates - latest
    errors = _by_segment(outcomes, lambda projection: projection.total_error)
    openers = [json.dumps({"options": {"segment": triangle.segment}}) for triangle in book.triangles.values()]
    columns = [
        *_label_columns(book),
        column("latest", "Latest", "money", latest, latest.sum()),
        column("ultimate", "Ultimate", "money", ultimates, np.nansum(ultimates)),
        column("reserve", reserve_title, "money", reserves, np.nansum(reserves)),
        *_split_columns(outcomes),
        column("reserve_se", "Standard error", "money", errors),
        *_range_columns(outcomes),
        column("note", "Note", "text", [_remark(outcome) for outcome in outcomes]),
        column("recipe", "Recipe", "text", openers).hidden(),
    ]
    page = Page(tab="Segments", tables=[Table(key="segments", title="Segments", columns=columns)], tools=[OPEN])
    notes = _left_out_notes(outcomes)
    if len(outcomes) > 1:
        notes += _segment_notes(projections)
    return Findings(pages=[page], notes=notes)


def _by_segment(outcomes: list[Projection | Refusal], figure: Callable[[Projection], float]) -> Array:
    """One figure of each projection, with NaN for a segment that has none."""
    return np.array([figure(outcome) if isinstance(outcome, Projection) else np.nan for outcome in outcomes])


def _label_columns(book: Book) -> list[Column]:
    columns = []
    for position, name in enumerate(book.segment_names):
        columns.append(column(name, name, "text", [labels[position] for labels in book.triangles]))
    return columns


def _remark(outcome: Projection | Refusal) -> str | None:
    if isinstance(outcome, Refusal):
        return outcome.reason
    return " ".join(note.text for note in outcome.notes) or None


def _split_columns(outcomes: list[Projection | Refusal]) -> list[Column]:
    projections = projected(outcomes)
    if not any(projection.split for projection in projections):
        return []
    already_shown = RESERVE_IN_SPLIT.get(projections[0].triangle.basis or "")

    def part(key: str) -> Column:
        amounts = _by_segment(outcomes, lambda projection: projection.split[key].sum() if projection.split else np.nan)
        shown = column(key, SPLIT_TITLES[key], "money", amounts, np.nansum(amounts))
        return shown.hidden() if key == already_shown else shown

    return [part(key) for key in SPLIT_TITLES]


def _range_columns(outcomes: list[Projection | Refusal]) -> list[Column]:
    if all(projection.outcomes is None for projection in projected(outcomes)):
        return []
    ultimates = np.full((len(outcomes), len(FAN)), np.nan)
    for row, outcome in enumerate(outcomes):
        if isinstance(outcome, Projection) and outcome.outcomes is not None:
            ultimates[row] = outcome.triangle.latest.sum() + np.quantile(outcome.outcomes, FAN)
    return [
        column(f"ultimate_p{round(100 * level):02}", f"Ultimate, {level:.0%}", "money", amounts)
        for level, amounts in zip(FAN, ultimates.T, strict=True)
    ]


def _left_out_notes(outcomes: list[Projection | Refusal]) -> list[Note]:
    left_out = [outcome.triangle for outcome in outcomes if isinstance(outcome, Refusal)]
    if not left_out:
        return []
    latest = sum(triangle.latest.sum() for triangle in left_out)
    labels = [triangle.segment for triangle in left_out]
    text = (
        f"The totals leave out {counted(len(labels), 'segment')} that could not be projected, "
        f"with latest {latest:,.0f}: {listing(labels)}. The Segments table says why."
    )
    return [warning(text)]


def _segment_notes(projections: list[Projection]) -> list[Note]:
    notes = []
    warned = [projection.triangle.segment for projection in projections if projection.has_warning]
    if warned:
        text = f"Read the Note in the Segments table for {counted(len(warned), 'segment')}: {listing(warned)}."
        notes.append(warning(text))
    if any(projection.errors is not None for projection in projections):
        notes.append(info("A total standard error takes the segments as independent, and needs one from each."))
    return notes
