"""What a report says and in what order, apart from whether it is a web page or a PDF."""

import platform
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import PureWindowsPath

from engine import VERSION
from engine.core.formats import figure_texts, notes_with_checks, shown_metrics
from engine.core.recipe import as_toml
from engine.core.results import Findings, Page
from engine.export.company import for_committee
from engine.export.memorandum import REVIEW, memorandum, memorandum_title, review_of
from engine.export.report_parts import (
    Cards,
    Figures,
    Heading,
    Links,
    Listing,
    Pairs,
    Paragraph,
    Part,
    Picture,
    typed_changes,
)
from engine.export.series import in_run_colours
from engine.export.wide import with_fewer_charts
from engine.registry import ANALYSES
from engine.run import Result

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "numba", "lightgbm", "scikit-learn")
# A larger table behind a chart is folded away on a web page, and left out in print.
UNFOLDED_ROWS = 30
UNFOLDED_COLUMNS = 14


def title_of(results: Sequence[Result]) -> str:
    """What a report is of."""
    subjects = _subjects(results)
    return _subject(subjects[0]) if len(subjects) == 1 else f"Report on {len(subjects)} runs"


def _subjects(results: Sequence[Result]) -> list[Result]:
    """Those with a section of their own. A rate review's memorandum comes first, and speaks for the runs under it."""
    reviews = [result for result in results if result.recipe.model == REVIEW]
    spoken_for = {id(under) for review in reviews for under in [review, *review_of(review, results).under]}
    return [*reviews, *(result for result in results if id(result) not in spoken_for)]


def _subject(result: Result) -> str:
    """What a run is, and its valuation date if it has one."""
    if result.recipe.model == REVIEW:
        return memorandum_title(result)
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
    subjects = _subjects(results)
    headings = [
        Heading(f"{number}. {_subject(result)}", 2, f"run{number}") for number, result in enumerate(subjects, 1)
    ]
    if len(subjects) > 1:
        parts.append(Links(headings))
    for heading, result in zip(headings, subjects, strict=True):
        if len(subjects) > 1:
            parts.append(heading)
        if result.recipe.model == REVIEW:
            parts += memorandum(review_of(result, results), heading.anchor)
        else:
            parts += _run(heading.anchor, for_committee(result))
    versions = [("Lossworks", VERSION), ("Python", platform.python_version())]
    versions += [(library, version(library)) for library in LIBRARIES]
    return [*parts, Pairs("What wrote this report", versions)]


def _run(anchor: str, result: Result) -> list[Part]:
    """Its answer, its pages, and then its details."""
    findings = in_run_colours(with_fewer_charts(result.findings), {})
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
        if changes := typed_changes(table):
            parts.append(Pairs("Typed in", changes))
    return parts
