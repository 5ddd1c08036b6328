"""How this user writes numbers and dates."""

from PySide6.QtCore import QLocale

from engine.reading.entries import Notation
from gui.preferences import marks


def notation() -> Notation:
    """The marks from the preferences, and the order of day and month from the system."""
    thousands, decimal = marks()
    month_first = QLocale().dateFormat(QLocale.FormatType.ShortFormat).startswith("M")
    return Notation(thousands=thousands, decimal=decimal, date_order="mdy" if month_first else "dmy")
