"""Labelled fields, and the drop-down list that many of them are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from engine.core.errors import BadValue, InputError
from gui.widgets import label, say

AUTOMATIC = "Automatic"
NONE = "(none)"
# The values of settings that are not shown as a recipe writes them.
WORDING = {
    "true": "Yes",
    "false": "No",
    "half": "Half year",
    "case": "Case reserves",
    "one_se": "One standard error",
    "k_fold": "k-fold",
    "k_means": "k-means",
    "adaboost": "AdaBoost",
    "aic": "AIC",
    "bic": "BIC",
    "f_test": "F-test",
    "rbf": "Radial (RBF)",
    "quasipoisson": "Quasi-Poisson",
    "inverse_gaussian": "Inverse Gaussian",
    "cloglog": "Complementary log-log",
    "dmy": "Day first",
    "mdy": "Month first",
    ",": "Comma",
    ".": "Point",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Bar",
}


@dataclass(frozen=True)
class Field:
    """A widget, with the means to read it."""

    widget: QWidget
    # It raises an InputError if what is typed makes no sense.
    value: Callable[[], Any]
    changed: SignalInstance
    # Whether it takes the whole width, as it shows its own title.
    is_wide: bool = False

    @property
    def finished(self) -> SignalInstance:
        """Sent when an entry is whole, and not at each key."""
        return self.widget.editingFinished if isinstance(self.widget, QLineEdit) else self.changed


class Choice(QComboBox):
    """A drop-down list that stays narrow, however long its entries."""

    def __init__(self, name: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(20)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling the form must not change a setting."""
        event.ignore()


def choice(texts: dict[Any, str], value: Any) -> Field:
    """A list of values, each with its text. A value from a recipe is kept even where the list does not offer it."""
    if value not in texts:
        texts = texts | {value: str(value)}
    box = Choice()
    for offered, text in texts.items():
        box.addItem(text, offered)
    box.setCurrentIndex(list(texts).index(value))
    return Field(box, box.currentData, box.currentIndexChanged)


def worded(value: Any) -> str:
    """One of a setting's values, as a list shows it."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return WORDING.get(value, str(value).replace("_", " ").capitalize())


class Fields(QWidget):
    """Labelled fields, each able to show a problem beneath it."""

    edited = Signal()

    def __init__(self, labels_above: bool = False) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self.problem = label(look="problem", wrap=True)
        self.problem.setParent(self)
        self.problem.hide()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(5)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        if labels_above:
            self._rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)

    def add(self, name: str, title: str, about: str, field: Field) -> None:
        """Add a field at the foot, under the name of its setting."""
        self.fields[name] = field
        field.widget.setObjectName(name)
        field.widget.setAccessibleName(title)
        field.widget.setToolTip(field.widget.toolTip() or about)
        field.changed.connect(self.edited)
        if field.is_wide:
            self._rows.addRow(field.widget)
        else:
            caption = label(title)
            caption.setToolTip(about)
            self._rows.addRow(caption, field.widget)

    def add_note(self, note: QWidget) -> None:
        """Add a line of explanation under the last field."""
        self._rows.addRow(note)

    def value(self, name: str) -> Any:
        """What a field holds. If that makes no sense, the InputError names the field."""
        field = self.fields[name]
        try:
            return field.value()
        except InputError as error:
            raise InputError(f"{field.widget.accessibleName()}: {error}", name) from None

    def values(self) -> dict[str, Any]:
        """What each field holds, by name."""
        return {name: self.value(name) for name in self.fields}

    def show_automatic(self, name: str, text: str) -> None:
        """Say what an unset field was worked out to be."""
        widget = self.fields[name].widget
        if isinstance(widget, QLineEdit):
            widget.setPlaceholderText(text)
        elif isinstance(widget, QComboBox) and widget.itemData(0) is None:
            widget.setItemText(0, text)

    def show_problem(self, error: InputError) -> None:
        """Beneath the field that it names, or at the top if there is none such."""
        self.clear_problem()
        row = 0
        text = str(error)
        if error.field in self.fields:
            widget = self.fields[error.field].widget
            row_and_role: Any = self._rows.getWidgetPosition(widget)
            row = row_and_role[0] + 1
            if isinstance(error, BadValue):
                text = f"{widget.accessibleName()}: {error.reason}"
        self._rows.insertRow(row, self.problem)
        say(self.problem, text)

    def clear_problem(self) -> None:
        """Take away any problem that is showing."""
        if self._rows.indexOf(self.problem) >= 0:
            self._rows.takeRow(self.problem)
        say(self.problem, "")
