"""The chart and the tables of one page."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from engine.core.results import Page
from gui.views.chart_view import ChartView
from gui.views.table_pane import GridPane, TablePane, pane_for
from gui.widgets import Slot, across, down, holding

# The shares of the height that the upper and the lower part start with.
CHART_OVER_TABLES = [1000, 380]
DIAGRAM_OVER_TABLES = [1000, 150]
GRIDS_OVER_CHART = [1000, 650]
# Beside grids, a chart gives way further than it does alone.
LEAST_CHART_HEIGHT = 180


def outline(page: Page) -> object:
    """Pages with the same outline can be shown by the same widgets."""
    return page.name, page.scope, page.chart is None, [(table.key, table.has_inputs) for table in page.tables]


class PageBody(QSplitter):
    """A chart stands over its tables. Tables that are typed into come first, with the chart under them."""

    # A ChartView that has just been made.
    chart_drawn = Signal(object)

    def __init__(self, page: Page) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.page = page
        self.chart: ChartView | None = None
        self.panes = [pane_for(table) for table in page.tables]
        self.grids = [pane for pane in self.panes if isinstance(pane, GridPane)]
        self._chart_slot = Slot()
        self._short_panes: list[TablePane] = []
        if page.chart and not self.grids:
            self.addWidget(self._chart_slot)
            self.addWidget(holding(across(*reversed(self.panes))))
            self.setSizes(CHART_OVER_TABLES if page.chart.axes else DIAGRAM_OVER_TABLES)
            self.panes[0].title.setVisible(len(self.panes) > 1)
            return
        self.addWidget(holding(down(*self.panes)))
        # The longest table takes the room that the others leave.
        longest = max(self.panes, key=lambda pane: pane.view.cells.rows)
        self._short_panes = [pane for pane in self.panes if pane is not longest]
        self._fit_heights()
        if page.chart:
            self.addWidget(self._chart_slot)
            self.setSizes(GRIDS_OVER_CHART)

    def take_sizes(self, earlier: "PageBody") -> None:
        """Keep the splitter where it stood on the page before, if that was arranged alike."""
        if earlier.isVisible() and earlier.count() == self.count() and bool(earlier.grids) == bool(self.grids):
            self.setSizes(earlier.sizes())

    def draw_chart(self) -> None:
        """Draw the page's chart afresh, if it has one."""
        if self.page.chart is None:
            return
        self.chart = ChartView(self.page.chart, self.page.tables[0])
        if self.grids:
            self.chart.setMinimumHeight(LEAST_CHART_HEIGHT)
        self._chart_slot.put(self.chart)
        self.chart_drawn.emit(self.chart)

    def show_page(self, page: Page) -> None:
        """A page of the same outline."""
        self.page = page
        for pane, table in zip(self.panes, page.tables, strict=True):
            pane.show_table(table)
        self._fit_heights()
        self.draw_chart()

    def _fit_heights(self) -> None:
        for pane in self._short_panes:
            pane.fix_height()
