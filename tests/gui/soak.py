"""Random work in the real window, done without waiting for the engine, as an impatient analyst would."""

import gc
import random
from collections import Counter
from pathlib import Path
from time import sleep

import psutil
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QInputDialog, QMessageBox

import gui.actions.fitting
from engine import SAMPLES
from engine.core.memory import release_memory
from engine.core.progress import Progress
from engine.data.samples import motor_portfolio
from engine.project.archive import open_project
from engine.run import run
from gui.actions.fitting import Fitted
from gui.dialogs import Answer
from gui.forms.report_dialog import ReportDialog
from gui.views.result_view import ResultView
from tests.support import write

MODELS = ("GLM", "LASSO", "Decision tree", "Random forest", "Claim severity")
METHODS = ("Chain ladder", "Mack", "Reserve range", "ODP bootstrap")


class Watch:
    """Follows every change to one window's project, and notes any loss that the user did not ask for."""

    def __init__(self, analyst, chance):
        self.chance = chance
        self.state = analyst.space.state
        self.faults = []
        # Set while the user deletes, renames, undoes or redoes.
        self.removing = False
        self.agreed_to_lose = None
        self.project = self.state.project
        self.was_modified = False
        self.ever_seen = set()
        self.state.changed.connect(self._compare)
        analyst.monkeypatch.setattr(QMessageBox, "question", self._answer)

    def forget(self):
        """monkeypatch keeps the watch to the end, and a closed window's projects would then look like a leak."""
        self.state = self.project = self.agreed_to_lose = None

    def _answer(self, parent, title, text, answers):
        answer = self.chance.choice([*answers, *(answer for answer in answers if answer != Answer.Cancel)])
        if answer == Answer.Discard:
            self.agreed_to_lose = self.state.project
        return answer

    def _compare(self):
        before, after = self.project, self.state.project
        is_another_project = after is not before and not self.state.past and not self.state.future
        if is_another_project:
            if self.was_modified and before.datasets and before is not self.agreed_to_lose:
                self.faults.append("Unsaved work was dropped unasked.")
        elif not self.removing:
            lost = contents(before) - contents(after)
            back = {run.id for run in after.runs if not before.successor(run)} & self.ever_seen
            if lost or back:
                self.faults.append(f"Lost {lost}, and brought back {back}.")
        self.project = after
        self.was_modified = self.state.is_modified
        self.ever_seen |= {run.id for run in after.runs}


def contents(project):
    return {dataset.key for dataset in project.datasets} | {(run.id, run.name) for run in project.runs}


class Soak:
    def __init__(self, start, seed):
        """`start` makes an analyst with a new window."""
        self.start = start
        self.chance = random.Random(seed)
        self.done = Counter()
        self.policies = write(motor_portfolio(policies=4000, seed=seed))
        self.analyst = start()
        self.watch = Watch(self.analyst, self.chance)
        self._watch_fits()

    def _watch_fits(self):
        """Fits are drawn out, so that much happens during them, and each must then reach the project."""
        land = Fitted.put_in

        def slowly(recipe, dataset, progress, *more):
            for _ in range(20):
                sleep(0.005)
                progress.check()
            return run(recipe, dataset, progress, *more)

        def checked(fitted, project):
            changed = land(fitted, project)
            wanted = project.run(fitted.run_id) if fitted.is_refit else project.current(fitted.dataset)
            assert not wanted or changed.run(fitted.run_id).result.findings is fitted.result.findings
            return changed

        self.analyst.monkeypatch.setattr(gui.actions.fitting, "run", slowly)
        self.analyst.monkeypatch.setattr(Fitted, "put_in", checked)

    def trigger(self, menu, entry, file="saved.lossworks"):
        self.analyst.trigger(menu, entry, file)

    def remove(self, entry):
        self.watch.removing = True
        self.trigger("Edit", entry)
        self.watch.removing = False

    def open(self):
        if self.chance.random() < 0.5:
            self.trigger("File", "Open…", self.policies)
        else:
            self.analyst.space.tools.importing.open_sample(self.chance.choice(SAMPLES[1:]))

    def fit(self):
        space = self.analyst.space
        if not space.dataset:
            self.open()
            self.analyst.wait()
        if not space.form or self.chance.random() < 0.6:
            is_triangles = bool(space.dataset) and "Exposure" not in space.dataset.names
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
        if entries := list(space.navigator.lines):
            space.navigator.setCurrentItem(self.chance.choice(entries))
        for _ in range(self.chance.randrange(4)):
            self.trigger("View", "Next tab")

    def cancel(self):
        self.analyst.window.status.cancel.click()

    def delete(self):
        self.remove("Delete")

    def rename(self):
        name = f"Run {self.chance.randrange(5)}"
        self.analyst.monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (name, True))
        self.remove("Rename")

    def duplicate(self):
        self.trigger("Edit", "Duplicate")

    def refresh(self):
        self.trigger("Data", "Refresh all")

    def change_pattern(self):
        """Which the methods that follow a chain ladder must take up."""
        space = self.analyst.space
        if ladders := [run for run in space.state.project.runs if run.recipe.model == "chain_ladder"]:
            self.analyst.choose(self.chance.choice(ladders).name)
            if space.run and space.run.recipe.model == "chain_ladder":
                self.analyst.enter(space.form.basic, last=str(self.chance.randrange(4, 9)))
                self.trigger("Edit", "Fit")

    def save(self):
        self.trigger("File", "Save project")

    def autosave(self):
        self.analyst.space.tools.autosaving.timer.timeout.emit()

    def leave(self):
        self.trigger("File", "Open…" if Path("saved.lossworks").exists() else "New project")

    def undo(self):
        self.remove(self.chance.choice(("Undo", "Undo", "Redo")))

    def export(self):
        entry, file = self.chance.choice((("Export run to", "out.xlsx"), ("Write a report", "out.html")))
        self.trigger("File", entry, file)
        for dialog in self.analyst.window.findChildren(ReportDialog):
            dialog.accept()

    def close_during_a_fit(self):
        self.fit()
        self.analyst.qtbot.wait(self.chance.randrange(40))
        self._check_failures()
        self.analyst.finish()
        self.watch.forget()
        self.analyst = self.start()
        self.watch = Watch(self.analyst, self.chance)

    def _check_failures(self):
        """An export whose run is deleted or overtaken while it waits says so. Nothing else may fail."""
        failures = self.analyst.failures
        failures[:] = [
            text for text in failures if "no longer in the project" not in text and "out of date" not in text
        ]
        assert not failures and not self.watch.faults

    def check(self):
        """What is shown is the selected run, and that is what its recipe gives on its data."""
        self.analyst.wait()
        space = self.analyst.space
        self._check_failures()
        if space.state.path and not space.state.is_modified:
            assert contents(open_project(space.state.path, Progress())) == contents(space.state.project)
        assert space.dataset is None or space.dataset in space.state.project.datasets
        if space.run:
            assert space.run in space.state.project.runs and space.view.result is space.run.result
            is_current = space.form.shows(space.run.recipe) and not space.state.project.is_stale(space.run)
            assert space.view.stale.isVisible() != is_current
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
            self.rename: 2,
            self.duplicate: 1,
            self.change_pattern: 2,
            self.refresh: 1,
            self.save: 2,
            self.autosave: 1,
            self.leave: 1,
            self.close_during_a_fit: 0.5,
        }
        for action in self.chance.choices(list(weights), list(weights.values()), k=actions):
            self.done["while a job ran"] += bool(self.analyst.window.engine.queued)
            action()
            self.done[action.__name__] += 1
            self.analyst.qtbot.wait(self.chance.choice((1, 5, 30, 100)))
            if self.chance.random() < 0.2:
                self.check()
        self.check()

    def resting_megabytes(self):
        """With the project closed."""
        self.analyst.wait()
        while self.analyst.space.state.project.datasets:
            self.trigger("File", "New project")
            self.analyst.wait()
        self.watch.agreed_to_lose = None
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        release_memory()
        return psutil.Process().memory_info().rss / 1e6


def _figures(result):
    return [(metric.key, metric.value) for metric in result.findings.metrics if metric.key != "fit_seconds"]
