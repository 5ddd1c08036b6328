"""The first worksheet of a run: its answer, and under that every figure, note and assumption."""

import math
from typing import Any

from engine.core.formats import HELD_OUT, TRAINING, format_for
from engine.core.results import Check, Figure, Findings, Metric, Page
from engine.export.charts import native_chart
from engine.export.excel_file import HEADER, HEADING, QUIET, Workbook
from engine.export.formulas import Placed, resolved
from engine.export.page_sheet import CHART_ROWS, FIXED_IN_PLACE, LINE_HEIGHT
from engine.run import Result

# In letters. Prose runs across the last two columns.
WIDTHS = (42, 22, 60)
PROSE = {"text_wrap": True, "valign": "top"}
LARGE = {"bold": True, "font_size": 14, "valign": "vcenter"}
LARGE_ROW = 24
ATTENTION = PROSE | {"bg_color": "#FFF4DC"}
# Excel allows no taller row, in points.
TALLEST = 409


class SummarySheet:
    """It is made before the run's other sheets, to stand first, and filled after them, to refer to them."""

    def __init__(self, workbook: Workbook, title: str, result: Result) -> None:
        self.workbook = workbook
        self.sheet = workbook.sheet(title, subject=result.name)
        self.sheet.set_portrait()
        self.name: str = self.sheet.name
        self.result = result
        self.places: dict[str, Placed] = {}
        self.row = 0

    def fill(self, places: dict[str, Placed]) -> None:
        """`places` says where each of the run's tables stands."""
        findings = self.result.findings
        self.places = places
        for position, width in enumerate(WIDTHS):
            self.sheet.set_column(position, position, width)
        self._put(0, self.result.name, HEADING | {"font_size": 16})
        self.row += 1
        self._put(0, findings.context_of(), QUIET)
        self._write_figures(findings.figures())
        self._write_attention(findings)
        if page := findings.answer_page():
            self._draw_chart(page)
        metrics = [metric for metric in findings.metrics if metric.value is not None]
        if metrics:
            self._header("Results")
        for metric in metrics:
            self._label(metric.title)
            self._put_metric(1, metric, {})
        self._write_pairs("Notes", [("Info", note.text) for note in findings.notes if note.level == "info"])
        self._write_pairs("Data and assumptions", findings.assumptions)

    def _write_figures(self, figures: list[Figure]) -> None:
        alone = [figure for figure in figures if figure.held_out is None]
        paired = [figure for figure in figures if figure.held_out]
        if alone:
            self._header("Answer")
        for figure in alone:
            self._write_figure(figure)
        if paired:
            self._header("" if alone else "Answer", TRAINING, HELD_OUT)
        for figure in paired:
            self._write_figure(figure)

    def _write_figure(self, figure: Figure) -> None:
        self._label(figure.title, {"valign": "vcenter"})
        self.sheet.set_row(self.row, LARGE_ROW)
        self._put_metric(1, figure.metric, LARGE)
        if figure.held_out:
            self._put_metric(2, figure.held_out, LARGE)

    def _write_attention(self, findings: Findings) -> None:
        warnings = [note.text for note in findings.notes if note.level == "warning"]
        if findings.checks or warnings:
            self._header("Needs attention")
        for check in findings.checks:
            self._write_prose(check.heading, check.evidence, ATTENTION)
            if placed := self._place_of(check):
                self.workbook.link(self.sheet, self.row, 0, check.heading, placed.sheet, placed.top - 1, ATTENTION)
        for text in warnings:
            self._write_prose("Warning", text, ATTENTION)

    def _place_of(self, check: Check) -> Placed | None:
        pages = self.result.findings.tabs().get(check.tab)
        if not pages:
            return None
        page = next((page for page in pages if page.name == check.page), pages[0])
        return self.places[page.tables[0].key]

    def _draw_chart(self, page: Page) -> None:
        if not page.chart or not page.chart.marks:
            return
        context = self.result.findings.context_of(page)
        chart = native_chart(self.workbook.book, page.chart, self.places[page.tables[0].key], context)
        self.sheet.insert_chart(self.row + 2, 0, chart, FIXED_IN_PLACE)
        self.row += CHART_ROWS

    def _write_pairs(self, title: str, pairs: list[tuple[str, str]]) -> None:
        if pairs:
            self._header(title)
        for label, text in pairs:
            self._write_prose(label, text, PROSE)

    def _write_prose(self, label: str, text: str, look: dict[str, Any]) -> None:
        """Excel does not fit a row's height to merged cells."""
        self._label(label, look)
        self.sheet.merge_range(self.row, 1, self.row, 2, "", self.workbook.style(**look))
        self._put(1, text, look)
        lines = max(math.ceil(len(text) / (WIDTHS[1] + WIDTHS[2])), math.ceil(len(label) / WIDTHS[0]), 1)
        self.sheet.set_row(self.row, min(LINE_HEIGHT * lines, TALLEST))

    def _header(self, title: str, second: str = "", third: str = "") -> None:
        self.row += 2
        for position, text in enumerate((title, second, third)):
            self._put(position, text, HEADER)

    def _label(self, text: str, look: dict[str, Any] = PROSE) -> None:
        """Begin the next row."""
        self.row += 1
        self._put(0, text, look)

    def _put(self, position: int, text: str, look: dict[str, Any]) -> None:
        self.workbook.put(self.sheet, self.row, position, text, self.workbook.style(**look))

    def _put_metric(self, position: int, metric: Metric, look: dict[str, Any]) -> None:
        style = self.workbook.style(**look, align="left", num_format=format_for(metric.meaning, [metric.value]).excel)
        if metric.formula:
            formula = resolved(metric.formula, self.places, self.name)
            self.sheet.write_formula(self.row, position, formula, style, metric.value)
        else:
            self.workbook.put(self.sheet, self.row, position, metric.value, style)
