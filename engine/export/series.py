"""What each kind of mark looks like, said once for the window, the report and the workbook."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

from engine.core.formats import BACKDROP, PALETTE
from engine.core.results import Cell, Chart, Findings, Mark, Table

# On paper and in Excel. The window takes these three from its theme.
INK = "#1C2530"
QUIET = "#5F6B78"
GRID = "#E3E6EA"
LABEL_FILL = "#EAF3FA"
# From this many points, or curves, they are drawn finer.
MANY_POINTS = 40
MANY_CURVES = 25


@dataclass(frozen=True)
class MarkStyle:
    """A renderer draws the six shapes, and reads the rest from here."""

    shape: Literal["line", "symbols", "bars", "waterfall", "links", "labels"]
    # What stands for it in a legend that is made of text.
    sign: str = "━"
    symbol: Literal["circle", "plus"] = "circle"
    dashed: bool = False
    hollow: bool = False
    tiny: bool = False
    # Wide, grey and behind the rest, as an earlier fit is.
    faint: bool = False

    @property
    def is_diagram(self) -> bool:
        """Whether it is part of a tree or a biplot, which no legend names."""
        return self.shape in ("links", "labels")


STYLES = {
    "line": MarkStyle("line"),
    "fan": MarkStyle("line"),
    "dashed": MarkStyle("line", sign="╍", dashed=True),
    "ghost": MarkStyle("line", faint=True),
    "points": MarkStyle("symbols", sign="●"),
    "trace": MarkStyle("symbols", sign="●", tiny=True),
    "crosses": MarkStyle("symbols", sign="+", symbol="plus"),
    "rings": MarkStyle("symbols", sign="○", hollow=True),
    "bars": MarkStyle("bars", sign="■"),
    "waterfall": MarkStyle("waterfall", sign="■"),
    "links": MarkStyle("links"),
    "labels": MarkStyle("labels"),
}


@dataclass(frozen=True)
class Series:
    """A mark as it is drawn on its chart. Sizes are in pixels."""

    mark: Mark
    style: MarkStyle
    colour: str
    # Marks of one colour share an entry in the legend, which the first of them gives.
    first_of_colour: bool
    line_width: int
    symbol_size: float

    @property
    def is_named(self) -> bool:
        """Whether it has an entry in the legend."""
        return self.first_of_colour and not self.style.is_diagram


def series_of(chart: Chart, table: Table) -> list[Series]:
    """The chart's marks, in the order that they are drawn."""
    palette_places: dict[int | str, int] = {}
    places_of_runs = {mark.palette_place for mark in chart.marks}
    series = []
    for mark in chart.marks:
        style = STYLES[mark.kind]
        group = mark.y if mark.colour is None else mark.colour
        first_of_colour = group not in palette_places
        if mark.backdrop:
            colour = BACKDROP
        else:
            taken = {*palette_places.values(), *places_of_runs}
            free = next(place for place in count() if place not in taken)
            place = palette_places.setdefault(group, free if mark.palette_place is None else mark.palette_place)
            colour = PALETTE[place % len(PALETTE)]
        series.append(
            Series(
                mark=mark,
                style=style,
                colour=BACKDROP if style.faint else colour,
                first_of_colour=first_of_colour,
                line_width=_line_width(mark, style, len(chart.marks)),
                symbol_size=_symbol_size(mark, style, table.rows),
            )
        )
    return series


def _line_width(mark: Mark, style: MarkStyle, curves: int) -> int:
    if style.faint:
        return 6
    if style.shape == "links" or (curves < MANY_CURVES and mark.framed):
        return 2
    return 1


def _symbol_size(mark: Mark, style: MarkStyle, points: int) -> float:
    if mark.heat or style.hollow:
        return 10
    if style.tiny:
        return 3
    return 8 if points < MANY_POINTS else 5


def in_run_colours(findings: Findings, places: Mapping[str, int]) -> Findings:
    """With each mark that stands for a run in that run's colour. `places` in the palette are by the runs' names.

    A run that has no place yet takes the first that is free, and keeps it on every page.
    """
    of_runs = [mark for page in findings.pages if page.chart for mark in page.chart.marks if mark.run]
    known = {mark.run: places.get(mark.run, mark.palette_place) for mark in of_runs}
    taken = set(known.values())
    free = (place for place in count() if place not in taken)
    places = {run: next(free) if place is None else place for run, place in known.items()}
    pages = []
    for page in findings.pages:
        if page.chart and any(mark.run for mark in page.chart.marks):
            marks = [mark.model_copy(update={"palette_place": places.get(mark.run)}) for mark in page.chart.marks]
            page = page.model_copy(update={"chart": page.chart.model_copy(update={"marks": marks})})
        pages.append(page)
    return findings.model_copy(update={"pages": pages})


def backdrop_of(chart: Chart) -> Mark | None:
    """The mark, such as exposure, that stands behind the rest on an axis of its own."""
    return next((mark for mark in chart.marks if mark.backdrop), None)


def verticals(chart: Chart, table: Table) -> list[tuple[str, Cell]]:
    """The label and the place of each guide, and of the handle where it stands."""
    lines: list[tuple[str, Cell]] = [(guide.label, guide.x) for guide in chart.guides]
    if chart.handle:
        lines.append((chart.handle.label, table[chart.x].values[chart.handle.row]))
    return lines
