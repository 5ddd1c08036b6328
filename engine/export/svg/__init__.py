"""A chart as SVG, for the report. It needs no Qt, so the command line can draw it."""

from dataclasses import dataclass
from html import escape
from textwrap import shorten

from engine.core.results import Chart, Table
from engine.export.series import INK
from engine.export.svg.axes import draw_axes
from engine.export.svg.canvas import WIDTH, Canvas, tag, text
from engine.export.svg.legend import draw_legend
from engine.export.svg.marks import draw_marks

LONGEST_TITLE = 120


@dataclass(frozen=True)
class Layers:
    """Two pictures of one size. The marks are to be clipped to the `plot`: its left, top, width and height."""

    frame: str
    marks: str
    plot: tuple[float, float, float, float]
    width: int
    height: int


def as_svg(chart: Chart, table: Table) -> str:
    """The chart, drawn from the columns of `table`."""
    canvas = Canvas(chart, table)
    box = dict(zip(("x", "y", "width", "height"), canvas.plot, strict=True))
    # An inner picture clips what runs off the chart.
    marks = tag("svg", draw_marks(canvas), viewBox=" ".join(f"{length:.1f}" for length in canvas.plot), **box)
    return _picture(canvas, _frame(canvas) + marks)


def layers(chart: Chart, table: Table) -> Layers:
    """The same chart, for a renderer that does not clip."""
    canvas = Canvas(chart, table)
    frame = _picture(canvas, _frame(canvas))
    return Layers(frame, _picture(canvas, draw_marks(canvas)), canvas.plot, WIDTH, canvas.height)


def _frame(canvas: Canvas) -> str:
    chart = canvas.chart
    parts = [
        tag("title", escape(chart.title)),
        text(shorten(chart.title, LONGEST_TITLE), WIDTH / 2, 12, font_weight="bold", font_size=13),
    ]
    if chart.axes:
        parts += draw_axes(canvas)
    return "".join(parts + draw_legend(canvas))


def _picture(canvas: Canvas, content: str) -> str:
    return tag("svg", content, viewBox=f"0 0 {WIDTH} {canvas.height}", role="img", font_size=12, fill=INK)
