"""Ticking columns, or runs, in and out."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from gui.forms.fields import Field


class ColumnList(QTreeWidget):
    """A list of names with a tick beside each, as tall as `most_rows` of them."""

    edited = Signal()

    def __init__(self, names: Iterable[str], ticked: Iterable[str], title: str, most_rows: int = 11) -> None:
        super().__init__()
        self.setHeaderLabels([title])
        self.setAccessibleName(title)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self._first_ticked = list(ticked)
        self.entries: dict[str, QTreeWidgetItem] = {}
        for name in dict.fromkeys([*names, *self._first_ticked]):
            item = QTreeWidgetItem(self, [name])
            item.setCheckState(0, Qt.CheckState.Checked if name in self._first_ticked else Qt.CheckState.Unchecked)
            self.entries[name] = item
        rows = min(len(self.entries), most_rows)
        self.setFixedHeight(self.header().sizeHint().height() + rows * self.sizeHintForRow(0) + 6)
        self.itemChanged.connect(self.edited)

    def as_field(self) -> Field:
        """Whose value is the ticked names."""
        return Field(self, self.ticked, self.edited, is_wide=True)

    def ticked(self) -> tuple[str, ...]:
        """In the recipe's order, which decides which of two aliased columns is dropped."""
        ticked = []
        for name in dict.fromkeys([*self._first_ticked, *self.entries]):
            item = self.entries[name]
            if item.checkState(0) == Qt.CheckState.Checked and not item.isHidden():
                ticked.append(name)
        return tuple(ticked)

    def withhold(self, names: Iterable[str | None]) -> None:
        """Hide the columns that have another role."""
        taken = set(names)
        for name, item in self.entries.items():
            item.setHidden(name in taken)
