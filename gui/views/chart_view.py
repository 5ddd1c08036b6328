"""A chart block on screen: hover to read, wheel to zoom, drag its handle."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor

from engine.core.formats import BACKDROP, PALETTE, format_for
from engine.core.results import Chart, Mark, Table
from engine.export.framing import MOST_IN_LEGEND, curve_end, frame, numbers, positions, runs_backwards
from gui import theme
from gui.preferences import figure
from gui.views.axes import CurveNames, LabelAxis, NumberAxis
from gui.views.edges import EdgeLines
from gui.views.marks import draw


class ChartView(pg.PlotWidget):  # type: ignore[misc]
    # The row that the handle is over, and the one that it was let go on.
    dragged = Signal(int)
    dropped = Signal(int)
    # A click on a category.
    picked = Signal(int)

    def __init__(self, chart: Chart, table: Table) -> None:
        self.chart, self.table, self.xs = chart, table, positions(chart, table)
        self.front = [mark for mark in chart.marks if not mark.backdrop]
        super().__init__(background=theme.colour(theme.Role.Base), axisItems=self._axes(), enableMenu=False)
        self.setAccessibleName(chart.title)
        self.setMinimumHeight(260)
        self.ink, self.box = theme.colour(theme.Role.Text), self.plotItem.vb
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(8, 6, 12, 6)
        self.plotItem.setTitle(escape(chart.title), color=self.ink, bold=True)
        self._dress_axes()
        self._draw_marks()
        self._draw_verticals()
        self.edges = EdgeLines(self.box, numbers(table, chart.edges.column), chart.edges.at) if chart.edges else None
        self.readout = pg.TextItem(color=self.ink, fill=theme.colour(theme.Role.Window), border=BACKDROP)
        self.readout.setZValue(100)
        self.readout.hide()
        self.box.addItem(self.readout, ignoreBounds=True)
        self._highlights: list[Any] = []
        self.scene().sigMouseClicked.connect(self._clicked)
        self.scene().sigMouseMoved.connect(self.read_at)
        self.reset_zoom()

    def _axes(self) -> dict[str, Any]:
        chart, table = self.chart, self.table
        along, up = ("left", "bottom") if chart.horizontal else ("bottom", "left")
        x, meaning = table[chart.x], table[self.front[0].y].meaning if self.front else "number"
        axes = {up: NumberAxis(up, meaning == "percent"), "right": NumberAxis("right")}
        if x.meaning == "text":
            axes[along] = LabelAxis(along, self.xs.tolist(), [str(value) for value in x.values])
        else:
            axes[along] = NumberAxis(along, x.meaning == "percent", whole=x.meaning == "count")
        if chart.top:
            axes["top"] = LabelAxis("top", self.xs.tolist(), [str(value) for value in table[chart.top].values])
        return axes

    def _dress_axes(self) -> None:
        chart, table = self.chart, self.table
        along, up = ("left", "bottom") if chart.horizontal else ("bottom", "left")
        titles = {along: table[chart.x].title, up: chart.y_title}
        titles |= {"right": table[chart.marks[0].y].title} if chart.marks and chart.marks[0].backdrop else {}
        titles |= {"top": table[chart.top].title} if chart.top else {}
        for side in ("left", "bottom", "right", "top"):
            axis = self.plotItem.getAxis(side)
            axis.setPen(theme.colour(theme.Role.Mid))
            axis.setTextPen(self.ink)
            axis.setLabel(escape(titles.get(side, "")))
            self.plotItem.showAxis(side, chart.axes and side in titles)
        self.plotItem.getAxis(up).setGrid(110)
        self.plotItem.getAxis(up).setZValue(-500)
        self.box.invertY(chart.horizontal)
        self.box.invertX(runs_backwards(chart, self.xs))

    def _draw_marks(self) -> None:
        named: list[tuple[Mark, Any, QColor]] = []
        for mark, place, first in self.chart.styled_marks():
            colour = (
                theme.colour(theme.Role.PlaceholderText) if mark.backdrop else theme.ink(PALETTE[place % len(PALETTE)])
            )
            colour.setAlpha(45 if mark.backdrop else 255)
            items = draw(self.chart, mark, self.table, colour)
            box = self._backdrop_box(mark) if mark.backdrop else self.box
            for item in items:
                box.addItem(item)
            if first and mark.kind not in ("links", "labels"):
                named.append((mark, items[0], colour))
        if len(named) > MOST_IN_LEGEND:
            names = [
                (self.table[mark.y].title, curve_end(self.chart, mark, self.table), colour) for mark, _, colour in named
            ]
            self.plotItem.layout.addItem(CurveNames(self.box, names), 2, 3)
        elif len(named) > 1:
            legend = pg.LegendItem(colCount=len(named), labelTextColor=self.ink, horSpacing=8, frame=False)
            for mark, item, _ in named:
                legend.addItem(item, escape(self.table[mark.y].title) + "&nbsp;" * 4)
            self.plotItem.layout.addItem(legend, 4, 1, Qt.AlignmentFlag.AlignHCenter)
            legend.setFixedHeight(26)
            legend.setMaximumWidth(
                sum(self.fontMetrics().horizontalAdvance(self.table[mark.y].title) + 60 for mark, _, _ in named)
            )

    def _backdrop_box(self, mark: Mark) -> Any:
        """The bars have their own scale, and keep to the lower half."""
        box = pg.ViewBox(enableMenu=False, enableMouse=False)
        box.setZValue(-200)
        self.scene().addItem(box)
        self.plotItem.getAxis("right").linkToView(box)
        box.setXLink(self.box)
        box.setYRange(0, 2 * np.nanmax(numbers(self.table, mark.y)), padding=0)
        self.box.sigResized.connect(
            lambda: (box.setGeometry(self.box.sceneBoundingRect()), box.linkedViewChanged(self.box, box.XAxis))
        )
        return box

    def _draw_verticals(self) -> None:
        quiet = theme.colour(theme.Role.PlaceholderText)

        def vertical(x: float, text: str, height: float, colour: QColor, **more: Any) -> Any:
            caption = {"position": height, "color": colour, "fill": theme.colour(theme.Role.Base)}
            if runs_backwards(self.chart, self.xs):
                # The caption keeps to the side nearer the middle, which pyqtgraph gets wrong on a reversed axis.
                caption["anchors"] = [(1, 0.5), (0, 0.5)]
            line = pg.InfiniteLine(x, label=text, labelOpts=caption, **more)
            self.box.addItem(line, ignoreBounds=True)
            return line

        for at, guide in enumerate(self.chart.guides):
            vertical(guide.x, guide.label, 0.96 - 0.08 * at, quiet, pen=pg.mkPen(quiet, style=Qt.PenStyle.DashLine))
        if handle := self.chart.handle:
            colour = theme.ink(PALETTE[1])
            pens = {
                "pen": pg.mkPen(colour, width=theme.thickness(2)),
                "hoverPen": pg.mkPen(colour, width=theme.thickness(4)),
            }
            bounds = (self.xs.min(), self.xs.max())
            self.handle = vertical(
                self.xs[handle.row], f"{handle.label} (drag)", 0.06, colour, movable=True, bounds=bounds, **pens
            )
            self.handle.setCursor(Qt.CursorShape.SizeHorCursor)
            self.handle.sigDragged.connect(lambda: self.dragged.emit(self._handle_row()))
            self.handle.sigPositionChangeFinished.connect(lambda: self.dropped.emit(self._handle_row()))

    def _handle_row(self) -> int:
        distances = np.abs(self.xs - self.handle.value())
        return int(np.flatnonzero(distances == distances.min())[-1])

    def reset_zoom(self) -> None:
        along, up = frame(self.chart, self.table)
        self.box.setRange(
            xRange=up if self.chart.horizontal else along, yRange=along if self.chart.horizontal else up, padding=0
        )

    def _clicked(self, event: Any) -> None:
        inside = self.box.sceneBoundingRect().contains(event.scenePos()) and event.button() == Qt.MouseButton.LeftButton
        if inside and not event.double():
            self.picked.emit(int(np.abs(self.xs - self.box.mapSceneToView(event.scenePos()).x()).argmin()))

    def highlight(self, rows: list[int]) -> None:
        for item in self._highlights:
            self.box.removeItem(item)
        half = np.abs(np.diff(self.xs)).min(initial=np.ptp(self.xs) or 1) / 2
        spans = [(self.xs[row] - half, self.xs[row] + half) for row in rows if row < len(self.xs)]
        self._highlights = [
            pg.LinearRegionItem(span, movable=False, brush=(0, 114, 178, 40), pen=pg.mkPen(None)) for span in spans
        ]
        for item in self._highlights:
            self.box.addItem(item, ignoreBounds=True)

    def read_at(self, spot: QPointF) -> None:
        """Show the values of the nearest point's row."""
        if not self.front or not self.box.sceneBoundingRect().contains(spot):
            self.readout.hide()
            return
        point, (wide, tall) = self.box.mapSceneToView(spot), self.box.viewPixelSize()
        x, y, per_x, per_y = (
            (point.y(), point.x(), tall, wide) if self.chart.horizontal else (point.x(), point.y(), wide, tall)
        )
        crowded = len(self.chart.marks) > MOST_IN_LEGEND
        heights = np.array([numbers(self.table, mark.y) for mark in self.front])
        by_height = (
            0
            if self.table[self.chart.x].meaning == "text" and not crowded
            else np.nan_to_num((heights - y) / per_y, nan=1e9)
        )
        distances = np.broadcast_to(np.hypot((self.xs - x) / per_x, by_height), heights.shape)
        nearest, row = np.unravel_index(distances.argmin(), distances.shape)
        keys = [self.chart.x, *(mark.y for mark in ([self.front[nearest]] if crowded else self.chart.marks))]
        keys += [mark.text for mark in self.front if mark.heat]
        keys += [key for key in (self.chart.handle and self.chart.handle.column, self.chart.top) if key]
        columns = [self.table[key] for key in keys] if self.chart.axes else self.table.columns[:2]
        self.readout.setText(
            "\n".join(f"{own.title}: {figure(format_for(own.meaning, own.values), own.values[row])}" for own in columns)
        )
        centre = self.box.sceneBoundingRect().center()
        self.readout.setAnchor((1.05 if spot.x() > centre.x() else -0.08, 1.1 if spot.y() > centre.y() else -0.1))
        self.readout.setPos(point)
        self.readout.show()

    def leaveEvent(self, event: QEvent) -> None:
        self.readout.hide()
        super().leaveEvent(event)
