"""Small helpers for laying out widgets."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QBoxLayout | None


def label(text: str = "", look: str = "", wrap: bool = False) -> QLabel:
    """Plain text, so that nothing in a user's file is taken for markup. `look` names a style."""
    widget = QLabel(text)
    widget.setObjectName(look)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


def say(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))


def literal(text: str) -> str:
    """For menus and buttons, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def button(text: str, action: Callable[[], object], look: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setObjectName(look)
    widget.setAutoDefault(False)
    widget.setDefault(look == "primary")
    widget.clicked.connect(lambda: action())
    return widget


def _filled(box: Box, parts: tuple[Part, ...], margin: int) -> Box:
    """None is a stretch."""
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
    return _filled(QHBoxLayout(), parts, margin)


def down(*parts: Part, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def holding(layout: QBoxLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def tab_stops(widget: QWidget) -> list[QWidget]:
    """What Tab can reach in it, in the order that it is laid out."""
    if isinstance(widget, QScrollArea) and (inner := widget.widget()) and (found := tab_stops(inner)):
        return found
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not isinstance(widget, QTabWidget):
        return [widget]
    children = [own for own in widget.children() if isinstance(own, QWidget) and not own.isWindow()]
    if isinstance(widget, QSplitter):
        children.sort(key=widget.indexOf)
    ordered = _laid_out(layout) if (layout := widget.layout()) else children
    return [stop for own in ordered for stop in tab_stops(own)]


def _laid_out(layout: QLayout) -> list[QWidget]:
    found: list[QWidget] = []
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        found += [own] if (own := item.widget()) else _laid_out(inner) if (inner := item.layout()) else []
    return found


class Slot(QWidget):
    """Holds one widget at a time, and is hidden when it holds none."""

    def __init__(self) -> None:
        super().__init__()
        self.content: QWidget | None = None
        self._box = down()
        self.setLayout(self._box)

    def put(self, widget: QWidget | None) -> None:
        if self.content is not None:
            self.content.hide()
            self._box.removeWidget(self.content)
            self.content.deleteLater()
        self.content = widget
        if widget is not None:
            self._box.addWidget(widget)
        if self.parent() is not None:
            self.setVisible(widget is not None)
