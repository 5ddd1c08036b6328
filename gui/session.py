"""The open project, where it is saved, and its history for undo."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.project.contents import Project

MOST_UNDOS = 50


class Session(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.project = self._saved = Project()
        self.path: Path | None = None
        self.past: list[Project] = []
        self.future: list[Project] = []

    @property
    def is_modified(self) -> bool:
        return self.project is not self._saved

    def start(self, project: Project, path: Path | None) -> None:
        self.project, self.past, self.future = project, [], []
        self.mark_saved(project, path)

    def mark_saved(self, project: Project, path: Path | None) -> None:
        self._saved, self.path = project, path
        self.changed.emit()

    def change(self, project: Project) -> None:
        self.past, self.future = [*self.past[1 - MOST_UNDOS :], self.project], []
        self.project = project
        self.changed.emit()

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[Project], sink: list[Project]) -> None:
        if source:
            sink.append(self.project)
            self.project = source.pop()
            self.changed.emit()
