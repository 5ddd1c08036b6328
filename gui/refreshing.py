"""Bringing new data to existing work: other import settings, next quarter's file, and scoring."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.core.progress import Progress
from engine.core.recipe import PLACE, Source
from engine.data.dataset import Dataset
from engine.data.load import counterpart
from engine.prepare.replay import with_steps
from engine.project.refresh import current_runs
from engine.run import is_reserving
from engine.score import Scores, Unseen, read_new_file, score
from gui.dialogs import ask_open
from gui.engine_thread import Work
from gui.forms.import_dialog import ImportDialog
from gui.forms.unseen_dialog import UnseenDialog

if TYPE_CHECKING:
    from gui.workspace import Workspace


class Refreshing:
    def __init__(self, space: "Workspace") -> None:
        self.space = space
        self.session = space.session
        self.engine = space.engine

    def import_settings(self, source: Source, dataset: Dataset | None = None) -> None:
        """Without a data set, the file could not be opened as it stood."""
        dialog = ImportDialog(self.space, source, self.engine)

        def use() -> None:
            raw = dialog.dataset
            assert raw is not None
            if dataset is None:
                self.space.files.add([raw])
            else:
                self._put(
                    "Preparing the data", dataset, lambda progress: with_steps(dataset, dataset.steps, progress, raw)
                )

        dialog.accepted.connect(use)
        dialog.open()

    def _put(self, title: str, dataset: Dataset, work: Work[Dataset], then: Callable[[], object] | None = None) -> None:
        """Put a new version in the place of a data set, unless that would erase a step that was made meanwhile."""
        land = self.session.landing()

        def done(new: Dataset) -> None:
            current = self.session.project.current(dataset)
            land(lambda project: project.with_data(new) if project.current(dataset) is dataset else project)
            if current is dataset and then:
                then()
            elif current not in (dataset, None):
                self.engine.failed.emit(title, f"{dataset.name} was changed meanwhile, and is kept. Try again.", "")

        self.engine.submit_in_turn(title, lambda: work, done)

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

        self._put(f"Opening {paths[0].name}", dataset, read, then=self.space.refresher.everything)

    def score(self) -> None:
        chosen = self.space.run
        if chosen is None or not self.space.refresher.agreed_first(self.space, [chosen]):
            return
        if not (paths := ask_open(self.space, f"Score a file with {chosen.name}")):
            return
        land = self.session.landing()

        def submit(unseen: Unseen | None) -> None:
            def begin() -> Work[Scores]:
                (run,) = current_runs(self.session.project, [chosen])

                def work(progress: Progress) -> Scores:
                    new = read_new_file(Source(path=str(paths[0].absolute())), run.result, progress)
                    return score(run.dataset, run.result, new, unseen or Unseen(), progress)

                return work

            self.engine.submit_in_turn(f"Scoring {paths[0].name}", begin, keep if unseen else ask)

        def ask(scores: Scores) -> None:
            run = self.session.project.successor(chosen) or chosen
            if not scores.strangers or run.result.fitted is None:
                keep(scores)
                return
            dialog = UnseenDialog(self.space, run.result.fitted, scores.strangers)
            dialog.accepted.connect(lambda: submit(dialog.unseen()))
            dialog.open()

        def keep(scores: Scores) -> None:
            self.space.files.add([scores.dataset], land=land)

        submit(None)
