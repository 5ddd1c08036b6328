"""Refitting what is out of date, each run after those that it is built on."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.project.contents import Run
from engine.project.refresh import (
    Redeveloped,
    Refreshed,
    out_of_date_text,
    quick_dependants,
    redevelop,
    refresh,
    to_refresh,
)
from gui.dialogs import Answer, ask
from gui.engine_thread import Engine
from gui.session import Session


class Refresher:
    """There is one job for each run, so that a failure stops only what is built on that run."""

    def __init__(self, session: Session, engine: Engine) -> None:
        self.session = session
        self.engine = engine

    def everything(self) -> None:
        self.runs(self.session.project.runs)
        for dataset in self.session.project.datasets:
            self.data(dataset)

    def runs(self, runs: Sequence[Run]) -> None:
        """Those of these that are out of date, after their sources."""
        for stale in to_refresh(self.session.project, runs):
            self._submit_data(stale.dataset)
            self._submit(stale, automatic=False)

    def data(self, dataset: Dataset) -> None:
        """The reserving runs behind its develop steps, and then those steps."""
        self.runs([source for _, source in self.session.project.develop_sources(dataset)])
        self._submit_data(dataset)

    def after_change(self, changed: Run) -> None:
        """The quick runs that are built on it. The slow ones stay marked."""
        project = self.session.project
        for stale in to_refresh(project, quick_dependants(project, changed)):
            self._submit(stale, automatic=True)

    def before_change(self, run: Run) -> None:
        """Stop refreshing towards a version of the run that is about to be replaced."""
        for later in self.session.project.dependants(run):
            self.engine.cancel_key(("follow", later.id))

    def agreed_first(self, parent: QWidget, runs: Sequence[Run]) -> bool:
        """Whether these runs are up to date, or will be for the next job, as the user agreed to refresh them."""
        if text := out_of_date_text(self.session.project, runs):
            question = f"{text}\n\nOnly figures that are up to date are exported or scored. Refresh them and go on?"
            if ask(parent, "Out of date", question, Answer.Yes) == Answer.Cancel:
                return False
            self.runs(runs)
        return True

    def _submit(self, run: Run, automatic: bool) -> None:
        """An automatic refresh is part of the change that caused it: it comes next, and is undone with it."""
        land = self.session.landing(undone_with_last=automatic)

        def begin() -> Callable[[Progress], Refreshed] | None:
            project = self.session.project
            stale = project.successor(run)
            if stale is None or not project.is_stale(stale) or any(map(project.is_stale, project.sources(stale))):
                return None
            if project.outdated_patterns(project.current(stale.dataset) or stale.dataset):
                return None
            return partial(refresh, project, stale)

        def done(refreshed: Refreshed) -> None:
            land(refreshed.put_in)
            if not automatic:
                self.after_change(run)

        title = f"Refreshing {run.name}"
        if automatic:
            # A run that cannot take the change stays marked. It says why when the user refreshes it.
            self.engine.submit_in_turn(title, begin, done, lambda _: None, key=("follow", run.id), ahead=True)
        else:
            self.engine.submit_in_turn(title, begin, done)

    def _submit_data(self, dataset: Dataset) -> None:
        if not self.session.project.develop_sources(self.session.project.current(dataset) or dataset):
            return
        land = self.session.landing()

        def begin() -> Callable[[Progress], Redeveloped] | None:
            project = self.session.project
            current = project.current(dataset)
            if current is None or not project.outdated_patterns(current):
                return None
            return partial(redevelop, project, current)

        self.engine.submit_in_turn(f"Developing {dataset.name}", begin, lambda developed: land(developed.put_in))
