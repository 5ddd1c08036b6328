"""The field that suits a setting's type: a list, a tick, a line to type in, or a small grid."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit

from engine.core.errors import InputError
from engine.reading.entries import read_date, read_number
from engine.reading.periods import MONTH_NAMES
from gui.forms.fields import AUTOMATIC, Field, Fields, choice, worded
from gui.forms.figure_grids import FigureList, RatesByYear, RatiosByOrigin
from gui.forms.figures import FigureRule
from gui.forms.schema import Setting
from gui.views.notation import notation

# The figures that are worked out while they are blank. Any other blank figure is simply not used.
WORKED_OUT = {
    *("min_leaf", "leaves", "cost", "gamma", "k", "bandwidth", "clusters", "threshold", "large_losses", "target"),
    *("tail_sigma", "tail_se", "inflation", "first_age", "header_row", "row"),
}
BY_YEAR_AHEAD = {"discount"}


class EntryLine(QLineEdit):
    """A line that is read as people write, and then shows how it was understood."""

    def __init__(self, setting: Setting, value: Any, read: Callable[[str], Any], written: Callable[[Any], str]) -> None:
        super().__init__("" if value is None else written(value))
        self._setting = setting
        self._read = read
        self._written = written
        self._first_text = self.text()
        self._first_value = value
        self.setCursorPosition(0)
        self.editingFinished.connect(self._tidy)

    def value(self) -> Any:
        """A blank is the default."""
        if not self.text().strip():
            return self._setting.default
        # What was not retyped keeps its last digit.
        if self.text() == self._first_text:
            return self._first_value
        return self._read(self.text().strip())

    def as_field(self) -> Field:
        """With its default showing while it is blank."""
        if self._setting.default is not None:
            self.setPlaceholderText(self._written(self._setting.default))
        return Field(self, self.value, self.textChanged)

    def _tidy(self) -> None:
        with suppress(InputError):
            if self.text().strip() and self.text() != self._written(self.value()):
                self.setText(self._written(self.value()))


def add_typed(group: Fields, setting: Setting, value: Any, columns: Sequence[str] = ()) -> None:
    """Add the field that suits the setting. `columns` are those that it may pick from."""
    group.add(setting.name, setting.title, setting.about, field_for(setting, value, columns))


def field_for(setting: Setting, value: Any, columns: Sequence[str] = ()) -> Field:
    """A new field that holds `value`."""
    automatic: dict[Any, str] = {None: AUTOMATIC} if setting.takes("null") else {}
    is_figure = setting.takes("number") or setting.takes("integer")
    if setting.picks == "by_origin":
        return RatiosByOrigin(setting.title, value).as_field()
    if setting.picks:
        blank: dict[Any, str] = {None: "" if setting.is_required else AUTOMATIC}
        return choice(blank | {name: name for name in columns}, value)
    if setting.choices:
        return choice(automatic | {offered: worded(offered) for offered in setting.choices}, value)
    if setting.takes("boolean"):
        return choice(automatic | {True: "Yes", False: "No"}, value) if automatic else _tick(value)
    if text_schema := setting.variant("string"):
        if text_schema.get("format") == "date":
            return _date_line(setting, value)
        return _number_or_text_line(setting, value) if is_figure else text_line(setting, value)
    if list_schema := setting.variant("array"):
        if is_figure:
            return _count_or_list_line(setting, value)
        grid = RatesByYear if setting.name in BY_YEAR_AHEAD else FigureList
        return grid(setting.title, FigureRule(list_schema["items"], setting.is_share), value or ()).as_field()
    return _figure_line(setting, value)


def text_line(setting: Setting, value: Any) -> Field:
    """For a name or a formula, which is taken as it is typed."""
    return EntryLine(setting, value, read=str, written=str).as_field()


def _tick(value: Any) -> Field:
    tick = QCheckBox()
    tick.setChecked(bool(value))
    return Field(tick, tick.isChecked, tick.toggled)


def _figure_line(setting: Setting, value: Any) -> Field:
    rule = FigureRule(setting.variant("number") or setting.variant("integer") or {}, setting.is_share)
    line = EntryLine(setting, value, rule.read, rule.written)
    if setting.takes("null") and setting.name in WORKED_OUT:
        line.setPlaceholderText(AUTOMATIC)
    return line.as_field()


def written_date(value: date | str) -> str:
    """As 31 Dec 2026, which no one can misread."""
    try:
        day = date.fromisoformat(str(value))
    except ValueError:
        return str(value)
    return f"{day.day} {MONTH_NAMES[day.month - 1][:3].capitalize()} {day.year}"


def _date_line(setting: Setting, value: Any) -> Field:
    stated = None if value is None else str(value)
    line = EntryLine(setting, stated, lambda text: read_date(text, notation()), written_date)
    if setting.takes("null"):
        line.setPlaceholderText(AUTOMATIC)
    return line.as_field()


def _number_or_text_line(setting: Setting, value: Any) -> Field:
    """For what fills a blank. A level such as 02 must stay as it is typed, so the engine reads a plain number."""

    def read(text: str) -> float | str:
        if not text.isalnum():
            with suppress(InputError):
                return read_number(text, notation())
        return text

    def written(entry: float | str) -> str:
        return entry if isinstance(entry, str) else FigureRule({}).written(entry)

    return EntryLine(setting, value, read, written).as_field()


def _count_or_list_line(setting: Setting, value: Any) -> Field:
    """For the LASSO's penalties: how many to try, or the penalties themselves."""
    count = FigureRule(setting.variant("integer") or {})
    listed = FigureRule((setting.variant("array") or {})["items"])

    def read(text: str) -> float | list[float]:
        entries = [entry for entry in text.replace(", ", ";").split(";") if entry.strip()]
        if entries == [text] and read_number(text, notation()).is_integer():
            return count.read(text)
        return [listed.read(entry) for entry in entries or [text]]

    def written(stated: Any) -> str:
        if isinstance(stated, int):
            return count.written(stated)
        # The last semicolon tells a list of one from a count.
        return " ".join(f"{listed.written(penalty)};" for penalty in stated)

    return EntryLine(setting, value, read, written).as_field()
