"""Lists of figures, notes and assumptions, and the tab that holds all of a result's."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from engine.core.formats import format_for
from engine.core.results import Findings, Note
from gui.preferences import figure
from gui.views.clipboard import copy_rows
from gui.widgets import across, down, holding, label

LONGEST_BANNER = 300
HASH_LENGTH = 64


def note_list(notes: Sequence[Note]) -> QVBoxLayout:
    """Warnings first."""
    ordered = sorted(notes, key=lambda note: note.level != "warning")
    return down(*(label(note.text, "banner" if note.level == "warning" else "quiet", wrap=True) for note in ordered))


def headline(notes: Sequence[Note], rest: str) -> str:
    """The first warning, for a banner. `rest` says where the others are."""
    warnings = [note.text for note in notes if note.level == "warning"]
    if not warnings:
        return ""
    first = warnings[0]
    if len(first) > LONGEST_BANNER:
        return f"{first[:LONGEST_BANNER]}… More in {rest}."
    if len(warnings) > 1:
        return f"{first} More in {rest}."
    return first


def scrolling(layout: QVBoxLayout) -> QScrollArea:
    """A layout that scrolls when it is too tall."""
    area = QScrollArea()
    area.setWidget(holding(layout))
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def pair_list(title: str, pairs: list[tuple[str, str]], figures: bool = False) -> QWidget:
    """Labels and their texts under a title. `figures` are aligned on the right."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(18)
    grid.setColumnStretch(1, 1)
    for row, (name, text) in enumerate(pairs):
        value = label(_wrappable(text), wrap=not figures)
        value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        value.setAlignment(Qt.AlignmentFlag.AlignRight if figures else Qt.AlignmentFlag.AlignLeft)
        grid.addWidget(label(name, "quiet"), row, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(value, row, 1)
    box = down(label(title, "section"))
    box.addLayout(grid)
    box.addStretch(1)
    return holding(box)


def _wrappable(text: str) -> str:
    """A hash has no spaces at which to wrap."""
    if len(text) == HASH_LENGTH and text.isalnum():
        return f"{text[: HASH_LENGTH // 2]} {text[HASH_LENGTH // 2 :]}"
    return text


def details_view(findings: Findings) -> QScrollArea:
    """Every note, metric and assumption of a result."""
    figures = [
        (metric.title, figure(format_for(metric.meaning, [metric.value]), metric.value))
        for metric in findings.metrics
        if metric.value is not None
    ]
    results = pair_list("Results", figures, figures=True)
    columns = across(results, pair_list("Data and assumptions", findings.assumptions))
    columns.setSpacing(32)
    columns.setStretch(1, 1)
    body = down(note_list(findings.notes), columns, None, margin=10)
    body.setSpacing(12)
    lines = [
        *((metric.title, metric.value) for metric in findings.metrics),
        *findings.assumptions,
        *((note.level, note.text) for note in findings.notes),
    ]
    area = scrolling(body)
    area.setAccessibleName("Details")
    area.addAction("Copy the details", lambda: copy_rows(lines))
    area.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    return area
