"""The report for a peer reviewer: one HTML file that needs nothing else and runs no script."""

import platform
from collections.abc import Sequence
from datetime import datetime
from html import escape
from importlib.metadata import version
from pathlib import Path, PureWindowsPath

from engine import RESOURCES, VERSION
from engine.core.files import replacing
from engine.core.formats import format_for, heat_colour, over, shown
from engine.core.progress import Progress
from engine.core.recipe import as_toml
from engine.core.results import Page, Table
from engine.export.svg import as_svg
from engine.run import Result

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "numba", "lightgbm", "scikit-learn")
MOST_CELLS = 60_000
# A larger table behind a chart is folded away until it is clicked.
UNFOLDED_ROWS, UNFOLDED_COLUMNS = 30, 14


def _pairs(title: str, pairs: Sequence[tuple[str, str]], figures: bool = False) -> str:
    look = "" if figures else ' class="text"'
    rows = (f'<tr><td class="text quiet">{escape(label)}<td{look}>{escape(text)}' for label, text in pairs)
    return f"<table><caption>{title}</caption>{''.join(rows)}</table>"


def _table(table: Table) -> str:
    columns = table.shown_columns
    formats, struck = [format_for(own.meaning, own.values) for own in columns], set(table.struck)
    kinds, rows = ["text" * (own.meaning == "text") for own in columns], min(table.rows, MOST_CELLS // len(columns))

    def cell(row: int, at: int) -> str:
        kind = "struck" if (row, at) in struck else "projected" if table.is_projected(row, at) else kinds[at]
        heat = table.heat[row][at] if table.heat else 0
        look = f' class="{kind}"' * bool(kind) + (f' style="background:{over(*heat_colour(heat))}"' if heat else "")
        return f"<td{look}>{escape(formats[at].text(columns[at].values[row]))}"

    lines = [
        "<thead><tr>",
        *(f'<th class="{kind}">{escape(own.title)}' for own, kind in zip(columns, kinds, strict=True)),
        "<tbody>",
    ]
    lines += ["<tr>" + "".join(cell(row, at) for at in range(len(columns))) for row in range(rows)]
    if table.has_totals:
        totals = (f"<td>{escape(style.text(own.total))}" for own, style in zip(columns[1:], formats[1:], strict=True))
        lines += ['<tr class="total"><td class="text">Total', *totals]
    cut = f" (the first {rows:,} of {table.rows:,} rows; the workbook has all)" * (rows < table.rows)
    return f'<div class="scroll"><table><caption>{escape(table.title)}{cut}</caption>{"".join(lines)}</table></div>'


def _page(page: Page) -> str:
    tables = [_table(table) for table in page.tables]
    if not page.chart or not page.chart.marks:
        return "".join(tables)
    if page.tables[0].rows > UNFOLDED_ROWS or len(page.tables[0].columns) > UNFOLDED_COLUMNS or not page.chart.axes:
        tables[0] = (
            f"<details><summary>The {page.tables[0].rows:,} rows behind this chart</summary>{tables[0]}</details>"
        )
    return as_svg(page.chart, page.tables[0]) + "".join(tables)


def _run(number: int, result: Result, progress: Progress) -> str:
    findings, tabs = result.findings, result.findings.tabs()
    figures = [(own.title, shown(own.meaning, own.value)) for own in findings.metrics if own.value is not None]
    links = (f'<a href="#run{number}-{at}">{escape(tab)}</a>' for at, tab in enumerate(tabs))
    notes = sorted(findings.notes, key=lambda note: note.level != "warning")
    parts = [
        f'<h2 id="run{number}">{number}. {escape(result.name)}</h2><p>{" · ".join(links)}</p>',
        *(f'<p class="{"warning" if note.level == "warning" else "quiet"}">{escape(note.text)}</p>' for note in notes),
        '<div class="columns">',
        _pairs("Results", figures, True),
        _pairs("Data and assumptions", findings.assumptions),
        "</div>",
    ]
    for at, (tab, pages) in enumerate(tabs.items()):
        progress.report(f"Writing {result.name}: {tab}")
        parts += [f'<h3 id="run{number}-{at}">{escape(tab)}</h3>', *map(_page, pages)]
    recipe = escape(as_toml(result.recipe, lambda path: PureWindowsPath(path).name))
    return "\n".join(
        [
            *parts,
            "<h3>Recipe</h3><details><summary>The recipe that repeats this run</summary><pre "
            f'class="scroll">{recipe}</pre></details>',
        ]
    )


def write_report(results: Sequence[Result], path: Path, progress: Progress) -> None:
    versions = [
        ("Lossworks", VERSION),
        ("Python", platform.python_version()),
        *((own, version(own)) for own in LIBRARIES),
    ]
    contents = (f'<li><a href="#run{number}">{escape(own.name)}</a>' for number, own in enumerate(results, 1))
    parts = [
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{escape(path.stem)}</title>',
        f"<style>{(RESOURCES / 'report.css').read_text(encoding='utf-8')}</style>",
        f'<h1>{escape(path.stem)}</h1><p class="quiet">Written on {datetime.now():%Y-%m-%d at %H:%M}</p>',
        f"<ol>{''.join(contents)}</ol>",
        *(_run(number, own, progress) for number, own in enumerate(results, 1)),
        f"<h3>Versions</h3>{_pairs('What wrote this report', versions)}</html>",
    ]
    with replacing(path) as stream:
        stream.write("\n".join(parts).encode())
