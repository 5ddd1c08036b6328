"""Choosing the runs that go into a report."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from gui.forms.column_list import ColumnList
from gui.widgets import across, button, down


class ReportDialog(QDialog):
    """Those in `ticked` are ticked at first."""

    def __init__(self, parent: QWidget, names: Sequence[str], ticked: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(340)
        self.runs = ColumnList(names, ticked, "Runs to include", most_rows=15)
        self.write_button = button("Write the report…", self.accept, "primary")
        self.runs.edited.connect(lambda: self.write_button.setEnabled(bool(self.runs.ticked())))
        self.setLayout(down(self.runs, across(None, button("Cancel", self.reject), self.write_button), margin=12))
