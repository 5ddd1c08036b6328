"""Form fields, generated from the typed fields of a model or a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from gui.preferences import local, typed
from gui.widgets import label, say

AUTOMATIC = "Automatic"
WORDING = {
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
    widget: QWidget
    value: Callable[[], Any]
    changed: Any


class Choice(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(20)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling the form must not change a setting."""
        event.ignore()


@cache
def schemas_of(kind: type[BaseModel]) -> dict[str, Any]:
    return dict(kind.model_json_schema()["properties"])


def choice(options: dict[Any, str], value: Any) -> Field:
    """A value from a recipe is kept even where the list does not offer it."""
    options = options if value in options else options | {value: str(value)}
    box = Choice()
    for own, text in options.items():
        box.addItem(text, own)
    box.setCurrentIndex(list(options).index(value))
    return Field(box, box.currentData, box.currentIndexChanged)


def worded(value: Any) -> str:
    """One of a setting's values, as a list shows it."""
    return WORDING.get(value, str(value).replace("_", " ").capitalize())


def from_schema(schema: dict[str, Any], value: Any, columns: Sequence[str] = ()) -> Field:
    if schema.get("picks"):
        return choice({None: AUTOMATIC if "default" in schema else ""} | {name: name for name in columns}, value)
    forms = schema.get("anyOf", [schema])
    kinds = {form.get("type") for form in forms}
    optional = {None: AUTOMATIC} if "null" in kinds else {}
    if names := [name for form in forms for name in form.get("enum", [])]:
        return choice(optional | {name: worded(name) for name in names}, value)
    if "boolean" in kinds and optional:
        return choice({None: AUTOMATIC, True: "Yes", False: "No"}, value)
    if "boolean" in kinds:
        tick = QCheckBox()
        tick.setChecked(bool(value))
        return Field(tick, tick.isChecked, tick.toggled)
    line = QLineEdit(
        "" if value is None else "; ".join(map(_written, value if isinstance(value, tuple | list) else [value]))
    )
    line.setPlaceholderText(AUTOMATIC if AUTOMATIC in schema.get("description", "") else "")
    line.setCursorPosition(0)

    def read() -> Any:
        """What does not parse is passed on as typed, for the engine to explain."""
        if "string" in kinds:
            return line.text().strip() or None
        parts = [_number(part) for part in line.text().replace(";", " ").replace(", ", " ").split()]
        single = len(parts) == 1 and (
            "array" not in kinds or "number" in kinds or (isinstance(parts[0], int) and "integer" in kinds)
        )
        return (
            parts[0] if single else (parts or schema.get("default")) if "array" in kinds or not parts else line.text()
        )

    return Field(line, read, line.textChanged)


def _written(value: object) -> str:
    return local(str(value)) if isinstance(value, float) else str(value)


def _number(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(typed(text))
        except ValueError:
            continue
    return text


class Fields(QWidget):
    """Labelled fields, each able to show a problem beneath it."""

    def __init__(self, changed: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._changed = changed
        self.fields: dict[str, Field] = {}
        self.problem = label(look="problem", wrap=True)
        self.problem.setParent(self)
        self.problem.hide()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(5)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, name: str, title: str, about: str, field: Field) -> None:
        """A field without a title takes the whole width."""
        self.fields[name] = field
        field.widget.setObjectName(name)
        field.widget.setAccessibleName(title or field.widget.accessibleName() or name)
        field.widget.setToolTip(about)
        field.changed.connect(lambda *_: self._changed())
        if title:
            caption = label(title)
            caption.setToolTip(about)
            self._rows.addRow(caption, field.widget)
        else:
            self._rows.addRow(field.widget)

    def add_typed(self, name: str, schema: dict[str, Any], value: Any, columns: Sequence[str] = ()) -> None:
        self.add(name, schema["title"], schema.get("description", ""), from_schema(schema, value, columns))

    def show_automatic(self, name: str, text: str) -> None:
        """Say what an unset field was worked out to be."""
        widget = self.fields[name].widget
        if isinstance(widget, QLineEdit):
            widget.setPlaceholderText(text)
        elif isinstance(widget, QComboBox) and widget.itemData(0) is None:
            widget.setItemText(0, text)

    def values(self) -> dict[str, Any]:
        return {name: field.value() for name, field in self.fields.items()}

    def show_problem(self, name: str, text: str) -> None:
        """Beneath the named field, or at the top if there is none such. An empty text clears it."""
        if self._rows.indexOf(self.problem) >= 0:
            self._rows.takeRow(self.problem)
        if text:
            position: Any = self._rows.getWidgetPosition(self.fields[name].widget) if name in self.fields else (-1,)
            self._rows.insertRow(position[0] + 1, self.problem)
        say(self.problem, text)
