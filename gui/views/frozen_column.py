"""A table's first column, kept in sight while the rest scrolls sideways."""

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView


class FrozenColumn(QTableView):
    """A second view of the same cells and selection, laid over the left edge of the table."""

    def __init__(self, table: QTableView) -> None:
        super().__init__(table)
        self._table = table
        self.setModel(table.model())
        self.setSelectionModel(table.selectionModel())
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAlternatingRowColors(True)
        self.setAutoScroll(False)
        self.setWordWrap(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(table.verticalHeader().defaultSectionSize())
        self.clicked.connect(table.clicked)
        self.doubleClicked.connect(table.doubleClicked)

    def follow(self) -> None:
        """Take the table's size and scroll."""
        table = self._table
        header_height = table.horizontalHeader().height()
        edge = table.frameWidth()
        self.horizontalHeader().setFixedHeight(header_height)
        self.setColumnWidth(0, table.columnWidth(0))
        self.setGeometry(edge, edge, table.columnWidth(0), header_height + table.viewport().height())
        self.show()
        self.updateGeometries()
        self.verticalScrollBar().setValue(table.verticalScrollBar().value())

    def wheelEvent(self, event: QWheelEvent) -> None:
        QCoreApplication.sendEvent(self._table.viewport(), event)
