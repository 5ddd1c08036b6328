"""The open project, where it is saved, and its history for undo."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.core.files import Stamp
from engine.project.contents import Project

MOST_UNDOS = 50
Change = Callable[[Project], Project]
Landing = Callable[[Change], None]


class Session(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.project = Project()
        self._saved: Project | None = self.project
        self.path: Path | None = None
        # The version of the file that this window last read or wrote.
        self.stamp: Stamp | None = None
        self.past: list[Project] = []
        self.future: list[Project] = []
        self._undos = 0

    @property
    def is_modified(self) -> bool:
        return self.project is not self._saved

    def start(self, project: Project, path: Path | None = None, stamp: Stamp | None = None, saved: bool = True) -> None:
        """Begin a history of its own. Recovered work starts as not `saved`."""
        self.project = project
        self.past = []
        self.future = []
        self.mark_saved(project if saved else None, path, stamp)

    def mark_saved(self, project: Project | None, path: Path | None, stamp: Stamp | None) -> None:
        self._saved = project
        self.path = path
        self.stamp = stamp
        self.changed.emit()

    def change(self, project: Project) -> None:
        self.future = []
        self._advance(project)

    def _advance(self, project: Project) -> None:
        self.past = [*self.past[1 - MOST_UNDOS :], self.project]
        self.project = project
        self.changed.emit()

    def landing(self, undone_with_last: bool = False) -> Landing:
        """For a job that is asked for now, the way to make its change when it ends.

        What is undone meanwhile can still be redone, as the change is made to those projects too.
        """
        undos = self._undos

        def land(change: Change) -> None:
            project = change(self.project)
            if self._undos != undos or undone_with_last:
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
        self._undos += 1
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[Project], sink: list[Project]) -> None:
        if source:
            sink.append(self.project)
            self.project = source.pop()
            self.changed.emit()
