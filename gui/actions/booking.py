"""Booking a close, which freezes its figures in the project."""

from PySide6.QtWidgets import QWidget

from engine.core.progress import Progress
from engine.core.results import Check
from engine.project.closes import booked_before, with_booked
from engine.project.contents import Project
from engine.project.refresh import current_runs
from gui.actions.refreshing import Refreshing
from gui.dialogs import Answer, ask
from gui.engine_thread import Engine, Work
from gui.state import State

TITLE = "Book this close"
MOST_NAMED_CHECKS = 8


def _open_checks(checks: list[Check]) -> str:
    lines = [f"•  {check.heading}" for check in checks[:MOST_NAMED_CHECKS]]
    if len(checks) > MOST_NAMED_CHECKS:
        lines.append(f"Summary lists all {len(checks):,}.")
    return "\n".join(["Checks that are still open:", *lines])


class Booking:
    """It waits its turn, so that an edit which is still being fitted is booked too."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def book(self) -> None:
        """Book the selected run, once the analyst has seen the figure and agreed."""
        state = self._state
        run = state.run
        if run is None or not self._refreshing.agreed_first([run]):
            return

        def begin() -> Work[Project]:
            project = state.project

            def checked(_: Progress) -> Project:
                (current,) = current_runs(project, [run])
                return with_booked(project, current)

            return checked

        self._engine.submit_in_turn(TITLE, begin, lambda _: self._confirm(run.id))

    def _confirm(self, run_id: str) -> None:
        run = self._state.project.run(run_id)
        if run is None or run.result.close is None:
            return
        close = run.result.close
        question = f"Book a reserve of {close.reserve:,.0f} at {close.when}? The next close will open with it."
        if earlier := booked_before(self._state.project, run):
            question += (
                f"\n\nIt supersedes the {earlier.reserve:,.0f} booked on {earlier.booked_on}, which stays on record."
            )
        if checks := run.result.findings.checks:
            question += f"\n\n{_open_checks(checks)}"
        if ask(self._parent, TITLE, question, Answer.Yes) == Answer.Yes:
            self._state.change(with_booked(self._state.project, run))
