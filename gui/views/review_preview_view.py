"""What the files of a new rate review were understood to hold."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QVBoxLayout

from engine.review_preview import Preview
from gui.views.summary_view import note_list
from gui.views.table_view import BlockModel, TableView
from gui.widgets import down, label

MOST_ROWS_SHOWN = 8


def preview_layout(preview: Preview) -> QVBoxLayout:
    """The facts, the perils, and then all that was noted."""
    facts = QFormLayout()
    for title, text in preview.facts:
        facts.addRow(label(title, "quiet"), label(text, wrap=True))
    perils = TableView(BlockModel(preview.perils))
    # The figures are not in the project yet, so there is nothing to export.
    perils.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
    rows_height = min(preview.perils.rows_with_total, MOST_ROWS_SHOWN) * perils.verticalHeader().defaultSectionSize()
    perils.setFixedHeight(perils.horizontalHeader().sizeHint().height() + rows_height + 4)
    layout = down(label("What the files hold", "section"))
    layout.addLayout(facts)
    layout.addWidget(perils)
    layout.addLayout(note_list(preview.notes))
    return layout
