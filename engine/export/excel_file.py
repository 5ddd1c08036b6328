"""An Excel file while it is written: its sheets, cell formats and plain rows."""

import io
import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import quote_sheetname

from engine.core.files import replacing
from engine.core.progress import Progress
from engine.core.results import Cell

SHEET_ROWS = 1_048_576
LONGEST_SHEET_NAME = 31
ROWS_BETWEEN_REPORTS = 2_000
HEADING = {"bold": True, "font_size": 12, "font_color": "#1F3A56"}
HEADER = {"bold": True, "bg_color": "#1F3A56", "font_color": "white", "text_wrap": True, "valign": "bottom"}
QUIET = {"font_color": "#5F6B78"}
LINK = {"font_color": "#0067A2", "underline": 1}
A4 = 9
# Excel allows a page's header 255 letters, in which each ampersand is doubled.
LONGEST_SUBJECT = 100


def _set_up_printing(sheet: Any, subject: str) -> None:
    """One page wide, under its subject and its own name."""
    sheet.set_paper(A4)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_margins(left=0.5, right=0.5)
    sheet.set_header(f"&L {subject[:LONGEST_SUBJECT].replace('&', '&&')}&R&A")
    sheet.set_footer("&L&F&RPage &P of &N")


class Workbook:
    """Use it in a `with`, which saves it at the end and leaves no policy rows behind however the export ends."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.path = path
        self.progress = progress
        self._content = io.BytesIO()
        self._scratch = TemporaryDirectory(prefix="lossworks-", ignore_cleanup_errors=True)
        self.book = xlsxwriter.Workbook(self._content, {"tmpdir": self._scratch.name, "use_zip64": True})
        self._is_packing = False
        self._styles: dict[tuple[Any, ...], Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._scratch:
            try:
                if failure is None:
                    self._save()
            finally:
                # Windows cannot delete a file that is open.
                for sheet in self.book.worksheets():
                    if sheet.constant_memory and not self._is_packing:
                        sheet.row_data_fh.close()

    def _save(self) -> None:
        def pack() -> None:
            # After a cancel this runs on alone, so it must clear up after itself.
            with self._scratch:
                self.book.close()

        self.progress.report("Packing the workbook")
        with replacing(self.path) as stream:
            self._is_packing = True
            self.progress.wait_for(pack)
            stream.write(self._content.getbuffer())

    def style(self, **properties: Any) -> Any:
        """A cell format, made once however many cells have it."""
        key = tuple(properties.items())
        if key not in self._styles:
            self._styles[key] = self.book.add_format(properties)
        return self._styles[key]

    def sheet(self, title: str, streamed: bool = False, subject: str = "") -> Any:
        """A streamed sheet takes no memory, but holds a file open, is filled from the top and can feed no chart."""
        base = re.sub(r"[\[\]:*?/\\']", " ", title).strip()
        taken = {name.casefold() for name in self.book.sheetnames}
        name = base[:LONGEST_SHEET_NAME]
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{base[: LONGEST_SHEET_NAME - 5]} ({copy})"
        self.book.constant_memory = streamed
        sheet = self.book.add_worksheet(name)
        self.book.constant_memory = False
        sheet.hide_gridlines(2)
        _set_up_printing(sheet, subject)
        return sheet

    def link(self, sheet: Any, row: int, position: int, text: str, to: str, to_row: int, look: dict[str, Any]) -> None:
        """A text that leads to a row of the sheet named `to`."""
        style = self.style(**look | LINK)
        sheet.write_url(row, position, f"internal:{quote_sheetname(to)}!A{to_row + 1}", style)
        self.put(sheet, row, position, text, style)

    def put(self, sheet: Any, row: int, position: int, value: Cell, style: Any = None) -> None:
        """Text is always written as text, so a level named =1+1 is never a formula."""
        if isinstance(value, str):
            sheet.write_string(row, position, value, style)
        elif value is None:
            sheet.write_blank(row, position, None, style)
        else:
            sheet.write_number(row, position, value, style)

    def rows(self, title: str, frame: pd.DataFrame) -> None:
        """Write a data set's rows. Past Excel's last row, carry on in another sheet."""
        rows_per_sheet = SHEET_ROWS - 1
        for start in range(0, len(frame), rows_per_sheet):
            sheet = self.sheet(title, streamed=True)
            sheet.freeze_panes(1, 0)
            sheet.repeat_rows(0)
            sheet.set_column(0, len(frame.columns) - 1, 14)
            for position, name in enumerate(frame.columns):
                self.put(sheet, 0, position, name, self.style(**HEADER))
            part = frame.iloc[start : start + rows_per_sheet]
            for first in range(0, len(part), ROWS_BETWEEN_REPORTS):
                written = start + first
                self.progress.report(f"Writing row {written:,} of {len(frame):,}", written / len(frame))
                self._put_rows(sheet, first + 1, part.iloc[first : first + ROWS_BETWEEN_REPORTS])

    def _put_rows(self, sheet: Any, top: int, frame: pd.DataFrame) -> None:
        date = self.style(num_format="yyyy-mm-dd")
        for row, values in enumerate(frame.itertuples(index=False), top):
            for position, value in enumerate(values):
                if isinstance(value, pd.Timestamp):
                    sheet.write_datetime(row, position, value, date)
                elif isinstance(value, str) or (value is not pd.NaT and math.isfinite(value)):
                    self.put(sheet, row, position, value)
