"""A GLM's list of interactions."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QListWidget, QWidget

from gui.forms.fields import Choice
from gui.widgets import across, button, down, label


class PairEditor(QWidget):
    edited = Signal()

    def __init__(self, names: Sequence[str], pairs: Sequence[dict[str, Any]]) -> None:
        super().__init__()
        self.pairs = list(pairs)
        self.list, self.sides, self.shrunk = QListWidget(), (Choice(), Choice()), QCheckBox("Shrunk")
        for widget, name in zip(
            (self.list, *self.sides), ("Interactions", "First predictor", "Second predictor"), strict=True
        ):
            widget.setAccessibleName(name)
        self.list.setFixedHeight(70)
        self.shrunk.setToolTip("Give every cell an effect, weighted by its credibility.")
        for at, side in enumerate(self.sides):
            side.addItems(names)
            side.setCurrentIndex(min(at, len(names) - 1))
        self.add_button = button("Add", self._add)
        buttons = across(self.shrunk, self.add_button, button("Remove", self._remove))
        self.setLayout(down(label("Interactions"), self.list, across(*self.sides), buttons))
        self._show()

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
        self.pairs = [pair for at, pair in enumerate(self.pairs) if at != self.list.currentRow()]
        self._show()
