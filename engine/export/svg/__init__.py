"""A chart as SVG, for the report. It needs no Qt, so the command line can draw it."""

from html import escape
from textwrap import shorten

from engine.core.results import Chart, Table
from engine.export.series import INK
from engine.export.svg.axes import draw_axes
from engine.export.svg.canvas import WIDTH, Canvas, tag, text
from engine.export.svg.legend import draw_legend
from engine.export.svg.marks import draw_marks

LONGEST_TITLE = 120


def as_svg(chart: Chart, table: Table) -> str:
    """The chart, drawn from the columns of `table`."""
    canvas = Canvas(chart, table)
    parts = [
        tag("title", escape(chart.title)),
        text(shorten(chart.title, LONGEST_TITLE), WIDTH / 2, 12, font_weight="bold", font_size=13),
    ]
    if chart.axes:
        parts += draw_axes(canvas)
    parts.append(draw_marks(canvas))
    parts += draw_legend(canvas)
    return tag("svg", "".join(parts), viewBox=f"0 0 {WIDTH} {canvas.height}", role="img", font_size=12, fill=INK)
