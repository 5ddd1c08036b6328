"""The user's settings, kept between launches."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QLocale, QSettings

if TYPE_CHECKING:
    from engine.core.formats import Format
    from engine.core.results import Cell

THEMES = ("System", "Light", "Dark")
NUMBER_FORMATS = ("System", "1,234.5", "1.234,5", "1 234,5", "1'234.5")


def preference(name: str) -> str:
    """`theme`, `numbers` or `cluster`. Empty means the default."""
    return str(QSettings().value(name, ""))


def set_preference(name: str, value: str) -> None:
    QSettings().setValue(name, value)
    marks.cache_clear()


@cache
def marks() -> tuple[str, str]:
    """The thousands mark and the decimal mark."""
    chosen = preference("numbers")
    return (
        (chosen[1], chosen[5])
        if chosen in NUMBER_FORMATS[1:]
        else (QLocale().groupSeparator(), QLocale().decimalPoint())
    )


def local(figure: str) -> str:
    """A figure written as 1,234.5, as the user writes it."""
    thousands, decimal = marks()
    return figure.translate({ord(","): thousands, ord("."): decimal})


def typed(text: str) -> str:
    """A number typed with the user's decimal comma, as the engine reads it. Anything else is left alone."""
    whole, mark, fraction = text.partition(marks()[1])
    return f"{whole}.{fraction}" if mark and (whole + fraction).lstrip("-").isdecimal() else text


def figure(style: "Format", value: "Cell") -> str:
    return value if isinstance(value, str) else local(style.text(value))
