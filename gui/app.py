"""Starting the window."""

import gc
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from gui import theme
from gui.mishaps import logged
from gui.window import MainWindow


def configure(app: QApplication) -> None:
    app.setOrganizationName("Lossworks")
    app.setApplicationName("Lossworks")
    app.setDesktopFileName("lossworks")
    theme.apply(app)
    # A busy engine thread hands over the interpreter ten times as often as by default.
    sys.setswitchinterval(0.0005)
    # Run on the engine thread, the cycle collector would destroy Qt objects there and crash.
    gc.disable()
    collector = QTimer(app)
    collector.timeout.connect(_collect)
    collector.start(250)


def _collect() -> None:
    _, young, middle = gc.get_count()
    gc.collect(2 if middle > 10 else 1 if young > 10 else 0)


class Application(QApplication):
    """macOS hands over a double-clicked file as an event, not as an argument."""

    file_opened = Signal(list)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit([Path(event.file())])
        return super().event(event)


def main(arguments: list[str]) -> int:
    app = Application(sys.argv[:1])
    configure(app)
    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: window.engine.failed.emit("Lossworks", *logged(error))
    threading.excepthook = lambda caught: caught.exc_value and logged(caught.exc_value)
    app.file_opened.connect(window.open_paths)
    window.show()
    window.open_paths([Path(argument) for argument in arguments])
    return app.exec()
