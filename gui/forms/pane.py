"""The frame that every form in the middle pane shares."""

from inspect import cleandoc

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from gui.widgets import Part, across, down, label

LEAST_WIDTH = 300
# Long enough for a row that was just added to be laid out.
LAYOUT_DELAY_MS = 30


class Pane(QWidget):
    """A heading, a body that scrolls, and buttons that stay in view."""

    problem_shown = Signal()

    def arrange(self, title: str, about: str | None, body: list[Part], buttons: list[Part]) -> None:
        """Lay the pane out. `about` may be a docstring."""
        column = down(label(" ".join(cleandoc(about or "").split()), "quiet", wrap=True), *body, None)
        column.setContentsMargins(0, 0, 4, 0)
        self._scroll = QScrollArea()
        self._scroll.setWidgetResizable(True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(down(label(title, "heading", wrap=True), self._scroll, across(*buttons), margin=8))
        # The fields come last, as each move to a new parent styles all of them again.
        content = QWidget()
        self._scroll.setWidget(content)
        content.setLayout(column)
        self.setMinimumWidth(LEAST_WIDTH)

    def reveal(self, widget: QWidget) -> None:
        """Scroll until the widget can be seen."""
        QTimer.singleShot(LAYOUT_DELAY_MS, self, lambda: self._scroll.ensureWidgetVisible(widget))
