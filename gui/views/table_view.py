"""Tables on screen. They copy straight into Excel."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QKeySequence
from PySide6.QtWidgets import QHeaderView, QMessageBox, QTableView

from engine.core.formats import format_for, heat_colour
from engine.core.results import Cell, Table
from engine.data.behind import has_rows_behind
from gui import theme
from gui.preferences import figure
from gui.views.clipboard import copy_rows
from gui.views.frozen_column import FrozenColumn

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# Qt asks for seven roles of every cell, and looking up an enum member costs more than most answers.
DISPLAY = Role.DisplayRole.value
ALIGNMENT = Role.TextAlignmentRole.value
FONT = Role.FontRole.value
BACKGROUND = Role.BackgroundRole.value
MOST_CELLS_COPIED = 300_000
# A column's format and width are judged from a sample.
FORMATTED_ROWS = 500
MEASURED_CELLS = 600
NARROWEST = 54
WIDEST = 400
WRAPPED_ROWS = 60


class CellModel(QAbstractTableModel):
    """Subclasses give each cell's value, and its text."""

    # What is exported when the user asks for the table.
    source: object = None

    def __init__(self, name: str, titles: list[str], is_text: list[bool], rows: int) -> None:
        super().__init__()
        self.name = name
        self.titles = titles
        self.is_text = is_text
        self.rows = rows

    def value(self, row: int, column: int) -> Cell:
        """In full."""
        raise NotImplementedError

    def copied(self, row: int, column: int) -> Cell:
        """As it goes to the clipboard."""
        return self.value(row, column)

    def text(self, row: int, column: int) -> str:
        """As it is shown."""
        raise NotImplementedError

    def decoration(self, row: int, column: int, role: int) -> Any:
        """Any font or colour that the cell has."""
        return None

    def rowCount(self, parent: Index | None = None) -> int:
        return self.rows

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == DISPLAY:
            return self._indented(self.text(index.row(), index.column()), index.column())
        if role == ALIGNMENT:
            return LEFT if self.is_text[index.column()] else RIGHT
        return self.decoration(index.row(), index.column(), role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == DISPLAY else None
        if role == ALIGNMENT:
            return LEFT if self.is_text[section] else RIGHT
        if role == DISPLAY:
            return self._indented(self.titles[section], section)
        return None

    def _indented(self, text: str, column: int) -> str:
        """Keeps a word clear of the right-aligned figure before it."""
        return f" {text}" if self.is_text[column] else text


class BlockModel(CellModel):
    """The cells of a result's table, with its totals as a last row."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.title, [], [], 0)
        self._take(table)

    def _take(self, table: Table) -> None:
        self.table = table
        self.source = table
        self.name = table.title
        self.columns = table.shown_columns
        self.titles = [column.title for column in self.columns]
        self.is_text = [column.meaning == "text" for column in self.columns]
        self.rows = table.rows_with_total
        self.formats = [format_for(column.meaning, column.values[:FORMATTED_ROWS]) for column in self.columns]
        self._total_row = table.rows
        self._struck = set(table.struck)

    def replace(self, table: Table) -> None:
        """Show other figures. A table of the same shape leaves the view's selection and scroll alone."""
        if (table.rows_with_total, len(table.shown_columns)) != (self.rows, len(self.titles)):
            self.beginResetModel()
            self._take(table)
            self.endResetModel()
            return
        self._take(table)
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.titles) - 1)
        self.redraw()

    def redraw(self) -> None:
        """Have the view ask for its cells again."""
        self.dataChanged.emit(self.index(0, 0), self.index(self.rows - 1, len(self.titles) - 1))

    def value(self, row: int, column: int) -> Cell:
        if row < self._total_row:
            return self.columns[column].values[row]
        return self.columns[column].total if column else "Total"

    def text(self, row: int, column: int) -> str:
        return figure(self.formats[column], self.value(row, column)).replace("\n", " ")

    def decoration(self, row: int, column: int, role: int) -> Any:
        if role == FONT:
            return self._font(row, column)
        if role == BACKGROUND and row < self._total_row:
            return self._background(row, column)
        return None

    def _font(self, row: int, column: int) -> QFont | None:
        if row == self._total_row:
            return theme.font(bold=True)
        if (row, column) in self._struck:
            return theme.font(struck=True)
        if self.table.is_projected(row, column):
            return theme.font(italic=True)
        return None

    def _background(self, row: int, column: int) -> QColor | None:
        if self.table.heat:
            name, strength = heat_colour(self.table.heat[row][column])
            colour = QColor(name)
            colour.setAlphaF(strength)
            return colour
        return theme.PROJECTED if self.table.is_projected(row, column) else None


class TableView(QTableView):
    """A table that is read, copied and exported."""

    # The `source` of its cells.
    export_asked = Signal(object)

    def __init__(self, cells: CellModel) -> None:
        super().__init__()
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.offer("Copy", self.copy, QKeySequence(QKeySequence.StandardKey.Copy))
        self.offer("Copy the table", self._copy_table)
        self.offer("Export the table…", self._ask_export)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.show_cells(cells)

    def offer(self, text: str, act: Any, keys: QKeySequence | None = None) -> QAction:
        """Add an entry to the right-click menu."""
        action = QAction(text, self)
        action.triggered.connect(act)
        if keys is not None:
            action.setShortcut(keys)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.addAction(action)
        return action

    def show_cells(self, cells: CellModel) -> None:
        """In place of any others."""
        self.cells = cells
        self.setModel(cells)
        self.fit_columns()

    def fit_columns(self, only_widen: bool = False) -> None:
        """Qt's own fitting asks for every role of a thousand rows, which stalls the window."""
        cells = self.cells
        self.setAccessibleName(cells.name)
        rows = set(range(min(cells.rows, MEASURED_CELLS // len(cells.titles) + 1)))
        if cells.rows:
            rows |= {cells.rows // 2, cells.rows - 1}
        widths = [self.width_for(column, rows) for column in range(len(cells.titles))]
        for column, width in enumerate(widths):
            if not only_widen or width > self.columnWidth(column):
                self.setColumnWidth(column, width)
        if cells.rows <= WRAPPED_ROWS and WIDEST in widths:
            self.setWordWrap(True)
            self.resizeRowsToContents()

    def width_for(self, column: int, rows: set[int]) -> int:
        """The pixels that a column needs for its title and these rows, even in bold."""
        measure = self.fontMetrics().horizontalAdvance
        longest = max((self.cells.text(row, column) for row in rows), key=len, default="")
        title = max(map(measure, self.cells.titles[column].splitlines()), default=0)
        needed = max(round(measure(longest) * 1.12), title) + 18
        return min(max(needed, NARROWEST), WIDEST)

    def selected_cells(self) -> list[tuple[int, int]]:
        """The row and column of each, in the order that they were selected."""
        return [(index.row(), index.column()) for index in self.selectionModel().selectedIndexes()]

    def copy(self) -> None:
        """The selected block at full precision, or with nothing selected the whole table."""
        selection = self.selectionModel().selection()
        blocks = [selection.at(index) for index in range(selection.count())]
        if not blocks:
            self._copy_table()
            return
        rows = sorted({row for block in blocks for row in range(block.top(), block.bottom() + 1)})
        columns = sorted({column for block in blocks for column in range(block.left(), block.right() + 1)})
        self._copy(rows, columns, with_header=self.copies_header(rows, columns))

    def copies_header(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        """Whole columns are copied with their titles."""
        return len(rows) == self.cells.rows

    def _copy_table(self) -> None:
        self._copy(range(self.cells.rows), range(len(self.cells.titles)), with_header=True)

    def _copy(self, rows: Sequence[int], columns: Sequence[int], with_header: bool) -> None:
        if len(rows) * len(columns) > MOST_CELLS_COPIED:
            QMessageBox.information(self, "Copy", "That is too much to copy. Select fewer cells, or export to Excel.")
            return
        lines = [[self.cells.copied(row, column) for column in columns] for row in rows]
        if with_header:
            lines.insert(0, [self.cells.titles[column] for column in columns])
        copy_rows(lines)

    def _ask_export(self) -> None:
        self.export_asked.emit(self.cells.source)


class BlockView(TableView):
    """A result's table, which takes a refit's figures without losing the user's place."""

    cells: BlockModel
    # Not where a single click already does something.
    opens_on_double_click = True
    # Made when the table is first scrolled sideways.
    frozen: FrozenColumn | None = None
    # The table, a row, and the key of a column.
    rows_asked = Signal(object, int, str)

    def __init__(self, cells: BlockModel) -> None:
        super().__init__(cells)
        if has_rows_behind(cells.table):
            self.offer("Show the rows behind", self._ask_rows)
            self.doubleClicked.connect(self._open_cell)

    def _open_cell(self, index: QModelIndex) -> None:
        """A double-click on an input is for typing."""
        if index.row() not in self.cells.columns[index.column()].inputs and self.opens_on_double_click:
            self._ask_rows()

    def _ask_rows(self) -> None:
        current = self.currentIndex()
        if 0 <= current.row() < self.cells.table.rows:
            self.rows_asked.emit(self.cells.table, current.row(), self.cells.columns[current.column()].key)

    def show_table(self, table: Table) -> None:
        """Keep the scroll and the current cell, and the selection too if the rows are the same ones."""
        before = self.cells.table
        current = self.currentIndex()
        row = min(current.row(), table.rows_with_total - 1)
        column = min(current.column(), len(table.shown_columns) - 1)
        across = self.horizontalScrollBar().value()
        down = self.verticalScrollBar().value()
        same_columns = self.cells.titles == [shown.title for shown in table.shown_columns]
        self.cells.replace(table)
        self.fit_columns(only_widen=same_columns)
        if before.rows != table.rows or _row_labels(before) != _row_labels(table):
            self.clearSelection()
        if self.currentIndex() != self.cells.index(row, column):
            self.selectionModel().setCurrentIndex(
                self.cells.index(row, column), self.selectionModel().SelectionFlag.NoUpdate
            )
            self.updateGeometries()
        self.horizontalScrollBar().setValue(across)
        self.verticalScrollBar().setValue(down)

    def scrollTo(self, index: Index, hint: QTableView.ScrollHint = QTableView.ScrollHint.EnsureVisible) -> None:
        super().scrollTo(index, hint)
        covered = self.columnWidth(0) - self.visualRect(index).left()
        if index.column() > 0 and covered > 0 and self._is_frozen:
            self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - covered)

    def scrollContentsBy(self, across: int, down: int) -> None:
        super().scrollContentsBy(across, down)
        self._follow_scroll()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._follow_scroll()

    @property
    def _is_frozen(self) -> bool:
        """Whether the rows' labels would be out of sight, and are narrow enough to keep in it."""
        if self.horizontalScrollBar().value() == 0 or self.wordWrap() or self.cells.columns[0].inputs:
            return False
        return self.columnWidth(0) < self.viewport().width() / 3

    def _follow_scroll(self) -> None:
        if self._is_frozen:
            self.frozen = self.frozen or FrozenColumn(self)
            self.frozen.follow()
        elif self.frozen:
            self.frozen.hide()


def _row_labels(table: Table) -> list[Cell]:
    first = table.columns[0]
    return first.values if first.meaning == "text" and not first.inputs else []
