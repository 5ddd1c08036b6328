"""The box that lies over a cell while it is typed into."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

Key = Qt.Key
ENTER = (Key.Key_Return, Key.Key_Enter)
TABS = (Key.Key_Tab, Key.Key_Backtab)
# The user is coming back to the entry after these.
PASSING = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)


class CellEditor(QLineEdit):
    """It is no part of Qt's own editing, which would close it whenever a refit changes the table."""

    # The key that ended the entry, or None if the user clicked elsewhere.
    finished = Signal(object)
    abandoned = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("cell")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        # As in Excel: after F2, Left and Right move within the text. Otherwise they end the entry.
        self.amending = False
        self.hide()

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return super().event(event)
        if event.type() == QEvent.Type.ShortcutOverride and event.key() in (*ENTER, Key.Key_Escape, Key.Key_F2):
            # Or the window would take these for Fit, Cancel and Rename.
            event.accept()
            return True
        if event.type() == QEvent.Type.KeyPress and self._takes(event):
            return True
        return super().event(event)

    def _takes(self, event: QKeyEvent) -> bool:
        key = event.key()
        leaves_sideways = key in (Key.Key_Left, Key.Key_Right) and not self.amending
        if leaves_sideways or key in (*ENTER, *TABS, Key.Key_Up, Key.Key_Down):
            self.finished.emit(event)
        elif key == Key.Key_Escape:
            self.abandoned.emit()
        elif key == Key.Key_F2:
            self.amending = not self.amending
        else:
            return False
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        # The grid beneath must not act on a key that the box had no use for.
        event.accept()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        # A page that is being taken away enters nothing, as another run may be selected by now.
        if self.isVisible() and event.reason() not in PASSING:
            self.finished.emit(None)
