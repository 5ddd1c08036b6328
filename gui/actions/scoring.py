"""Pricing a new file with a fitted model or a tariff."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.core.recipe import Source
from engine.project.contents import Run
from engine.project.priced_files import PricedFile, price_file
from engine.project.refresh import current_runs
from engine.score import Unseen
from gui.actions.refreshing import Refreshing
from gui.dialogs import ask_open
from gui.engine_thread import Engine, Work
from gui.forms.unseen_dialog import UnseenDialog
from gui.state import State


class Scoring:
    """The scored rows become a data set of the project."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def score(self) -> None:
        """Ask for a file. If it has levels that the selected run never met, ask how to price them."""
        chosen = self._state.run
        if chosen is None or not self._refreshing.agreed_first([chosen]):
            return
        paths = ask_open(self._parent, f"Score a file with {chosen.name}")
        if not paths:
            return
        source = Source(path=str(paths[0].absolute()))
        land = self._state.landing()

        def keep(priced: PricedFile) -> None:
            land(priced.put_in)
            self._state.select(priced.dataset_in(self._state.project))

        def ask_about_unseen(priced: PricedFile) -> None:
            model = priced.run.result.fitted
            if not priced.scores.unseen_levels or model is None:
                keep(priced)
                return
            dialog = UnseenDialog(self._parent, model, priced.scores.unseen_levels)
            dialog.accepted.connect(lambda: self._submit(chosen, source, dialog.unseen(), keep))
            dialog.open()

        self._submit(chosen, source, Unseen(), ask_about_unseen)

    def _submit(self, chosen: Run, source: Source, unseen: Unseen, done: Callable[[PricedFile], None]) -> None:
        def begin() -> Work[PricedFile]:
            (run,) = current_runs(self._state.project, [chosen])
            return partial(price_file, run, source, unseen)

        self._engine.submit_in_turn(f"Scoring {source.file_name}", begin, done)
