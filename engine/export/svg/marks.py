"""Drawing each shape of mark in SVG."""

import math

import numpy as np

from engine.core.arrays import Array
from engine.core.formats import BACKDROP, PALETTE, blended
from engine.core.results import Mark
from engine.export import framing
from engine.export.series import INK, LABEL_FILL, QUIET, Series, verticals
from engine.export.svg.canvas import LETTER, LINE, Canvas, tag, text
from engine.export.waterfall import waterfall_of

BOX_LINE = 12
POINTER = 8


def draw_marks(canvas: Canvas) -> str:
    """The marks and vertical lines. Some may run off the plot."""
    parts = [_series(canvas, series) for series in canvas.series]
    parts += [_pointers(canvas, series) for series in canvas.series]
    return "".join(parts + _verticals(canvas))


def _pointers(canvas: Canvas, series: Series) -> str:
    """A triangle at the edge for each point that lies beyond it."""
    parts = []
    for pointer in framing.pointers(canvas.chart, series, canvas.table, canvas.y_span):
        across, down = map(float, canvas.place(pointer.x, pointer.edge))
        inwards = POINTER if pointer.upwards else -POINTER
        outline = f"M{across:.1f},{down:.1f}l{-POINTER / 2},{inwards}h{POINTER}z"
        parts.append(tag("path", d=outline, fill=series.colour))
    return "".join(parts)


def _series(canvas: Canvas, series: Series) -> str:
    mark = series.mark
    shape = series.style.shape
    x = canvas.xs
    y = framing.numbers(canvas.table, mark.y)
    if shape == "links":
        lines = framing.link_lines(canvas.chart, mark, canvas.table)
        return canvas.path(*lines, stroke=BACKDROP, stroke_width=series.line_width)
    if shape == "labels":
        return _boxes(canvas, mark, y)
    if shape == "waterfall":
        return _waterfall(canvas, mark)
    if shape == "bars":
        x, width = framing.bar_places(canvas.chart, mark, x)
        drawn = _bars(canvas, series, x, width, y)
    elif shape == "symbols" or np.count_nonzero(~np.isnan(y)) == 1:
        drawn = _symbols(canvas, series, y)
    else:
        drawn = _line(canvas, series, y)
    if not mark.below:
        return drawn
    intervals = framing.intervals(mark, canvas.table, x)
    low = intervals.y - intervals.below
    high = intervals.y + intervals.above
    if intervals.shaded:
        there_and_back = np.append(intervals.x, intervals.x[::-1])
        return canvas.path(there_and_back, np.append(low, high[::-1]), fill=series.colour, opacity=0.18) + drawn
    colour = INK if shape == "bars" else series.colour
    return drawn + canvas.outlines([intervals.x, intervals.x], [low, high], stroke=colour)


def _line(canvas: Canvas, series: Series, y: Array) -> str:
    if series.style.faint:
        return canvas.path(canvas.xs, y, stroke=series.colour, stroke_width=series.line_width, opacity=0.5)
    dashes = "6 4" if series.style.dashed else "none"
    return canvas.path(canvas.xs, y, stroke=series.colour, stroke_width=series.line_width, stroke_dasharray=dashes)


def _bars(canvas: Canvas, series: Series, x: Array, width: float, y: Array) -> str:
    mark = series.mark
    left = x - width / 2
    right = x + width / 2
    base = 0 * y
    span = framing.backdrop_span(mark, canvas.table) if mark.backdrop else None
    opacity = 0.4 if mark.backdrop else 1
    return canvas.outlines([left, left, right, right], [base, y, y, base], span, fill=series.colour, opacity=opacity)


def _waterfall(canvas: Canvas, mark: Mark) -> str:
    steps = waterfall_of(mark, canvas.table)
    left = canvas.xs - framing.BAR_SHARE / 2
    right = canvas.xs + framing.BAR_SHARE / 2
    parts = [canvas.outlines([right[:-1], left[1:]], [steps.ends[:-1], steps.ends[:-1]], stroke=QUIET)]
    across, down = canvas.place(canvas.xs, steps.tops)
    for row, colour in enumerate(steps.colours):
        xs = np.array([left[row], left[row], right[row], right[row]])
        ys = np.array([steps.starts[row], steps.ends[row], steps.ends[row], steps.starts[row]])
        parts.append(canvas.path(xs, ys, fill=colour, stroke=colour))
        parts.append(text(steps.labels[row], across[row], down[row] - 9))
    return "".join(parts)


def _symbols(canvas: Canvas, series: Series, y: Array) -> str:
    if series.mark.heat:
        colours = [blended(heat) for heat in framing.numbers(canvas.table, series.mark.heat)]
    else:
        colours = [series.colour] * len(y)
    radius = series.symbol_size / 2
    parts = []
    for across, down, colour in zip(*canvas.place(canvas.xs, y), colours, strict=True):
        if math.isnan(down):
            continue
        if series.style.symbol == "plus":
            parts.append(tag("path", d=f"M{across - 4:.1f},{down:.1f}h8m-4,-4v8", stroke=colour, stroke_width=1.5))
        elif series.style.hollow:
            parts.append(tag("circle", cx=across, cy=down, r=radius, fill="none", stroke=series.colour))
        else:
            parts.append(tag("circle", cx=across, cy=down, r=radius, fill=colour))
    return "".join(parts)


def _boxes(canvas: Canvas, mark: Mark, y: Array) -> str:
    parts = []
    for label, across, down in zip(canvas.table[mark.text].values, *canvas.place(canvas.xs, y), strict=True):
        lines = str(label or "").splitlines()
        if not lines:
            continue
        width = 0.85 * LETTER * max(map(len, lines)) + 6
        height = BOX_LINE * len(lines) + 4.0
        top = down - height / 2
        box = {"x": across - width / 2, "y": top, "width": width, "height": height}
        parts.append(tag("rect", **box, fill=LABEL_FILL, stroke=PALETTE[0]))
        parts += [text(line, across, top + 7 + BOX_LINE * index, font_size=10) for index, line in enumerate(lines)]
    return "".join(parts)


def _verticals(canvas: Canvas) -> list[str]:
    parts = []
    for index, (label, x) in enumerate(verticals(canvas.chart, canvas.table)):
        if not isinstance(x, float | int):
            continue
        parts.append(canvas.path(np.full(2, x), np.array(canvas.y_span), stroke=QUIET, stroke_dasharray="4 3"))
        across = float(canvas.place(x, 0)[0])
        down = canvas.top + 10 + LINE * index
        # The caption keeps to the side nearer the middle.
        if across > (canvas.left + canvas.right) / 2:
            parts.append(text(label, across - 4, down, "end", fill=QUIET))
        else:
            parts.append(text(label, across + 4, down, "start", fill=QUIET))
    return parts
