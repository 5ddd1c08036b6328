"""Choosing how to price levels that a model never met."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from engine.pricing.validation.fitted import FittedModel
from engine.score import Unseen
from gui.forms.fields import Fields, choice
from gui.widgets import across, button, down, label

MOST_SHOWN = 15


class UnseenDialog(QDialog):
    """Each level may be priced as a fitted one, or left unpriced."""

    def __init__(self, parent: QWidget, model: FittedModel, unseen_levels: dict[str, list[str]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Levels that were never fitted")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self.basic = Fields()
        # By the name of its field, a predictor's name and one of its unseen levels.
        self._asked: dict[str, tuple[str, str]] = {}
        unseen = [(predictor, level) for predictor in model.inputs for level in unseen_levels.get(predictor.name, ())]
        for predictor, level in unseen[:MOST_SHOWN]:
            title = f"{predictor.name} {level}"
            prices = {None: "Leave unpriced"} | {fitted: f"Price as {fitted}" for fitted in predictor.fitted_levels}
            self.basic.add(title, title, "", choice(prices, None))
            self._asked[title] = (predictor.name, level)
        self.fall_back = QCheckBox("Price the rest as the level with most exposure")
        self.score_button = button("Score", self.accept, "primary")
        about = label(f"The model has no price for these. Levels in all: {len(unseen):,}.", "quiet", wrap=True)
        buttons = across(None, button("Cancel", self.reject), self.score_button)
        self.setLayout(down(about, self.basic, self.fall_back, buttons, margin=12))

    def unseen(self) -> Unseen:
        """The user's answers."""
        mapping: dict[str, dict[str, str]] = {}
        for title, priced_as in self.basic.values().items():
            if priced_as is not None:
                predictor, level = self._asked[title]
                mapping.setdefault(predictor, {})[level] = priced_as
        return Unseen(mapping, self.fall_back.isChecked())
