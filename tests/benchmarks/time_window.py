"""How soon the window shows, its longest pause during each job, and how soon Cancel frees the engine."""

import gc
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from time import perf_counter, time
from unittest.mock import patch

import numpy as np
import pandas as pd
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from gui.app import configure
from gui.views.result_view import ResultView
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


def until_drawn(window, action):
    """Seconds until a result's tab has been painted."""
    show, times = ResultView._show_tab, []

    def timed(view):
        show(view)
        QTimer.singleShot(0, lambda: (window.repaint(), times.append(perf_counter())))

    with patch.object(ResultView, "_show_tab", timed):
        started = perf_counter()
        pause = watch(window, action)[1]
    return times[0] - started, pause


def use_tool(window, tab, page, tool, *cells):
    view = window.workspace.view
    watch(window, lambda: view.tabs.setCurrentIndex([*map(view.tabs.tabText, range(view.tabs.count()))].index(tab)))
    watch(window, lambda: view.page_view.chooser.setCurrentText(page))
    return until_drawn(window, lambda: view.page_view.used.emit(view.page_view.page, tool, cells, ()))[0]


def large_triangle(size=40):
    cells = np.random.default_rng(1).gamma(9, 1000 * 0.9 ** np.arange(size), (size, size)).cumsum(axis=1)
    known = np.add.outer(range(size), range(size)) < size
    frame = pd.DataFrame(np.where(known, cells.round(), np.nan), range(1987, 1987 + size), 12 * np.arange(1, size + 1))
    return write(frame.reset_index(names="Origin"), "paid.csv")


def type_factor(window, factor):
    """From Enter in the Selected row, to the redrawn sheet."""
    grid = window.workspace.view.page_view.tables[0]
    grid.setCurrentIndex(grid.cells.index(grid.cells.columns[0].values.index("Selected"), 1))
    QTest.keyClick(grid, "1")
    QTest.keyClicks(grid.editor, factor[1:])
    return until_drawn(window, lambda: QTest.keyClick(grid.editor, Qt.Key.Key_Return))[0]


def time_the_sheet(window):
    watch(window, lambda: window.open_paths([large_triangle()]))
    watch(window, lambda: window.workspace.tools.starting.model("mack", fit_as=lambda recipe: recipe))
    strikes = [use_tool(window, "Development", "Paid", "strike", (row, 1)) for row in range(9)]
    print(f"| Strike out a ratio of a 40 x 40 triangle | {1000 * np.median(strikes):.0f} ms | |")
    entries = [type_factor(window, f"1.9{digit}") for digit in range(1, 10)]
    print(f"| Type one of its factors | {1000 * np.median(entries):.0f} ms | |")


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
    # As while the analyst looks at the data, which is when the models' libraries load.
    while not gc.get_freeze_count():
        watch(window, lambda: None)
    step(
        "Sort them",
        lambda: space.view.grid.horizontalHeader().setSortIndicator(
            2, space.view.grid.horizontalHeader().sortIndicatorOrder()
        ),
    )
    for model in ("glm", "lasso", "tree", "forest", "svm", "boosting"):
        watch(window, lambda model=model: space.tools.starting.model(model))
        step(f"Cancel {model}", space.tools.fitting.fit, cancel_after=0.15 if model == "glm" else 0.7)
        seconds, pause = until_drawn(window, space.tools.fitting.fit)
        fit = space.run.result.findings.value("fit_seconds")
        print(
            f"| Fit {model}, to its first chart | {seconds:.2f} s, of which the fit {fit:.2f} s | "
            f"{1000 * pause:.0f} ms |"
        )
        if model == "glm":
            merges = [use_tool(window, "Relativities", "Region", "merge", (at, 0), (at + 1, 0)) for at in (0, 2, 4)]
            print(f"| Merge two levels, to the redrawn factor | {np.median(merges):.2f} s | |", flush=True)
    step("Export all runs", space.tools.exports.everything)
    step("Cancel an export of scored rows", lambda: space.tools.exports.run(with_rows=True), cancel_after=3)
    time_the_sheet(window)
    window.engine.stop()
