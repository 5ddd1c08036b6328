"""Where a chart's marks, ticks and names go, worked out once for the window and the report."""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Mark, Table

MOST_IN_LEGEND = 5
MOST_NAMES = 14
Span = tuple[float, float]


def numbers(table: Table, key: str) -> Array:
    return np.array(table[key].values, float)


def positions(chart: Chart, table: Table) -> Array:
    return np.arange(table.rows, dtype=float) if table[chart.x].meaning == "text" else numbers(table, chart.x)


def runs_backwards(chart: Chart, xs: Array) -> bool:
    """A path runs from the simplest model to the fullest, and its curves are named where they end."""
    return bool(chart.axes and not chart.rising and xs[0] > xs[-1])


def frame(chart: Chart, table: Table) -> tuple[Span, Span]:
    """The ranges of x and y. An interval far wider than the values themselves may run off the chart."""
    front, xs = [mark for mark in chart.marks if not mark.backdrop], positions(chart, table)
    values = np.concatenate([np.empty(0), *(numbers(table, mark.y) for mark in front if mark.framed)])
    from_zero = any(mark.kind == "bars" for mark in front) or bool(np.isnan(values).all())
    values = np.append(values[~np.isnan(values)], [0] * from_zero)
    low, high = values.min(), values.max()
    reach = max(high - low, 0.5 * abs(high))
    for mark in front:
        y = numbers(table, mark.y)
        if not mark.framed:
            y = np.append(y[np.abs(y - (low + high) / 2) < 1.2 * reach], values[0])
            low, high = min(low, y.min()), max(high, y.max())
        elif mark.below:
            low = max(np.fmin.reduce(y - numbers(table, mark.below), initial=low), values.min() - reach)
            high = min(np.fmax.reduce(y + numbers(table, mark.above), initial=high), values.max() + reach)
    margin = 0.6 if table[chart.x].meaning == "text" or not chart.axes else 0.02 * np.ptp(xs) or 1
    room = 0.6 if not chart.axes else 0.06 * (high - low) * (high - low > 1e-9 * abs(high)) or 0.1 * abs(high) or 1
    return (xs.min() - margin, xs.max() + margin), (low - room * (low != 0 or not chart.horizontal), high + room)


def tick_step(span: Span, pixels: float, upright: bool, whole: bool) -> float:
    room = 55 if upright else max(90, 12 * len(f"{max(map(abs, span)):,.0f}"))
    rough = max(abs(span[1] - span[0]) * room / max(pixels, room), 1 if whole else 1e-300)
    unit = 10 ** math.floor(math.log10(rough))
    return float(next(unit * step for step in (1, 2, 5, 10) if unit * step >= rough * 0.8))


def tick_text(value: float, step: float, percent: bool) -> str:
    places = max(0, -math.floor(math.log10(step * (100 if percent else 1)) + 1e-9))
    return f"{value:z,.{places}{'%' if percent else 'f'}}" if places < 9 else f"{value:.3g}"


def fitting_labels(centres: Sequence[float], sizes: Sequence[float], may_stagger: bool) -> tuple[list[int], bool]:
    """Which labels have room, and whether they go on two lines. When crowded even so, some are skipped."""

    def on(lines: int) -> list[int]:
        kept, edges = list[int](), [-math.inf] * lines
        for at, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
            if centre - size / 2 >= edges[len(kept) % lines]:
                edges[len(kept) % lines] = centre + size / 2
                kept.append(at)
        return kept

    staggered = may_stagger and len(on(1)) < len(centres) == len(on(2))
    return on(1 + staggered), staggered


def bar_places(chart: Chart, mark: Mark, xs: Array) -> tuple[Array, float]:
    """The middle and the width of its bars, beside those of the chart's other marks."""
    peers = [mark] if mark.backdrop else [own for own in chart.marks if own.kind == "bars" and not own.backdrop]
    width = float(0.72 / len(peers) * np.abs(np.diff(xs)).min(initial=np.ptp(xs) or 1))
    return xs + width * (peers.index(mark) - (len(peers) - 1) / 2), width


def has_band(mark: Mark, points: int) -> bool:
    """Whether its interval is shaded, as so many whiskers would hide the line."""
    return mark.kind == "fan" or (mark.kind == "line" and points > 30)


def link_lines(chart: Chart, mark: Mark, table: Table) -> tuple[Array, Array]:
    """With a gap after each. A tree has elbows, and the arrows of a biplot are straight."""
    keys = [column.key for column in table.columns]
    (x, parent_x), (y, parent_y) = (
        [numbers(table, own) for own in keys[keys.index(key) :][:2]] for key in (chart.x, mark.y)
    )
    gap, bend = np.full(len(x), np.nan), parent_y if chart.axes else y
    return np.column_stack([parent_x, parent_x, x, gap]).ravel(), np.column_stack([parent_y, bend, y, gap]).ravel()


def curve_end(chart: Chart, mark: Mark, table: Table) -> float:
    parts = [mark] if mark.colour is None else [own for own in chart.marks if own.colour == mark.colour]
    values = np.concatenate([numbers(table, own.y) for own in parts])
    return float(np.append(0, values[~np.isnan(values)])[-1])


def nudged_apart(ends: list[float], line: float, bottom: float) -> dict[int, float]:
    """The height of each curve's name, by its place in `ends`. The first curves get the room that there is."""
    shown = [at for at, end in enumerate(ends) if 0 <= end <= bottom][: min(int(bottom // line), MOST_NAMES)]
    heights, last = {}, -line / 2
    for rank, at in enumerate(sorted(shown, key=ends.__getitem__)):
        last = heights[at] = min(max(ends[at], last + line), bottom - line * (len(shown) - rank - 0.5))
    return heights
