"""The editor for settings that hold for one segment alone."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.data.predictors import categories
from gui.forms.column_list import ColumnList
from gui.forms.fields import Choice, Field, Fields, worded
from gui.forms.figures import FigureRule
from gui.forms.schema import Setting
from gui.forms.small_grid import commit_grids
from gui.forms.typed_fields import field_for
from gui.widgets import Slot, across, button, down, label, say

# More than these is no list to choose from, and most likely the wrong column.
MOST_SEGMENTS = 5000


def _written(value: Any, rule: FigureRule) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{origin} = {_written(figure, rule)}" for origin, figure in value.items())
    if isinstance(value, tuple | list):
        return "; ".join(_written(figure, rule) for figure in value)
    if isinstance(value, bool):
        return worded(value).lower()
    return rule.written(value) if isinstance(value, int | float) else str(value)


class SegmentOptions(QWidget):
    """A list of the settings that segments have of their own, and the means to add one."""

    edited = Signal()

    def __init__(self, settings: dict[str, Setting], given: dict[str, dict[str, Any]]) -> None:
        super().__init__()
        self._settings = settings
        # By the segment and the name of the setting.
        self._entries: dict[tuple[str, str], Any] = {}
        for segment, options in given.items():
            for name, value in options.items():
                self._entries[segment, name] = value
        self.list = QListWidget()
        self.list.setAccessibleName("Settings for one segment")
        self.list.setFixedHeight(70)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.segment = Choice("Segment")
        self.setting = Choice("Setting")
        for name, setting in settings.items():
            if setting.picks not in ("kept", "segments"):
                self.setting.addItem(setting.title, name)
        self.problem = label(look="problem", wrap=True)
        self._holder = Slot()
        self._offer_value()
        self.setting.currentIndexChanged.connect(self._offer_value)
        self.set_button = button("Set", self._set)
        self.remove_button = button("Remove", self._remove)
        choosers = across(self.segment, self.setting)
        buttons = across(self.set_button, self.remove_button)
        self.setLayout(down(label("For one segment"), self.list, choosers, self._holder, self.problem, buttons))
        self.problem.hide()
        self._show()

    def offer(self, segments: list[str]) -> None:
        """List these segments to choose from. With none, the editor is hidden."""
        self.segment.clear()
        self.segment.addItems(segments)
        self.setVisible(bool(segments or self._entries))

    def options(self) -> dict[str, dict[str, Any]]:
        """By segment, the settings that it has of its own."""
        by_segment: dict[str, dict[str, Any]] = {}
        for (segment, name), value in self._entries.items():
            by_segment.setdefault(segment, {})[name] = value
        return by_segment

    def _offer_value(self) -> None:
        setting = self._settings[self.setting.currentData()]
        self.field = field_for(setting, setting.default)
        self.field.widget.setAccessibleName("Its value")
        self.field.widget.setToolTip(self.field.widget.toolTip() or setting.about)
        self._holder.put(self.field.widget)

    def _show(self) -> None:
        self.list.clear()
        for (segment, name), value in self._entries.items():
            # A segment keeps the settings that another method gave it.
            setting = self._settings.get(name) or Setting(name, {"title": name})
            self.list.addItem(f"{segment}: {setting.title} {_written(value, FigureRule({}, setting.is_share))}")
        self.list.setCurrentRow(len(self._entries) - 1)
        self.edited.emit()

    def _set(self) -> None:
        if not self.segment.currentText():
            return
        commit_grids(self)
        try:
            value = self.field.value()
        except InputError as error:
            say(self.problem, str(error))
            return
        say(self.problem, "")
        key = (self.segment.currentText(), self.setting.currentData())
        if value is None:
            # A blank takes the setting away, as a recipe has no way to write one.
            self._entries.pop(key, None)
        else:
            self._entries[key] = value
        self._show()

    def _remove(self) -> None:
        if self.list.currentRow() >= 0:
            del self._entries[list(self._entries)[self.list.currentRow()]]
            self._show()


def _segment_labels(dataset: Dataset, names: tuple[str, ...]) -> list[str]:
    columns = [categories(name, dataset.column(name)) for name in names if name in dataset.names]
    combinations = sorted(set(zip(*(column.codes.tolist() for column in columns), strict=True)))
    labels = []
    for codes in combinations[:MOST_SEGMENTS]:
        labels.append(" ".join(column.levels[code] for column, code in zip(columns, codes, strict=True)))
    return labels


def add_segment_options(
    group: Fields, settings: dict[str, Setting], recipe: Recipe, dataset: Dataset, columns: ColumnList
) -> None:
    """`columns` is the form's list of segment columns, which the editor follows."""
    editor = SegmentOptions(settings, recipe.options.get("segments", {}))
    setting = settings["segments"]
    group.add("segments", setting.title, setting.about, Field(editor, editor.options, editor.edited, is_wide=True))

    def offer() -> None:
        editor.offer(_segment_labels(dataset, tuple(columns.ticked())))

    offer()
    columns.edited.connect(offer)
