"""Copying cells so that Excel pastes them as they are."""

import csv
import html
import io
from collections.abc import Iterable

from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QApplication

from engine.core.results import Cell
from engine.export.plain_text import as_typed
from engine.reading.entries import Notation, as_entry
from gui.preferences import marks

# Excel's and LibreOffice's ways of saying that a cell is formatted as text.
TEXT_CELL = """<td style='mso-number-format:"\\@"' sdnum="1033;0;@">"""


class Share(float):
    """A fraction that is copied with a % sign, which leaves no doubt when it is pasted back."""


def copy_rows(rows: Iterable[Iterable[Cell]]) -> None:
    """Copy as an HTML table, which a spreadsheet prefers and which can mark text as text, and as tabbed lines."""
    cells = [list(row) for row in rows]
    decimal_mark = marks()[1]
    content = QMimeData()
    content.setText(_tabbed(cells, decimal_mark))
    content.setHtml(_table(cells, decimal_mark))
    QApplication.clipboard().setMimeData(content)


def _number(value: float | None, decimal_mark: str) -> str:
    """Excel reads pasted numbers by the user's decimal mark."""
    return as_entry(value, "share" if isinstance(value, Share) else "number", Notation(decimal=decimal_mark))


def _tabbed(rows: list[list[Cell]], decimal_mark: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    for row in rows:
        writer.writerow(as_typed(cell) if isinstance(cell, str) else _number(cell, decimal_mark) for cell in row)
    return text.getvalue()


def _table(rows: list[list[Cell]], decimal_mark: str) -> str:
    def tagged(cell: Cell) -> str:
        if isinstance(cell, str):
            return f"{TEXT_CELL}{html.escape(cell)}</td>"
        return f"<td>{_number(cell, decimal_mark)}</td>"

    lines = "".join(f"<tr>{''.join(map(tagged, row))}</tr>" for row in rows)
    return f'<html><head><meta charset="utf-8"></head><body><table>{lines}</table></body></html>'
