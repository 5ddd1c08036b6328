"""The figures of a whole book, and the table of its segments."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.results import (
    Chart,
    Column,
    Findings,
    Mark,
    Metric,
    Note,
    Page,
    Table,
    Tool,
    column,
    info,
    metric,
    warning,
)
from engine.data.book import Book
from engine.reserving.checks import is_part_way
from engine.reserving.pages.distribution import FAN
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.projection import Projection, Refusal, projected

OPEN = Tool(key="apply", label="Open", about="Show the selected segment's own pages.", least_rows=1)
# The column that names a segment on a chart.
LABEL = "segment_label"
MOST_CHARTED = 100


def totals(outcomes: list[Projection | Refusal], links: Links, with_error: bool = True) -> list[Metric]:
    """Over the segments that could be projected. Unless `with_error`, the standard error is left to the range."""
    projections = projected(outcomes)
    title = projections[0].triangle.reserve_title

    def total(key: str, name: str, amount: float) -> Metric:
        formula = total_of(key, "segments" if len(outcomes) > 1 else "origins")
        return metric(key, name + coverage(outcomes), "money", amount, links.formula(formula))

    latest = sum(projection.triangle.latest.sum() for projection in projections)
    ultimate = sum(projection.ultimates.sum() for projection in projections)
    has_future_losses = any(
        is_part_way(projection.triangle) and projection.cover[-1] == 1 for projection in projections
    )
    reserve_title = f"{title}, with losses still to occur" if has_future_losses else title
    metrics = [
        total("latest", "Latest", latest),
        total("ultimate", "Ultimate", ultimate),
        total("reserve", reserve_title, ultimate - latest),
    ]
    if len(projections) < len(outcomes) and links.is_live:
        # The table's column also holds the segments that are left out.
        formula = f"{total_of('ultimate', 'segments')}-{total_of('reserve', 'segments')}"
        metrics[0] = metrics[0].model_copy(update={"formula": formula})
    if with_error:
        # The segments are taken as independent.
        error = np.sqrt(sum(projection.total_error**2 for projection in projections))
        metrics.append(metric("reserve_se", "Standard error" + coverage(outcomes), "money", error))
    if has_future_losses:
        to_date = sum(projection.occurred_reserve for projection in projections)
        metrics.append(metric("occurred_reserve", f"{title}, on losses to date{coverage(outcomes)}", "money", to_date))
    return metrics


def coverage(outcomes: list[Projection | Refusal]) -> str:
    """What a total's title adds, where it is not of all the segments."""
    count = len(projected(outcomes))
    return f" ({count:,} of {len(outcomes):,} segments)" if count < len(outcomes) else ""


def segment_findings(book: Book, outcomes: list[Projection | Refusal], links: Links) -> Findings:
    """The Segments tab, with a row for each outcome, and what the totals leave out."""
    columns = [*reserve_columns(outcomes, links), error_column(outcomes), *_range_columns(outcomes)]
    title = projected(outcomes)[0].triangle.reserve_title
    chart = Chart(title=f"{title} by segment", x=LABEL, y_title=title, marks=[Mark(kind="bars", y="reserve")])
    is_charted = 1 < len(outcomes) <= MOST_CHARTED
    table = segments_table(book, outcomes, columns)
    page = Page(tab="Segments", chart=chart if is_charted else None, tables=[table], tools=[OPEN])
    notes = left_out_notes(outcomes, "Segments")
    if len(outcomes) > 1:
        notes += _segment_notes(projected(outcomes))
    return Findings(pages=[page], notes=notes)


def segments_table(
    book: Book, outcomes: list[Projection | Refusal], figures: list[Column], with_info: bool = True
) -> Table:
    """Each segment's labels, figures and notes (or only its warnings), and the change of recipe that opens it."""
    openers = [json.dumps({"options": {"segment": triangle.segment}}) for triangle in book.triangles.values()]
    columns = [
        *label_columns(book.segment_names, list(book.triangles)),
        *(figure for figure in figures if not figure.for_drawing),
        column("note", "Note", "text", [_remark(outcome, with_info) for outcome in outcomes]),
        *(figure for figure in figures if figure.for_drawing),
        column(LABEL, "Segment", "text", [outcome.triangle.segment for outcome in outcomes]).hidden(),
        column("recipe", "Recipe", "text", openers).hidden(),
    ]
    return Table(key="segments", title="Segments", columns=columns)


def reserve_columns(outcomes: list[Projection | Refusal], links: Links) -> list[Column]:
    """Latest, ultimate and reserve, each linked to the line's own total."""
    latest = np.array([outcome.triangle.latest.sum() for outcome in outcomes])
    ultimates = _by_segment(outcomes, lambda projection: projection.ultimates.sum())
    figures = {
        "latest": ("Latest", latest),
        "ultimate": ("Ultimate", ultimates),
        "reserve": (projected(outcomes)[0].triangle.reserve_title, ultimates - latest),
    }
    return [
        linked_column(key, title, amounts, [links.into(outcome, total_of(key)) for outcome in outcomes], links)
        for key, (title, amounts) in figures.items()
    ]


def linked_column(
    key: str, title: str, amounts: Array, formulas: Sequence[str | None], links: Links, table: str = "segments"
) -> Column:
    """Money with its total, and with formulas where the lines' tables are there."""
    return links.live(column(key, title, "money", amounts, np.nansum(amounts)), [*formulas, total_of(key, table)])


def error_column(outcomes: list[Projection | Refusal]) -> Column:
    """Each segment's own standard error, which has no total."""
    errors = _by_segment(outcomes, lambda projection: projection.total_error)
    return column("reserve_se", "Standard error", "money", errors)


def _by_segment(outcomes: list[Projection | Refusal], figure: Callable[[Projection], float]) -> Array:
    """One figure of each projection, with NaN for a segment that has none."""
    return np.array([figure(outcome) if isinstance(outcome, Projection) else np.nan for outcome in outcomes])


def label_columns(names: Sequence[str], labels: Sequence[tuple[str, ...]]) -> list[Column]:
    """One for each segment column, from each row's labels."""
    return [column(name, name, "text", [row[position] for row in labels]) for position, name in enumerate(names)]


def _remark(outcome: Projection | Refusal, with_info: bool) -> str | None:
    if isinstance(outcome, Refusal):
        return outcome.reason
    return " ".join(note.text for note in outcome.notes if with_info or note.level == "warning") or None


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


def left_out_notes(outcomes: list[Projection | Refusal], tab: str) -> list[Note]:
    """What the totals leave out. The table on that `tab` says why."""
    left_out = [outcome.triangle for outcome in outcomes if isinstance(outcome, Refusal)]
    if not left_out:
        return []
    latest = sum(triangle.latest.sum() for triangle in left_out)
    labels = [triangle.segment for triangle in left_out]
    text = (
        f"The totals leave out {counted(len(labels), 'segment')} that could not be projected, "
        f"with latest {latest:,.0f}: {listing(labels)}. The {tab} table says why."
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
