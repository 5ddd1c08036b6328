"""Tables on screen. They copy straight into Excel."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QColor, QFont, QKeySequence
from PySide6.QtWidgets import QHeaderView, QMessageBox, QTableView

from engine.core.formats import format_for, heat_colour
from engine.core.results import Cell, Table
from gui import theme
from gui.preferences import figure
from gui.views.clipboard import copy_rows

if TYPE_CHECKING:
    from gui.exports import Exports

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ANSWERED = {role.value for role in (Role.DisplayRole, Role.TextAlignmentRole, Role.FontRole, Role.BackgroundRole)}
MOST_CELLS_COPIED = 300_000
WIDEST = 400
WRAPPED_ROWS = 60


class CellModel(QAbstractTableModel):
    """Subclasses give each cell's value, and its text."""

    def __init__(self, name: str, titles: list[str], is_text: list[bool], rows: int) -> None:
        super().__init__()
        self.name, self.titles, self.is_text, self.rows = name, titles, is_text, rows

    def value(self, row: int, column: int) -> Cell:
        raise NotImplementedError

    def text(self, row: int, column: int) -> str:
        raise NotImplementedError

    def export(self, exports: "Exports") -> None:
        raise NotImplementedError

    def decoration(self, row: int, column: int, role: int) -> Any:
        return None

    def rowCount(self, parent: Index | None = None) -> int:
        return self.rows

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        # Qt asks for seven roles of every cell, and looking up an enum member costs more than most answers.
        if role not in ANSWERED:
            return None
        if role == Role.DisplayRole:
            # Keeps a word clear of the right-aligned figure before it.
            return " " * self.is_text[index.column()] + self.text(index.row(), index.column())
        if role == Role.TextAlignmentRole:
            return LEFT if self.is_text[index.column()] else RIGHT
        return self.decoration(index.row(), index.column(), role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return section + 1 if role == Role.DisplayRole else None
        if role == Role.TextAlignmentRole:
            return LEFT if self.is_text[section] else RIGHT
        return " " * self.is_text[section] + self.titles[section] if role == Role.DisplayRole else None


class BlockModel(CellModel):
    def __init__(self, table: Table) -> None:
        self._columns = columns = table.shown_columns
        super().__init__(
            table.title,
            [own.title for own in columns],
            [own.meaning == "text" for own in columns],
            table.rows + table.has_totals,
        )
        self.table, self._struck = table, set(table.struck)
        self._formats = [format_for(own.meaning, own.values[:500]) for own in columns]

    def export(self, exports: "Exports") -> None:
        exports.table(self.table)

    def replace(self, table: Table) -> None:
        """With one of the same shape."""
        self.table, self._struck = table, set(table.struck)
        self._columns = table.shown_columns
        self.dataChanged.emit(self.index(0, 0), self.index(self.rows - 1, len(self.titles) - 1))

    def value(self, row: int, column: int) -> Cell:
        own = self._columns[column]
        return own.values[row] if row < len(own.values) else own.total if column else "Total"

    def text(self, row: int, column: int) -> str:
        return figure(self._formats[column], self.value(row, column)).replace("\n", " ")

    def decoration(self, row: int, column: int, role: int) -> Any:
        if role not in (Role.FontRole, Role.BackgroundRole):
            return None
        total = row == self.table.rows
        if self.table.heat and not total and role == Role.BackgroundRole:
            name, strength = heat_colour(self.table.heat[row][column])
            colour = QColor(name)
            colour.setAlphaF(strength)
            return colour
        if (row, column) in self._struck and role == Role.FontRole:
            struck = QFont()
            struck.setStrikeOut(True)
            return struck
        if not total and not self.table.is_projected(row, column):
            return None
        if role == Role.BackgroundRole:
            return None if total else theme.PROJECTED
        font = QFont()
        font.setBold(total)
        font.setItalic(not total)
        return font


class TableView(QTableView):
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
        copy = QAction("Copy", self)
        copy.setShortcut(QKeySequence.StandardKey.Copy)
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        copy.triggered.connect(self.copy)
        whole, export = QAction("Copy the table", self), QAction("Export the table…", self)
        whole.triggered.connect(self.clearSelection)
        whole.triggered.connect(self.copy)
        export.triggered.connect(lambda: self._export())
        self.addActions([copy, whole, export])
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.show_cells(cells)

    def show_cells(self, cells: CellModel) -> None:
        self.cells = cells
        self.setModel(cells)
        self.setAccessibleName(cells.name)
        # Qt's own fitting asks for every role of a thousand rows, which stalls the window.
        sample = (
            {*range(min(cells.rows, 600 // len(cells.titles) + 1)), cells.rows // 2, cells.rows - 1}
            if cells.rows
            else ()
        )
        measure = self.fontMetrics().horizontalAdvance
        for at, title in enumerate(cells.titles):
            longest = max((cells.text(row, at) for row in sample), key=len, default="")
            self.setColumnWidth(
                at, min(max(round(measure(longest) * 1.12), *map(measure, title.splitlines()), 36) + 18, WIDEST)
            )
        if cells.rows <= WRAPPED_ROWS and WIDEST in map(self.columnWidth, range(len(cells.titles))):
            self.setWordWrap(True)
            self.resizeRowsToContents()

    def copy(self) -> None:
        """The selected block at full precision, or with nothing selected the whole table and its header."""
        cells = self.cells
        ranges = [self.selectionModel().selection().at(at) for at in range(self.selectionModel().selection().count())]
        rows = sorted({row for own in ranges for row in range(own.top(), own.bottom() + 1)}) or range(cells.rows)
        columns = sorted({at for own in ranges for at in range(own.left(), own.right() + 1)}) or range(
            len(cells.titles)
        )
        if len(rows) * len(columns) > MOST_CELLS_COPIED:
            QMessageBox.information(self, "Copy", "That is too much to copy. Select fewer cells, or export to Excel.")
            return
        header = [[cells.titles[at] for at in columns]] * (len(rows) == cells.rows)
        copy_rows([*header, *([cells.value(row, at) for at in columns] for row in rows)])

    def _export(self) -> None:
        """The workspace does it, however deep in its views or dialogs this table lies."""
        holder = self.parent()
        while holder is not None and not hasattr(holder, "exports"):
            holder = holder.parent()
        if holder is not None:
            self.cells.export(holder.exports)
