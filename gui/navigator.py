"""The tree of the project's data sets, their runs, and the runs' segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QKeyEvent, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from engine.core.formats import PALETTE
from gui import theme
from gui.outline import Condition, Key, Line

NAME_COLUMN = 0
MARK_COLUMN = 1
MARK_WIDTH = 22
# A run with more segments than this is folded at first.
MOST_UNFOLDED = 12


@dataclass(frozen=True)
class Badge:
    """How a condition is drawn. Each has a sign of its own, so colour is never the only clue."""

    sign: str
    ink: str
    ground: str


BADGES = {
    Condition.FITTING: Badge("…", ink="#FFFFFF", ground="#56707F"),
    Condition.OUT_OF_DATE: Badge("↻", ink="#FFFFFF", ground="#C2410C"),
    Condition.NEEDS_ATTENTION: Badge("!", ink="#000000", ground="#F5B301"),
    Condition.SOUND: Badge("✓", ink="#FFFFFF", ground="#3C8D5F"),
}


@cache
def _disc(ground: str, inset: int, sign: str = "", ink: str = "white") -> QIcon:
    """Drawn at twice the size at which it is shown."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor(ground))
        painter.setPen(QColor("white"))
        painter.drawEllipse(pixmap.rect().adjusted(inset, inset, -inset, -inset))
        font = QFont()
        font.setPixelSize(22)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(QColor(ink))
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, sign)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


@cache
def _blank() -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    return QIcon(pixmap)


class Navigator(QTreeWidget):
    """Arrow keys select data and runs. A segment costs a refit, so it waits for a click or Enter."""

    # Both carry a line's key.
    chosen = Signal(object)
    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("navigator")
        self.setAccessibleName("Data and runs")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(MARK_WIDTH)
        self.header().setSectionResizeMode(NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(MARK_COLUMN, MARK_WIDTH)
        self.setIndentation(12)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.lines: dict[QTreeWidgetItem, Line] = {}
        self.itemSelectionChanged.connect(self._announce_choice)
        self.itemClicked.connect(self._announce_opening)

    def show_lines(self, lines: Sequence[Line]) -> None:
        """Only what differs is touched, so the scroll, the folds and the current line all stay."""
        with QSignalBlocker(self):
            self._show_under(self.invisibleRootItem(), lines)

    def mark(self, key: Key | None) -> None:
        """Highlight a line, unless one of its segments is highlighted already."""
        if any(self.lines[item].key.without_segment == key for item in self.selectedItems()):
            return
        with QSignalBlocker(self):
            self.selectionModel().clear()
            for item, line in self.lines.items():
                if line.key == key:
                    self.setCurrentItem(item)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._announce_opening(self.currentItem())
        else:
            super().keyPressEvent(event)

    def drawBranches(self, painter: QPainter, rect: QRect, index: QModelIndex | QPersistentModelIndex) -> None:
        """The arrow keeps its own ground, as it is lost on the selection's."""
        if self.model().hasChildren(index):
            painter.fillRect(rect, theme.colour(theme.Role.Window))
        super().drawBranches(painter, rect, index)

    def _announce_choice(self) -> None:
        for item in self.selectedItems():
            self.chosen.emit(self.lines[item].key)

    def _announce_opening(self, item: QTreeWidgetItem | None) -> None:
        if item in self.lines:
            self.opened.emit(self.lines[item].key)

    def _show_under(self, parent: QTreeWidgetItem, lines: Sequence[Line]) -> None:
        wanted = {line.key for line in lines}
        kept = {}
        for item in _children_of(parent):
            if self.lines[item].key in wanted:
                kept[self.lines[item].key] = item
            else:
                self._forget(item)
                parent.removeChild(item)
        for position, line in enumerate(lines):
            item = kept.get(line.key) or QTreeWidgetItem()
            if parent.child(position) is not item:
                parent.removeChild(item)
                parent.insertChild(position, item)
            earlier = self.lines.get(item)
            if earlier == line:
                continue
            self.lines[item] = line
            if earlier is None or replace(earlier, children=line.children) != line:
                self._draw(item, line)
            self._show_under(item, line.children)
            if earlier is None or len(earlier.children) < len(line.children):
                item.setExpanded(line.key.kind == "data" or len(line.children) <= MOST_UNFOLDED)

    def _forget(self, item: QTreeWidgetItem) -> None:
        del self.lines[item]
        for child in _children_of(item):
            self._forget(child)

    def _draw(self, item: QTreeWidgetItem, line: Line) -> None:
        item.setText(NAME_COLUMN, line.name)
        font = self.font()
        font.setBold(line.is_shown or item.parent() is None)
        font.setItalic(line.key.kind == "draft" or line.is_unused)
        item.setFont(NAME_COLUMN, font)
        if line.key.kind == "peril":
            # It only holds its models.
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        if line.key.kind == "booked":
            # A record has no page of its own.
            item.setFlags(Qt.ItemFlag.NoItemFlags)
        if line.colour is not None:
            item.setIcon(NAME_COLUMN, _disc(PALETTE[line.colour % len(PALETTE)], inset=7))
        elif line.key.kind != "data":
            # Or its name would start to the left of its run's.
            item.setIcon(NAME_COLUMN, _blank())
        badge = BADGES.get(line.condition)
        item.setIcon(MARK_COLUMN, _disc(badge.ground, 2, badge.sign, badge.ink) if badge else QIcon())
        details = "".join(f"<br>{escape(text)}" for text in (line.origin, line.remark) if text)
        for column in (NAME_COLUMN, MARK_COLUMN):
            item.setToolTip(column, f"<b>{escape(line.name)}</b>{details}")
        item.setData(NAME_COLUMN, Qt.ItemDataRole.AccessibleDescriptionRole, line.remark)


def _children_of(item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    children = [item.child(position) for position in range(item.childCount())]
    return [child for child in children if child is not None]
