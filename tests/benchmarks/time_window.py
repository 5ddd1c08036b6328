"""How soon the window shows, its longest pause during each job, and how soon Cancel frees the engine."""

import gc
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter, thread_time, time
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from engine.core.recipe import Recipe, write_recipe
from engine.project.contents import Project
from engine.run import on_data
from gui.app import configure
from gui.state import RunDraft
from gui.views.result_view import ResultView
from gui.window import MainWindow
from tests.benchmarks.time_review import SIMULATOR
from tests.support import recipe_for, shared_frame, write
from tests.wide_book import ROLES, wide_book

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


class Watched(NamedTuple):
    """All in seconds."""

    # Until the engine is free, from the cancel if there was one.
    seconds: float
    pause: float
    # The most processor time that the window's thread took at a stretch, which a busy machine does not inflate.
    work: float


def watch(window, action, cancel_after=None):
    loop, timer, ticks, worked = QEventLoop(), QTimer(), [perf_counter()], [thread_time()]
    origin = ticks[0]

    def tick():
        nonlocal origin, cancel_after
        ticks.append(perf_counter())
        worked.append(thread_time())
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
    if cancel_after:
        print(f"The next job ended before its cancel at {cancel_after} s, so its time is that of the whole job.")
    return Watched(seconds=idle[1] - origin, pause=np.diff(ticks).max(), work=np.diff(worked).max())


def report(title, watched):
    pause = f"longest pause {1000 * watched.pause:.0f} ms, longest work {1000 * watched.work:.0f} ms"
    print(f"| {title} | {watched.seconds:.2f} s | {pause} |", flush=True)


def worst(watches):
    return Watched(*np.max(watches, axis=0))


def until_drawn(window, action):
    """Seconds until a result's tab has been painted."""
    show, times = ResultView._show_tab, []

    def timed(view):
        show(view)
        QTimer.singleShot(0, lambda: (window.repaint(), times.append(perf_counter())))

    with patch.object(ResultView, "_show_tab", timed):
        started = perf_counter()
        pause = watch(window, action).pause
    return times[0] - started, pause


def use_tool(window, tab, page, tool, *cells):
    view = window.workspace.view
    watch(window, lambda: view.tabs.setCurrentIndex([*map(view.tabs.tabText, range(view.tabs.count()))].index(tab)))
    watch(window, lambda: view.page_view.chooser.setCurrentText(page))
    return until_drawn(window, lambda: view.page_view.used.emit(view.page_view.page, tool, cells, ()))[0]


def large_triangle(origins, ages):
    size = len(origins)
    cells = np.random.default_rng(1).gamma(9, 1000 * 0.9 ** np.arange(size), (size, size)).cumsum(axis=1)
    known = np.add.outer(range(size), range(size)) < size
    frame = pd.DataFrame(np.where(known, cells.round(), np.nan), origins, ages)
    return write(frame.reset_index(names="Origin"), f"paid{size}.csv")


def type_factor(window, factor):
    """From Enter in the Selected row, to the redrawn sheet."""
    grid = window.workspace.view.page_view.tables[0]
    grid.setCurrentIndex(grid.cells.index(grid.cells.columns[0].values.index("Selected"), 1))
    QTest.keyClick(grid, "1")
    QTest.keyClicks(grid.editor, factor[1:])
    return until_drawn(window, lambda: QTest.keyClick(grid.editor, Qt.Key.Key_Return))[0]


def time_the_sheet(window):
    watch(window, lambda: window.open_paths([large_triangle(range(1987, 2027), range(12, 481, 12))]))
    watch(window, lambda: window.workspace.tools.starting.model("mack", fit_as=lambda recipe: recipe))
    strikes = [use_tool(window, "Development", "Paid", "strike", (row, 1)) for row in range(9)]
    print(f"| Strike out a ratio of a 40 x 40 triangle | {1000 * np.median(strikes):.0f} ms | |")
    entries = [type_factor(window, f"1.9{digit}") for digit in range(1, 10)]
    print(f"| Type one of its factors | {1000 * np.median(entries):.0f} ms | |")


def time_cancel(window, title, recipe):
    """At several moments of a recipe's fit."""
    space = window.workspace
    watch(window, partial(window.open_paths, [Path(recipe.data.path).absolute()]))
    watch(window, partial(space.state.start_draft, RunDraft(on_data(recipe, space.dataset)), space.dataset))
    watches = [watch(window, space.tools.fitting.fit, after) for after in (0.2, 0.4, 0.8)]
    report(f"Cancel {title}", worst(watches))


def time_cancels(window):
    roles = ROLES | {"predictors": [f"x{at}" for at in range(1_000)]}
    time_cancel(window, "a LASSO of 1,000 predictors", recipe_for("lasso", wide_book(5_000, 1_000), roles))
    monthly = large_triangle(pd.period_range("2017-01", periods=120, freq="M"), range(1, 121))
    large = recipe_for("odp_bootstrap", monthly, simulations=100_000)
    time_cancel(window, "a 120 x 120 bootstrap", large)


def review_recipe():
    subprocess.run([sys.executable, SIMULATOR, "motor", "1"], check=True, capture_output=True)
    folder = Path("motor").absolute()
    files = {name: str(folder / f"{name}.csv") for name in ("claims", "renewals", "rate_changes")}
    options = files | {"current": str(folder / "current_tariff.csv"), "effective": "2027-01-01", "expenses": 0.25}
    path = folder / "review.toml"
    write_recipe(Recipe(model="rate_review", data={"path": str(folder / "policies.csv")}, options=options), path)
    return path


def turn_pages(window):
    """Every page of every tab of the selected run."""
    view = window.workspace.view
    watches = []
    for tab in reversed(range(view.tabs.count())):
        watches.append(watch(window, partial(view.tabs.setCurrentIndex, tab)))
        for page in range(1, view.page_view.chooser.count() if view.page_view else 0):
            watches.append(watch(window, partial(view.page_view.chooser.setCurrentIndex, page)))
    return worst(watches)


def type_cap(window, tab, key, text):
    """Into the first row of a tab's first page."""
    view = window.workspace.view
    watch(window, partial(view.open_page, tab))
    watch(window, partial(view.page_view.chooser.setCurrentIndex, 0))
    grid = next(grid for grid in view.page_view.tables if grid.cells.table.has(key))
    grid.setCurrentIndex(grid.cells.index(0, [column.key for column in grid.cells.columns].index(key)))
    QTest.keyClick(grid, text[0])
    QTest.keyClicks(grid.editor, text[1:])
    return watch(window, partial(QTest.keyClick, grid.editor, Qt.Key.Key_Return))


def time_the_review(window):
    space = window.workspace
    start = partial(window.open_paths, [review_recipe()])
    report("Cancel a rate review", worst([watch(window, start, after) for after in (1, 3, 5)]))
    report("Run it, on 283,000 rows", watch(window, start))
    report("Turn to each of its pages", turn_pages(window))
    report("Cap the rises", type_cap(window, "Prices", "max_increase", "25%"))
    report("Export its workbook", watch(window, space.tools.exports.run))


def ready_window():
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, os.getcwd())
    configure(QApplication([]))
    QFileDialog.getSaveFileName = lambda *_: ("out.xlsx", "")
    window = MainWindow()
    window.engine.failed.connect(print)
    window.show()
    watch(window, lambda: None)
    return window


def main():
    print(f"| Launch to first paint | {min(launch_seconds() for _ in range(3)):.2f} s | |")
    path = write(shared_frame("fremtpl2_freq.csv.gz"), "french.csv")
    window = ready_window()
    space = window.workspace

    def step(title, action, **more):
        report(title, watch(window, action, **more))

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
    time_cancels(window)
    space.state.start(Project())
    time_the_review(window)
    window.engine.stop()
