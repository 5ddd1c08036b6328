"""The open project, where it is saved, and its history for undo."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.core.files import Stamp
from engine.project.contents import Project

MOST_UNDOS = 50
Change = Callable[[Project], Project]
Landing = Callable[[Change], None]


def _step_between(before: Project, after: Project) -> str:
    """What was done, in a few words, if that can be told. Runs come in the order that they build on each other."""
    if added := [run for run in after.runs if before.run(run.id) is None]:
        return f"adding {added[-1].name}"
    if opened := [dataset for dataset in after.datasets if before.current(dataset) is None]:
        return f"adding {opened[-1].name}"
    if closed := [dataset for dataset in before.datasets if after.current(dataset) is None]:
        return f"deleting {closed[0].name}"
    if deleted := [run for run in before.runs if after.run(run.id) is None]:
        return f"deleting {deleted[0].name}"
    if prepared := [dataset for dataset in after.datasets if before.current(dataset) is not dataset]:
        return f"the change to {prepared[0].name}"
    if changed := [run for run in after.runs if before.run(run.id) is not run]:
        return f"the change to {changed[0].name}"
    return ""


class History(QObject):
    """Projects are immutable, so undo and redo are two lists of them."""

    changed = Signal()
    # This project is about to be left for another.
    restarting = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.project = Project()
        self.path: Path | None = None
        # The version of the file that this window last read or wrote.
        self.stamp: Stamp | None = None
        self.past: list[Project] = []
        self.future: list[Project] = []
        self._saved: Project | None = self.project
        self._undo_count = 0

    @property
    def is_modified(self) -> bool:
        """Whether the project differs from its file."""
        return self.project is not self._saved

    @property
    def to_undo(self) -> str:
        """The step that Undo would take back."""
        return _step_between(self.past[-1], self.project) if self.past else ""

    @property
    def to_redo(self) -> str:
        """The step that Redo would make again."""
        return _step_between(self.project, self.future[-1]) if self.future else ""

    def start(self, project: Project, path: Path | None = None, stamp: Stamp | None = None, saved: bool = True) -> None:
        """Begin a new history. Recovered work starts as not `saved`."""
        self.restarting.emit()
        self.project = project
        self.past = []
        self.future = []
        self.mark_saved(project if saved else None, path, stamp)

    def mark_saved(self, project: Project | None, path: Path | None, stamp: Stamp | None) -> None:
        """Note what the file holds, which may be an earlier project than the present one."""
        self._saved = project
        self.path = path
        self.stamp = stamp
        self.changed.emit()

    def change(self, project: Project) -> None:
        """Make one step that can be undone."""
        self.future = []
        self._advance(project)

    def landing(self, undone_with_last: bool = False) -> Landing:
        """For a job that is asked for now, the way to make its change when it ends.

        What is undone meanwhile can still be redone, as the change is made to those projects too.
        """
        undo_count_when_asked = self._undo_count

        def land(change: Change) -> None:
            project = change(self.project)
            if self._undo_count != undo_count_when_asked or undone_with_last:
                self.future = [change(undone) for undone in self.future]
            elif project is not self.project:
                self.future = []
            if project is self.project:
                return
            if undone_with_last:
                self.project = project
                self.changed.emit()
            else:
                self._advance(project)

        return land

    def undo(self) -> None:
        """Go back one step, if there is one."""
        self._undo_count += 1
        self._move(source=self.past, sink=self.future)

    def redo(self) -> None:
        """Make again the step that was last undone."""
        self._move(source=self.future, sink=self.past)

    def _advance(self, project: Project) -> None:
        self.past = [*self.past, self.project][-MOST_UNDOS:]
        self.project = project
        self.changed.emit()

    def _move(self, source: list[Project], sink: list[Project]) -> None:
        if source:
            sink.append(self.project)
            self.project = source.pop()
            self.changed.emit()
