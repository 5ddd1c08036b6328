"""Small helpers for laying out widgets."""

from collections.abc import Callable
from html import escape
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QBoxLayout | None
# A title bar and borders, whose size the system tells only once a window is shown.
WINDOW_FRAME = QSize(16, 40)
# A banner's, above and below its text.
FOOTER_PADDING = 12


def fit_screen(window: QWidget, size: QSize) -> None:
    """Give a window this size, or as much as there is room for: a laptop at 150% has only 1280 by 720."""
    window.resize(size.boundedTo(window.screen().availableSize() - WINDOW_FRAME))


def label(text: str = "", look: str = "", wrap: bool = False) -> QLabel:
    """Plain text, so that nothing in a user's file is taken for markup. `look` names a style."""
    widget = QLabel(text)
    widget.setObjectName(look)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


class Line(QLabel):
    """Plain text on one line, cut short where there is no room. Its tip has the whole."""

    def __init__(self, look: str) -> None:
        super().__init__()
        self.setObjectName(look)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setMinimumWidth(1)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(f"<p>{escape(text)}</p>")

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        self.drawFrame(painter)
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        painter.drawText(room, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


def footer(*parts: Part) -> QWidget:
    """A row for what comes and goes. It keeps its height when empty, so that nothing moves under the mouse."""
    row = holding(across(*parts))
    row.setFixedHeight(row.fontMetrics().height() + FOOTER_PADDING)
    return row


def say(widget: QLabel, text: str) -> None:
    """Set a label's text, and hide it if there is none."""
    widget.setText(text)
    widget.setVisible(bool(text))


def literal(text: str) -> str:
    """For menus and buttons, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def button(text: str, action: Callable[[], object], look: str = "") -> QPushButton:
    """`look` names a style. The primary one is what Enter presses in a dialog."""
    widget = QPushButton(literal(text))
    widget.setObjectName(look)
    widget.setAutoDefault(False)
    widget.setDefault(look == "primary")
    widget.clicked.connect(lambda: action())
    return widget


def add_checkable(menu: QMenu, text: str, is_checked: bool, action: Callable[[], object]) -> None:
    """Add an entry that shows whether it is the one in force."""
    entry = menu.addAction(literal(text))
    entry.setCheckable(True)
    entry.setChecked(is_checked)
    entry.triggered.connect(lambda: action())


def _filled(box: Box, parts: tuple[Part, ...], margin: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part)
        else:
            box.addLayout(part)
    return box


def across(*parts: Part, margin: int = 0) -> QHBoxLayout:
    """The parts from left to right. None is a stretch."""
    return _filled(QHBoxLayout(), parts, margin)


def down(*parts: Part, margin: int = 0) -> QVBoxLayout:
    """The parts from top to bottom. None is a stretch."""
    return _filled(QVBoxLayout(), parts, margin)


def holding(layout: QBoxLayout) -> QWidget:
    """A plain widget around a layout."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def tab_stops(widget: QWidget) -> list[QWidget]:
    """What Tab can reach in it, in the order that it is laid out."""
    scrolled = widget.widget() if isinstance(widget, QScrollArea) else None
    if scrolled and tab_stops(scrolled):
        return tab_stops(scrolled)
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not isinstance(widget, QTabWidget):
        return [widget]
    return [stop for child in _children_in_order(widget) for stop in tab_stops(child)]


def _children_in_order(widget: QWidget) -> list[QWidget]:
    if layout := widget.layout():
        return _laid_out(layout)
    children = [child for child in widget.children() if isinstance(child, QWidget) and not child.isWindow()]
    if isinstance(widget, QSplitter):
        children.sort(key=widget.indexOf)
    return children


def _laid_out(layout: QLayout) -> list[QWidget]:
    widgets = []
    for position in range(layout.count()):
        item = layout.itemAt(position)
        if item is None:
            continue
        if widget := item.widget():
            widgets.append(widget)
        elif inner := item.layout():
            widgets += _laid_out(inner)
    return widgets


class Slot(QWidget):
    """Holds one widget at a time, and is hidden when it holds none."""

    def __init__(self) -> None:
        super().__init__()
        self.content: QWidget | None = None
        self._box = down()
        self.setLayout(self._box)

    def put(self, widget: QWidget | None, visible: bool = True) -> None:
        """Hold this widget, and delete the one that was held."""
        if self.content is not None:
            self.content.hide()
            self._box.removeWidget(self.content)
            self.content.deleteLater()
        self.content = widget
        if widget is not None:
            self._box.addWidget(widget)
        if self.parent() is not None:
            self.setVisible(visible and widget is not None)
