"""Redraws the pictures in the docs from the real window: `uv run python -m tests.screenshots`."""

import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from gui.app import configure
from gui.window import MainWindow
from tests.support import SHARED

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def settle(window):
    while True:
        loop = QEventLoop()
        QTimer.singleShot(200, loop.quit)
        loop.exec()
        if window.workspace is not None and not window.engine.jobs:
            return window.workspace


def fit(window, model):
    settle(window).fitting.start(model)
    settle(window).fitting.fit()
    settle(window)


def main():
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, tempfile.mkdtemp())
    app = QApplication([])
    configure(app)
    window = MainWindow()
    window.resize(1366, 740)
    window.show()
    window.open_paths([SHARED / "portfolios" / "fremtpl2_freq.csv.gz"])
    for model in ("glm", "tree", "lasso"):
        fit(window, model)
    window.grab().save(str(IMAGES / "window.png"))


if __name__ == "__main__":
    main()
