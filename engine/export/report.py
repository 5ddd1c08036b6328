"""The report for a peer reviewer: one HTML file that needs nothing else and runs no script."""

import platform
from collections.abc import Sequence
from datetime import datetime
from html import escape
from importlib.metadata import version
from pathlib import Path, PureWindowsPath

from engine import RESOURCES, VERSION
from engine.core.files import replacing
from engine.core.formats import Format, format_for, heat_colour, over, shown_metrics
from engine.core.progress import Progress
from engine.core.recipe import as_toml
from engine.core.results import Column, Page, Table
from engine.export.svg import as_svg
from engine.run import Result

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "numba", "lightgbm", "scikit-learn")
MOST_CELLS = 60_000
# A larger table behind a chart is folded away until it is clicked.
UNFOLDED_ROWS = 30
UNFOLDED_COLUMNS = 14


def write_report(results: Sequence[Result], path: Path, progress: Progress) -> None:
    """A list of contents, a section for each run, and the versions of what made them."""
    versions = [("Lossworks", VERSION), ("Python", platform.python_version())]
    versions += [(library, version(library)) for library in LIBRARIES]
    contents = [f'<li><a href="#run{number}">{escape(result.name)}</a>' for number, result in enumerate(results, 1)]
    parts = [
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{escape(path.stem)}</title>',
        f"<style>{(RESOURCES / 'report.css').read_text(encoding='utf-8')}</style>",
        f'<h1>{escape(path.stem)}</h1><p class="quiet">Written on {datetime.now():%Y-%m-%d at %H:%M}</p>',
        f"<ol>{''.join(contents)}</ol>",
        *(_run(number, result, progress) for number, result in enumerate(results, 1)),
        f"<h3>Versions</h3>{_pairs('What wrote this report', versions)}</html>",
    ]
    with replacing(path) as stream:
        stream.write("\n".join(parts).encode())


def _run(number: int, result: Result, progress: Progress) -> str:
    findings = result.findings
    tabs = findings.tabs()
    links = [f'<a href="#run{number}-{index}">{escape(tab)}</a>' for index, tab in enumerate(tabs)]
    parts = [f'<h2 id="run{number}">{number}. {escape(result.name)}</h2><p>{" · ".join(links)}</p>']
    for note in sorted(findings.notes, key=lambda note: note.level != "warning"):
        look = "warning" if note.level == "warning" else "quiet"
        parts.append(f'<p class="{look}">{escape(note.text)}</p>')
    parts += [
        '<div class="columns">',
        _pairs("Results", shown_metrics(findings), figures=True),
        _pairs("Data and assumptions", findings.assumptions),
        "</div>",
    ]
    for index, (tab, pages) in enumerate(tabs.items()):
        progress.report(f"Writing {result.name}: {tab}")
        parts.append(f'<h3 id="run{number}-{index}">{escape(tab)}</h3>')
        parts += map(_page, pages)
    recipe = escape(as_toml(result.recipe, lambda path: PureWindowsPath(path).name))
    parts.append("<h3>Recipe</h3>" + _folded("The recipe that repeats this run", f'<pre class="scroll">{recipe}</pre>'))
    return "\n".join(parts)


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>"


def _pairs(title: str, pairs: Sequence[tuple[str, str]], figures: bool = False) -> str:
    look = "" if figures else ' class="text"'
    rows = [f'<tr><td class="text quiet">{escape(label)}<td{look}>{escape(text)}' for label, text in pairs]
    return f"<table><caption>{title}</caption>{''.join(rows)}</table>"


def _page(page: Page) -> str:
    tables = [_table(table) for table in page.tables]
    if not page.chart or not page.chart.marks:
        return "".join(tables)
    drawn = page.tables[0]
    if drawn.rows > UNFOLDED_ROWS or len(drawn.columns) > UNFOLDED_COLUMNS or not page.chart.axes:
        tables[0] = _folded(f"The {drawn.rows:,} rows behind this chart", tables[0])
    return as_svg(page.chart, drawn) + "".join(tables)


def _table(table: Table) -> str:
    columns = table.shown_columns
    formats = [format_for(column.meaning, column.values) for column in columns]
    shown_rows = min(table.rows, MOST_CELLS // len(columns))
    parts = ["<thead><tr>"]
    parts += [f'<th class="{_column_class(column)}">{escape(column.title)}' for column in columns]
    parts.append("<tbody>")
    parts += _rows(table, formats, shown_rows)
    if table.has_totals:
        parts.append('<tr class="total"><td class="text">Total')
        for column, style in zip(columns[1:], formats[1:], strict=True):
            parts.append(f"<td>{escape(style.text(column.total))}")
    caption = escape(table.title)
    if shown_rows < table.rows:
        caption += f" (the first {shown_rows:,} of {table.rows:,} rows; the workbook has all)"
    return f'<div class="scroll"><table><caption>{caption}</caption>{"".join(parts)}</table></div>'


def _column_class(column: Column) -> str:
    return "text" if column.meaning == "text" else ""


def _rows(table: Table, formats: list[Format], shown_rows: int) -> list[str]:
    columns = table.shown_columns
    struck = set(table.struck)
    parts = []
    for row in range(shown_rows):
        parts.append("<tr>")
        for position, column in enumerate(columns):
            if (row, position) in struck:
                css_class = "struck"
            elif table.is_projected(row, position):
                css_class = "projected"
            else:
                css_class = _column_class(column)
            attributes = f' class="{css_class}"' if css_class else ""
            if table.heat and table.heat[row][position]:
                attributes += f' style="background:{over(*heat_colour(table.heat[row][position]))}"'
            parts.append(f"<td{attributes}>{escape(formats[position].text(column.values[row]))}")
    return parts
