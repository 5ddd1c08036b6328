"""A chart block on screen: hover to read, wheel to zoom, drag its handle."""

import textwrap
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor

from engine.core.formats import BACKDROP, WARM, format_for
from engine.core.results import Chart, Column, Mark, Table
from engine.export import framing
from engine.export.framing import MOST_IN_LEGEND, numbers
from engine.export.series import Series, backdrop_of, series_of
from gui import theme
from gui.preferences import figure
from gui.views.axes import CurveNames, LabelAxis, NumberAxis
from gui.views.edges import EdgeLines, look_draggable
from gui.views.marks import colour_of, draw

POINTER = 10
# In pixels, what the axes and margins take of the width.
BESIDE_TITLE = 110
LEAST_TITLE_LETTERS = 20
ZOOMED_CATEGORIES = 15
HIGHLIGHT = (0, 114, 178, 40)


class ChartView(pg.PlotWidget):  # type: ignore[misc]
    """A chart, drawn from the columns of a table."""

    # The row that the handle is over, and the one that it was let go on.
    dragged = Signal(int)
    dropped = Signal(int)
    # A click on a category.
    picked = Signal(int)
    # A double-click on one.
    opened = Signal(int)

    def __init__(self, chart: Chart, table: Table) -> None:
        self.chart = chart
        self.table = table
        self.xs = framing.positions(chart, table)
        self._x_side = "left" if chart.horizontal else "bottom"
        self._y_side = "bottom" if chart.horizontal else "left"
        self.front = [mark for mark in chart.marks if not mark.backdrop]
        super().__init__(background=theme.colour(theme.Role.Base), axisItems=self._axes(), enableMenu=False)
        self.setAccessibleName(chart.title)
        self.setMinimumHeight(260)
        self.ink = theme.colour(theme.Role.Text)
        self.box = self.plotItem.vb
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(8, 6, 12, 6)
        self._title_lines: list[str] = []
        self._show_title([chart.title])
        self._title_width = self.plotItem.titleLabel.itemRect().width()
        self.sigDeviceRangeChanged.connect(self._wrap_title)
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
        self._add_pointers()
        self.reset_zoom()

    def _wrap_title(self, *_: object) -> None:
        """A title that is wider than the view would push the end of the chart out of sight."""
        title = self.chart.title
        room = self.width() - BESIDE_TITLE
        if self._title_width <= room:
            self._show_title([title])
        else:
            letters = max(int(0.9 * len(title) * room / self._title_width), LEAST_TITLE_LETTERS)
            self._show_title(textwrap.wrap(title, letters, max_lines=2, placeholder="…"))

    def _show_title(self, lines: list[str]) -> None:
        if lines == self._title_lines:
            return
        self._title_lines = lines
        self.plotItem.setTitle("<br>".join(map(escape, lines)), color=self.ink, bold=True)
        if len(lines) > 1:
            height = self.plotItem.titleLabel.itemRect().height()
            self.plotItem.titleLabel.setMaximumHeight(height)
            self.plotItem.layout.setRowFixedHeight(0, height)
        # The label keeps its old width as its least until the layout is worked out again.
        self.plotItem.titleLabel.setMinimumWidth(0)
        self.plotItem.titleLabel.updateGeometry()
        self.plotItem.layout.activate()
        self.plotItem.setGeometry(self.range)

    def _axes(self) -> dict[str, Any]:
        x = self.table[self.chart.x]
        in_percent = bool(self.front) and self.table[self.front[0].y].meaning == "percent"
        axes = {self._y_side: NumberAxis(self._y_side, in_percent), "right": NumberAxis("right")}
        if x.meaning == "text":
            axes[self._x_side] = self._label_axis(self._x_side, x)
        else:
            axes[self._x_side] = NumberAxis(self._x_side, x.meaning == "percent", whole=x.meaning == "count")
        if self.chart.top:
            axes["top"] = self._label_axis("top", self.table[self.chart.top])
        return axes

    def _label_axis(self, side: str, labels: Column) -> LabelAxis:
        return LabelAxis(side, self.xs.tolist(), [str(label) for label in labels.values])

    def _dress_axes(self) -> None:
        chart = self.chart
        titles = {self._x_side: self.table[chart.x].title, self._y_side: chart.y_title}
        if backdrop := backdrop_of(chart):
            titles["right"] = self.table[backdrop.y].title
        if chart.top:
            titles["top"] = self.table[chart.top].title
        for side in ("left", "bottom", "right", "top"):
            axis = self.plotItem.getAxis(side)
            axis.setPen(theme.colour(theme.Role.Mid))
            axis.setTextPen(self.ink)
            axis.setLabel(escape(titles.get(side, "")))
            self.plotItem.showAxis(side, chart.axes and side in titles)
        self.plotItem.getAxis(self._y_side).setGrid(110)
        self.plotItem.getAxis(self._y_side).setZValue(-500)
        self.box.invertY(chart.horizontal)
        self.box.invertX(framing.runs_backwards(chart, self.xs))

    def _draw_marks(self) -> None:
        named: list[Series] = []
        samples = []
        for series in series_of(self.chart, self.table):
            items = draw(self.chart, series, self.table)
            box = self._backdrop_box(series.mark) if series.mark.backdrop else self.box
            for item in items:
                box.addItem(item)
            if series.is_named:
                named.append(series)
                samples.append(items[0])
        if len(named) > MOST_IN_LEGEND:
            self._name_curves(named)
        elif len(named) > 1:
            self._add_legend([self.table[series.mark.y].title for series in named], samples)

    def _add_pointers(self) -> None:
        """Triangles at the edges stand for points that lie beyond them, however the chart is zoomed."""
        self._unframed = [series for series in series_of(self.chart, self.table) if not series.mark.framed]
        self.pointers = pg.ScatterPlotItem(pen=None, size=POINTER)
        if self._unframed:
            self.box.addItem(self.pointers, ignoreBounds=True)
            self.box.sigRangeChanged.connect(self._place_pointers)
            self.box.sigResized.connect(self._place_pointers)

    def _place_pointers(self, *_: object) -> None:
        low, high = self.box.viewRange()[1]
        inset = (high - low) * 0.6 * POINTER / max(self.box.height(), 1)
        spots = []
        for series in self._unframed:
            brush = pg.mkBrush(colour_of(series))
            for pointer in framing.pointers(self.chart, series, self.table, (low, high)):
                y = pointer.edge - inset if pointer.upwards else pointer.edge + inset
                spots.append({"pos": (pointer.x, y), "symbol": "t1" if pointer.upwards else "t", "brush": brush})
        self.pointers.setData(spots)

    def _name_curves(self, named: list[Series]) -> None:
        names = []
        for series in named:
            end = framing.curve_end(self.chart, series.mark, self.table)
            names.append((self.table[series.mark.y].title, end, colour_of(series)))
        self.plotItem.layout.addItem(CurveNames(self.box, names), 2, 3)

    def _add_legend(self, titles: list[str], samples: list[Any]) -> None:
        legend = pg.LegendItem(colCount=len(titles), labelTextColor=self.ink, horSpacing=8, frame=False)
        for title, sample in zip(titles, samples, strict=True):
            legend.addItem(sample, escape(title) + "&nbsp;" * 4)
        self.plotItem.layout.addItem(legend, 4, 1, Qt.AlignmentFlag.AlignHCenter)
        legend.setFixedHeight(26)
        legend.setMaximumWidth(sum(self.fontMetrics().horizontalAdvance(title) + 60 for title in titles))

    def _backdrop_box(self, mark: Mark) -> Any:
        """A plot behind the main one, with a scale of its own."""
        box = pg.ViewBox(enableMenu=False, enableMouse=False)
        box.setZValue(-200)
        self.scene().addItem(box)
        self.plotItem.getAxis("right").linkToView(box)
        box.setXLink(self.box)
        box.setYRange(*framing.backdrop_span(mark, self.table), padding=0)

        def follow_main_plot() -> None:
            box.setGeometry(self.box.sceneBoundingRect())
            box.linkedViewChanged(self.box, box.XAxis)

        self.box.sigResized.connect(follow_main_plot)
        return box

    def _draw_verticals(self) -> None:
        quiet = theme.colour(theme.Role.PlaceholderText)
        for index, guide in enumerate(self.chart.guides):
            line = self._vertical(guide.x, guide.label, 0.96 - 0.08 * index, quiet)
            line.setPen(pg.mkPen(quiet, style=Qt.PenStyle.DashLine))
        if handle := self.chart.handle:
            self.handle = self._vertical(self.xs[handle.row], f"{handle.label} (drag)", 0.06, theme.ink(WARM))
            self.handle.setMovable(True)
            self.handle.setBounds((self.xs.min(), self.xs.max()))
            look_draggable(self.handle)
            self.handle.sigDragged.connect(lambda: self.dragged.emit(self._handle_row()))
            self.handle.sigPositionChangeFinished.connect(lambda: self.dropped.emit(self._handle_row()))

    def _vertical(self, x: float, text: str, height: float, colour: QColor) -> Any:
        """A line with a caption, at a `height` from 0 to 1."""
        caption = {"position": height, "color": colour, "fill": theme.colour(theme.Role.Base)}
        if framing.runs_backwards(self.chart, self.xs):
            # The caption keeps to the side nearer the middle, which pyqtgraph gets wrong on a reversed axis.
            caption["anchors"] = [(1, 0.5), (0, 0.5)]
        line = pg.InfiniteLine(x, label=text, labelOpts=caption)
        self.box.addItem(line, ignoreBounds=True)
        return line

    def _handle_row(self) -> int:
        distances = np.abs(self.xs - self.handle.value())
        return int(np.flatnonzero(distances == distances.min())[-1])

    def reset_zoom(self) -> None:
        """Show the whole chart."""
        x_span = framing.x_span(self.chart, self.table)
        y_span = framing.y_span(self.chart, self.table)
        if self.chart.horizontal:
            self.box.setRange(xRange=y_span, yRange=x_span, padding=0)
        else:
            self.box.setRange(xRange=x_span, yRange=y_span, padding=0)

    def _clicked(self, event: Any) -> None:
        inside = self.box.sceneBoundingRect().contains(event.scenePos())
        if not inside or event.button() != Qt.MouseButton.LeftButton:
            return
        point = self.box.mapSceneToView(event.scenePos())
        row = int(np.abs(self.xs - (point.y() if self.chart.horizontal else point.x())).argmin())
        if not event.double():
            self.picked.emit(row)
        elif self.edges is None:
            self.opened.emit(row)

    def zoom_to(self, row: int | None) -> None:
        """Show one category among its neighbours, or with None all of them."""
        self.reset_zoom()
        if row is None or self.table[self.chart.x].meaning != "text":
            return
        first = max(min(row - ZOOMED_CATEGORIES // 2, len(self.xs) - ZOOMED_CATEGORIES), 0)
        span = (first - 0.5, first + ZOOMED_CATEGORIES - 0.5)
        if self.chart.horizontal:
            self.box.setYRange(*span, padding=0)
        else:
            self.box.setXRange(*span, padding=0)

    def highlight(self, rows: list[int]) -> None:
        """Shade the categories of these rows, and no others."""
        for region in self._highlights:
            self.box.removeItem(region)
        across = "horizontal" if self.chart.horizontal else "vertical"
        half = framing.row_spacing(self.xs) / 2
        spans = [(self.xs[row] - half, self.xs[row] + half) for row in rows if row < len(self.xs)]
        self._highlights = [
            pg.LinearRegionItem(span, orientation=across, movable=False, brush=HIGHLIGHT, pen=pg.mkPen(None))
            for span in spans
        ]
        for region in self._highlights:
            self.box.addItem(region, ignoreBounds=True)

    def read_at(self, spot: QPointF) -> None:
        """Show the values of the nearest point's row."""
        if not self.front or not self.box.sceneBoundingRect().contains(spot):
            self.readout.hide()
            return
        point = self.box.mapSceneToView(spot)
        mark, row = self._nearest(point)
        lines = []
        for column in self._columns_to_read(mark):
            value = figure(format_for(column.meaning, column.values), column.values[row])
            lines.append(f"{column.title}: {value}")
        self.readout.setText("\n".join(lines))
        # It opens towards the middle, so that it stays on the chart.
        centre = self.box.sceneBoundingRect().center()
        self.readout.setAnchor((1.05 if spot.x() > centre.x() else -0.08, 1.1 if spot.y() > centre.y() else -0.1))
        self.readout.setPos(point)
        self.readout.show()

    @property
    def _is_crowded(self) -> bool:
        return len(self.chart.marks) > MOST_IN_LEGEND

    def _nearest(self, point: QPointF) -> tuple[Mark, int]:
        """The mark and the row that are the fewest pixels from a point."""
        x_per_pixel, y_per_pixel = self.box.viewPixelSize()
        if self.chart.horizontal:
            point = point.transposed()
            x_per_pixel, y_per_pixel = y_per_pixel, x_per_pixel
        x_pixels = (self.xs - point.x()) / x_per_pixel
        if self.table[self.chart.x].meaning == "text" and not self._is_crowded:
            return self.front[0], int(np.abs(x_pixels).argmin())
        heights = np.array([numbers(self.table, mark.y) for mark in self.front])
        y_pixels = np.nan_to_num((heights - point.y()) / y_per_pixel, nan=1e9)
        index, row = np.unravel_index(np.hypot(x_pixels, y_pixels).argmin(), heights.shape)
        return self.front[index], int(row)

    def _columns_to_read(self, nearest: Mark) -> list[Column]:
        chart = self.chart
        if not chart.axes:
            return self.table.columns[:2]
        marks = [nearest] if self._is_crowded else chart.marks
        keys = [chart.x, *(mark.y for mark in marks)]
        keys += [mark.text for mark in self.front if mark.heat]
        if chart.handle:
            keys.append(chart.handle.column)
        if chart.top:
            keys.append(chart.top)
        return [self.table[key] for key in keys]

    def leaveEvent(self, event: QEvent) -> None:
        self.readout.hide()
        super().leaveEvent(event)
