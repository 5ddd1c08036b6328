"""Putting levels into named groups."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from gui.widgets import across, button, down

MOST_LEVELS = 3_000


class GroupEditor(QWidget):
    edited = Signal()

    def __init__(self, levels: Sequence[str], groups: dict[str, Sequence[str]]) -> None:
        super().__init__()
        homes = {level: group for group, members in groups.items() for level in members}
        self.list = QTreeWidget()
        self.list.setAccessibleName("Levels")
        self.list.setHeaderLabels(["Level", "Group"])
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setMinimumHeight(260)
        shown = dict.fromkeys([*levels[:MOST_LEVELS], *homes])
        self.entries = {level: QTreeWidgetItem(self.list, [level, homes.get(level, "")]) for level in shown}
        self.name = QLineEdit()
        self.name.setPlaceholderText("Group name")
        self.merge = button("Merge", self._merge)
        self.setLayout(down(self.list, across(self.name, self.merge, button("Split", lambda: self._assign("")))))

    def _merge(self) -> None:
        levels = [level for level, item in self.entries.items() if item.isSelected()]
        self._assign(self.name.text().strip() or " + ".join(levels))
        self.name.clear()

    def _assign(self, group: str) -> None:
        for item in self.list.selectedItems():
            item.setText(1, group)
        self.list.clearSelection()
        self.edited.emit()

    def groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for level, item in self.entries.items():
            if item.text(1):
                groups.setdefault(item.text(1), []).append(level)
        return groups
