"""Refitting what is out of date, each run after those that it is built on."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.data.dataset import Dataset
from engine.project.contents import Run
from engine.project.priced_files import Repriced, reprice
from engine.project.refresh import (
    Redeveloped,
    Refreshed,
    carry_over,
    out_of_date_text,
    quick_to_refresh,
    redevelop,
    refresh,
    to_refresh,
)
from engine.project.unaffected import may_be_unaffected
from gui.dialogs import Answer, ask
from gui.engine_thread import Engine, Work
from gui.state import State


def follow_key(run_id: str) -> tuple[str, str]:
    """The key of the job that refreshes a run unasked."""
    return ("follow", run_id)


def refresh_key(run_id: str) -> tuple[str, str]:
    """The key of the job that refreshes a run at the user's wish."""
    return ("refresh", run_id)


class Refreshing:
    """There is one job for each run, so that a failure stops only what is built on that run."""

    def __init__(self, state: State, engine: Engine, parent: QWidget) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent

    def everything(self) -> None:
        """Refresh all that is out of date, quick or slow."""
        self.runs(self._state.project.runs)
        for dataset in self._state.project.datasets:
            self.data(dataset)
            self._submit_prices(dataset)

    def runs(self, runs: Sequence[Run]) -> None:
        """Refresh those of these that are out of date, after their sources."""
        for stale in to_refresh(self._state.project, runs):
            self._submit_data(stale.dataset)
            self._submit(stale, automatic=False)

    def data(self, dataset: Dataset) -> None:
        """Refresh the reserving runs behind its develop steps, and then those steps."""
        self.runs([source for _, source in self._state.project.develop_sources(dataset)])
        self._submit_data(dataset)

    def before_change(self, run: Run) -> None:
        """Stop refreshing towards a version of the run that is about to be replaced."""
        self._stop_following(self._state.project.dependants(run))

    def after_change(self, changed: Run) -> None:
        """Refresh the quick runs that are built on it. The slow ones stay marked."""
        self._follow(self._state.project.dependants(changed))

    def before_data_change(self, dataset: Dataset) -> None:
        """Stop refreshing towards a version of the data that is about to be replaced."""
        self._stop_following(self._state.project.runs_on(dataset))

    def after_data_change(self, dataset: Dataset) -> None:
        """Refresh the quick runs on it, and keep the fits that the change does not touch. The rest stay marked."""
        project = self._state.project
        runs = project.runs_on(dataset)
        self._follow(runs)
        for run in runs:
            if project.is_stale(run) and may_be_unaffected(run, project.current(dataset) or dataset):
                self._submit_carry_over(run)

    def is_refreshing(self, run: Run) -> bool:
        """Whether a refresh of it is under way, or waiting."""
        return self._engine.has(follow_key(run.id)) or self._engine.has(refresh_key(run.id))

    def agreed_first(self, runs: Sequence[Run]) -> bool:
        """Whether these runs are up to date, or will be for the next job, as the user agreed to refresh them."""
        reasons = out_of_date_text(self._state.project, runs)
        if not reasons:
            return True
        question = f"{reasons}\n\nOnly figures that are up to date are exported or scored. Refresh them and go on?"
        if ask(self._parent, "Out of date", question, Answer.Yes) == Answer.Cancel:
            return False
        self.runs(runs)
        return True

    def _follow(self, runs: Sequence[Run]) -> None:
        for stale in quick_to_refresh(self._state.project, runs):
            self._submit(stale, automatic=True)

    def _stop_following(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._engine.cancel_key(follow_key(run.id))

    def _submit(self, run: Run, automatic: bool) -> None:
        """An automatic refresh is part of the change that caused it: it comes next, and is undone with it."""
        title = f"Refreshing {run.name}"
        begin = partial(self._work_to_refresh, run)
        land = self._state.landing(undone_with_last=automatic)

        def done(refreshed: Refreshed) -> None:
            land(refreshed.put_in)
            if not automatic:
                self.after_change(run)

        if automatic:
            # A run that cannot take the change stays marked. It says why when the user refreshes it.
            self._engine.submit_in_turn(title, begin, done, refused=lambda _: None, key=follow_key(run.id), ahead=True)
        else:
            self._engine.submit_in_turn(title, begin, done, key=refresh_key(run.id), replaces=False)

    def _submit_carry_over(self, run: Run) -> None:
        if self.is_refreshing(run):
            return
        land = self._state.landing(undone_with_last=True)

        def begin() -> Work[Refreshed | None] | None:
            stale = self._due(run)
            return partial(carry_over, self._state.project, stale) if stale else None

        def done(carried: Refreshed | None) -> None:
            if carried:
                land(carried.put_in)
                self.after_change(run)

        self._engine.submit_in_turn(f"Checking {run.name}", begin, done, refused=lambda _: None, key=follow_key(run.id))

    def _work_to_refresh(self, run: Run) -> Work[Refreshed] | None:
        stale = self._due(run)
        return partial(refresh, self._state.project, stale) if stale else None

    def _due(self, run: Run) -> Run | None:
        """None if it needs no refresh any more, or if what it is built on could not be refreshed."""
        project = self._state.project
        stale = project.successor(run)
        if stale is None or not project.is_stale(stale):
            return None
        if any(project.is_stale(source) for source in project.sources(stale)):
            return None
        if project.outdated_patterns(project.current(stale.dataset) or stale.dataset):
            return None
        return stale

    def _submit_data(self, dataset: Dataset) -> None:
        state = self._state
        if not state.project.develop_sources(state.project.current(dataset) or dataset):
            return
        land = state.landing()

        def begin() -> Work[Redeveloped] | None:
            current = state.project.current(dataset)
            if current is None or not state.project.outdated_patterns(current):
                return None
            return partial(redevelop, state.project, current)

        def done(redeveloped: Redeveloped) -> None:
            land(redeveloped.put_in)
            self.after_data_change(dataset)

        self._engine.submit_in_turn(f"Developing {dataset.name}", begin, done)

    def _submit_prices(self, dataset: Dataset) -> None:
        """Score a file again, if its run has changed by the time that the job's turn comes."""
        state = self._state
        if state.project.scoring_of(dataset) is None:
            return
        land = state.landing()

        def begin() -> Work[Repriced] | None:
            project = state.project
            current = project.current(dataset)
            scoring = project.scoring_of(dataset)
            run = project.run(scoring.run) if scoring else None
            if current and scoring and run and project.is_out_of_date(current) and not project.is_stale(run):
                return partial(reprice, current, run, scoring.unseen)
            return None

        def done(repriced: Repriced) -> None:
            land(repriced.put_in)
            self.after_data_change(dataset)

        self._engine.submit_in_turn(f"Scoring {dataset.source.file_name}", begin, done)
