"""The room that a chart has, the way from its values to pixels, and SVG's own elements."""

import math
import re
from html import escape
from itertools import groupby

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Table
from engine.export import framing
from engine.export.framing import Span
from engine.export.series import backdrop_of, series_of

WIDTH = 900
HEIGHT = 380
# No font is to hand to measure, so text is given this much room for each letter and line.
LETTER = 6.6
LINE = 15
LONGEST_LABEL = 26
# A wild value is drawn no further off the chart than this many times its height.
FURTHEST = 50
_UNPRINTABLE = re.compile(r"[\x00-\x1f]")


def tag(name: str, content: str = "", /, **attributes: object) -> str:
    """An element, with its lengths to a tenth of a pixel."""
    written = ""
    for key, value in attributes.items():
        if isinstance(value, float) and key != "opacity":
            value = round(value, 1)
        written += f' {key.replace("_", "-")}="{value}"'
    return f"<{name}{written}>{content}</{name}>"


def text(words: str, x: float, y: float, anchor: str = "middle", **look: object) -> str:
    """A line of text whose middle is at the height `y`."""
    return tag("text", escape(_UNPRINTABLE.sub(" ", words)), x=x, y=y + 4, text_anchor=anchor, **look)


def short(label: object) -> str:
    """With its middle left out if it is long."""
    words = str(label)
    if len(words) <= LONGEST_LABEL:
        return words
    return f"{words[: LONGEST_LABEL - 9]}…{words[-8:]}"


class Canvas:
    """`left`, `right`, `top` and `bottom` are the edges of the plot, inside its axes and legend."""

    def __init__(self, chart: Chart, table: Table) -> None:
        self.chart = chart
        self.table = table
        self.xs = framing.positions(chart, table)
        self.x_span = framing.x_span(chart, table)
        self.y_span = framing.y_span(chart, table)
        self.series = series_of(chart, table)
        self.named = [series for series in self.series if series.is_named]
        self.backdrop = backdrop_of(chart)
        self.top = 66.0 if chart.top else 32.0
        self.right = WIDTH - 24 - LETTER * self._letters_on_right()
        if self.backdrop:
            self.right -= 70
        if chart.axes:
            self.height = HEIGHT
            self.left = 28 + LETTER * self._letters_on_left()
            self.bottom = self.height - 80.0
        else:
            self.height = max(HEIGHT, 44 * round(self.y_span[1] - self.y_span[0]))
            self.left = 4.0
            self.bottom = float(self.height)

    @property
    def plot(self) -> tuple[float, float, float, float]:
        """Its left, top, width and height."""
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    def _letters_on_left(self) -> int:
        if self.chart.horizontal:
            return max(len(short(category)) for category in self.table[self.chart.x].values)
        return len(framing.widest_tick(self.y_span)) + 4

    def _letters_on_right(self) -> int:
        """Too many curves for a legend are named at their ends."""
        if len(self.named) <= framing.MOST_IN_LEGEND:
            return 0
        return max(len(short(self.table[series.mark.y].title)) for series in self.named)

    def place(self, x: Array | float, y: Array | float, y_span: Span | None = None) -> tuple[Array, Array]:
        """The pixels across and down at which values stand. `y_span` is for a mark with a scale of its own."""
        first, last = self.x_span
        low, high = y_span or self.y_span
        x_share = (np.asarray(x) - first) / (last - first)
        y_share = np.clip((np.asarray(y) - low) / (high - low), -FURTHEST, FURTHEST)
        if self.chart.horizontal:
            across = y_share
            down = x_share
        else:
            across = 1 - x_share if framing.runs_backwards(self.chart, self.xs) else x_share
            down = 1 - y_share
        across, down = np.broadcast_arrays(across, down)
        return self.left + across * (self.right - self.left), self.top + down * (self.bottom - self.top)

    def path(self, x: Array, y: Array, y_span: Span | None = None, **look: object) -> str:
        """A line through the values, broken wherever one is missing."""
        points = zip(*self.place(x, y, y_span), strict=True)
        strokes = ""
        for known, stroke in groupby(points, lambda point: not math.isnan(sum(point))):
            if known:
                strokes += "M" + " ".join(f"{across:.1f},{down:.1f}" for across, down in stroke)
        return tag("path", d=strokes, **{"fill": "none"} | look)

    def outlines(self, xs: list[Array], ys: list[Array], y_span: Span | None = None, **look: object) -> str:
        """One small shape for each row, through the corners given."""
        gap = np.full(len(xs[0]), np.nan)
        return self.path(np.column_stack([*xs, gap]).ravel(), np.column_stack([*ys, gap]).ravel(), y_span, **look)
