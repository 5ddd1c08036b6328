"""The rows behind a bar, a level or a cell, in a window beside the result."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from engine.core.errors import counted
from engine.data.dataset import Dataset
from gui.views.frame_model import FrameModel
from gui.views.table_view import TableView
from gui.widgets import across, button, down, label


class RowsDialog(QDialog):
    """The analyst can go on working while it is open."""

    def __init__(self, parent: QWidget, rows: Dataset) -> None:
        super().__init__(parent)
        self.setWindowTitle(rows.label)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(900, 480)
        self.table = TableView(FrameModel(rows))
        self.table.verticalHeader().show()
        about = f"{counted(len(rows.frame), 'row')} of {rows.source.file_name}, numbered as in the file."
        self.export_button = button("Export…", lambda: self.table.export_asked.emit(rows))
        buttons = across(label(about, "quiet"), None, self.export_button, button("Close", self.accept))
        self.setLayout(down(label(rows.label, "heading", wrap=True), self.table, buttons, margin=10))
