"""Finding a row by its label in a long table."""

from PySide6.QtCore import QItemSelectionModel, Signal
from PySide6.QtWidgets import QLineEdit

from engine.core.results import Table
from gui.views.table_view import BlockView

# A table with more rows than this, and labels down its side, can be searched.
MOST_ROWS_AT_A_GLANCE = 30
Flag = QItemSelectionModel.SelectionFlag


def is_searchable(table: Table) -> bool:
    """Whether it is long enough to need it."""
    return table.rows > MOST_ROWS_AT_A_GLANCE and table.columns[0].meaning == "text"


class Finder(QLineEdit):
    """Selects the best match as it is typed, and the next on Enter. Rows that were selected before stay so."""

    # The row, or None once the box is emptied.
    found = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("Find")
        self.setAccessibleName("Find a row")
        self.setClearButtonEnabled(True)
        self.setFixedWidth(130)
        self._table: BlockView | None = None
        # The row that it selected itself, and how many matches it has passed over.
        self._selected: int | None = None
        self._passed = 0
        self.textChanged.connect(self._start)
        self.returnPressed.connect(self._go_on)

    def search_in(self, table: BlockView) -> None:
        """It hides itself for a table that is short."""
        if table is not self._table:
            self._table = None
            self._selected = None
            self.clear()
        self._table = table
        self.setVisible(is_searchable(table.cells.table))

    def _start(self) -> None:
        self._passed = 0
        self._show_match()

    def _go_on(self) -> None:
        self._passed += 1
        self._show_match()

    def _matches(self, table: BlockView) -> list[int]:
        """An exact match first, then those that begin with the text."""
        wanted = self.text().strip().casefold()
        labels = [str(value).casefold() for value in table.cells.table.columns[0].values]
        rows = [row for row, label in enumerate(labels) if wanted in label]
        return sorted(rows, key=lambda row: (labels[row] != wanted, not labels[row].startswith(wanted)))

    def _show_match(self) -> None:
        table = self._table
        if table is None:
            return
        if not self.text().strip():
            # What was found stays selected, so that a second level can be found and the two merged.
            self._selected = None
            self._mark_missing(False)
            self.found.emit(None)
            return
        selection = table.selectionModel()
        if self._selected is not None:
            selection.select(table.cells.index(self._selected, 0), Flag.Deselect | Flag.Rows)
        self._selected = None
        matches = self._matches(table)
        self._mark_missing(not matches)
        if matches:
            row = matches[self._passed % len(matches)]
            if not selection.rowIntersectsSelection(row):
                self._selected = row
            selection.setCurrentIndex(table.cells.index(row, 0), Flag.Select | Flag.Rows)
            self.found.emit(row)

    def _mark_missing(self, is_missing: bool) -> None:
        self.setStyleSheet("border-color: #D53C1E" if is_missing else "")
