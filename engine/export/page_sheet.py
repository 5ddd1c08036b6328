"""The worksheet of one tab: its charts, and its tables with their formulas."""

import math
from typing import Any

from engine.core.changes import is_record
from engine.core.errors import InputError
from engine.core.formats import change_note, format_for, heat_colour, over
from engine.core.results import Column, Findings, Page, Table
from engine.export.charts import ROWS_BETWEEN_TABLES, drawing_table, native_chart
from engine.export.contents_sheet import Listed
from engine.export.excel_file import HEADER, HEADING, QUIET, Workbook
from engine.export.formulas import Placed, resolved
from engine.export.paging import paging

Look = dict[str, Any]

AS_EXPORTED = "A record as exported. These values do not follow edits to the other sheets."
CHART_ROWS = 23
# The offset keeps a chart's border off the page before it.
FIXED_IN_PLACE = {"object_position": 3, "y_offset": 3}
PROJECTED: Look = {"bg_color": "#FFF1D6", "italic": True}
INPUT: Look = {"bg_color": "#E8F3FB", "font_color": "#0000C0"}
CHANGED: Look = {"bold": True}
STRUCK: Look = {"font_strikeout": True, "font_color": "#888888"}
TOTAL: Look = {"bold": True, "top": 1}
WRAPPED: Look = {"text_wrap": True, "valign": "top"}
UNSEEN_WHEN_BLANK = {"align", "indent", "num_format", *WRAPPED}
# Widths are in letters, and heights in points.
NARROWEST = 12
WIDEST = 48
HEADER_LETTERS = 18
MOST_HEADER_LINES = 3
# Excel allows no taller row.
MOST_LINES = 27
LINE_HEIGHT = 15
MEASURED_ROWS = 500
# Beyond this the print would be too small to read.
LETTERS_ACROSS_A_PAGE = 240


class PageSheet:
    """`places` says where each table of the run stands. All its sheets share it, for formulas to refer to."""

    def __init__(self, workbook: Workbook, title: str, places: dict[str, Placed], subject: str = "") -> None:
        self.workbook = workbook
        self.sheet = workbook.sheet(title, subject=subject)
        self.name: str = self.sheet.name
        self.places = places
        self.tables: list[Placed] = []
        # Its pages, for the contents.
        self.listed: list[Listed] = []
        # The first row of each chart, by that of the table under it.
        self._chart_rows: dict[int, int] = {}

    def place(self, table: Table, row: int) -> int:
        """Keep room for a table whose title is in `row`. Returns the row for the next one."""
        placed = Placed(table, self.name, top=row + 1)
        self.tables.append(placed)
        self.places[table.key] = placed
        return row + table.rows_with_total + ROWS_BETWEEN_TABLES

    def lay_out(self, pages: list[Page], findings: Findings) -> None:
        """Each chart stands above the table that it is drawn from."""
        row = 0
        if any(is_record(page) for page in pages):
            self.workbook.put(self.sheet, row, 0, AS_EXPORTED, self.workbook.style(**QUIET, italic=True))
            row += 2
        for page in pages:
            context = findings.context_of(page)
            tables = [_naming(table.for_export(), context) for table in page.filled_tables]
            self.listed.append(
                Listed(self.name, page.chart.title if page.chart else page.tables[0].title, context, row)
            )
            if page.chart and page.chart.marks:
                drawn = Placed(tables[0], self.name, top=row + CHART_ROWS + 1)
                chart = native_chart(self.workbook.book, page.chart, drawn, context)
                self.sheet.insert_chart(row, 0, chart, FIXED_IN_PLACE)
                self._chart_rows[drawn.top] = row
                row += CHART_ROWS
                if further := drawing_table(page.chart, tables[0]):
                    tables.insert(1, further)
            for table in tables:
                row = self.place(table, row)
            row += 1
        if row > self.sheet.xls_rowmax:
            raise InputError(f"The tab {pages[0].tab} has more rows than an Excel sheet. Use fewer levels or segments.")

    def fill(self) -> None:
        """Write the tables that were placed, and widen the columns to hold them."""
        widths: dict[int, int] = {}
        for placed in self.tables:
            self._write_table(placed)
            for position, column in enumerate(placed.table.columns):
                widths[position] = max(widths.get(position, NARROWEST), _width(column))
        for position, width in widths.items():
            self.sheet.set_column(position, position, width)
        self._keep_labels_in_sight(sum(widths.values()))
        self._break_pages(sum(widths.values()))

    def _break_pages(self, width: int) -> None:
        """In print, each table stays whole and with its chart, if a page can hold them."""
        blocks = []
        for placed in self.tables:
            first_row = self._chart_rows.get(placed.top, placed.top - 1)
            blocks.append(range(first_row, placed.top + 1 + placed.table.rows_with_total))
        pages_wide = math.ceil(width / LETTERS_ACROSS_A_PAGE)
        pages = paging(blocks, width / pages_wide, bool(self._chart_rows))
        if pages.is_portrait:
            self.sheet.set_portrait()
        self.sheet.set_h_pagebreaks(pages.breaks)

    def _keep_labels_in_sight(self, width: int) -> None:
        """On screen and in print. A header is frozen only if it is true of every table under it."""
        pages_wide = math.ceil(width / LETTERS_ACROSS_A_PAGE)
        if pages_wide > 1:
            self.sheet.fit_to_pages(pages_wide, 0)
            self.sheet.repeat_columns(0)
        is_one_table = len(self.tables) == 1
        if is_one_table:
            self.sheet.repeat_rows(self.tables[0].top)
        # A frozen pane would cut through a chart.
        if not self._chart_rows:
            self.sheet.freeze_panes(self.tables[0].top + 1 if is_one_table else 0, 1)

    def _write_table(self, placed: Placed) -> None:
        workbook = self.workbook
        table = placed.table
        looks = [_column_look(column, position) for position, column in enumerate(table.columns)]
        workbook.put(self.sheet, placed.top - 1, 0, table.title, workbook.style(**HEADING))
        header_lines = max(len(column.title) for column in table.columns) // HEADER_LETTERS + 1
        self.sheet.set_row(placed.top, LINE_HEIGHT * min(header_lines, MOST_HEADER_LINES) + 2)
        for position, column in enumerate(table.columns):
            style = workbook.style(**HEADER, align=looks[position]["align"], indent=looks[position].get("indent", 0))
            workbook.put(self.sheet, placed.top, position, column.title, style)
        with_text = [column for column in table.columns if str in set(map(type, column.values))]
        for row in range(table.rows_with_total):
            workbook.progress.check()
            lines = max((_lines(column, row) for column in with_text), default=1)
            if lines > 1:
                self.sheet.set_row(placed.top + 1 + row, LINE_HEIGHT * min(lines, MOST_LINES))
            for position, look in enumerate(looks):
                if lines > 1:
                    look = look | WRAPPED
                self._write_cell(placed, row, position, look | _cell_look(table, row, position))

    def _write_cell(self, placed: Placed, row: int, position: int, look: Look) -> None:
        """A formula is stored with its value, so it reads rightly before anything recalculates."""
        column = placed.table.columns[position]
        sheet_row = placed.top + 1 + row
        is_total = row == len(column.values)
        if is_total:
            value = column.total if position else "Total"
        else:
            value = column.values[row]
        formula = column.formulas[row] if row < len(column.formulas) else None
        choices = column.choices[row] if row < len(column.choices) else None
        if field := column.inputs.get(row):
            look = look | INPUT
            if field.changed:
                look = look | CHANGED
                self.sheet.write_comment(sheet_row, position, change_note(column, field))
        if formula:
            formula = resolved(formula, self.places, self.name)
            stored = "" if value is None else value
            self.sheet.write_formula(sheet_row, position, formula, self.workbook.style(**look), stored)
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
        self.workbook.put(self.sheet, sheet_row, position, value, self.workbook.style(**look))
        if choices:
            rule = {"validate": "list", "source": resolved(choices, self.places, self.name)}
            self.sheet.data_validation(sheet_row, position, sheet_row, position, rule)


def _naming(table: Table, context: str) -> Table:
    """With its segment, measure and date in its title."""
    return table.model_copy(update={"title": f"{table.title} ({context})"}) if context else table


def _column_look(column: Column, position: int) -> Look:
    if column.meaning == "text":
        # The indent keeps a word clear of the right-aligned figure before it.
        return {"align": "left", "indent": min(position, 1)}
    return {"align": "right", "num_format": format_for(column.meaning, column.values).excel}


def _cell_look(table: Table, row: int, position: int) -> Look:
    if (row, position) in table.struck:
        return STRUCK
    if row < len(table.heat) and table.heat[row][position]:
        return {"bg_color": over(*heat_colour(table.heat[row][position]))}
    if row == len(table.columns[position].values):
        return TOTAL
    if table.is_projected(row, position):
        return PROJECTED
    return {}


def _lines(column: Column, row: int) -> int:
    """Those that a cell takes, as a text wraps in the widest column."""
    value = column.values[row] if row < len(column.values) else None
    return math.ceil(len(value) / (WIDEST - 4)) if isinstance(value, str) else 1


def _width(column: Column) -> int:
    style = format_for(column.meaning, column.values)
    longest = max(len(style.text(value)) for value in [*column.values[:MEASURED_ROWS], column.total])
    return max(min(longest + 4, WIDEST), min(len(column.title), HEADER_LETTERS - 1) + 2)
