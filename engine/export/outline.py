"""What a report says and in what order, apart from whether it is a web page or a PDF."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Literal

from engine import VERSION
from engine.core.formats import (
    change_note,
    figure_texts,
    format_for,
    heat_colour,
    notes_with_checks,
    over,
    shown_metrics,
)
from engine.core.recipe import as_toml
from engine.core.results import Chart, Findings, Page, Table
from engine.export.company import for_committee
from engine.export.series import in_run_colours
from engine.registry import ANALYSES
from engine.run import Result

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "numba", "lightgbm", "scikit-learn")
# A larger table behind a chart is folded away on a web page, and left out in print.
UNFOLDED_ROWS = 30
UNFOLDED_COLUMNS = 14
Look = Literal["", "struck", "projected", "input", "changed", "total"]


@dataclass(frozen=True)
class Heading:
    """Level 1 is the report's, 2 a run's and 3 a tab's."""

    text: str
    level: int
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    look: Literal["quiet", "warning"] = "quiet"


@dataclass(frozen=True)
class Links:
    """To later headings."""

    headings: list[Heading]


@dataclass(frozen=True)
class Cards:
    """The large figures: for each title, its values by caption."""

    figures: list[tuple[str, dict[str, str]]]


@dataclass(frozen=True)
class Picture:
    chart: Chart
    table: Table


@dataclass(frozen=True)
class Shown:
    """One cell of a table."""

    text: str
    look: Look = ""
    background: str = ""


@dataclass(frozen=True)
class Figures:
    """A table. One that is `folded` only lists the points of a chart."""

    table: Table
    folded: bool = False

    def rows(self, most: int) -> Iterator[list[Shown]]:
        """The first rows, and then any totals."""
        table = self.table
        columns = table.shown_columns
        formats = [format_for(column.meaning, column.values) for column in columns]
        struck = set(table.struck)
        for row in range(min(table.rows, most)):
            cells = []
            for position, column in enumerate(columns):
                look: Look = ""
                if field := column.inputs.get(row):
                    look = "changed" if field.changed else "input"
                elif (row, position) in struck:
                    look = "struck"
                elif table.is_projected(row, position):
                    look = "projected"
                heat = table.heat[row][position] if table.heat else 0
                background = over(*heat_colour(heat)) if heat else ""
                cells.append(Shown(formats[position].text(column.values[row]), look, background))
            yield cells
        if table.has_totals:
            totals = [style.text(column.total) for column, style in zip(columns, formats, strict=True)]
            yield [Shown(text, "total") for text in ["Total", *totals[1:]]]

    def caption(self, most: int) -> str:
        """Its title, which says so if rows are left out."""
        if self.table.rows <= most:
            return self.table.title
        return f"{self.table.title} (the first {most:,} of {self.table.rows:,} rows; the workbook has all)"


@dataclass(frozen=True)
class Pairs:
    """Labels and their texts."""

    title: str
    pairs: Sequence[tuple[str, str]]
    are_figures: bool = False


@dataclass(frozen=True)
class Listing:
    """Lines to be shown as they are."""

    title: str
    text: str


Part = Heading | Paragraph | Links | Cards | Picture | Figures | Pairs | Listing


def title_of(results: Sequence[Result]) -> str:
    """What a report is of."""
    return _subject(results[0]) if len(results) == 1 else f"Report on {len(results)} runs"


def _subject(result: Result) -> str:
    """What a run is, and its valuation date if it has one."""
    subject = result.name
    if result.name == ANALYSES[result.recipe.model].title:
        if result.close:
            subject = "Claims reserves"
        elif result.recipe.roles.response:
            subject = f"{result.name}: {result.recipe.roles.response}"
    context = result.findings.context
    if context and context.valuation and context.valuation not in subject:
        return f"{subject} at {context.valuation}"
    return subject


def outline(results: Sequence[Result]) -> list[Part]:
    """A section for each run, and the versions of what made them."""
    parts: list[Part] = [Heading(title_of(results), 1), Paragraph(f"Written on {datetime.now():%Y-%m-%d at %H:%M}")]
    headings = [Heading(f"{number}. {_subject(result)}", 2, f"run{number}") for number, result in enumerate(results, 1)]
    if len(results) > 1:
        parts.append(Links(headings))
    for heading, result in zip(headings, results, strict=True):
        if len(results) > 1:
            parts.append(heading)
        parts += _run(heading.anchor, for_committee(result))
    versions = [("Lossworks", VERSION), ("Python", platform.python_version())]
    versions += [(library, version(library)) for library in LIBRARIES]
    return [*parts, Pairs("What wrote this report", versions)]


def _run(anchor: str, result: Result) -> list[Part]:
    """Its answer, its pages, and then its details."""
    findings = in_run_colours(result.findings, {})
    filled = [page for page in findings.pages if not all(table.is_empty_grid for table in page.tables)]
    findings = findings.model_copy(update={"pages": filled})
    tabs = findings.tabs()
    *tab_headings, details = (Heading(tab, 3, f"{anchor}-{index}") for index, tab in enumerate([*tabs, "Details"]))
    parts = [*_answer(findings), Links([*tab_headings, details])]
    for tab_heading, pages in zip(tab_headings, tabs.values(), strict=True):
        parts.append(tab_heading)
        context = ""
        for page in pages:
            if findings.context_of(page) != context:
                context = findings.context_of(page)
                parts.append(Paragraph(context))
            parts += _page(page)
    parts += [
        details,
        *(Paragraph(note.text) for note in findings.notes if note.level == "info"),
        Pairs("Results", shown_metrics(findings), are_figures=True),
        Pairs("Data and assumptions", findings.assumptions),
    ]
    # A close's recipe holds the earlier closes whole, and its selections are among the assumptions.
    if result.close is None:
        recipe = as_toml(result.recipe, lambda path: PureWindowsPath(path).name)
        parts.append(Listing("The recipe that repeats this run", recipe))
    return parts


def _answer(findings: Findings) -> list[Part]:
    parts: list[Part] = []
    if findings.context_of():
        parts.append(Paragraph(findings.context_of()))
    if figures := findings.figures():
        parts.append(Cards([(figure.title, figure_texts(figure)) for figure in figures]))
    parts += [Paragraph(note.text, "warning") for note in notes_with_checks(findings) if note.level == "warning"]
    page = findings.answer_page()
    # The first page follows at once, and is not shown twice.
    if page is None or page is findings.pages[0]:
        return parts
    if findings.context_of(page) != findings.context_of():
        parts.append(Paragraph(findings.context_of(page)))
    if page.chart and page.chart.marks:
        parts.append(Picture(page.chart, page.tables[0]))
    elif page.is_answer:
        parts.append(Figures(page.tables[0]))
    return parts


def _page(page: Page) -> list[Part]:
    parts: list[Part] = []
    first = page.tables[0]
    is_folded = False
    if page.chart and page.chart.marks:
        parts.append(Picture(page.chart, first))
        is_large = first.rows > UNFOLDED_ROWS or len(first.shown_columns) > UNFOLDED_COLUMNS
        # What the analyst chose is always in sight: in its grid, or where the chart leads, in the list of changes.
        is_folded = (is_large or not page.chart.axes) and (page.chart_leads or not first.has_inputs)
    for table in page.filled_tables:
        parts.append(Figures(table, folded=is_folded and table is first))
        if changes := _changes(table):
            parts.append(Pairs("Typed in", changes))
    return parts


def _changes(table: Table) -> list[tuple[str, str]]:
    """Each changed input, with what it was and why."""
    labels = table.columns[0]
    label_format = format_for(labels.meaning, labels.values)
    changes = []
    for column in table.shown_columns:
        style = format_for(column.meaning, column.values)
        for row, value in enumerate(column.values):
            field = column.inputs.get(row)
            if field and field.changed:
                name = f"{label_format.text(labels.values[row])}, {column.title}"
                changes.append((name, f"{style.text(value)}. {change_note(column, field)}"))
    return changes
