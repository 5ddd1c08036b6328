"""A result's figures, notes and assumptions."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from engine.formats import shown
from engine.results import Findings, Note
from gui.widgets import across, down, holding, label


def _notes(notes: Sequence[Note]) -> QVBoxLayout:
    ordered = sorted(notes, key=lambda note: note.level != "warning")
    return down(*(label(note.text, "banner" if note.level == "warning" else "quiet", wrap=True) for note in ordered))


class NoteList(QScrollArea):
    """As tall as its notes, up to a height from which it scrolls."""

    def __init__(self, notes: Sequence[Note], most_height: int) -> None:
        super().__init__()
        self._body, self._most = holding(_notes(notes)), most_height
        self.setWidget(self._body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFixedHeight(most_height * bool(notes))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.setFixedHeight(max(min(self._body.heightForWidth(self.width() - 20), self._most), 0))


def _pairs(title: str, pairs: list[tuple[str, str]], figures: bool) -> QWidget:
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


class SummaryView(QScrollArea):
    def __init__(self, findings: Findings) -> None:
        super().__init__()
        figures = [(own.title, shown(own.meaning, own.value)) for own in findings.metrics if own.value is not None]
        columns = across(_pairs("Results", figures, True), _pairs("Data and assumptions", findings.assumptions, False))
        columns.setSpacing(32)
        columns.setStretch(1, 1)
        body = down(_notes(findings.notes), columns, None, margin=10)
        body.setSpacing(12)
        self.setWidget(holding(body))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
