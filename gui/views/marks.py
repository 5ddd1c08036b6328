"""Drawing each shape of mark in the window."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextOption
from PySide6.QtWidgets import QApplication

from engine.core.arrays import Array
from engine.core.formats import BACKDROP, blended
from engine.core.results import Chart, Table
from engine.export import framing
from engine.export.series import Series
from engine.export.waterfall import Waterfall, waterfall_of
from gui import theme
from gui.preferences import local

# A grey that reads as faint on both a light and a dark ground.
FAINT = QColor(135, 145, 160, 95)
WASH_ALPHA = 45
SYMBOLS = {"circle": "o", "plus": "+"}
# A chart's only line shows its points too, up to this many.
MOST_DOTS_ON_A_LINE = 12
# Qt cannot draw to the end of an interval that is all but infinite.
FURTHEST = 1e9


def colour_of(series: Series) -> QColor:
    """Its colour in the current theme."""
    if series.mark.backdrop:
        return _washed(theme.colour(theme.Role.PlaceholderText))
    return theme.ink(series.colour)


def draw(chart: Chart, series: Series, table: Table) -> list[Any]:
    """The items of one mark. The first stands for it in the legend."""
    mark = series.mark
    shape = series.style.shape
    x = framing.positions(chart, table)
    y = framing.numbers(table, mark.y)
    if shape == "links":
        pen = theme.pen(BACKDROP, series.line_width)
        return [pg.PlotCurveItem(*framing.link_lines(chart, mark, table), pen=pen, connect="finite")]
    if shape == "labels":
        return [_label(str(text), x[row], y[row]) for row, text in enumerate(table[mark.text].values) if text]
    if shape == "waterfall":
        return _waterfall(waterfall_of(mark, table), x)
    if shape == "bars":
        x, width = framing.bar_places(chart, mark, x)
        items = [_bars(chart, series, x, width, y)]
    elif shape == "symbols":
        items = [_symbols(series, table, x, y)]
    else:
        items = _line(chart, series, x, y)
    if mark.below:
        items.append(_intervals(series, framing.intervals(mark, table, x)))
    return items


def _washed(colour: QColor) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), WASH_ALPHA)


def _bars(chart: Chart, series: Series, x: Array, width: float, y: Array) -> Any:
    known = ~np.isnan(y)
    look = {"brush": colour_of(series), "pen": pg.mkPen(None)}
    if chart.horizontal:
        return pg.BarGraphItem(y=x[known], height=width, x0=0, width=y[known], **look)
    return pg.BarGraphItem(x=x[known], width=width, height=y[known], **look)


def _waterfall(steps: Waterfall, x: Array) -> list[Any]:
    colours = [theme.ink(colour) for colour in steps.colours]
    # An outline keeps a movement in sight however small it is.
    pens = [theme.pen(colour, 1) for colour in colours]
    bars = pg.BarGraphItem(x=x, width=framing.BAR_SHARE, y0=steps.starts, y1=steps.ends, brushes=colours, pens=pens)
    gaps = np.column_stack([x[:-1] + framing.BAR_SHARE / 2, x[1:] - framing.BAR_SHARE / 2]).ravel()
    quiet = theme.pen(theme.colour(theme.Role.PlaceholderText), 1)
    items = [bars, pg.PlotCurveItem(gaps, np.repeat(steps.ends[:-1], 2), connect="pairs", pen=quiet)]
    for place, top, text in zip(x, steps.tops, steps.labels, strict=True):
        label = pg.TextItem(local(text), theme.colour(theme.Role.Text), anchor=(0.5, 0.9))
        label.setPos(place, top)
        items.append(label)
    return items


def _symbols(series: Series, table: Table, x: Array, y: Array) -> Any:
    known = ~np.isnan(y)
    look: dict[str, Any] = {"brush": colour_of(series), "pen": None}
    if series.mark.heat:
        look["brush"] = [blended(heat) for heat in framing.numbers(table, series.mark.heat)[known]]
    elif series.style.hollow:
        look = {"brush": None, "pen": theme.pen(colour_of(series), 1.5)}
    # A plus looks smaller than a circle of its size.
    size = series.symbol_size + 1 if series.style.symbol == "plus" else series.symbol_size
    return pg.ScatterPlotItem(x[known], y[known], symbol=SYMBOLS[series.style.symbol], size=size, **look)


def _line(chart: Chart, series: Series, x: Array, y: Array) -> list[Any]:
    colour = FAINT if series.style.faint else colour_of(series)
    pen = theme.pen(colour, series.line_width)
    if series.style.dashed:
        pen.setStyle(Qt.PenStyle.DashLine)
    curve = pg.PlotCurveItem(x, y, pen=pen, connect="finite", antialias=True)
    if series.style.faint:
        curve.setZValue(-10)
        return [curve]
    known = ~np.isnan(y)
    is_short_and_alone = series.mark.kind == "line" and len(x) <= MOST_DOTS_ON_A_LINE and len(chart.marks) == 1
    if known.sum() == 1 or is_short_and_alone:
        return [curve, pg.ScatterPlotItem(x[known], y[known], size=6, brush=colour, pen=None)]
    return [curve]


def _intervals(series: Series, intervals: framing.Intervals) -> Any:
    if intervals.shaded:
        low = pg.PlotCurveItem(intervals.x, np.clip(intervals.y - intervals.below, -FURTHEST, FURTHEST))
        high = pg.PlotCurveItem(intervals.x, np.clip(intervals.y + intervals.above, -FURTHEST, FURTHEST))
        return pg.FillBetweenItem(low, high, brush=_washed(colour_of(series)))
    colour = theme.colour(theme.Role.Text) if series.style.shape == "bars" else colour_of(series)
    above = np.minimum(intervals.above, FURTHEST)
    return pg.ErrorBarItem(x=intervals.x, y=intervals.y, bottom=intervals.below, top=above, pen=theme.pen(colour, 1))


def _label(text: str, x: float, y: float) -> Any:
    item = pg.TextItem(
        text,
        theme.colour(theme.Role.Text),
        anchor=(0.5, 0.5),
        border=theme.colour(theme.Role.Link),
        fill=theme.colour(theme.Role.Window),
    )
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * 0.82)
    item.textItem.document().setDocumentMargin(2)
    item.textItem.document().setDefaultTextOption(QTextOption(Qt.AlignmentFlag.AlignCenter))
    item.setFont(font)
    item.setText(text)
    item.setPos(x, y)
    return item
