"""Copying cells so that Excel pastes them as they are."""

import csv
import io
from collections.abc import Iterable

from PySide6.QtWidgets import QApplication

from engine.results import Cell
from gui.preferences import marks


def copy_rows(rows: Iterable[Iterable[Cell]]) -> None:
    text = io.StringIO()
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(map(_pasted, row) for row in rows)
    QApplication.clipboard().setText(text.getvalue())


def _pasted(value: Cell) -> Cell:
    """Excel reads pasted numbers by the user's decimal mark, and text that starts with = as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
    return value if value is None else f"{value:.15g}".replace(".", marks()[1])
