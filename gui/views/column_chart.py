"""A tall grid, and beside it a chart of whichever column is current."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from engine.core.results import Chart, ColumnChart, Mark, Table, column
from gui.views.chart_view import ChartView
from gui.views.table_pane import GridPane, TablePane
from gui.widgets import Slot

# The shares of the width that they start with.
GRID_BESIDE_CHART = [800, 300]
LEAST_CHART_WIDTH = 220
# The chart gives way to a grid of up to this many columns. A longer one has to be scrolled in any case.
MOST_COLUMNS_IN_SIGHT = 16
# In milliseconds. The grid is painted first, and a held arrow key draws one chart and not dozens.
CHART_DELAY = 40


def chart_of_column(described: ColumnChart, table: Table, position: int) -> tuple[Chart, Table]:
    """A column's values as points, or as crosses where they are struck out, against one row's value as a line."""
    labels = table.columns[0]
    drawn = table.columns[position]
    rows = [row for row in range(described.rows) if drawn.values[row] is not None]
    struck_rows = {row for row, struck_position in table.struck if struck_position == position}
    used = [None if row in struck_rows else drawn.values[row] for row in rows]
    struck = [drawn.values[row] if row in struck_rows else None for row in rows]
    line = [drawn.values[described.line_row]] * len(rows)
    line_name = str(labels.values[described.line_row])
    columns = [
        column("label", labels.title, "text", [labels.values[row] for row in rows]),
        column("used", "Used", drawn.meaning, used),
        column("line", line_name, drawn.meaning, line),
        column("struck", "Struck out", drawn.meaning, struck),
    ]
    # One colour, as a narrow chart has no room for a legend. A line needs two points.
    marks = [
        Mark(kind="points", y="used", colour=0),
        Mark(kind="line" if len(rows) > 1 else "rings", y="line", colour=0),
        Mark(kind="crosses", y="struck", colour=0),
    ]
    chart = Chart(title=f"{drawn.title}, and {line_name.lower()}", x="label", y_title=described.y_title, marks=marks)
    return chart, Table(key="column", title=chart.title, columns=columns)


class GridWithChart(QSplitter):
    """A column with nothing to draw, such as the labels, leaves the chart on the one before."""

    def __init__(self, pane: TablePane, described: ColumnChart) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.pane = pane
        self.described = described
        self.chart: ChartView | None = None
        self._position = 1
        self._slot = Slot()
        self._slot.setMinimumWidth(LEAST_CHART_WIDTH)
        self.addWidget(pane)
        self.addWidget(self._slot)
        self.setCollapsible(0, False)
        self.setSizes(GRID_BESIDE_CHART)
        self._was_dragged = False
        self.splitterMoved.connect(self._note_drag)
        self._timer = QTimer(self, singleShot=True, interval=CHART_DELAY)
        self._timer.timeout.connect(self._draw)
        if isinstance(pane, GridPane):
            # Its inputs run along rows, and the one below is another assumption altogether.
            pane.view.enter_goes_right = True
        selection = pane.view.selectionModel()
        selection.setCurrentIndex(pane.view.cells.index(described.line_row, 1), selection.SelectionFlag.NoUpdate)
        selection.currentColumnChanged.connect(self._follow_column)

    def showEvent(self, event: QShowEvent) -> None:
        """What is typed into stands at the bottom of a grid that may not fit."""
        if not event.spontaneous():
            QTimer.singleShot(0, self, self.pane.view.scrollToBottom)

    def redraw(self, described: ColumnChart) -> None:
        """After a refit or a change of theme."""
        self.described = described
        self._share_width()
        self._timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _note_drag(self) -> None:
        self._was_dragged = True

    def _share_width(self) -> None:
        """The grid gets what its columns need. The chart narrows, and folds away if too little is left."""
        view = self.pane.view
        if self._was_dragged or len(view.cells.columns) > MOST_COLUMNS_IN_SIGHT:
            return
        needed = view.horizontalHeader().length() + view.verticalScrollBar().sizeHint().width() + 2 * view.frameWidth()
        room = self.width() - self.handleWidth()
        chart_width = min(room - needed, room * GRID_BESIDE_CHART[1] // sum(GRID_BESIDE_CHART))
        if chart_width < LEAST_CHART_WIDTH:
            chart_width = 0
        self.setSizes([room - chart_width, chart_width])

    def _has_points(self, position: int) -> bool:
        columns = self.pane.view.cells.columns
        if not 0 < position < len(columns):
            return False
        return any(value is not None for value in columns[position].values[: self.described.rows])

    def _follow_column(self) -> None:
        position = self.pane.view.currentIndex().column()
        if position != self._position and self._has_points(position):
            self._position = position
            self._timer.start()

    def _draw(self) -> None:
        if self._has_points(self._position):
            self.chart = ChartView(*chart_of_column(self.described, self.pane.view.cells.table, self._position))
            self._slot.put(self.chart)
