"""The first worksheet of a run: its figures, notes and assumptions, and links to its other sheets."""

from dataclasses import dataclass
from typing import Any

from xlsxwriter.utility import quote_sheetname

from engine.core.formats import format_for
from engine.core.results import Cell, Metric
from engine.export.excel_file import HEADER, HEADING, Workbook
from engine.export.formulas import Placed, resolved
from engine.run import Result

PROSE = {"text_wrap": True, "valign": "top"}


@dataclass(frozen=True)
class _Line:
    label: str
    value: Cell
    look: dict[str, Any]
    formula: str = ""


def write_summary(
    workbook: Workbook, sheet: Any, result: Result, places: dict[str, Placed], other_sheets: list[str]
) -> None:
    """Fill `sheet`. `places` says where the tables stand that the figures are computed from."""
    findings = result.findings
    sections = {
        "Results": [_metric_line(metric) for metric in findings.metrics if metric.value is not None],
        "Notes": [_Line(note.level.capitalize(), note.text, PROSE) for note in findings.notes],
        "Data and assumptions": [_Line(label, text, PROSE) for label, text in findings.assumptions],
    }
    sheet.set_column(0, 0, 40)
    sheet.set_column(1, 1, 90)
    workbook.put(sheet, 0, 0, result.name, workbook.style(**HEADING | {"font_size": 16}))
    row = 2
    for title, lines in sections.items():
        if not lines:
            continue
        _write_header(workbook, sheet, row, title)
        for line in lines:
            row += 1
            style = workbook.style(**line.look)
            workbook.put(sheet, row, 0, line.label, workbook.style(**PROSE))
            workbook.put(sheet, row, 1, line.value, style)
            if line.formula:
                sheet.write_formula(row, 1, resolved(line.formula, places, sheet.name), style, line.value)
        row += 2
    _write_header(workbook, sheet, row, "Sheets")
    for link_row, name in enumerate(other_sheets, row + 1):
        sheet.write_url(link_row, 0, f"internal:{quote_sheetname(name)}!A1", string=name)


def _metric_line(metric: Metric) -> _Line:
    look = {"align": "left", "num_format": format_for(metric.meaning, [metric.value]).excel}
    return _Line(metric.title, metric.value, look, metric.formula)


def _write_header(workbook: Workbook, sheet: Any, row: int, title: str) -> None:
    workbook.put(sheet, row, 0, title, workbook.style(**HEADER))
    workbook.put(sheet, row, 1, "", workbook.style(**HEADER))
