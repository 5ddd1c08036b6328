"""One tab of a result: the chart, large, over the tables behind it."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QInputDialog,
    QMessageBox,
    QPushButton,
    QSplitter,
    QToolButton,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.results import Page, Tool
from gui.dialogs import ask_save
from gui.preferences import typed
from gui.views.chart_view import ChartView
from gui.views.edges import HINT
from gui.views.pictures import KINDS, image_of, save_picture
from gui.views.table_view import BlockModel, TableView
from gui.widgets import Slot, across, button, down, holding, label, say


class PageView(QWidget):
    dragged = Signal(object, int)
    dropped = Signal(object, int)
    edges_changed = Signal(object, list)
    # The page, the tool's key, the selected cells and the answers to its questions.
    used = Signal(object, str, object, object)

    def __init__(self, pages: list[Page], name: str) -> None:
        super().__init__()
        self.pages, names = pages, [page.name for page in pages]
        self.chart: ChartView | None = None
        self.tables: list[TableView] = []
        self.chooser = QComboBox()
        self.chooser.setAccessibleName("Page")
        self.chooser.setMaxVisibleItems(24)
        self.chooser.addItems(names)
        self.chooser.setCurrentIndex(names.index(name) if name in names else 0)
        self.chooser.currentIndexChanged.connect(self._show_page)
        self.tools = {text: QAction(text, self) for text in ("Reset zoom", "Copy chart", "Save chart…")}
        for action, act in zip(self.tools.values(), (self._reset, self._copy, self._save), strict=True):
            action.triggered.connect(act)
        self._spare: list[QToolButton] = []
        self.hint = label(look="quiet")
        self.hint.setMinimumWidth(1)
        self._body, self._toolbar = Slot(), Slot()
        self.buttons: dict[str, QPushButton] = {}
        bar = across(self.chooser, self._toolbar, None)
        layout = down(bar, self.hint, self._body)
        layout.setStretch(2, 1)
        layout.setSpacing(2)
        self.setLayout(layout)
        bar.setContentsMargins(0, 4, 0, 0)
        for action in self.tools.values() if any(page.chart for page in pages) else ():
            tool = QToolButton()
            tool.setDefaultAction(action)
            tool.setAutoRaise(True)
            bar.addWidget(tool)
            self._spare.append(tool)
        self.setMinimumWidth(430)
        self.chooser.setVisible(len(pages) > 1)
        self._show_page()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """On a narrow screen the chart's own buttons give way, as its right-click menu has them too."""
        needed = sum(own.sizeHint().width() + 4 for own in (self.chooser, self._toolbar, *self._spare))
        for tool in self._spare:
            tool.setVisible(needed <= self.width())

    @property
    def page(self) -> Page:
        return self.pages[self.chooser.currentIndex()]

    def _show_page(self) -> None:
        page, body = self.page, QSplitter(Qt.Orientation.Vertical)
        self.chart = None
        if page.chart:
            self.chart = ChartView(page.chart, page.tables[0])
            self.chart.addActions(list(self.tools.values()))
            self.chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
            self.chart.dragged.connect(lambda row: self.dragged.emit(page, row))
            self.chart.dropped.connect(lambda row: self.dropped.emit(page, row))
            if self.chart.edges:
                self.chart.edges.changed.connect(lambda edges: self.edges_changed.emit(page, edges))
            body.addWidget(self.chart)
        self.tables = [TableView(BlockModel(table)) for table in page.tables]
        self._titles = [label(table.title, "section") for table in page.tables]
        for title in self._titles:
            title.setMinimumWidth(1)
        parts = [down(title, table) for title, table in zip(self._titles, self.tables, strict=True)]
        below = across(*parts[::-1]) if page.chart else down(*parts)
        body.addWidget(holding(below))
        # The longest table takes the room that the others leave.
        longest = max(self.tables, key=lambda view: view.cells.rows)
        for at, view in enumerate(self.tables) if not page.chart else ():
            if view is not longest:
                view.setFixedHeight((min(view.cells.rows, 10) + 1) * view.verticalHeader().defaultSectionSize() + 18)
            below.setStretch(at, view is longest)
        self._titles[0].setVisible(not page.chart or len(parts) > 1)
        body.setSizes([1000, 380] if not page.chart or page.chart.axes else [1000, 150])
        for action in self.tools.values():
            action.setEnabled(bool(page.chart))
        self._body.put(body)
        self._offer_tools(page)

    def _offer_tools(self, page: Page) -> None:
        self.buttons = {tool.key: button(tool.label, partial(self._use, tool)) for tool in page.tools}
        self._toolbar.put(holding(across(*self.buttons.values())) if page.tools else None)
        hints = [HINT] * bool(page.chart and page.chart.edges)
        for tool in page.tools:
            self.buttons[tool.key].setToolTip(tool.about)
            if tool.on_click:
                self.tables[0].clicked.connect(lambda _, tool=tool: self._use(tool))
                hints.append(tool.about)
        if any(tool.least_rows for tool in page.tools):
            self.tables[0].selectionModel().selectionChanged.connect(self._show_selection)
            if self.chart is not None:
                self.chart.picked.connect(self._toggle)
                hints.append("Click on the chart to select.")
        say(self.hint, " ".join(hints))
        self._show_selection()

    def _selected(self) -> tuple[tuple[int, int], ...]:
        return tuple((index.row(), index.column()) for index in self.tables[0].selectionModel().selectedIndexes())

    def _toggle(self, row: int) -> None:
        how = QItemSelectionModel.SelectionFlag.Toggle | QItemSelectionModel.SelectionFlag.Rows
        self.tables[0].selectionModel().select(self.tables[0].model().index(row, 0), how)

    def _show_selection(self) -> None:
        rows = sorted({row for row, _ in self._selected() if row < self.page.tables[0].rows})
        for tool in self.page.tools:
            self.buttons[tool.key].setEnabled(len(rows) >= tool.least_rows)
        if self.chart is not None:
            self.chart.highlight(rows)

    def _use(self, tool: Tool) -> None:
        page, cells, answers = self.page, self._selected(), []
        for question in tool.asks:
            answer, accepted = QInputDialog.getText(self.window(), tool.label.removesuffix("…"), question)
            if not accepted:
                return
            answers.append(typed(answer.strip()))
        self.used.emit(page, tool.key, cells, tuple(answers))

    def refresh(self, pages: list[Page]) -> bool:
        """Put new figures in the same tables, which keeps their scroll and is quicker. False if they differ."""
        new = next((own for own in pages if own.name == self.page.name), None)

        def outline(page: Page) -> object:
            return (
                page.chart,
                page.scope,
                [(own.rows, own.title, [each.key for each in own.columns]) for own in page.tables],
            )

        if (
            new is None
            or new.chart
            or not any(tool.on_click for tool in new.tools)
            or len(pages) != len(self.pages)
            or outline(new) != outline(self.page)
        ):
            return False
        self.pages = pages
        for view, table in zip(self.tables, new.tables, strict=True):
            view.clearSelection()
            cast(BlockModel, view.cells).replace(table)
        return True

    def update_tables(self, page: Page) -> None:
        """While a handle is dragged, without redrawing the chart under the mouse."""
        for view, title, table in list(zip(self.tables, self._titles, page.tables, strict=True))[1:]:
            view.show_cells(BlockModel(table))
            title.setText(table.title)

    def show_edges(self, edges: Sequence[object]) -> None:
        if self.chart is not None and self.chart.edges:
            self.chart.edges.show(tuple(edge for edge in edges if isinstance(edge, float | int)))

    def _reset(self) -> None:
        if self.chart is not None:
            self.chart.reset_zoom()

    def _copy(self) -> None:
        if self.chart is not None:
            QApplication.clipboard().setImage(image_of(self.chart))

    def _save(self) -> None:
        if self.chart is not None and (path := ask_save(self, "Save chart", self.chart.chart.title, KINDS)):
            try:
                save_picture(self.chart, path)
            except InputError as error:
                QMessageBox.warning(self, "Save chart", str(error))
