"""The list of the project's data sets and runs."""

from html import escape

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from engine.core.formats import PALETTE
from engine.data.dataset import Dataset
from engine.project.contents import Project, Run
from engine.registry import ANALYSES

GROUPS = {"Models": "MODELS", "Reserving": "RESERVES"}


def _dot(colour: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor(colour))
        painter.setPen(QColor("white"))
        painter.drawEllipse(6, 6, 20, 20)
    return QIcon(pixmap)


def _warning() -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor("#F5B301"))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.drawPolygon([QPoint(16, 1), QPoint(32, 30), QPoint(0, 30)])
        painter.fillRect(14, 10, 4, 11, QColor("black"))
        painter.fillRect(14, 23, 4, 4, QColor("black"))
    return QIcon(pixmap)


def _mark_out_of_date(item: QTreeWidgetItem, reason: str) -> None:
    """By its icon, as the end of a long name is cut off."""
    item.setIcon(0, _warning())
    item.setToolTip(0, f"{item.toolTip(0)}<br>Out of date, as {escape(reason)}.")
    item.setText(0, f"{item.text(0)} (out of date)")


class Navigator(QTreeWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("navigator")
        self.setAccessibleName("Data and runs")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(6)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.entries: dict[QTreeWidgetItem, Dataset | Run] = {}
        self.itemSelectionChanged.connect(self._announce)

    def _announce(self) -> None:
        for item in self.selectedItems():
            self.chosen.emit(self.entries[item])

    def show_project(self, project: Project) -> None:
        with QSignalBlocker(self):
            self.entries.clear()
            self.clear()
            groups = {title: QTreeWidgetItem(self, [title]) for title in ("DATA", *GROUPS.values(), "STUDIES")}
            for dataset in project.datasets:
                # A workbook's triangles differ in the end of their names, for which there is no room.
                name = " · ".join(dataset.name.split(" · ")[::-1])
                item = self._add(groups["DATA"], dataset, name, dataset.source.path)
                if outdated := project.outdated_patterns(dataset):
                    _mark_out_of_date(item, f"the pattern of {outdated[0][1].name} has changed")
            for run in project.runs:
                group = groups[GROUPS.get(ANALYSES[run.result.recipe.model].menu, "STUDIES")]
                item = self._add(group, run, run.result.name, run.dataset.name)
                item.setIcon(0, _dot(PALETTE[run.colour % len(PALETTE)]))
                if project.is_stale(run):
                    _mark_out_of_date(item, project.out_of_date[run.id])
            for group in groups.values():
                group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                group.setForeground(0, QColor("#7A8591"))
                group.setHidden(not group.childCount())
            self.expandAll()

    def _add(self, group: QTreeWidgetItem, entry: Dataset | Run, name: str, origin: str) -> QTreeWidgetItem:
        item = QTreeWidgetItem(group, [name])
        item.setToolTip(0, f"<b>{escape(name)}</b><br>{escape(origin)}")
        self.entries[item] = entry
        return item

    def mark(self, entry: Dataset | Run | None) -> None:
        with QSignalBlocker(self):
            self.selectionModel().clear()
            for item, own in self.entries.items():
                if own is entry:
                    self.setCurrentItem(item)
