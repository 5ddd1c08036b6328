"""A GLM's list of interactions."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QListWidget, QWidget

from gui.forms.fields import Choice, Field
from gui.widgets import across, button, down, label


class PairEditor(QWidget):
    """The pairs so far, and two lists from which to add another."""

    edited = Signal()

    def __init__(self, names: Sequence[str], pairs: Sequence[dict[str, Any]]) -> None:
        super().__init__()
        self.pairs = list(pairs)
        self.list = QListWidget()
        self.list.setAccessibleName("Interactions")
        self.list.setFixedHeight(70)
        self.shrunk = QCheckBox("Shrunk")
        self.shrunk.setToolTip("Give every cell an effect, weighted by its credibility.")
        self.sides = (Choice("First predictor"), Choice("Second predictor"))
        for position, side in enumerate(self.sides):
            side.addItems(names)
            side.setCurrentIndex(min(position, len(names) - 1))
        self.add_button = button("Add", self._add)
        buttons = across(self.shrunk, self.add_button, button("Remove", self._remove))
        self.setLayout(down(label("Interactions"), self.list, across(*self.sides), buttons))
        self._show()

    def as_field(self) -> Field:
        """Whose value is the pairs."""
        return Field(self, lambda: self.pairs, self.edited, is_wide=True)

    def _show(self) -> None:
        self.list.clear()
        self.list.addItems([" by ".join(pair["between"]) for pair in self.pairs])
        self.list.setCurrentRow(len(self.pairs) - 1)
        self.edited.emit()

    def _add(self) -> None:
        self.pairs.append(
            {"between": [side.currentText() for side in self.sides], "credibility": self.shrunk.isChecked()}
        )
        self._show()

    def _remove(self) -> None:
        self.pairs = [pair for row, pair in enumerate(self.pairs) if row != self.list.currentRow()]
        self._show()
