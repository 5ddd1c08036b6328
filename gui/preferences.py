"""The user's settings, kept between launches."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QLocale, QSettings

# The window reads its preferences before the engine is imported.
if TYPE_CHECKING:
    from engine.core.formats import Format
    from engine.core.results import Cell

THEMES = ("System", "Light", "Dark")
# By the example that the user chooses, the thousands mark and the decimal mark.
CHOSEN_MARKS = {"1,234.5": (",", "."), "1.234,5": (".", ","), "1 234,5": (" ", ","), "1'234.5": ("'", ".")}
NUMBER_FORMATS = ("System", *CHOSEN_MARKS)


def preference(name: str) -> str:
    """`theme`, `numbers` or `cluster`. Empty means the default."""
    return str(QSettings().value(name, ""))


def set_preference(name: str, value: str) -> None:
    """Keep a setting. An empty value restores the default."""
    QSettings().setValue(name, value)
    marks.cache_clear()


@cache
def marks() -> tuple[str, str]:
    """The thousands mark and the decimal mark."""
    return CHOSEN_MARKS.get(preference("numbers")) or (QLocale().groupSeparator(), QLocale().decimalPoint())


def local(figure: str) -> str:
    """A figure written as 1,234.5, as the user writes it."""
    thousands, decimal = marks()
    return figure.translate({ord(","): thousands, ord("."): decimal})


def typed(text: str) -> str:
    """A number typed with the user's decimal comma, as the engine reads it. Anything else is left alone."""
    _, decimal = marks()
    whole, mark, fraction = text.partition(decimal)
    if mark and (whole + fraction).lstrip("-").isdecimal():
        return f"{whole}.{fraction}"
    return text


def figure(style: "Format", value: "Cell") -> str:
    """A cell as it is shown, with the user's marks."""
    return value if isinstance(value, str) else local(style.text(value))
