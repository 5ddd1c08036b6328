"""A data set's rows, a summary of its columns, its ledger, and any triangle that it holds."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget
from shiboken6 import isValid

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.recipe import Roles
from engine.core.results import Page
from engine.data.dataset import Dataset
from engine.data.summary import sorted_rows, summarise
from engine.prepare.ledger import ledger
from engine.understanding import may_hold_triangle
from gui.engine_thread import Engine
from gui.history import History
from gui.views.frame_model import FrameModel
from gui.views.page_view import PageView
from gui.views.summary_view import headline, note_list, scrolling
from gui.views.table_view import TableView
from gui.views.triangle_view import TriangleView
from gui.widgets import Line, Slot, down, footer, label, say

NO_COLUMN = -1


class DataView(QWidget):
    """The summary and the ledger are worked out when their tab is first opened."""

    # The settings and roles of its triangle that the user has just changed.
    triangle_changed = Signal(dict)
    export_asked = Signal(object)

    def __init__(self, dataset: Dataset, engine: Engine, history: History) -> None:
        super().__init__()
        self.dataset = dataset
        self._engine = engine
        self.cells = FrameModel(dataset)
        self.grid = self._sortable_grid()
        self.summary = Slot()
        self.ledger = Slot()
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Views of the data")
        self.tabs.addTab(self.grid, "Rows")
        self.tabs.addTab(self.summary, "Columns")
        if dataset.preparation:
            self.tabs.addTab(self.ledger, "Ledger")
        if dataset.remarks:
            notes = scrolling(down(note_list(dataset.remarks), None, margin=8))
            self.tabs.addTab(notes, f"Notes ({len(dataset.remarks)})")
        self.tabs.currentChanged.connect(self._fill_tab)
        heading = label(dataset.name, "heading", wrap=True)
        advice = _advice(dataset)
        if history.project.scoring_of(dataset):
            advice = "The results are in the last columns."
            self._show_last_columns()
        hint = label(f"{dataset.extent}. {advice}", "quiet", wrap=True)
        self.stale = Line("banner")
        banner = label(look="banner", wrap=True)
        self.setLayout(down(heading, hint, banner, self.tabs, footer(self.stale), margin=8))
        say(banner, headline(dataset.remarks, "the Notes"))
        self.mark_stale("")
        self.triangle: TriangleView | None = None
        if may_hold_triangle(dataset) or dataset.key in history.project.triangle_choices:
            self._look_for_triangle(history)

    def mark_stale(self, reason: str) -> None:
        """`reason` says why the data is out of date, if it is."""
        say(self.stale, f"Out of date, as {reason}. Press F9 to refresh it." if reason else "")

    def _show_last_columns(self) -> None:
        """While the view finds its size, and until the user scrolls."""
        bar = self.grid.horizontalScrollBar()
        following = bar.rangeChanged.connect(lambda _, last: bar.setValue(last))
        bar.actionTriggered.connect(lambda: QObject.disconnect(following))
        bar.setValue(bar.maximum())

    def _sortable_grid(self) -> TableView:
        grid = TableView(self.cells)
        grid.export_asked.connect(self.export_asked)
        grid.verticalHeader().setVisible(not self.dataset.is_grid)
        header = grid.horizontalHeader()
        header.setSortIndicator(NO_COLUMN, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        return grid

    def _look_for_triangle(self, history: History) -> None:
        self.triangle = TriangleView(self.dataset, self._engine, history, self)
        self.triangle.hide()
        self.triangle.recognised.connect(self._add_triangle)
        self.triangle.changed.connect(self.triangle_changed)
        self.triangle.export_asked.connect(self.export_asked)
        if self.dataset.is_grid:
            self._add_triangle()

    def _add_triangle(self) -> None:
        """It comes to the front, unless the user has turned to another tab meanwhile."""
        if self.triangle and self.tabs.indexOf(self.triangle) < 0:
            was_on_rows = self.tabs.currentWidget() is self.grid
            self.tabs.insertTab(0, self.triangle, "Triangle")
            if was_on_rows:
                self.tabs.setCurrentIndex(0)

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        dataset = self.dataset

        def work(_: Progress) -> Array | None:
            if column == NO_COLUMN:
                return None
            return sorted_rows(dataset, dataset.names[column], order == Qt.SortOrder.DescendingOrder)

        self._engine.submit("Sorting", work, self.cells.reorder, key="sort")

    def _fill_tab(self) -> None:
        if self.tabs.currentWidget() is self.summary:
            self._fill(self.summary, _summary_pages)
        elif self.tabs.currentWidget() is self.ledger:
            self._fill(self.ledger, _ledger_pages)

    def _fill(self, slot: Slot, pages_of: Callable[[Dataset], list[Page]]) -> None:
        dataset = self.dataset

        def show(pages: list[Page]) -> None:
            if isValid(slot):
                view = PageView(pages, "")
                view.export_asked.connect(self.export_asked)
                slot.put(view)

        if slot.content is None:
            self._engine.submit("Summarising", lambda _: pages_of(dataset), show)


def _advice(dataset: Dataset) -> str:
    if not dataset.is_grid:
        return "Choose a model from the Models or Reserving menu."
    advice = "Choose a method from the Reserving menu."
    if not dataset.steps:
        advice += " To use paid and reported together, first choose Data > Pair with other data."
    return advice


def _summary_pages(dataset: Dataset) -> list[Page]:
    return [Page(tab="", tables=[summarise(dataset)])]


def _ledger_pages(dataset: Dataset) -> list[Page]:
    assert dataset.preparation is not None
    return [ledger(dataset, Roles(), {}, "Prepared"), *dataset.preparation.findings.pages]
