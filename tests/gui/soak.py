"""Random work in the real window, done without waiting for the engine, as an impatient analyst would."""

import gc
import random
from collections import Counter

import psutil
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog

from engine import SAMPLES
from engine.data.samples import motor_portfolio
from engine.memory import release_memory
from engine.progress import Progress
from engine.run import run
from gui.views.result_view import ResultView
from tests.support import write

MODELS = ("GLM", "LASSO", "Decision tree", "Random forest", "Claim severity")
METHODS = ("Chain ladder", "Mack", "Reserve range", "ODP bootstrap")


class Soak:
    def __init__(self, start, seed):
        """`start` makes an analyst with a new window."""
        self.start, self.analyst, self.chance, self.done = start, start(), random.Random(seed), Counter()
        self.policies = write(motor_portfolio(policies=4000, seed=seed))

    def trigger(self, menu, entry, file=""):
        self.analyst.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(file)], ""))
        self.analyst.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(file), ""))
        actions = self.analyst.window.menus[menu].actions()
        next(own for own in actions if own.text().replace("&", "").startswith(entry)).trigger()

    def open(self):
        if self.chance.random() < 0.5:
            self.trigger("File", "Open…", self.policies)
        else:
            self.analyst.space.files.open_sample(self.chance.choice(SAMPLES[1:]))

    def fit(self):
        space = self.analyst.space
        if not space.dataset:
            self.open()
            self.analyst.wait()
        if not space.form or self.chance.random() < 0.6:
            is_triangles = "Exposure" not in space.dataset.names
            self.trigger(
                *(
                    ("Reserving", self.chance.choice(METHODS))
                    if is_triangles
                    else ("Models", self.chance.choice(MODELS))
                )
            )
            self.analyst.wait()
        self.trigger("Edit", "Fit")

    def refit(self):
        if form := self.analyst.space.form:
            self.analyst.enter(form.advanced, seed=str(self.chance.randrange(99)))
            self.trigger("Edit", "Fit")

    def browse(self):
        space = self.analyst.space
        if entries := list(space.navigator.entries):
            space.navigator.setCurrentItem(self.chance.choice(entries))
        for _ in range(self.chance.randrange(4)):
            self.trigger("View", "Next tab")

    def cancel(self):
        self.analyst.window.status.cancel.click()

    def delete(self):
        self.trigger("Edit", "Delete")

    def undo(self):
        self.trigger("Edit", self.chance.choice(("Undo", "Undo", "Redo")))

    def export(self):
        self.trigger(
            "File",
            *self.chance.choice(
                (("Export run to", "out.xlsx"), ("Save project as", "out.lossworks"), ("Write a report", "out.html"))
            ),
        )
        for dialog in self.analyst.window.findChildren(QDialog):
            dialog.accept()

    def close_during_a_fit(self):
        self.fit()
        self.analyst.qtbot.wait(self.chance.randrange(40))
        self.analyst.finish()
        self.analyst = self.start()

    def check(self):
        """What is shown is the selected run, and that is what its recipe gives on its data."""
        self.analyst.wait()
        space = self.analyst.space
        assert not self.analyst.failures
        assert space.dataset is None or space.dataset in space.session.project.datasets
        if space.run:
            assert space.run in space.session.project.runs and space.view.result is space.run.result
            assert space.view.stale.isVisible() != space.form.shows(space.run.result.recipe)
            afresh = run(space.run.result.recipe, space.run.dataset, Progress())
            assert _figures(afresh) == _figures(space.run.result)
            self.done["results checked"] += 1
        else:
            assert not isinstance(space.view, ResultView)

    def work(self, actions):
        weights = {
            self.open: 2,
            self.fit: 6,
            self.refit: 3,
            self.browse: 4,
            self.cancel: 2,
            self.delete: 2,
            self.undo: 3,
            self.export: 2,
            self.close_during_a_fit: 0.5,
        }
        for action in self.chance.choices(list(weights), list(weights.values()), k=actions):
            action()
            self.done[action.__name__] += 1
            self.analyst.qtbot.wait(self.chance.choice((1, 5, 30, 100)))
            if self.chance.random() < 0.3:
                self.check()
        self.check()

    def resting_megabytes(self):
        """With the project closed."""
        self.analyst.wait()
        self.trigger("File", "New project")
        self.analyst.wait()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        release_memory()
        return psutil.Process().memory_info().rss / 1e6


def _figures(result):
    return [(own.key, own.value) for own in result.findings.metrics if own.key != "fit_seconds"]
