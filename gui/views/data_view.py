"""A data set's rows, and a summary of its columns."""

from typing import Any

import pandas as pd
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget
from shiboken6 import isValid

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.recipe import Roles
from engine.core.results import Cell, Page
from engine.data.dataset import Dataset
from engine.data.summary import sorted_rows, summarise
from engine.pricing.pages.accounting import ledger
from engine.reading.names import is_id
from engine.understanding import may_hold_triangle
from gui.engine_thread import Engine
from gui.exports import Exports
from gui.preferences import local
from gui.session import Session
from gui.views.page_view import PageView
from gui.views.summary_view import headline, note_list, scrolling
from gui.views.table_view import CellModel, Role, TableView
from gui.views.triangle_view import TriangleView
from gui.widgets import Slot, down, label, say

PAIRING = " To use paid and reported together, first choose Data > Pair with other data."


class FrameModel(CellModel):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(
            dataset.name, dataset.names, [not dataset.is_number(name) for name in dataset.names], len(dataset.frame)
        )
        self.dataset = dataset
        self.order: Array | None = None
        self._columns: dict[int, tuple[Array, Any, str]] = {}

    def _column(self, at: int) -> tuple[Array, Any, str]:
        """Its values or codes, its levels, and how its numbers are written."""
        if at not in self._columns:
            values = self.dataset.frame.iloc[:, at]
            if isinstance(values.dtype, pd.CategoricalDtype):
                self._columns[at] = values.cat.codes.to_numpy(), values.cat.categories, ""
            else:
                self._columns[at] = values.to_numpy(), None, "" if self.is_text[at] else _style(values)
        return self._columns[at]

    def _row(self, row: int) -> int:
        return row if self.order is None else int(self.order[row])

    def value(self, row: int, column: int) -> Cell:
        values, levels, style = self._column(column)
        value = values[self._row(row)]
        if levels is not None:
            return str(levels[value]) if value >= 0 else None
        return None if value != value else float(value) if style else str(value)[:10]

    def text(self, row: int, column: int) -> str:
        value = self.value(row, column)
        return local(format(value, self._column(column)[2])) if isinstance(value, float) else str(value or "")

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical and role == Role.DisplayRole:
            return str(self.dataset.file_rows[self._row(section)])
        return super().headerData(section, orientation, role)

    def export(self, exports: Exports) -> None:
        exports.data(self.dataset)

    def reorder(self, order: Array | None) -> None:
        self.beginResetModel()
        self.order = order
        self.endResetModel()


def _style(values: pd.Series) -> str:
    """As many decimals as the column uses, up to six. Ids and years get no separators."""
    sample = values.iloc[:: len(values) // 2000 + 1].dropna().to_numpy()
    decimals = next((places for places in range(6) if (sample.round(places) == sample).all()), 6)
    plain = is_id(str(values.name)) or ((sample > 1800) & (sample < 2200)).all()
    return (
        f"{'' if plain else ','}.{decimals}f" if decimals or values.dtype.kind == "i" else f"{'' if plain else ','}.15g"
    )


class DataView(QWidget):
    # The settings and roles of its triangle that the user has just changed.
    triangle_changed = Signal(dict)

    def __init__(self, dataset: Dataset, engine: Engine, session: Session | None = None) -> None:
        super().__init__()
        self.dataset, self._engine = dataset, engine
        self.cells = FrameModel(dataset)
        self.grid = TableView(self.cells)
        self.grid.verticalHeader().setVisible(not dataset.is_grid)
        header = self.grid.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        self.summary = Slot()
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Views of the data")
        self.tabs.addTab(self.grid, "Rows")
        self.tabs.addTab(self.summary, "Columns")
        self.ledger = Slot()
        if dataset.preparation:
            self.tabs.addTab(self.ledger, "Ledger")
        self.tabs.currentChanged.connect(self._summarise)
        advice = "Choose a model from the Models or Reserving menu."
        if dataset.is_grid:
            advice = "Choose a method from the Reserving menu."
        if dataset.is_grid and not dataset.steps:
            advice += PAIRING
        hint = label(f"{dataset.extent}. {advice}", "quiet", wrap=True)
        banner = label(look="banner", wrap=True)
        self.setLayout(down(label(dataset.name, "heading", wrap=True), hint, banner, self.tabs, margin=8))
        say(banner, headline(dataset.remarks, "the Notes"))
        if dataset.remarks:
            self.tabs.addTab(
                scrolling(down(note_list(dataset.remarks), None, margin=8)), f"Notes ({len(dataset.remarks)})"
            )
        self.triangle: TriangleView | None = None
        if session and (may_hold_triangle(dataset) or dataset.key in session.project.triangle_choices):
            self.triangle = TriangleView(dataset, engine, session, self)
            self.triangle.hide()
            self.triangle.recognised.connect(self._add_triangle)
            self.triangle.changed.connect(self.triangle_changed)
            if dataset.is_grid:
                self._add_triangle()

    def _add_triangle(self) -> None:
        """It comes to the front, unless the user has turned to another tab meanwhile."""
        if self.triangle and self.tabs.indexOf(self.triangle) < 0:
            on_rows = self.tabs.currentWidget() is self.grid
            self.tabs.insertTab(0, self.triangle, "Triangle")
            if on_rows:
                self.tabs.setCurrentIndex(0)

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        dataset, descending = self.dataset, order == Qt.SortOrder.DescendingOrder
        self._engine.submit(
            "Sorting",
            lambda _: sorted_rows(dataset, dataset.names[column], descending) if column >= 0 else None,
            self.cells.reorder,
            key="sort",
        )

    def _summarise(self) -> None:
        slot, dataset = self.tabs.currentWidget(), self.dataset

        def pages(_: Progress) -> list[Page]:
            if slot is self.summary:
                return [Page(tab="", tables=[summarise(dataset)])]
            assert dataset.preparation is not None
            return [ledger(dataset, Roles(), {}, "Prepared"), *dataset.preparation.findings.pages]

        if isinstance(slot, Slot) and slot.content is None:
            self._engine.submit(
                "Summarising", pages, lambda found: slot.put(PageView(found, "")) if isValid(slot) else None
            )
