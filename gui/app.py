"""Starting the window."""

import gc
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from gui import theme
from gui.error_log import log_error
from gui.window import MainWindow

# A busy engine thread hands over the interpreter ten times as often as by default.
SWITCH_INTERVAL = 0.0005
COLLECT_EVERY_MS = 250
# As in Python's own collector, a generation is visited after this many visits to the one before it.
VISITS_PER_GENERATION = 10


def configure(app: QApplication) -> None:
    """Name and style the application, and make it safe to run jobs beside the window."""
    app.setOrganizationName("Lossworks")
    app.setApplicationName("Lossworks")
    app.setDesktopFileName("lossworks")
    theme.apply(app)
    sys.setswitchinterval(SWITCH_INTERVAL)
    # Run on the engine thread, the cycle collector would destroy Qt objects there and crash.
    gc.disable()
    collector = QTimer(app)
    collector.timeout.connect(_collect_cycles)
    collector.start(COLLECT_EVERY_MS)


def _collect_cycles() -> None:
    _, visits_to_young, visits_to_middle = gc.get_count()
    # Until the window has frozen the modules, a full visit would take in all of them and stall it.
    if visits_to_middle > VISITS_PER_GENERATION and gc.get_freeze_count():
        gc.collect(generation=2)
    elif visits_to_young > VISITS_PER_GENERATION:
        gc.collect(generation=1)
    else:
        gc.collect(generation=0)


def _log_thread_error(caught: threading.ExceptHookArgs) -> None:
    if caught.exc_value:
        log_error(caught.exc_value)


class Application(QApplication):
    """macOS hands over a double-clicked file as an event, not as an argument."""

    file_opened = Signal(list)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit([Path(event.file())])
        return super().event(event)


def main(arguments: list[str]) -> int:
    """Show the window, open the files that are named, and run until the user quits."""
    app = Application(sys.argv[:1])
    configure(app)
    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: window.engine.fail_unexpectedly("Lossworks", error)
    threading.excepthook = _log_thread_error
    app.file_opened.connect(window.open_paths)
    window.show()
    window.open_paths([Path(argument) for argument in arguments])
    return app.exec()
