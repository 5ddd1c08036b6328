"""A chart as SVG, for the report. It needs no Qt, so the command line can draw it."""

import math
from html import escape
from itertools import groupby
from textwrap import shorten

import numpy as np

from engine.core.arrays import Array
from engine.core.formats import BACKDROP, PALETTE, blended, format_for
from engine.core.results import Chart, Mark, Table
from engine.export import framing

WIDTH, HEIGHT = 900, 380
# No font is to hand to measure, so text is given this much room for each letter and line.
LETTER, LINE = 6.6, 15
LONGEST_LABEL = 26
INK, QUIET, GRID = "#1C2530", "#5F6B78", "#E3E6EA"


def _tag(name: str, content: str = "", /, **attributes: object) -> str:
    written = (
        f' {key.replace("_", "-")}="{round(own, 1) if isinstance(own, float) and key != "opacity" else own}"'
        for key, own in attributes.items()
    )
    return f"<{name}{''.join(written)}>{content}</{name}>"


def _text(text: str, x: float, y: float, anchor: str = "middle", **more: object) -> str:
    return _tag("text", escape(text), x=x, y=y + 4, text_anchor=anchor, **more)


def _short(label: object) -> str:
    text = str(label)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 9]}…{text[-8:]}"


class Drawing:
    def __init__(self, chart: Chart, table: Table) -> None:
        self.chart, self.table, self.xs = chart, table, framing.positions(chart, table)
        self.along, self.up = framing.frame(chart, table)
        self.styled = [
            (mark, BACKDROP if mark.backdrop else PALETTE[place % len(PALETTE)], first)
            for mark, place, first in chart.styled_marks()
        ]
        self.named = [
            (mark, colour) for mark, colour, first in self.styled if first and mark.kind not in ("links", "labels")
        ]
        self.backdrop = next((mark for mark in chart.marks if mark.backdrop), None)
        crowded = len(self.named) > framing.MOST_IN_LEGEND
        side = (
            max(len(_short(own)) for own in table[chart.x].values)
            if chart.horizontal
            else len(f"{max(map(abs, self.up)):,.0f}") + 4
        )
        names = max(len(_short(table[mark.y].title)) for mark, _ in self.named) if crowded else 0
        self.height = HEIGHT if chart.axes else max(HEIGHT, 44 * round(self.up[1] - self.up[0]))
        self.left = 28 + LETTER * side if chart.axes else 4.0
        self.right = WIDTH - 24 - LETTER * names - 70 * bool(self.backdrop)
        self.top, self.bottom = 32.0 + 34 * bool(chart.top), self.height - 80.0 * chart.axes
        self.parts = [_text(shorten(chart.title, 120), WIDTH / 2, 12, font_weight="bold", font_size=13)]

    def place(self, x: Array | float, y: Array | float, up: framing.Span | None = None) -> tuple[Array, Array]:
        (first, last), (low, high) = self.along, up or self.up
        along, rise = (np.asarray(x) - first) / (last - first), np.clip((np.asarray(y) - low) / (high - low), -50, 50)
        if self.chart.horizontal:
            across, down = rise, along
        else:
            across, down = 1 - along if framing.runs_backwards(self.chart, self.xs) else along, 1 - rise
        across, down = np.broadcast_arrays(across, down)
        return self.left + across * (self.right - self.left), self.top + down * (self.bottom - self.top)

    def path(self, x: Array, y: Array, up: framing.Span | None = None, **look: object) -> str:
        """Broken wherever a value is missing."""
        points = zip(*self.place(x, y, up), strict=True)
        runs = (run for known, run in groupby(points, lambda own: not math.isnan(sum(own))) if known)
        return _tag(
            "path",
            d="".join("M" + " ".join(f"{a:.1f},{b:.1f}" for a, b in run) for run in runs),
            **{"fill": "none"} | look,
        )

    def outlines(self, xs: list[Array], ys: list[Array], up: framing.Span | None = None, **look: object) -> str:
        """One small shape for each row, through the corners given."""
        gap = np.full(len(xs[0]), np.nan)
        return self.path(np.column_stack([*xs, gap]).ravel(), np.column_stack([*ys, gap]).ravel(), up, **look)

    def _ticks(self, span: framing.Span, upright: bool, meaning: str) -> dict[float, str]:
        pixels = self.bottom - self.top if upright else self.right - self.left
        step = framing.tick_step(span, pixels, upright, meaning == "count")
        values = step * np.arange(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)
        return {value: framing.tick_text(value, step, meaning == "percent") for value in values.tolist()}

    def _labels(self, labels: dict[float, str], side: str) -> None:
        centres = self.place(np.array(list(labels)), 0)[side == "left"]
        placed = sorted(zip(centres.tolist(), labels.values(), strict=True))
        sizes = [LINE if side == "left" else LETTER * len(text) + 10 + 20 * (side == "top") for _, text in placed]
        kept, staggered = framing.fitting_labels([centre for centre, _ in placed], sizes, side == "bottom")
        for at in kept:
            centre, text = placed[at]
            height = self.top - 10 if side == "top" else self.bottom + 12 + LINE * (staggered and at % 2)
            self.parts.append(
                _text(text, self.left - 6, centre, "end") if side == "left" else _text(text, centre, height)
            )

    def _title(self, text: str, side: str) -> None:
        x, y = {
            "left": (10.0, (self.top + self.bottom) / 2),
            "right": (self.right + 82, (self.top + self.bottom) / 2),
            "top": ((self.left + self.right) / 2, self.top - 28),
            "bottom": ((self.left + self.right) / 2, self.bottom + 44),
        }[side]
        turn = -90 * (side in ("left", "right"))
        self.parts.append(_text(text, x, y, fill=QUIET, transform=f"rotate({turn} {x:.0f} {y:.0f})"))

    def axes(self) -> None:
        chart, table, x = self.chart, self.table, self.table[self.chart.x]
        along, up = ("left", "bottom") if chart.horizontal else ("bottom", "left")
        meaning = next((table[mark.y].meaning for mark in chart.marks if not mark.backdrop), "number")
        for value, text in self._ticks(
            self.up, not chart.horizontal, "number" if meaning == "count" else meaning
        ).items():
            self.parts.append(self.path(np.array(self.along), np.full(2, value), stroke=GRID))
            across, down = map(float, self.place(self.along[0], value))
            self.parts.append(
                _text(text, across, self.bottom + 12) if chart.horizontal else _text(text, self.left - 6, down, "end")
            )
        labels = dict(zip(self.xs.tolist(), map(_short, x.values), strict=True))
        self._labels(labels if x.meaning == "text" else self._ticks(self.along, False, x.meaning), along)
        self._title(x.title, along)
        self._title(chart.y_title, up)
        if chart.top:
            own = table[chart.top]
            self._labels(
                dict(zip(self.xs.tolist(), map(format_for(own.meaning, own.values).text, own.values), strict=True)),
                "top",
            )
            self._title(own.title, "top")
        if self.backdrop:
            for value, text in self._ticks(span := self._backdrop_span(self.backdrop), True, "number").items():
                self.parts.append(
                    _text(text, self.right + 6, float(self.place(0, value, span)[1]), "start", fill=QUIET)
                )
            self._title(table[self.backdrop.y].title, "right")

    def _backdrop_span(self, mark: Mark) -> framing.Span:
        return 0, 2 * float(np.nanmax(framing.numbers(self.table, mark.y))) or 1

    def _points(self, mark: Mark, y: Array, colour: str) -> str:
        colours = map(blended, framing.numbers(self.table, mark.heat)) if mark.heat else [colour] * len(y)
        radius = (
            5.0 if mark.heat or mark.kind == "rings" else 1.5 if mark.kind == "trace" else 4.0 if len(y) < 40 else 2.5
        )
        parts = []
        for across, down, own in zip(*self.place(self.xs, y), colours, strict=True):
            if math.isnan(down):
                continue
            if mark.kind == "crosses":
                parts.append(_tag("path", d=f"M{across - 4:.1f},{down:.1f}h8m-4,-4v8", stroke=own, stroke_width=1.5))
            else:
                look = {"fill": "none", "stroke": BACKDROP} if mark.kind == "rings" else {"fill": own}
                parts.append(_tag("circle", cx=across, cy=down, r=radius, **look))
        return "".join(parts)

    def _boxes(self, mark: Mark, y: Array) -> str:
        parts = []
        for text, across, down in zip(self.table[mark.text].values, *self.place(self.xs, y), strict=True):
            if lines := str(text or "").splitlines():
                wide, tall = 0.85 * LETTER * max(map(len, lines)) + 6, 12.0 * len(lines) + 4
                parts.append(
                    _tag(
                        "rect",
                        x=across - wide / 2,
                        y=down - tall / 2,
                        width=wide,
                        height=tall,
                        fill="#EAF3FA",
                        stroke=PALETTE[0],
                    )
                )
                parts += [
                    _text(line, across, down - tall / 2 + 7 + 12 * at, font_size=10) for at, line in enumerate(lines)
                ]
        return "".join(parts)

    def mark(self, mark: Mark, colour: str) -> str:
        x, y = self.xs, framing.numbers(self.table, mark.y)
        if mark.kind == "links":
            return self.path(*framing.link_lines(self.chart, mark, self.table), stroke=BACKDROP, stroke_width=2)
        if mark.kind == "labels":
            return self._boxes(mark, y)
        if mark.kind == "bars":
            x, width = framing.bar_places(self.chart, mark, x)
            first, last, span = x - width / 2, x + width / 2, self._backdrop_span(mark) if mark.backdrop else None
            drawn = self.outlines(
                [first, first, last, last], [0 * y, y, y, 0 * y], span, fill=colour, opacity=0.4 if mark.backdrop else 1
            )
        elif mark.kind in ("points", "crosses", "rings", "trace") or (~np.isnan(y)).sum() == 1:
            drawn = self._points(mark, y, colour)
        elif mark.kind == "ghost":
            drawn = self.path(x, y, stroke=BACKDROP, stroke_width=6, opacity=0.5)
        else:
            width = 2 if len(self.chart.marks) < 25 and mark.framed else 1
            drawn = self.path(
                x, y, stroke=colour, stroke_width=width, stroke_dasharray="6 4" if mark.kind == "dashed" else "none"
            )
        if not mark.below:
            return drawn
        known = ~np.isnan(y)
        below, above = (np.nan_to_num(framing.numbers(self.table, key))[known] for key in (mark.below, mark.above))
        x, low, high = x[known], y[known] - below, y[known] + above
        if framing.has_band(mark, len(y)):
            return self.path(np.append(x, x[::-1]), np.append(low, high[::-1]), fill=colour, opacity=0.18) + drawn
        return drawn + self.outlines([x, x], [low, high], stroke=INK if mark.kind == "bars" else colour)

    def marks(self) -> None:
        drawn = [self.mark(mark, colour) for mark, colour, _ in self.styled]
        for at, (label, x) in enumerate(self.chart.verticals(self.table)):
            if isinstance(x, float | int):
                drawn.append(self.path(np.full(2, x), np.array(self.up), stroke=QUIET, stroke_dasharray="4 3"))
                across = float(self.place(x, 0)[0])
                flip = across > (self.left + self.right) / 2
                drawn.append(
                    _text(
                        label,
                        across + (-4 if flip else 4),
                        self.top + 10 + LINE * at,
                        "end" if flip else "start",
                        fill=QUIET,
                    )
                )
        # An inner picture clips what runs off the chart.
        box = {"x": self.left, "y": self.top, "width": self.right - self.left, "height": self.bottom - self.top}
        self.parts.append(_tag("svg", "".join(drawn), viewBox=" ".join(f"{own:.1f}" for own in box.values()), **box))

    def legend(self) -> None:
        titles = [self.table[mark.y].title for mark, _ in self.named]
        if len(titles) > framing.MOST_IN_LEGEND or LETTER * sum(len(own) + 6 for own in titles) > WIDTH:
            titles = list(map(_short, titles))
        if len(titles) > framing.MOST_IN_LEGEND:
            ends = [
                float(self.place(0, framing.curve_end(self.chart, mark, self.table))[1]) - self.top
                for mark, _ in self.named
            ]
            for at, height in framing.nudged_apart(ends, LINE, self.bottom - self.top).items():
                colour, start = self.named[at][1], self.right + 94 * bool(self.backdrop)
                self.parts.append(
                    _tag("path", d=f"M{start:.1f},{self.top + ends[at]:.1f}l14,{height - ends[at]:.1f}", stroke=colour)
                )
                self.parts.append(_text(titles[at], start + 17, self.top + height, "start", fill=colour))
        elif len(titles) > 1:
            x = (WIDTH - sum(LETTER * len(title) + 34 for title in titles)) / 2
            for title, (mark, colour) in zip(titles, self.named, strict=True):
                sign = {"bars": "■", "points": "●", "trace": "●", "crosses": "+", "rings": "○", "dashed": "╍"}.get(
                    mark.kind, "━"
                )
                self.parts.append(
                    _text(
                        sign, x + 6, self.height - 12.0, fill=BACKDROP if mark.kind == "ghost" else colour, font_size=15
                    )
                )
                self.parts.append(_text(title, x + 18, self.height - 12.0, "start"))
                x += LETTER * len(title) + 34


def as_svg(chart: Chart, table: Table) -> str:
    drawing = Drawing(chart, table)
    if chart.axes:
        drawing.axes()
    drawing.marks()
    drawing.legend()
    content = _tag("title", escape(chart.title)) + "".join(drawing.parts)
    return _tag("svg", content, viewBox=f"0 0 {WIDTH} {drawing.height}", role="img", font_size=12, fill=INK)
