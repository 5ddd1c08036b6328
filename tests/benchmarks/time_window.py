"""How soon the window shows, its longest pause during each job, and how soon Cancel frees the engine."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from time import perf_counter, time

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from gui.app import configure
from gui.window import MainWindow
from tests.support import shared_frame, write

LAUNCH = """
import os, time
import main
from gui.window import MainWindow
MainWindow.paintEvent = lambda *_: (print(time.time(), flush=True), os._exit(0))
main.main()
"""


def launch_seconds():
    started = time()
    root = Path(__file__).parents[2]
    return float(subprocess.run([sys.executable, "-c", LAUNCH], cwd=root, capture_output=True).stdout) - started


def watch(window, action, cancel_after=None):
    """Seconds until the engine is free (from the cancel, if any), and the event loop's longest pause."""
    loop, timer, ticks = QEventLoop(), QTimer(), [perf_counter()]
    origin = ticks[0]

    def tick():
        nonlocal origin, cancel_after
        ticks.append(perf_counter())
        if cancel_after and ticks[-1] - origin > cancel_after:
            window.engine.cancel()
            origin, cancel_after = ticks[-1], None
        if window.workspace is not None and not window.engine.jobs and len(ticks) > 10:
            idle.append(ticks[-1])
        if len(idle) > 10:
            loop.quit()

    idle = []
    timer.timeout.connect(tick)
    timer.start(2)
    QTimer.singleShot(0, action)
    loop.exec()
    return idle[1] - origin, max(later - earlier for earlier, later in pairwise(ticks))


def main():
    print(f"| Launch to first paint | {min(launch_seconds() for _ in range(3)):.2f} s | |")
    path = write(shared_frame("fremtpl2_freq.csv.gz"), "french.csv")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, os.getcwd())
    app = QApplication([])
    configure(app)
    window = MainWindow()
    window.show()
    watch(window, lambda: None)
    space = window.workspace
    QFileDialog.getSaveFileName = lambda *_: ("out.xlsx", "")

    def step(title, action, **more):
        seconds, pause = watch(window, action, **more)
        print(f"| {title} | {seconds:.2f} s | longest pause {1000 * pause:.0f} ms |", flush=True)

    step("Open 678,013 rows", lambda: window.open_paths([path]))
    step(
        "Sort them",
        lambda: space.view.grid.horizontalHeader().setSortIndicator(
            2, space.view.grid.horizontalHeader().sortIndicatorOrder()
        ),
    )
    for model in ("glm", "lasso", "tree", "forest", "svm", "boosting"):
        watch(window, lambda model=model: space.fitting.start(model))
        step(f"Cancel {model}", space.fitting.fit, cancel_after=0.15 if model == "glm" else 0.7)
        step(f"Fit {model}, to its first chart", space.fitting.fit)
    step("Export all runs", space.exports.everything)
    step("Cancel an export of scored rows", lambda: space.exports.run(with_rows=True), cancel_after=3)
    window.engine.stop()
