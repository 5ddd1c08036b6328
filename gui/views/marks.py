"""Drawing each kind of mark."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextOption
from PySide6.QtWidgets import QApplication

from engine.arrays import Array
from engine.formats import BACKDROP, blended
from engine.results import Chart, Mark, Table
from gui import theme

GHOST = (135, 145, 160, 95)


def numbers(table: Table, key: str) -> Array:
    return np.array(table[key].values, float)


def positions(chart: Chart, table: Table) -> Array:
    return np.arange(table.rows, dtype=float) if table[chart.x].meaning == "text" else numbers(table, chart.x)


def draw(chart: Chart, mark: Mark, table: Table, colour: QColor) -> list[Any]:
    """The items of one mark. The first stands for it in the legend."""
    x, y = positions(chart, table), numbers(table, mark.y)
    if mark.kind == "links":
        return [_links(chart, mark, table)]
    if mark.kind == "labels":
        return [_label(str(text), *spot) for text, *spot in zip(table[mark.text].values, x, y, strict=True) if text]
    known, whiskers = ~np.isnan(y), colour
    if mark.kind == "bars":
        peers = [mark] if mark.backdrop else [own for own in chart.marks if own.kind == "bars" and not own.backdrop]
        width = 0.72 / len(peers) * np.abs(np.diff(x)).min(initial=np.ptp(x) or 1)
        x = x + width * (peers.index(mark) - (len(peers) - 1) / 2)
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
        items = [pg.PlotCurveItem(x, y, pen=pg.mkPen(GHOST, width=6), connect="finite", antialias=True)]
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
                pen=pg.mkPen(colour, width=2 if len(chart.marks) < 25 and mark.framed else 1, style=style),
                connect="finite",
                antialias=True,
            )
        ]
        if known.sum() == 1 or (mark.kind == "line" and len(x) <= 12 and len(chart.marks) == 1):
            items.append(pg.ScatterPlotItem(x[known], y[known], size=6, brush=colour, pen=None))
    if mark.below:
        below, above = (np.nan_to_num(numbers(table, key))[known] for key in (mark.below, mark.above))
        if mark.kind == "fan" or (mark.kind == "line" and len(x) > 30):
            ends = (pg.PlotCurveItem(x[known], np.clip(y[known] + reach, -1e9, 1e9)) for reach in (-below, above))
            items.append(pg.FillBetweenItem(*ends, brush=(colour.red(), colour.green(), colour.blue(), 45)))
        else:
            items.append(
                pg.ErrorBarItem(
                    x=x[known], y=y[known], bottom=below, top=np.minimum(above, 1e9), pen=pg.mkPen(whiskers)
                )
            )
    return items


def _links(chart: Chart, mark: Mark, table: Table) -> Any:
    keys = [column.key for column in table.columns]
    (x, parent_x), (y, parent_y) = (
        [numbers(table, own) for own in keys[keys.index(key) :][:2]] for key in (chart.x, mark.y)
    )
    gap = np.full(len(x), np.nan)
    # A tree has elbows, and the arrows of a biplot are straight.
    bend = parent_y if chart.axes else y
    elbows = (np.column_stack([parent_x, parent_x, x, gap]).ravel(), np.column_stack([parent_y, bend, y, gap]).ravel())
    return pg.PlotCurveItem(*elbows, pen=pg.mkPen(BACKDROP, width=2), connect="finite")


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
