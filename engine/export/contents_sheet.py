"""The worksheet that lists the others, with a link to each sheet and to each of its tables."""

from dataclasses import dataclass
from typing import Any

from engine.export.excel_file import HEADER, HEADING, QUIET, Workbook

COLUMNS = {"Sheet": 32, "Holds": 105, "Figures of": 60}


@dataclass(frozen=True)
class Listed:
    """Something that begins in a `row` of a sheet."""

    sheet: str
    title: str
    context: str = ""
    row: int = 0


def write_contents(workbook: Workbook, sheet: Any, entries: list[Listed]) -> None:
    """A sheet is named once, beside the first thing on it."""
    workbook.put(sheet, 0, 0, "Contents", workbook.style(**HEADING | {"font_size": 16}))
    for position, (title, width) in enumerate(COLUMNS.items()):
        sheet.set_column(position, position, width)
        workbook.put(sheet, 1, position, title, workbook.style(**HEADER))
    sheet.freeze_panes(2, 0)
    sheet.repeat_rows(1)
    last_sheet = ""
    for row, entry in enumerate(entries, 2):
        if entry.sheet != last_sheet:
            workbook.link(sheet, row, 0, entry.sheet, entry.sheet, 0, {"bold": True})
            last_sheet = entry.sheet
        workbook.link(sheet, row, 1, entry.title, entry.sheet, entry.row, {})
        workbook.put(sheet, row, 2, entry.context, workbook.style(**QUIET))
