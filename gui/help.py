"""The help window. A model's page comes from its own docstring and options."""

import re
from html import escape

from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QMessageBox, QTextBrowser, QWidget

from engine import RESOURCES, VERSION
from engine.core.model import Model
from engine.registry import ANALYSES
from gui.widgets import across

# Qt's Markdown leaves no room above a heading.
HEADING_MARGIN = re.compile(r'(<h2 style=" margin-top:)\d+')


def _page_of(model: type[Model]) -> str:
    """In Markdown, ending with what all the models of its menu share."""
    what, when, charts = model.paragraphs()
    options = "\n".join(f"- **{field.title}.** {field.description}" for field in model.model_fields.values())
    parts = [f"# {model.title}", what, "## When to use it", when, "## How to read it", charts, "## Options", options]
    page = escape("\n\n".join(parts), quote=False)
    shared = RESOURCES / "help" / f"{model.menu.lower()}.md"
    if shared.exists():
        page += "\n\n" + shared.read_text(encoding="utf-8")
    return page


class HelpWindow(QDialog):
    """A list of topics beside the chosen one's page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lossworks help")
        self.resize(860, 620)
        # For each topic, the id of its model. The first has none.
        self._models: list[str | None] = [None, *ANALYSES]
        self.topics = QListWidget()
        self.topics.setAccessibleName("Topics")
        self.topics.addItems(["Getting started", *(model.title for model in ANALYSES.values())])
        self.topics.setFixedWidth(self.topics.sizeHintForColumn(0) + 30)
        self.topics.currentRowChanged.connect(self._show_topic)
        self.page = QTextBrowser()
        self.page.setAccessibleName("Help")
        self.setLayout(across(self.topics, self.page, margin=8))

    def open_at(self, model: str | None) -> None:
        """Show a model's page, or with None the page on getting started."""
        self.topics.setCurrentRow(self._models.index(model))
        self.show()
        self.raise_()

    def _show_topic(self, row: int) -> None:
        model = self._models[row]
        document = QTextDocument()
        if model is None:
            document.setMarkdown((RESOURCES / "help" / "start.md").read_text(encoding="utf-8"))
        else:
            document.setMarkdown(_page_of(ANALYSES[model]))
        self.page.document().setDocumentMargin(14)
        self.page.setHtml(HEADING_MARGIN.sub(r"\g<1>16", document.toHtml()))


def show_about(parent: QWidget) -> None:
    """The version and the licence."""
    text = (
        f"Lossworks {VERSION}\n\nPricing and reserving models for actuarial analysts.\nMIT licence. "
        "Uses Qt under the LGPL; NOTICES.txt in the installed app gives every licence."
    )
    QMessageBox.about(parent, "About Lossworks", text)
