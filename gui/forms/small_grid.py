"""A few cells in a form that are typed into as in a spreadsheet."""

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QApplication,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

MOST_ROWS_SHOWN = 6
FILL_DOWN = QKeySequence("Ctrl+D")
EDIT_CELL = QKeySequence("F2")


class SmallGrid(QTableWidget):
    """Holds text, and always ends in a blank row. Its last column is the one for figures."""

    edited = Signal()

    def __init__(self, titles: list[str]) -> None:
        super().__init__(0, len(titles))
        self.setHorizontalHeaderLabels(titles)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().hide()
        self.setTabKeyNavigation(False)
        self.itemChanged.connect(self._note_edit)

    def rows(self) -> list[list[str]]:
        """The text of every cell, counting what is being typed just now."""
        return [[self._text(row, column) for column in range(self.columnCount())] for row in range(self.rowCount())]

    def set_rows(self, rows: list[list[str]]) -> None:
        """Replace all that it holds, without a signal."""
        with QSignalBlocker(self):
            self.setRowCount(0)
            self._write(rows, top=0, left=0)
            self.arrange()

    def paste(self, text: str) -> None:
        """A block from a spreadsheet, from the current cell on, as one edit."""
        block = [line.split("\t") for line in text.rstrip("\r\n").splitlines()]
        if len(block) == 1 and len(block[0]) > self.columnCount():
            block = [[cell] for cell in block[0]]
        elif len(block) == self.columnCount() and block and len(block[0]) > self.columnCount():
            block = [list(column) for column in zip(*block, strict=False)]
        if not block:
            return
        width = max(map(len, block))
        left = max(0, min(self.currentColumn(), self.columnCount() - width))
        block = [cells[: self.columnCount()] for cells in block]
        with QSignalBlocker(self):
            self._write(self.as_pasted(block, left), top=self.first_pasted_row(left), left=left)
        self._note_edit()

    def as_pasted(self, block: list[list[str]], left: int) -> list[list[str]]:
        """A subclass may rewrite a block that is pasted from the column `left` on."""
        return block

    def first_pasted_row(self, left: int) -> int:
        """Where a block that is pasted from the column `left` on begins."""
        return max(self.currentRow(), 0)

    def arrange(self) -> None:
        """Keep a blank row at the end, and grow to show it."""
        rows = self.rows()
        if not rows or any(rows[-1]):
            self._write([[""]], top=len(rows), left=0)
        shown = min(self.rowCount(), MOST_ROWS_SHOWN)
        height = self.horizontalHeader().sizeHint().height() + shown * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(height + 2 * self.frameWidth())

    def cell(self, row: int, column: int) -> QTableWidgetItem:
        """Every cell has an item."""
        item = self.item(row, column)
        assert item is not None
        return item

    def _text(self, row: int, column: int) -> str:
        editor = self.indexWidget(self.model().index(row, column))
        return (editor if isinstance(editor, QLineEdit) else self.cell(row, column)).text().strip()

    def _write(self, block: list[list[str]], top: int, left: int) -> None:
        while self.rowCount() < top + len(block):
            self._add_row()
        for row, texts in enumerate(block, top):
            for column, text in enumerate(texts, left):
                if self.cell(row, column).flags() & Qt.ItemFlag.ItemIsEditable:
                    self.cell(row, column).setText(text.strip())

    def _add_row(self) -> None:
        row = self.rowCount()
        self.insertRow(row)
        for column in range(self.columnCount()):
            self.setItem(row, column, QTableWidgetItem())
        figures = self.cell(row, self.columnCount() - 1)
        figures.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    def _note_edit(self) -> None:
        with QSignalBlocker(self):
            self.arrange()
        self.edited.emit()

    def _fill_selection(self, from_top: bool) -> None:
        """With the text at the top of each column of it, or else with nothing."""
        selected = sorted((index.row(), index.column()) for index in self.selectedIndexes())
        tops: dict[int, str] = {}
        with QSignalBlocker(self):
            for row, column in selected:
                top = tops.setdefault(column, self._text(row, column))
                self._write([[top if from_top else ""]], row, column)
        self._note_edit()

    def _copy(self) -> None:
        lines: dict[int, list[str]] = {}
        for row, column in sorted((index.row(), index.column()) for index in self.selectedIndexes()):
            lines.setdefault(row, []).append(self._text(row, column))
        QApplication.clipboard().setText("\n".join("\t".join(cells) for cells in lines.values()))

    def event(self, event: QEvent) -> bool:
        """While a grid has the keyboard, these keys are its own and not the menus'."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence(event.keyCombination())
            if event.matches(QKeySequence.StandardKey.Paste) or keys in (FILL_DOWN, EDIT_CELL):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste(QApplication.clipboard().text())
        elif event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif QKeySequence(event.keyCombination()) == FILL_DOWN:
            self._fill_selection(from_top=True)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._fill_selection(from_top=False)
        else:
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter moves down a row."""
        super().closeEditor(editor, hint)
        with QSignalBlocker(self):
            self.arrange()
        if hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache:
            self.setCurrentCell(min(self.currentRow() + 1, self.rowCount() - 1), self.currentColumn())
