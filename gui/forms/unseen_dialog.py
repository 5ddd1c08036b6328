"""Choosing how to price levels that a model never met."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from engine.pricing.validation.fitted import FittedModel
from engine.score import Unseen
from gui.forms.fields import Fields, choice
from gui.widgets import across, button, down, label

MOST_SHOWN = 15


class UnseenDialog(QDialog):
    def __init__(self, parent: QWidget, model: FittedModel, strangers: dict[str, list[str]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Levels that were never fitted")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self.basic = Fields()
        pairs = [(own, level) for own in model.inputs for level in strangers.get(own.name, ())]
        self._shown = {f"{own.name} {level}": (own, level) for own, level in pairs[:MOST_SHOWN]}
        for title, (own, _) in self._shown.items():
            homes = {None: "Leave unpriced"} | {level: f"Price as {level}" for level in own.fitted_levels}
            self.basic.add(title, title, "", choice(homes, None))
        self.fall_back = QCheckBox("Price the rest as the level with most exposure")
        self.score_button = button("Score", self.accept, "primary")
        about = label(f"The model has no price for these. Levels in all: {len(pairs):,}.", "quiet", wrap=True)
        self.setLayout(
            down(
                about,
                self.basic,
                self.fall_back,
                across(None, button("Cancel", self.reject), self.score_button),
                margin=12,
            )
        )

    def unseen(self) -> Unseen:
        mapping: dict[str, dict[str, str]] = {}
        for title, home in self.basic.values().items():
            if home is not None:
                own, level = self._shown[title]
                mapping.setdefault(own.name, {})[level] = home
        return Unseen(mapping, self.fall_back.isChecked())
