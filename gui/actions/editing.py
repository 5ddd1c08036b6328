"""Duplicating, renaming and deleting what is selected."""

from PySide6.QtWidgets import QInputDialog, QWidget

from engine.core.errors import counted, listing
from engine.data.dataset import Dataset
from engine.project.contents import Run
from engine.project.peril_runs import with_model_in_use
from gui.actions.refreshing import Refreshing
from gui.dialogs import Answer, ask
from gui.state import State


class Editing:
    """Each of these is one step to undo."""

    def __init__(self, state: State, parent: QWidget, refreshing: Refreshing) -> None:
        self._refreshing = refreshing
        self._state = state
        self._parent = parent

    def duplicate(self) -> None:
        """Copy the selected run with its links, and select the copy."""
        state = self._state
        if run := state.run:
            state.change(state.project.with_run(run.dataset, run.result, links=run.links))
            state.select(state.project.runs[-1])

    def use_in_review(self) -> None:
        """Build the risk premium on the selected run, in the place of its peril's other model."""
        if run := self._state.run:
            self._state.change(with_model_in_use(self._state.project, run))
            self._refreshing.after_change(run)

    def rename(self) -> None:
        """Ask for the selected run's new name."""
        state = self._state
        selected = state.run
        if selected is None:
            return
        name, accepted = QInputDialog.getText(self._parent, "Rename run", "Name", text=selected.name)
        # A fit may have ended while the dialog was open.
        run = state.project.successor(selected)
        if run and accepted and name.strip():
            state.change(state.project.with_run(run.dataset, run.result.named(name.strip()), run))

    def delete(self) -> None:
        """Drop the draft if there is one, or else the selected run or data set."""
        state = self._state
        entry = state.run or state.dataset
        if state.draft:
            state.select(state.dataset)
        elif entry and self._may_delete(entry):
            state.change(state.project.without(entry))

    def _may_delete(self, entry: Dataset | Run) -> bool:
        """Ask when more than the entry itself is touched."""
        project = self._state.project
        if isinstance(entry, Dataset):
            touched = project.runs_on(entry)
            question = f"Delete {entry.name} and its {counted(len(touched), 'run')}?"
        else:
            touched = project.dependants(entry)
            names = listing(run.name for run in touched)
            question = f"Delete {entry.name}? What is built on it keeps a copy, which no longer changes: {names}."
        return not touched or ask(self._parent, "Delete", question, Answer.Yes) != Answer.Cancel
