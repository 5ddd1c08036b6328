"""Bringing new data to existing work: other import settings, next quarter's file, reruns and scoring."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.data.dataset import Dataset
from engine.data.load import counterpart
from engine.prepare.replay import with_steps
from engine.progress import Progress
from engine.project.contents import Run
from engine.recipe import PLACE, Source
from engine.run import Result, is_reserving, rerun
from engine.score import Scores, Unseen, read_new_file, score
from gui.dialogs import ask_open
from gui.forms.import_dialog import ImportDialog
from gui.forms.unseen_dialog import UnseenDialog

if TYPE_CHECKING:
    from gui.workspace import Workspace


class Refreshing:
    def __init__(self, space: "Workspace") -> None:
        self.space, self.session, self.engine = space, space.session, space.engine

    def import_settings(self, source: Source, dataset: Dataset | None = None) -> None:
        """Without a data set, the file could not be opened as it stood."""
        dialog = ImportDialog(self.space, source, self.engine)

        def use() -> None:
            raw = dialog.dataset
            assert raw is not None
            if dataset is None:
                self.space.files.add([raw])
            else:
                self.engine.submit(
                    "Preparing the data", lambda progress: with_steps(dataset, dataset.steps, progress, raw), self._put
                )

        dialog.accepted.connect(use)
        dialog.open()

    def _put(self, dataset: Dataset) -> None:
        if self.session.project.current(dataset):
            self.session.change(self.session.project.with_data(dataset))

    def replace_data(self) -> None:
        dataset = self.space.dataset
        if dataset is None or not (paths := ask_open(self.space, f"Replace {dataset.name} with")):
            return
        steps, known = [dict(step) for step in dataset.steps if step.get("role") != "prior"], list[Dataset]()
        attached = dataset.preparation.attached if dataset.preparation else ()
        moved: dict[int, tuple[Dataset, Path]] = {}
        for at, step in enumerate(steps):
            place = [step.get(name) for name in PLACE]
            if old := next((own for own in attached if [getattr(own.source, name) for name in PLACE] == place), None):
                # What came from the same workbook comes from its replacement.
                others = (
                    paths
                    if old.source.path == dataset.source.path
                    else ask_open(self.space, f"Replace {old.name} with")
                )
                if not others:
                    return
                moved[at] = old, others[0].absolute()
        reserved = any(is_reserving(own.recipe.model) for own in self.session.project.results_on(dataset))

        def read(progress: Progress) -> Dataset:
            for at, (old, path) in moved.items():
                known.append(counterpart(old, path, progress))
                steps[at] = {name: own for name, own in steps[at].items() if name not in PLACE} | known[-1].source.place
            if reserved and all(step["kind"] == "pair" for step in steps):
                place = dataset.source.place
                steps.append({"kind": "pair", "role": "prior"} | place)
                known.append(replace(dataset.raw, source=Source(**place)))
            return with_steps(dataset, steps, progress, counterpart(dataset, paths[0].absolute(), progress), known)

        def done(new: Dataset) -> None:
            self._put(new)
            self.rerun()

        self.engine.submit(f"Opening {paths[0].name}", read, done)

    def rerun(self) -> None:
        """One job for each stale run, so that one failure does not stop the others."""
        project = self.session.project
        for run in filter(project.is_stale, project.runs):
            if dataset := project.current(run.dataset):
                self.engine.submit(
                    f"Rerunning {run.result.name}",
                    partial(rerun, run.result, dataset),
                    partial(self._rerun, run),
                    key=("run", run.colour),
                )

    def _rerun(self, run: Run, outcome: tuple[Dataset, Result]) -> None:
        if current := self.session.project.successor(run):
            self.session.change(self.session.project.with_run(*outcome, current))

    def score(self) -> None:
        run = self.space.run
        if run is None or not (paths := ask_open(self.space, f"Score a file with {run.result.name}")):
            return

        def submit(unseen: Unseen | None) -> None:
            def work(progress: Progress) -> Scores:
                new = read_new_file(Source(path=str(paths[0].absolute())), run.result, progress)
                return score(run.dataset, run.result, new, unseen or Unseen(), progress)

            self.engine.submit(f"Scoring {paths[0].name}", work, keep if unseen else ask)

        def ask(scores: Scores) -> None:
            if not scores.strangers or run.result.fitted is None:
                keep(scores)
                return
            dialog = UnseenDialog(self.space, run.result.fitted, scores.strangers)
            dialog.accepted.connect(lambda: submit(dialog.unseen()))
            dialog.open()

        def keep(scores: Scores) -> None:
            self.space.files.add([scores.dataset])

        submit(None)
