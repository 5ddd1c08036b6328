"""A result's figures, notes and assumptions."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from engine.core.formats import format_for
from engine.core.results import Findings, Note
from gui.preferences import figure
from gui.views.clipboard import copy_rows
from gui.widgets import across, down, holding, label

LONGEST_BANNER = 300


def note_list(notes: Sequence[Note]) -> QVBoxLayout:
    ordered = sorted(notes, key=lambda note: note.level != "warning")
    return down(*(label(note.text, "banner" if note.level == "warning" else "quiet", wrap=True) for note in ordered))


def headline(notes: Sequence[Note], rest: str) -> str:
    """The first warning, for a banner. `rest` says where the others are."""
    warnings = [note.text for note in notes if note.level == "warning"]
    first = "".join(warnings[:1])
    cut = len(first) > LONGEST_BANNER
    return first[:LONGEST_BANNER] + "…" * cut + f" More in {rest}." * (cut or len(warnings) > 1)


def scrolling(layout: QVBoxLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(holding(layout))
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def pair_list(title: str, pairs: list[tuple[str, str]], figures: bool = False) -> QWidget:
    grid = QGridLayout()
    grid.setHorizontalSpacing(18)
    grid.setColumnStretch(1, 1)
    for row, (name, text) in enumerate(pairs):
        # A hash has no spaces at which to wrap.
        value = label(f"{text[:32]} {text[32:]}" if len(text) == 64 and text.isalnum() else text, wrap=not figures)
        value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        value.setAlignment(Qt.AlignmentFlag.AlignRight if figures else Qt.AlignmentFlag.AlignLeft)
        grid.addWidget(label(name, "quiet"), row, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(value, row, 1)
    box = down(label(title, "section"))
    box.addLayout(grid)
    box.addStretch(1)
    return holding(box)


def summary_view(findings: Findings) -> QScrollArea:
    figures = [
        (own.title, figure(format_for(own.meaning, [own.value]), own.value))
        for own in findings.metrics
        if own.value is not None
    ]
    columns = across(pair_list("Results", figures, True), pair_list("Data and assumptions", findings.assumptions))
    columns.setSpacing(32)
    columns.setStretch(1, 1)
    body = down(note_list(findings.notes), columns, None, margin=10)
    body.setSpacing(12)
    area, lines = (
        scrolling(body),
        [
            *((own.title, own.value) for own in findings.metrics),
            *findings.assumptions,
            *((own.level, own.text) for own in findings.notes),
        ],
    )
    area.setAccessibleName("Summary")
    area.addAction("Copy the summary", lambda: copy_rows(lines))
    area.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    return area
