"""The help window. A model's page comes from its own docstring and options."""

import re
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from engine import RESOURCES
from engine.core.model import Model
from engine.registry import ANALYSES
from gui.widgets import across

START = "Getting started"


def _page_of(model: type[Model]) -> str:
    what, when, charts = model.paragraphs()
    shared = RESOURCES / "help" / f"{model.menu.lower()}.md"
    options = (f"- **{own.title}.** {own.description}" for own in model.model_fields.values())
    parts = [
        f"# {model.title}",
        what,
        "## When to use it",
        when,
        "## How to read it",
        charts,
        "## Options",
        "\n".join(options),
    ]
    return (
        escape("\n\n".join(parts), quote=False)
        + "\n\n"
        + (shared.read_text(encoding="utf-8") if shared.exists() else "")
    )


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lossworks help")
        self.resize(860, 620)
        self._models = {own.title: own for own in ANALYSES.values()}
        self.topics, self.page = QListWidget(), QTextBrowser()
        self.topics.setAccessibleName("Topics")
        self.page.setAccessibleName("Help")
        self.topics.addItems([START, *self._models])
        self.topics.setFixedWidth(self.topics.sizeHintForColumn(0) + 30)
        self.topics.currentTextChanged.connect(self._show)
        self.setLayout(across(self.topics, self.page, margin=8))

    def open_at(self, title: str) -> None:
        self.topics.setCurrentItem(self.topics.findItems(title, Qt.MatchFlag.MatchExactly)[0])
        self.show()
        self.raise_()

    def _show(self, title: str) -> None:
        start = RESOURCES / "help" / "start.md"
        document = QTextDocument()
        document.setMarkdown(start.read_text(encoding="utf-8") if title == START else _page_of(self._models[title]))
        self.page.document().setDocumentMargin(14)
        # Qt's Markdown leaves no room above a heading.
        self.page.setHtml(re.sub(r'(<h2 style=" margin-top:)\d+', r"\g<1>16", document.toHtml()))
