"""Tabs that run on to another line when they are many, so that all stay in sight."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gui import theme

# In pixels: the room on each side of a name, above and below it, and the line under the current tab.
SIDE = 9
ABOVE = 6
UNDERLINE = 2


class TabStrip(QWidget):
    """It answers to the names of Qt's own tab bar, which can only scroll."""

    currentChanged = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._names: list[str] = []
        self._boxes: list[QRect] = []
        self._current = -1
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_tabs(self, names: list[str], current: int) -> None:
        """In place of any others, without a signal."""
        self._names = names
        self._current = current
        self._lay_out()

    def count(self) -> int:
        return len(self._names)

    def tabText(self, index: int) -> str:
        return self._names[index] if 0 <= index < len(self._names) else ""

    def tabRect(self, index: int) -> QRect:
        return self._boxes[index]

    def currentIndex(self) -> int:
        return self._current

    def setCurrentIndex(self, index: int) -> None:
        if index != self._current and 0 <= index < len(self._names):
            self._current = index
            self.update()
            self.currentChanged.emit(index)

    def _lay_out(self) -> None:
        metrics = self.fontMetrics()
        height = metrics.height() + 2 * ABOVE + UNDERLINE
        self._boxes = []
        left = 0
        top = 0
        for name in self._names:
            width = min(metrics.horizontalAdvance(name) + 2 * SIDE, self.width())
            if left + width > self.width():
                left = 0
                top += height
            self._boxes.append(QRect(left, top, width, height))
            left += width
        self.setFixedHeight(top + height)
        self.setAccessibleDescription(", ".join(self._names))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.minimumHeight())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        link = theme.colour(theme.Role.Link)
        with QPainter(self) as painter:
            for index, (name, box) in enumerate(zip(self._names, self._boxes, strict=True)):
                is_current = index == self._current
                if is_current and self.hasFocus():
                    painter.fillRect(box, theme.shade(theme.INPUT_FILL))
                if is_current:
                    painter.fillRect(box.adjusted(0, box.height() - UNDERLINE, 0, 0), link)
                painter.setPen(link if is_current else theme.colour(theme.Role.WindowText))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, box in enumerate(self._boxes):
            if box.contains(event.position().toPoint()):
                self.setCurrentIndex(index)
                return

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Left:
            self.setCurrentIndex(self._current - 1)
        elif event.key() == Qt.Key.Key_Right:
            self.setCurrentIndex(self._current + 1)
        else:
            super().keyPressEvent(event)
