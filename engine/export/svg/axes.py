"""The axes of a chart in SVG: grid lines, ticks and titles."""

import math
from typing import Literal

import numpy as np

from engine.core.formats import format_for
from engine.core.results import Mark
from engine.export import framing
from engine.export.series import GRID, QUIET
from engine.export.svg.canvas import LETTER, LINE, Canvas, short, text

Side = Literal["left", "right", "top", "bottom"]


def draw_axes(canvas: Canvas) -> list[str]:
    """All the axes that the chart has."""
    chart = canvas.chart
    x = canvas.table[chart.x]
    x_side: Side = "left" if chart.horizontal else "bottom"
    y_side: Side = "bottom" if chart.horizontal else "left"
    if x.meaning == "text":
        x_labels = dict(zip(canvas.xs.tolist(), map(short, x.values), strict=True))
    else:
        x_labels = _ticks(
            canvas, canvas.x_span, upright=False, percent=x.meaning == "percent", whole=x.meaning == "count"
        )
    parts = _y_ticks(canvas)
    parts += _labels(canvas, x_labels, x_side)
    parts.append(_title(canvas, x.title, x_side))
    parts.append(_title(canvas, chart.y_title, y_side))
    if chart.top:
        top = canvas.table[chart.top]
        figures = map(format_for(top.meaning, top.values).text, top.values)
        parts += _labels(canvas, dict(zip(canvas.xs.tolist(), figures, strict=True)), "top")
        parts.append(_title(canvas, top.title, "top"))
    if canvas.backdrop:
        parts += _backdrop_axis(canvas, canvas.backdrop)
    return parts


def _ticks(
    canvas: Canvas, span: framing.Span, upright: bool, percent: bool = False, whole: bool = False
) -> dict[float, str]:
    pixels = canvas.bottom - canvas.top if upright else canvas.right - canvas.left
    step = framing.tick_step(span, pixels, upright, whole)
    values = step * np.arange(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)
    return {value: framing.tick_text(value, step, percent) for value in values.tolist()}


def _y_ticks(canvas: Canvas) -> list[str]:
    chart = canvas.chart
    meaning = next((canvas.table[mark.y].meaning for mark in chart.marks if not mark.backdrop), "number")
    ticks = _ticks(canvas, canvas.y_span, upright=not chart.horizontal, percent=meaning == "percent")
    parts = []
    for value, label in ticks.items():
        parts.append(canvas.path(np.array(canvas.x_span), np.full(2, value), stroke=GRID))
        across, down = map(float, canvas.place(canvas.x_span[0], value))
        if chart.horizontal:
            parts.append(text(label, across, canvas.bottom + 12))
        else:
            parts.append(text(label, canvas.left - 6, down, "end"))
    return parts


def _backdrop_axis(canvas: Canvas, backdrop: Mark) -> list[str]:
    span = framing.backdrop_span(backdrop, canvas.table)
    parts = []
    for value, label in _ticks(canvas, span, upright=True).items():
        _, down = canvas.place(0, value, span)
        parts.append(text(label, canvas.right + 6, float(down), "start", fill=QUIET))
    return [*parts, _title(canvas, canvas.table[backdrop.y].title, "right")]


def _labels(canvas: Canvas, labels: dict[float, str], side: Side) -> list[str]:
    """Those that have room, of labels given by their x."""
    across, down = canvas.place(np.array(list(labels)), 0)
    centres = down if side == "left" else across
    placed = sorted(zip(centres.tolist(), labels.values(), strict=True))
    gap = 30 if side == "top" else 10
    sizes = [LINE if side == "left" else LETTER * len(label) + gap for _, label in placed]
    fitting = framing.fitting_labels([centre for centre, _ in placed], sizes, may_stagger=side == "bottom")
    parts = []
    for index in fitting.kept:
        centre, label = placed[index]
        if side == "left":
            parts.append(text(label, canvas.left - 6, centre, "end"))
        elif side == "top":
            parts.append(text(label, centre, canvas.top - 10))
        elif fitting.staggered and index % 2:
            parts.append(text(label, centre, canvas.bottom + 12 + LINE))
        else:
            parts.append(text(label, centre, canvas.bottom + 12))
    return parts


def _title(canvas: Canvas, title: str, side: Side) -> str:
    if side in ("left", "right"):
        x = 10.0 if side == "left" else canvas.right + 82
        y = (canvas.top + canvas.bottom) / 2
        turn = -90
    else:
        x = (canvas.left + canvas.right) / 2
        y = canvas.top - 28 if side == "top" else canvas.bottom + 44
        turn = 0
    return text(title, x, y, fill=QUIET, transform=f"rotate({turn} {x:.0f} {y:.0f})")
