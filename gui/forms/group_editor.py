"""Putting levels into named groups."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from gui.forms.fields import Field
from gui.widgets import across, button, down

MOST_LEVELS = 3_000


class GroupEditor(QWidget):
    """The levels of a column, each beside the group that it is in."""

    edited = Signal()

    def __init__(self, levels: Sequence[str], groups: dict[str, Sequence[str]]) -> None:
        super().__init__()
        group_of = {level: group for group, members in groups.items() for level in members}
        self.list = QTreeWidget()
        self.list.setAccessibleName("Levels")
        self.list.setHeaderLabels(["Level", "Group"])
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setMinimumHeight(260)
        shown = dict.fromkeys([*levels[:MOST_LEVELS], *group_of])
        self.entries = {level: QTreeWidgetItem(self.list, [level, group_of.get(level, "")]) for level in shown}
        self.name = QLineEdit()
        self.name.setAccessibleName("Group name")
        self.name.setPlaceholderText("Group name")
        self.merge = button("Merge", self._merge)
        self.setLayout(down(self.list, across(self.name, self.merge, button("Split", lambda: self._assign("")))))

    def as_field(self) -> Field:
        """Whose value is the groups."""
        return Field(self, self.groups, self.edited, is_wide=True)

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
        """The levels in each group, by its name."""
        groups: dict[str, list[str]] = {}
        for level, item in self.entries.items():
            if item.text(1):
                groups.setdefault(item.text(1), []).append(level)
        return groups
