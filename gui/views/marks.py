"""Drawing each kind of mark."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextOption
from PySide6.QtWidgets import QApplication

from engine.core.formats import BACKDROP, blended
from engine.core.results import Chart, Mark, Table
from engine.export.framing import bar_places, has_band, link_lines, numbers, positions
from gui import theme

GHOST = (135, 145, 160, 95)


def draw(chart: Chart, mark: Mark, table: Table, colour: QColor) -> list[Any]:
    """The items of one mark. The first stands for it in the legend."""
    x, y = positions(chart, table), numbers(table, mark.y)
    if mark.kind == "links":
        return [
            pg.PlotCurveItem(
                *link_lines(chart, mark, table), pen=pg.mkPen(BACKDROP, width=theme.thickness(2)), connect="finite"
            )
        ]
    if mark.kind == "labels":
        return [_label(str(text), *spot) for text, *spot in zip(table[mark.text].values, x, y, strict=True) if text]
    known, whiskers = ~np.isnan(y), colour
    if mark.kind == "bars":
        x, width = bar_places(chart, mark, x)
        shape = (
            {"y": x[known], "height": width, "x0": 0, "width": y[known]}
            if chart.horizontal
            else {"x": x[known], "width": width, "height": y[known]}
        )
        items, whiskers = ([pg.BarGraphItem(**shape, brush=colour, pen=pg.mkPen(None))], theme.colour(theme.Role.Text))
    elif mark.heat:
        items = [
            pg.ScatterPlotItem(x, y, size=11, brush=[blended(heat) for heat in numbers(table, mark.heat)], pen=None)
        ]
    elif mark.kind == "crosses":
        items = [
            pg.ScatterPlotItem(x[known], y[known], symbol="+", size=9 if len(x) < 40 else 6, brush=colour, pen=None)
        ]
    elif mark.kind == "rings":
        items = [pg.ScatterPlotItem(x[known], y[known], size=10, brush=None, pen=pg.mkPen(GHOST))]
    elif mark.kind == "ghost":
        items = [
            pg.PlotCurveItem(x, y, pen=pg.mkPen(GHOST, width=theme.thickness(6)), connect="finite", antialias=True)
        ]
        items[0].setZValue(-10)
    elif mark.kind in ("points", "trace"):
        items = [
            pg.ScatterPlotItem(
                x[known], y[known], size=3 if mark.kind == "trace" else 8 if len(x) < 40 else 5, brush=colour, pen=None
            )
        ]
    else:
        style = Qt.PenStyle.DashLine if mark.kind == "dashed" else Qt.PenStyle.SolidLine
        items = [
            pg.PlotCurveItem(
                x,
                y,
                pen=pg.mkPen(
                    colour, width=theme.thickness(2 if len(chart.marks) < 25 and mark.framed else 1), style=style
                ),
                connect="finite",
                antialias=True,
            )
        ]
        if known.sum() == 1 or (mark.kind == "line" and len(x) <= 12 and len(chart.marks) == 1):
            items.append(pg.ScatterPlotItem(x[known], y[known], size=6, brush=colour, pen=None))
    if mark.below:
        below, above = (np.nan_to_num(numbers(table, key))[known] for key in (mark.below, mark.above))
        if has_band(mark, len(x)):
            ends = (pg.PlotCurveItem(x[known], np.clip(y[known] + reach, -1e9, 1e9)) for reach in (-below, above))
            items.append(pg.FillBetweenItem(*ends, brush=(colour.red(), colour.green(), colour.blue(), 45)))
        else:
            items.append(
                pg.ErrorBarItem(
                    x=x[known],
                    y=y[known],
                    bottom=below,
                    top=np.minimum(above, 1e9),
                    pen=pg.mkPen(whiskers, width=theme.thickness(1)),
                )
            )
    return items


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
