"""The frame that every form in the middle pane shares."""

from inspect import cleandoc

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from gui.widgets import Part, across, down, holding, label


class Pane(QWidget):
    def arrange(self, title: str, about: str | None, body: list[Part], buttons: list[Part]) -> None:
        column = down(label(" ".join(cleandoc(about or "").split()), "quiet", wrap=True), *body, None)
        column.setContentsMargins(0, 0, 4, 0)
        self._scroll = QScrollArea()
        self._scroll.setWidgetResizable(True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(holding(column))
        self.setLayout(down(label(title, "heading", wrap=True), self._scroll, across(*buttons), margin=8))
        self.setMinimumWidth(300)

    def reveal(self, widget: QWidget) -> None:
        QTimer.singleShot(30, self, lambda: self._scroll.ensureWidgetVisible(widget))
