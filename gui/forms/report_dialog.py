"""Choosing the runs that go into a report."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from gui.forms.column_list import ColumnList
from gui.widgets import across, button, down, label


class ReportDialog(QDialog):
    """Those in `ticked` are ticked at first, and lead the list. `has_review` says that they are rate reviews."""

    def __init__(self, parent: QWidget, names: Sequence[str], ticked: Sequence[str], has_review: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(340)
        self.runs = ColumnList([*ticked, *names], ticked, "Runs to include", most_rows=15)
        self.write_button = button("Write the report…", self.accept, "primary")
        self.runs.edited.connect(lambda: self.write_button.setEnabled(bool(self.runs.ticked())))
        layout = down(self.runs, across(None, button("Cancel", self.reject), self.write_button), margin=12)
        if has_review:
            text = "A rate review is written as the rate memorandum, which speaks for the runs under it."
            layout.insertWidget(0, label(text, wrap=True))
        self.setLayout(layout)
