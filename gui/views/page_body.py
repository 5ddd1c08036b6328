"""The chart and the tables of one page."""

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from engine.core.results import Page, Table
from gui.views.chart_view import ChartView
from gui.views.column_chart import GridWithChart
from gui.views.table_pane import GridPane, TablePane, pane_for
from gui.widgets import Slot, across, down, holding

# The shares of the height that the upper and the lower part start with.
DIAGRAM_OVER_TABLES = [1000, 150]
# In pixels: about what a page has on a small screen, and the least of that which grids leave to a chart.
USUAL_HEIGHT = 560
LEAST_CHART_HEIGHT = 190
# Of that height, the least and the most that tables take under a chart.
LEAST_UNDER_CHART = 150
MOST_UNDER_CHART = 260
# A longer table that is only read lists the points of a curve, which the chart shows better.
MOST_READ_ROWS = 40
# When not all rows fit, those of a grid count for this many of any other table's.
GRID_PRIORITY = 4
# Side by side, tables share the width by the pixels of their columns and this many more, for a scroll bar.
SPARE_WIDTH = 20
# A table keeps this much however crowded the page, unless it needs less.
LEAST_WIDTH = 230
# A wider table scrolls, so that it does not squeeze the grids beside it.
MOST_COUNTED_WIDTH = 740


def _outline(page: Page) -> object:
    """Pages with the same outline are arranged alike."""
    return page.chart is None, page.column_chart is None, [_identity(table) for table in page.tables]


def _identity(table: Table) -> tuple[str, bool]:
    return table.key, table.has_inputs


class PageBody(QSplitter):
    """A chart stands over its tables. Tables that are typed into come first, with the chart and the rest under them."""

    # A ChartView that has just been made.
    chart_drawn = Signal(object)
    # The entries of one edit, in any of its grids.
    entered = Signal(object)
    export_asked = Signal(object)
    # In the first table, which the page's tools act on.
    cell_clicked = Signal(QModelIndex)
    selection_changed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.page = page
        self.chart: ChartView | None = None
        self.panes = [self._new_pane(table) for table in page.tables]
        self.was_dragged = False
        self.splitterMoved.connect(self._note_drag)
        self._arrange()

    @property
    def grids(self) -> list[GridPane]:
        return [pane for pane in self.panes if isinstance(pane, GridPane)]

    def show_page(self, page: Page) -> None:
        """The same page after a refit. Each table that is still there keeps its widgets, and so the user's place."""
        is_alike = _outline(page) == _outline(self.page)
        earlier = dict(zip(map(_identity, self.page.tables), self.panes, strict=True))
        panes = []
        for table in page.tables:
            pane = earlier.pop(_identity(table), None)
            if pane is None:
                pane = self._new_pane(table)
            else:
                pane.show_table(table)
            panes.append(pane)
        self.page = page
        self.panes = panes
        if is_alike:
            self._fit_heights()
        else:
            self._rearrange()
        self.draw_chart()

    def draw_chart(self) -> None:
        """Draw the page's chart afresh, if it has one."""
        if self.beside and self.page.column_chart:
            self.beside.redraw(self.page.column_chart)
        if self.page.chart is None:
            self.chart = None
            return
        self.chart = ChartView(self.page.chart, self.page.tables[0])
        if self.grids or self.page.table_leads:
            self.chart.setMinimumHeight(LEAST_CHART_HEIGHT)
        # The slot is empty for a moment, in which the tables would grow and lose their scroll.
        self._chart_slot.setMinimumHeight(self.chart.minimumHeight())
        self._chart_slot.put(self.chart)
        self.chart_drawn.emit(self.chart)

    def take_sizes(self, earlier: "PageBody") -> None:
        """Keep the splitter where the user put it on the page before, if that was arranged alike."""
        if not earlier.was_dragged or earlier.page.table_leads or self.page.table_leads:
            return
        if earlier.isVisible() and earlier.count() == self.count() and bool(earlier.grids) == bool(self.grids):
            self.setSizes(earlier.sizes())
            self.was_dragged = True

    def _new_pane(self, table: Table) -> TablePane:
        pane = pane_for(table)
        pane.view.export_asked.connect(self.export_asked)
        pane.view.clicked.connect(self._click_cell)
        pane.view.selectionModel().selectionChanged.connect(self.selection_changed)
        if isinstance(pane, GridPane):
            pane.view.entered.connect(self.entered)
        return pane

    def _click_cell(self, index: QModelIndex) -> None:
        if index.model() is self.panes[0].view.cells:
            self.cell_clicked.emit(index)

    def _arrange(self) -> None:
        chart = self.page.chart
        self._chart_slot = Slot()
        # The panes that stand one over another.
        self._stacked: list[TablePane] = []
        self.beside: GridWithChart | None = None
        if self.page.column_chart:
            self.beside = GridWithChart(self.panes[0], self.page.column_chart)
            self.addWidget(self.beside)
        elif self.page.abreast:
            self.addWidget(holding(across(*self.panes)))
        elif chart is None:
            self._stack(self.panes)
        elif self.page.chart_leads:
            lower = across(*self.panes)
            for position, pane in enumerate(self.panes):
                width = min(pane.view.horizontalHeader().length(), MOST_COUNTED_WIDTH)
                lower.setStretch(position, width + SPARE_WIDTH)
                pane.setMinimumWidth(min(width + SPARE_WIDTH, LEAST_WIDTH))
            self.addWidget(self._chart_slot)
            self.addWidget(holding(lower))
            self._share_with_chart()
        elif self.page.table_leads:
            self._put_under_chart(self.panes[-1])
        elif self.grids:
            self._stack([*self.grids])
            rest = [pane for pane in self.panes if pane not in self._stacked]
            lower = across(self._chart_slot, *rest)
            lower.setStretch(0, 1)
            self.addWidget(holding(lower))
            needed = sum(pane.maximumHeight() for pane in self._stacked)
            upper = min(needed, USUAL_HEIGHT - LEAST_CHART_HEIGHT)
            self.setSizes([upper, USUAL_HEIGHT - upper])
        else:
            self.addWidget(self._chart_slot)
            self.addWidget(holding(across(*reversed(self.panes))))
            if chart.axes:
                self._share_with_chart()
            else:
                self.setSizes(DIAGRAM_OVER_TABLES)
        # A chart's own title serves for the one table under it.
        is_alone = chart is not None and not self.grids and (len(self.panes) == 1 or self.page.table_leads)
        for pane in self.panes:
            pane.title.setHidden(is_alone or (chart is not None and self.page.chart_leads))

    def _put_under_chart(self, pane: TablePane) -> None:
        """With the room that its rows need, as far as the chart can spare it."""
        self.addWidget(self._chart_slot)
        self._stack([pane])
        lower = min(pane.maximumHeight(), USUAL_HEIGHT - LEAST_CHART_HEIGHT)
        self.setSizes([USUAL_HEIGHT - lower, lower])
        self.setStretchFactor(0, 1)

    def showEvent(self, event: QShowEvent) -> None:
        """A leading table that is too long opens on its end, which has the latest origins and the total."""
        if self.page.table_leads and not event.spontaneous():
            view = self.panes[-1].view
            QTimer.singleShot(0, view, view.scrollToBottom)

    def _share_with_chart(self) -> None:
        """The tables under a chart get the room that their rows need, up to nearly half the page."""
        read = [pane for pane in self.panes if isinstance(pane, GridPane) or pane.view.cells.rows <= MOST_READ_ROWS]
        needed = max((pane.full_height() for pane in read), default=0)
        lower = min(max(needed, LEAST_UNDER_CHART), MOST_UNDER_CHART)
        # As shares, which must be above the parts' least heights to be kept to.
        self.setSizes([10 * (USUAL_HEIGHT - lower), 10 * lower])

    def _note_drag(self) -> None:
        self.was_dragged = True

    def _rearrange(self) -> None:
        """A refit has added or removed a table or the chart."""
        focus = self.window().focusWidget()
        for part in self._parts():
            part.hide()
            part.setParent(None)
            part.deleteLater()
        self._arrange()
        for part in self._parts():
            part.show()
        if focus is not None and self.isAncestorOf(focus):
            focus.setFocus()

    def _parts(self) -> list[QWidget]:
        return [part for part in map(self.widget, range(self.count())) if part is not None]

    def _stack(self, panes: list[TablePane]) -> None:
        self._stacked = panes
        self._stack_box = down(*panes)
        self._stack_box.addStretch(0)
        self.addWidget(holding(self._stack_box))
        self._fit_heights()

    def _fit_heights(self) -> None:
        """Each takes the room that its rows need, and they share it by their lengths if there is too little."""
        for position, pane in enumerate(self._stacked):
            rows = pane.fit_height()
            self._stack_box.setStretch(position, rows * GRID_PRIORITY if isinstance(pane, GridPane) else rows)
