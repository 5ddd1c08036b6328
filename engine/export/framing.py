"""Where a chart's marks, ticks and names go, worked out once for the window and the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Mark, Table
from engine.export.series import STYLES, Series
from engine.export.waterfall import waterfall_of

MOST_IN_LEGEND = 5
MOST_NAMES = 14
# A line with more points than this has its interval shaded, as so many whiskers would hide it.
MOST_WHISKERS = 30
# The share of the distance between two categories that their bars fill.
BAR_SHARE = 0.72
# The room left beyond the outermost category, or box of a diagram.
CATEGORY_MARGIN = 0.6
Span = tuple[float, float]


def numbers(table: Table, key: str) -> Array:
    """A column, with NaN for its blanks."""
    return np.array(table[key].values, float)


def positions(chart: Chart, table: Table) -> Array:
    """Where each row stands along the x axis. Categories are numbered from 0."""
    if table[chart.x].meaning == "text":
        return np.arange(table.rows, dtype=float)
    return numbers(table, chart.x)


def runs_backwards(chart: Chart, xs: Array) -> bool:
    """A path runs from the simplest model to the fullest, and its curves are named where they end."""
    return bool(chart.axes and not chart.rising and xs[0] > xs[-1])


def x_span(chart: Chart, table: Table) -> Span:
    """The range of the x axis."""
    xs = positions(chart, table)
    if table[chart.x].meaning == "text" or not chart.axes:
        margin = CATEGORY_MARGIN
    else:
        margin = 0.02 * np.ptp(xs) or 1
    return xs.min() - margin, xs.max() + margin


def y_span(chart: Chart, table: Table) -> Span:
    """The range of the y axis."""
    low, high = _extremes(chart, table)
    if not chart.axes:
        margin = CATEGORY_MARGIN
    elif high - low > 1e-9 * abs(high):
        margin = 0.06 * (high - low)
    else:
        margin = 0.1 * abs(high) or 1
    if chart.horizontal and low == 0:
        return low, high + margin
    return low - margin, high + margin


def _extremes(chart: Chart, table: Table) -> Span:
    """The lowest and highest values to show. An interval far wider than the values themselves may run off the chart."""
    front = [mark for mark in chart.marks if not mark.backdrop]
    if front and front[0].kind == "waterfall":
        return waterfall_of(front[0], table).span
    values = np.concatenate([np.empty(0), *(numbers(table, mark.y) for mark in front if mark.framed)])
    values = values[~np.isnan(values)]
    if len(values) == 0 or any(STYLES[mark.kind].shape == "bars" for mark in front):
        values = np.append(values, 0)
    low = values.min()
    high = values.max()
    reach = max(high - low, 0.5 * abs(high))
    for mark in front:
        y = numbers(table, mark.y)
        if not mark.framed:
            near = y[np.abs(y - (low + high) / 2) < 1.2 * reach]
            low = near.min(initial=low)
            high = near.max(initial=high)
        elif mark.below:
            lowest_end = np.fmin.reduce(y - numbers(table, mark.below), initial=low)
            highest_end = np.fmax.reduce(y + numbers(table, mark.above), initial=high)
            low = max(lowest_end, values.min() - reach)
            high = min(highest_end, values.max() + reach)
    return low, high


@dataclass(frozen=True)
class Pointer:
    """Stands at the `edge` of the y axis for a point that lies beyond it."""

    x: float
    edge: float
    upwards: bool


def pointers(chart: Chart, series: Series, table: Table, span: Span) -> list[Pointer]:
    """For the points that a chart does not make room for. A line shows for itself where it leaves."""
    if series.style.shape != "symbols" or series.mark.framed or chart.horizontal:
        return []
    low, high = span
    points = zip(positions(chart, table).tolist(), numbers(table, series.mark.y).tolist(), strict=True)
    return [Pointer(x, high if y > high else low, upwards=y > high) for x, y in points if y > high or y < low]


def backdrop_span(mark: Mark, table: Table) -> Span:
    """A backdrop has its own scale, and keeps to the lower half of the chart."""
    return 0, 2 * float(np.nanmax(numbers(table, mark.y))) or 1


def tick_step(span: Span, pixels: float, upright: bool, whole: bool) -> float:
    """The distance between ticks: 1, 2 or 5 times a power of ten, with room for each label."""
    if upright:
        label_pixels = 55
    else:
        label_pixels = max(90, 12 * len(widest_tick(span)))
    rough = abs(span[1] - span[0]) * label_pixels / max(pixels, label_pixels)
    rough = max(rough, 1 if whole else 1e-300)
    unit = 10 ** math.floor(math.log10(rough))
    return float(next(unit * multiple for multiple in (1, 2, 5, 10) if unit * multiple >= rough * 0.8))


def widest_tick(span: Span) -> str:
    """About the longest label that an axis will have."""
    return f"{max(map(abs, span)):,.0f}"


def tick_text(value: float, step: float, percent: bool) -> str:
    """With as many decimals as tell one tick from the next."""
    shown_step = step * 100 if percent else step
    decimals = max(0, -math.floor(math.log10(shown_step) + 1e-9))
    if decimals >= 9:
        return f"{value:.3g}"
    return f"{value:z,.{decimals}%}" if percent else f"{value:z,.{decimals}f}"


@dataclass(frozen=True)
class FittingLabels:
    """The positions of the labels that have room, and whether they alternate between two lines."""

    kept: list[int]
    staggered: bool


def fitting_labels(centres: Sequence[float], sizes: Sequence[float], may_stagger: bool) -> FittingLabels:
    """Crowded labels go on two lines if all then fit. Otherwise some are skipped."""
    on_one_line = _labels_with_room(centres, sizes, lines=1)
    if may_stagger and len(on_one_line) < len(centres):
        on_two_lines = _labels_with_room(centres, sizes, lines=2)
        if len(on_two_lines) == len(centres):
            return FittingLabels(kept=on_two_lines, staggered=True)
    gaps = np.diff(centres)
    if len(on_one_line) < len(centres) and gaps[0] > 0 and np.allclose(gaps, gaps[0]):
        # Evenly spaced categories are labelled at even steps.
        step = math.ceil(max(sizes) / gaps[0])
        return FittingLabels(kept=list(range(0, len(centres), step)), staggered=False)
    return FittingLabels(kept=on_one_line, staggered=False)


def _labels_with_room(centres: Sequence[float], sizes: Sequence[float], lines: int) -> list[int]:
    kept: list[int] = []
    line_ends = [-math.inf] * lines
    for index, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
        line = len(kept) % lines
        if centre - size / 2 >= line_ends[line]:
            line_ends[line] = centre + size / 2
            kept.append(index)
    return kept


def row_spacing(xs: Array) -> float:
    """The least distance between two rows along the x axis."""
    return float(np.abs(np.diff(xs)).min(initial=np.ptp(xs) or 1))


def bar_places(chart: Chart, mark: Mark, xs: Array) -> tuple[Array, float]:
    """The middle and the width of its bars, beside those of the chart's other marks."""
    if mark.backdrop:
        peers = [mark]
    else:
        peers = [peer for peer in chart.marks if STYLES[peer.kind].shape == "bars" and not peer.backdrop]
    width = BAR_SHARE / len(peers) * row_spacing(xs)
    return xs + width * (peers.index(mark) - (len(peers) - 1) / 2), width


@dataclass(frozen=True)
class Intervals:
    """The error bars of a mark's known points. They are drawn as one band if `shaded`."""

    x: Array
    y: Array
    below: Array
    above: Array
    shaded: bool


def intervals(mark: Mark, table: Table, xs: Array) -> Intervals:
    """Of a mark that has them, drawn at `xs`."""
    y = numbers(table, mark.y)
    known = ~np.isnan(y)
    return Intervals(
        x=xs[known],
        y=y[known],
        below=np.nan_to_num(numbers(table, mark.below))[known],
        above=np.nan_to_num(numbers(table, mark.above))[known],
        shaded=mark.kind == "fan" or (mark.kind == "line" and len(y) > MOST_WHISKERS),
    )


def link_lines(chart: Chart, mark: Mark, table: Table) -> tuple[Array, Array]:
    """The x and y of each link, with a gap after it. A tree has elbows, and the arrows of a biplot are straight."""
    keys = [column.key for column in table.columns]
    x = numbers(table, chart.x)
    y = numbers(table, mark.y)
    parent_x = numbers(table, keys[keys.index(chart.x) + 1])
    parent_y = numbers(table, keys[keys.index(mark.y) + 1])
    bend = parent_y if chart.axes else y
    gap = np.full(len(x), np.nan)
    return np.column_stack([parent_x, parent_x, x, gap]).ravel(), np.column_stack([parent_y, bend, y, gap]).ravel()


def curve_end(chart: Chart, mark: Mark, table: Table) -> float:
    """The last value of a curve, which may be made of several marks of one colour."""
    parts = [mark] if mark.colour is None else [part for part in chart.marks if part.colour == mark.colour]
    values = np.concatenate([numbers(table, part.y) for part in parts])
    known = values[~np.isnan(values)]
    return float(known[-1]) if len(known) else 0.0


def nudged_apart(ends: list[float], line: float, bottom: float) -> dict[int, float]:
    """The height of each curve's name, by its place in `ends`. The first curves get the room that there is."""
    in_view = [curve for curve, end in enumerate(ends) if 0 <= end <= bottom]
    named = in_view[: min(int(bottom // line), MOST_NAMES)]
    heights = {}
    height = -line / 2
    for rank, curve in enumerate(sorted(named, key=ends.__getitem__)):
        lowest_with_room_below = bottom - line * (len(named) - rank - 0.5)
        height = min(max(ends[curve], height + line), lowest_with_room_below)
        heights[curve] = height
    return heights
