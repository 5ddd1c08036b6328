"""The Excel workbook: a summary, a sheet for each view, and optionally the scored rows."""

import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import quote_sheetname

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.formats import format_for, heat_colour, over
from engine.core.progress import Progress
from engine.core.results import Cell, Column, Page, Table
from engine.data.dataset import Dataset
from engine.export.charts import ROWS_BETWEEN_TABLES, guide_table, native_chart
from engine.export.formulas import Placed, resolved
from engine.run import Result
from engine.score import beside

SHEET_ROWS = 1_048_576
CHART_ROWS = 23
HEADING = {"bold": True, "font_size": 12, "font_color": "#1F3A56"}
HEADER = {"bold": True, "bg_color": "#1F3A56", "font_color": "white", "text_wrap": True, "valign": "bottom"}
PROJECTED = {"bg_color": "#FFF1D6", "italic": True}
INPUT = {"bg_color": "#E8F3FB", "font_color": "#0000C0"}
TOTAL = {"bold": True, "top": 1}
UNSEEN_WHEN_BLANK = {"align", "num_format"}


class Workbook:
    """Use it in a `with`, which saves it at the end and leaves no policy rows behind however the export ends."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.path = path
        self.progress = progress
        self._content = io.BytesIO()
        self._scratch = TemporaryDirectory(prefix="lossworks-", ignore_cleanup_errors=True)
        self.book = xlsxwriter.Workbook(self._content, {"tmpdir": self._scratch.name, "use_zip64": True})
        self._styles: dict[tuple[Any, ...], Any] = {}
        # Where each table of the current run stands, for formulas to refer to.
        self.places: dict[str, Placed] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._scratch:
            if failure is None:
                self._save()
                return
            # Windows cannot delete a file that is open.
            for sheet in self.book.worksheets():
                if sheet.constant_memory:
                    sheet.row_data_fh.close()

    def _save(self) -> None:
        def pack() -> None:
            # After a cancel this runs on alone, so it must clear up after itself.
            with self._scratch:
                self.book.close()

        self.progress.report("Packing the workbook")
        with replacing(self.path) as stream:
            self.progress.wait_for(pack)
            stream.write(self._content.getbuffer())

    def style(self, **properties: Any) -> Any:
        key = tuple(properties.items())
        if key not in self._styles:
            self._styles[key] = self.book.add_format(properties)
        return self._styles[key]

    def sheet(self, title: str, streamed: bool = False) -> Any:
        """A streamed sheet takes no memory, but holds a file open, is filled from the top and can feed no chart."""
        base = re.sub(r"[\[\]:*?/\\']", " ", title).strip()
        taken = {name.casefold() for name in self.book.sheetnames}
        name, copy = base[:31], 1
        while name.casefold() in taken:
            copy += 1
            name = f"{base[:26]} ({copy})"
        self.book.constant_memory = streamed
        sheet = self.book.add_worksheet(name)
        self.book.constant_memory = False
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def put(self, sheet: Any, row: int, position: int, value: Cell, style: Any = None) -> None:
        """Text is always written as text, so a level named =1+1 is never a formula."""
        if isinstance(value, str):
            sheet.write_string(row, position, value, style)
        elif value is None:
            sheet.write_blank(row, position, None, style)
        else:
            sheet.write_number(row, position, value, style)

    def cell(self, sheet: Any, top: int, row: int, position: int, column: Column, look: dict[str, Any]) -> None:
        """A formula is stored with its value, so it reads rightly before anything recalculates."""
        is_total = row == len(column.values)
        if is_total:
            value = column.total if position else "Total"
        else:
            value = column.values[row]
        formula = column.formulas[row] if row < len(column.formulas) else None
        choices = column.choices[row] if row < len(column.choices) else None
        at = top + row
        if formula:
            formula = resolved(formula, self.places, sheet.name)
            sheet.write_formula(at, position, formula, self.style(**look), "" if value is None else value)
            return
        if value is None and look.keys() <= UNSEEN_WHEN_BLANK:
            # A chart's cache would hold a formatted blank as zero.
            return
        if column.is_input and not is_total and value is not None:
            look = look | INPUT
            if column.choices:
                look = look | {"num_format": "General"}
        if choices or column.meaning == "text":
            # Excel retypes what is typed or picked into any other cell: 02 becomes 2, and 1-5 a date.
            look = look | {"num_format": "@"}
        self.put(sheet, at, position, value, self.style(**look))
        if choices:
            source = resolved(choices, self.places, sheet.name)
            sheet.data_validation(at, position, at, position, {"validate": "list", "source": source})

    def table(self, sheet: Any, placed: Placed) -> None:
        table, top = placed.table, placed.top
        self.put(sheet, top - 1, 0, table.title, self.style(**HEADING))
        looks = [
            {"align": "left"}
            if own.meaning == "text"
            else {"align": "right", "num_format": format_for(own.meaning, own.values).excel}
            for own in table.columns
        ]
        sheet.set_row(top, 15 * min(max(len(own.title) for own in table.columns) // 18 + 1, 3) + 2)
        for at, own in enumerate(table.columns):
            self.put(sheet, top, at, own.title, self.style(**HEADER, align=looks[at]["align"]))
        for row in range(table.rows + table.has_totals):
            self.progress.check()
            for at, own in enumerate(table.columns):
                more: dict[str, Any] = TOTAL if row == table.rows else PROJECTED if table.is_projected(row, at) else {}
                if row < len(table.heat) and table.heat[row][at]:
                    more = {"bg_color": over(*heat_colour(table.heat[row][at]))}
                if (row, at) in table.struck:
                    more = {"font_strikeout": True, "font_color": "#888888"}
                self.cell(sheet, top + 1, row, at, own, looks[at] | more)

    def lay_out(self, sheet: Any, pages: list[Page]) -> list[Placed]:
        """Each chart stands above the table that it is drawn from."""
        row, placed, tops = 0, [], []
        for page in pages:
            tables = [table.for_export() for table in page.tables]
            if page.chart and page.chart.marks:
                first = Placed(tables[0], sheet.name, row + CHART_ROWS + 1)
                sheet.insert_chart(row, 0, native_chart(self.book, page.chart, first), {"object_position": 3})
                tops.append(row)
                row += CHART_ROWS
                if guides := guide_table(page.chart, tables[0]):
                    tables.insert(1, guides)
            for table in tables:
                placed.append(Placed(table, sheet.name, row + 1))
                row += table.rows + table.has_totals + ROWS_BETWEEN_TABLES
            row += 1
        # In print, a chart that starts a page is never cut in two.
        sheet.set_h_pagebreaks(tops)
        if row > sheet.xls_rowmax:
            raise InputError(f"The tab {pages[0].tab} has more rows than an Excel sheet. Use fewer levels or segments.")
        self.places |= {own.table.key: own for own in placed}
        return placed

    def fill(self, sheet: Any, placed: list[Placed]) -> None:
        widths = dict[int, int]()
        for each in placed:
            self.table(sheet, each)
            for at, own in enumerate(each.table.columns):
                longest = max(map(len, map(format_for(own.meaning, own.values).text, [*own.values[:500], own.total])))
                widths[at] = max(widths.get(at, 12), min(longest + 3, 70), min(len(own.title), 17) + 2)
        for at, width in widths.items():
            sheet.set_column(at, at, width)

    def summary(self, sheet: Any, result: Result, others: list[str]) -> None:
        findings = result.findings
        sheet.set_column(0, 0, 40)
        sheet.set_column(1, 1, 90)
        self.put(sheet, 0, 0, result.name, self.style(**HEADING | {"font_size": 16}))
        prose = self.style(text_wrap=True, valign="top")
        sections: dict[str, list[tuple[str, Cell, Any]]] = {
            "Results": [
                (own.title, own.value, self.style(align="left", num_format=format_for(own.meaning, [own.value]).excel))
                for own in findings.metrics
                if own.value is not None
            ],
            "Notes": [(note.level.capitalize(), note.text, prose) for note in findings.notes],
            "Data and assumptions": [(label, text, prose) for label, text in findings.assumptions],
        }
        row, formulas = 2, {own.title: own.formula for own in findings.metrics}
        for title, lines in sections.items():
            if lines:
                for at, text in enumerate((title, "")):
                    self.put(sheet, row, at, text, self.style(**HEADER))
                for label, value, style in lines:
                    row += 1
                    self.put(sheet, row, 0, label, prose)
                    self.put(sheet, row, 1, value, style)
                    if title == "Results" and formulas.get(label):
                        sheet.write_formula(row, 1, resolved(formulas[label], self.places, sheet.name), style, value)
                row += 2
        self.put(sheet, row, 0, "Sheets", self.style(**HEADER))
        self.put(sheet, row, 1, "", self.style(**HEADER))
        for at, name in enumerate(others, row + 1):
            sheet.write_url(at, 0, f"internal:{quote_sheetname(name)}!A1", string=name)

    def rows(self, title: str, frame: pd.DataFrame) -> None:
        """Past Excel's last row, carry on in another sheet."""
        date = self.style(num_format="yyyy-mm-dd")
        for start in range(0, len(frame), SHEET_ROWS - 1):
            sheet = self.sheet(title, streamed=True)
            part = frame.iloc[start : start + SHEET_ROWS - 1]
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(frame.columns) - 1, 14)
            for at, name in enumerate(frame.columns):
                self.put(sheet, 0, at, name, self.style(**HEADER))
            for first in range(0, len(part), 2_000):
                self.progress.report(f"Writing row {start + first:,} of {len(frame):,}", (start + first) / len(frame))
                for row, values in enumerate(part.iloc[first : first + 2_000].itertuples(index=False), first + 1):
                    for at, value in enumerate(values):
                        if isinstance(value, pd.Timestamp):
                            sheet.write_datetime(row, at, value, date)
                        elif isinstance(value, str) or (value is not pd.NaT and math.isfinite(value)):
                            self.put(sheet, row, at, value)


def write_workbook(
    runs: Sequence[tuple[Dataset, Result]], path: Path, progress: Progress, with_rows: bool = False
) -> None:
    """A summary and a sheet for each tab of each run."""
    with Workbook(path, progress) as workbook:
        for number, (dataset, result) in enumerate(runs, 1):
            prefix = f"{number} " if len(runs) > 1 else ""
            summary = workbook.sheet(f"{prefix}Summary")
            first = len(workbook.book.sheetnames)
            sheets = [(workbook.sheet(prefix + tab), pages) for tab, pages in result.findings.tabs().items()]
            # Formulas refer to later sheets too, so all are laid out before any is filled.
            layouts = [(sheet, workbook.lay_out(sheet, pages)) for sheet, pages in sheets]
            for sheet, placed in layouts:
                progress.report(f"Writing {result.name}: {sheet.name}", (number - 1) / len(runs))
                workbook.fill(sheet, placed)
            if with_rows and result.fitted and result.predictions is not None:
                workbook.rows(f"{prefix}Scored rows", beside(dataset, result.predictions, result.fitted).frame)
            workbook.summary(summary, result, list(workbook.book.sheetnames)[first:])


def write_rows(dataset: Dataset, path: Path, progress: Progress) -> None:
    with Workbook(path, progress) as workbook:
        workbook.rows("Rows", dataset.frame)


def write_table(table: Table, path: Path, progress: Progress) -> None:
    """As plain values, since its formulas refer to other tables."""
    shown = table.model_copy(update={"columns": table.shown_columns}).without_formulas()
    with Workbook(path, progress) as workbook:
        sheet = workbook.sheet("Table")
        workbook.fill(sheet, [Placed(shown, sheet.name, 1)])
