"""One tab of a result: the choice of page, its tools, and its chart and tables."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakSet

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QToolButton,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.files import FileInUse
from engine.core.results import Entry, Page, Table, Tool
from engine.data.behind import Pointed, pointed_on_chart
from engine.pricing.pages.actual_expected import drawn
from gui.dialogs import Answer, ask, ask_save
from gui.file_in_use import offer_another_name
from gui.preferences import typed
from gui.views.chart_view import ChartView
from gui.views.edges import HINT
from gui.views.finder import Finder
from gui.views.page_body import PageBody
from gui.views.pictures import KINDS, image_of, save_picture
from gui.views.table_view import BlockView
from gui.widgets import Slot, across, button, down, holding, label, say

LEAST_WIDTH = 430
# The row and column that the user was last on in each grid, by its tab, its page and its table's key.
Places = dict[tuple[str, str, str], tuple[int, int]]


def _note_place(places: Places, key: tuple[str, str, str], current: QModelIndex, _previous: QModelIndex) -> None:
    places[key] = (current.row(), current.column())


def page_to_keep(name: str, before: list[Page], now: list[Page]) -> str:
    """A refit stays on the page of that name. But a tab's first page gives way to that of a line just opened."""
    if name == before[0].name and now[0].scope != before[0].scope:
        return now[0].name
    return name


class PageView(QWidget):
    """The first argument of each signal is the page that is showing."""

    page_shown = Signal(object)
    # The row that the chart's handle is over, and the one that it was let go on.
    dragged = Signal(object, int)
    dropped = Signal(object, int)
    edges_changed = Signal(object, list)
    # The tool's key, the selected cells and the answers to its questions.
    used = Signal(object, str, object, object)
    # The entries of one edit in a grid.
    entered = Signal(object, object)
    # A table.
    export_asked = Signal(object)
    # What was Pointed at.
    rows_asked = Signal(object)

    def __init__(self, pages: list[Page], name: str, places: Places | None = None) -> None:
        super().__init__()
        self._places = {} if places is None else places
        self.pages = pages
        self.chooser = QComboBox()
        self.chooser.setAccessibleName("Page")
        self.chooser.setMaxVisibleItems(24)
        self.chooser.currentIndexChanged.connect(self._turn_page)
        self.hint = label(look="quiet")
        self.hint.setMinimumWidth(1)
        self.buttons: dict[str, QPushButton] = {}
        self._offered: list[Tool] = []
        self._tool_was_used = False
        # The page to turn to once a tool's refit is done.
        self._page_due = ""
        self._toolbar = Slot()
        self._body = Slot()
        self.finder = Finder()
        self.finder.found.connect(self._show_found)
        self._connected: WeakSet[BlockView] = WeakSet()
        bar = across(self.chooser, self._toolbar, self.finder, None)
        bar.setContentsMargins(0, 4, 0, 0)
        layout = down(bar, self.hint, self._body)
        layout.setStretch(2, 1)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.setMinimumWidth(LEAST_WIDTH)
        self.tools: dict[str, QAction] = {}
        self._chart_buttons: list[QToolButton] = []
        for text, act in {"Reset zoom": self._reset, "Copy chart": self._copy, "Save chart…": self._save}.items():
            self.tools[text] = QAction(text, self)
            self.tools[text].triggered.connect(act)
            chart_button = QToolButton()
            chart_button.setDefaultAction(self.tools[text])
            chart_button.setAutoRaise(True)
            bar.addWidget(chart_button)
            self._chart_buttons.append(chart_button)
        self._list_pages(name)
        self._build()

    @property
    def page(self) -> Page:
        return self.body.page

    @property
    def chart(self) -> ChartView | None:
        return self.body.chart

    @property
    def tables(self) -> list[BlockView]:
        return [pane.view for pane in self.body.panes]

    @property
    def is_busy(self) -> bool:
        """Whether something is being typed, or waits for its refit."""
        return any(grid.is_busy for grid in self.body.grids)

    def refresh(self, pages: list[Page]) -> None:
        """Put a refit's figures into the same widgets where they fit, so that the user's place is kept."""
        name = page_to_keep(self.page.name, self.pages, pages)
        self.pages = pages
        self._list_pages(name)
        if self._page_due:
            with QSignalBlocker(self.chooser):
                self.chooser.setCurrentText(self._page_due)
            self._page_due = ""
        page = drawn(pages[self.chooser.currentIndex()])
        if (page.name, page.scope) != (self.page.name, self.page.scope):
            self._build()
            return
        self.body.show_page(page)
        if self._tool_was_used:
            self._tool_was_used = False
            self.tables[0].clearSelection()
        self._offer_tools()

    def redraw(self) -> None:
        """After a change of theme or of number format."""
        self.body.draw_chart()
        self._show_selection()
        for table in self.tables:
            table.viewport().update()

    def commit(self) -> None:
        """Enter whatever is being typed, before the page is left."""
        for grid in self.body.grids:
            grid.commit()

    def refuse(self, entries: Sequence[Entry], message: str) -> bool:
        """Say beside their cells why some entries were not taken. False if those are not on this page."""
        self._page_due = ""
        shown = [grid.view.refuse(entries, message) for grid in self.body.grids]
        return any(shown)

    def update_tables(self, page: Page) -> None:
        """While a handle is dragged, without redrawing the chart under the mouse."""
        for pane, table in zip(self.body.panes[1:], page.tables[1:], strict=True):
            pane.show_table(table)

    def show_edges(self, edges: Sequence[object]) -> None:
        """Move the chart's band edges to those of the list that are numbers."""
        if self.chart is not None and self.chart.edges:
            self.chart.edges.show(tuple(edge for edge in edges if isinstance(edge, float | int)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_chart_buttons()

    def _fit_chart_buttons(self) -> None:
        """On a narrow screen they give way, as the chart's right-click menu has them too."""
        needed = sum(widget.sizeHint().width() + 4 for widget in (self.chooser, self._toolbar, *self._chart_buttons))
        if not self.finder.isHidden():
            needed += self.finder.width()
        has_charts = any(page.chart or page.undrawn for page in self.pages)
        for chart_button in self._chart_buttons:
            chart_button.setVisible(has_charts and needed <= self.width())

    def _list_pages(self, chosen: str) -> None:
        names = [page.name for page in self.pages]
        if names == [self.chooser.itemText(index) for index in range(self.chooser.count())]:
            return
        with QSignalBlocker(self.chooser):
            self.chooser.clear()
            self.chooser.addItems(names)
            self.chooser.setCurrentIndex(names.index(chosen) if chosen in names else 0)
        self.chooser.setVisible(len(names) > 1)

    def _turn_page(self) -> None:
        self.commit()
        self._build()

    def _build(self) -> None:
        earlier = self._body.content
        self._tool_was_used = False
        self.body = PageBody(drawn(self.pages[self.chooser.currentIndex()]))
        self.body.chart_drawn.connect(self._connect_chart)
        self.body.draw_chart()
        self.body.export_asked.connect(self.export_asked)
        self.body.entered.connect(self._enter)
        self.body.cell_clicked.connect(self._click_cell)
        self.body.selection_changed.connect(self._show_selection)
        if isinstance(earlier, PageBody):
            self.body.take_sizes(earlier)
        self._body.put(self.body)
        self._offer_tools()
        self._return_to_places()
        self.page_shown.emit(self.page)

    def _return_to_places(self) -> None:
        for grid in self.body.grids:
            view = grid.view
            key = (self.page.tab, self.page.name, view.cells.table.key)
            if key in self._places and view.cells.hasIndex(*self._places[key]):
                flags = QItemSelectionModel.SelectionFlag
                # Clicks on a chart add to the selection, so there it starts empty.
                how = flags.NoUpdate if self.chart and self._selects_rows else flags.ClearAndSelect
                view.selectionModel().setCurrentIndex(view.cells.index(*self._places[key]), how)
            view.selectionModel().currentChanged.connect(partial(_note_place, self._places, key))

    def _connect_chart(self, chart: ChartView) -> None:
        chart.addActions(list(self.tools.values()))
        chart.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        chart.dragged.connect(lambda row: self.dragged.emit(self.page, row))
        chart.dropped.connect(lambda row: self.dropped.emit(self.page, row))
        chart.picked.connect(self._click_chart)
        chart.opened.connect(self._open_category)
        if chart.edges:
            chart.edges.changed.connect(lambda edges: self.edges_changed.emit(self.page, edges))

    def _connect_tables(self) -> None:
        """A refit may have added one."""
        for table in self.tables:
            if table not in self._connected:
                self._connected.add(table)
                table.rows_asked.connect(self._ask_rows)
        self.tables[0].opens_on_double_click = not any(tool.on_click for tool in self.page.tools)
        self.finder.search_in(self.tables[0])

    def _ask_rows(self, table: Table, row: int, column: str) -> None:
        self.rows_asked.emit(Pointed(self.page, table, row, column))

    def _open_category(self, row: int) -> None:
        if pointed := pointed_on_chart(self.page, row):
            self.rows_asked.emit(pointed)

    def _show_found(self, row: int | None) -> None:
        if self.chart is None:
            return
        self.chart.zoom_to(row)
        if not self._selects_rows:
            self.chart.highlight([] if row is None else [row])

    def _enter(self, entries: tuple[Entry, ...]) -> None:
        self.entered.emit(self.page, entries)

    @property
    def _selects_rows(self) -> bool:
        return any(tool.least_rows for tool in self.page.tools)

    @property
    def _click_chooses(self) -> bool:
        """Whether a click on the chart moves its handle there."""
        handle = self.page.chart.handle if self.page.chart else None
        return handle is not None and handle.section == "options" and not self._selects_rows

    def _offer_tools(self) -> None:
        page = self.page
        for action in self.tools.values():
            action.setEnabled(page.chart is not None)
        if page.tools != self._offered:
            self._offered = page.tools
            self.buttons = {tool.key: button(tool.label, partial(self._use, tool)) for tool in page.tools}
            for tool in page.tools:
                self.buttons[tool.key].setToolTip(tool.about)
            self._toolbar.put(holding(across(*self.buttons.values())) if page.tools else None)
        hints = [tool.about for tool in page.tools if tool.on_click]
        if page.chart and page.chart.edges:
            hints.insert(0, HINT)
        if page.chart and self._selects_rows:
            hints.append("Click on the chart to select.")
        if self._click_chooses:
            hints.append("Click on the chart, or drag the line, to choose.")
        self._connect_tables()
        say(self.hint, " ".join(hints))
        self._fit_chart_buttons()
        self._show_selection()

    def _click_cell(self, index: QModelIndex) -> None:
        """A click on an input only selects it."""
        if index.row() in self.tables[0].cells.columns[index.column()].inputs:
            return
        for tool in self.page.tools:
            if tool.on_click:
                self._use(tool)

    def _click_chart(self, row: int) -> None:
        if self._click_chooses:
            self.dropped.emit(self.page, row)
        elif self._selects_rows:
            how = QItemSelectionModel.SelectionFlag.Toggle | QItemSelectionModel.SelectionFlag.Rows
            self.tables[0].selectionModel().select(self.tables[0].model().index(row, 0), how)

    def _show_selection(self) -> None:
        if not self._selects_rows:
            return
        rows = sorted({row for row, _ in self.tables[0].selected_cells() if row < self.page.tables[0].rows})
        for tool in self._offered:
            self.buttons[tool.key].setEnabled(len(rows) >= tool.least_rows)
        if self.chart is not None:
            self.chart.highlight(rows)

    def _use(self, tool: Tool) -> None:
        self.commit()
        # A refit may change the page while a question is open.
        page = self.page
        cells = tuple(self.tables[0].selected_cells())
        title = tool.label.removesuffix("…")
        if tool.confirms and ask(self.window(), title, tool.confirms, Answer.Yes) == Answer.Cancel:
            return
        answers: list[str] = []
        for question in tool.asks:
            suggested = "" if answers else tool.suggests
            answer, accepted = QInputDialog.getText(
                self.window(), title, question, QLineEdit.EchoMode.Normal, suggested
            )
            if not accepted:
                return
            answers.append(typed(answer.strip()))
        self._tool_was_used = True
        self._page_due = tool.opens
        self.used.emit(page, tool.key, cells, tuple(answers))

    def _reset(self) -> None:
        if self.chart is not None:
            self.chart.reset_zoom()

    def _copy(self) -> None:
        if self.chart is not None:
            QApplication.clipboard().setImage(image_of(self.chart))

    def _save(self) -> None:
        if self.chart is None:
            return
        if path := ask_save(self, "Save chart", self.chart.chart.title, KINDS):
            self._save_to(path)

    def _save_to(self, path: Path) -> None:
        if self.chart is None:
            return
        try:
            save_picture(self.chart, path)
        except FileInUse as error:
            offer_another_name(self, error, self._save_to)
        except InputError as error:
            QMessageBox.warning(self, "Save chart", str(error))
