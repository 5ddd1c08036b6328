"""The fields for settings that hold for one segment alone, and for figures that are given by origin."""

import re
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.data.predictors import categories
from gui.forms.column_list import ColumnList
from gui.forms.fields import AUTOMATIC, Choice, Field, Fields, from_schema
from gui.preferences import local, typed
from gui.widgets import Slot, across, button, down, label

# More than these is no list to choose from, and most likely the wrong column.
MOST_SEGMENTS = 5000


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{origin} = {_written(figure)}" for origin, figure in value.items())
    if isinstance(value, tuple | list):
        return "; ".join(map(_written, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return local(str(value)) if isinstance(value, float) else str(value)


def by_origin(value: Any) -> Field:
    """One figure, several in order, or several as 2025 = 0.7; 2026 = 0.72."""
    line = QLineEdit("" if value is None else _written(value))
    line.setPlaceholderText(AUTOMATIC)
    line.setCursorPosition(0)

    def read() -> Any:
        """The figures are passed on as typed, for the engine to read or explain."""
        text = re.sub(r"\s+%", "%", line.text().strip())
        if "=" in text:
            entries = [entry.partition("=") for entry in re.split(r";|, ", text) if entry.strip()]
            return {origin.strip(): typed(figure.strip()) for origin, _, figure in entries}
        figures = [typed(figure) for figure in text.replace(";", " ").replace(", ", " ").split()]
        return figures[0] if len(figures) == 1 else figures or None

    return Field(line, read, line.textChanged)


class SegmentOptions(QWidget):
    """A list of the settings that segments have of their own, and the means to add one."""

    edited = Signal()

    def __init__(self, schemas: dict[str, Any], given: dict[str, dict[str, Any]]) -> None:
        super().__init__()
        self._schemas = schemas
        self._entries = {
            (segment, name): value for segment, options in given.items() for name, value in options.items()
        }
        self.list = QListWidget()
        self.list.setAccessibleName("Settings for one segment")
        self.list.setFixedHeight(70)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.segment = Choice()
        self.segment.setAccessibleName("Segment")
        self.setting = Choice()
        self.setting.setAccessibleName("Setting")
        for name, schema in schemas.items():
            if schema["picks"] not in ("kept", "segments"):
                self.setting.addItem(schema["title"], name)
        self._holder = Slot()
        self._offer_value()
        self.setting.currentIndexChanged.connect(self._offer_value)
        self.set_button = button("Set", self._set)
        self.remove_button = button("Remove", self._remove)
        choosers = across(self.segment, self.setting)
        buttons = across(self.set_button, self.remove_button)
        self.setLayout(down(label("For one segment"), self.list, choosers, self._holder, buttons))
        self._show()

    def offer(self, segments: list[str]) -> None:
        self.segment.clear()
        self.segment.addItems(segments)
        self.setVisible(bool(segments or self._entries))

    def options(self) -> dict[str, dict[str, Any]]:
        by_segment: dict[str, dict[str, Any]] = {}
        for (segment, name), value in self._entries.items():
            by_segment.setdefault(segment, {})[name] = value
        return by_segment

    def _offer_value(self) -> None:
        schema = self._schemas[self.setting.currentData()]
        self.field = by_origin(None) if schema["picks"] == "by_origin" else from_schema(schema, schema.get("default"))
        self.field.widget.setAccessibleName("Its value")
        self.field.widget.setToolTip(schema["description"])
        self._holder.put(self.field.widget)

    def _show(self) -> None:
        self.list.clear()
        for (segment, name), value in self._entries.items():
            title = self._schemas[name]["title"] if name in self._schemas else name
            self.list.addItem(f"{segment}: {title} {_written(value)}")
        self.list.setCurrentRow(len(self._entries) - 1)
        self.edited.emit()

    def _set(self) -> None:
        if self.segment.currentText():
            key = self.segment.currentText(), self.setting.currentData()
            self._entries[key] = self.field.value()
            # A blank takes the setting away, as a recipe has no way to write one.
            if self._entries[key] is None:
                del self._entries[key]
            self._show()

    def _remove(self) -> None:
        if self.list.currentRow() >= 0:
            del self._entries[list(self._entries)[self.list.currentRow()]]
            self._show()


def _segment_labels(dataset: Dataset, names: tuple[str, ...]) -> list[str]:
    columns = [categories(name, dataset.column(name)) for name in names if name in dataset.names]
    combinations = sorted(set(zip(*(column.codes.tolist() for column in columns), strict=True)))
    return [
        " ".join(column.levels[code] for column, code in zip(columns, codes, strict=True))
        for codes in combinations[:MOST_SEGMENTS]
    ]


def add_segment_options(
    group: Fields, schemas: dict[str, Any], recipe: Recipe, dataset: Dataset, columns: ColumnList | None
) -> None:
    """`columns` is the form's list of segment columns, which a grid does not have."""
    if columns is None:
        return
    editor = SegmentOptions(schemas, recipe.options.get("segments", {}))
    group.add("segments", "", schemas["segments"]["description"], Field(editor, editor.options, editor.edited))

    def offer() -> None:
        editor.offer(_segment_labels(dataset, tuple(columns.ticked())))

    offer()
    columns.edited.connect(offer)
