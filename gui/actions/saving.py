"""Saving the project, and asking before work is left behind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from engine.core.errors import InputError
from engine.core.files import FileInUse, Stamp, stamp_of
from engine.core.progress import Progress
from engine.project.archive import save_project
from engine.project.contents import Project
from gui.dialogs import Answer, ask, ask_save
from gui.engine_thread import Engine, Work
from gui.file_in_use import offer_another_name
from gui.recent import remember, remember_run
from gui.state import State

PROJECT_SUFFIX = ".lossworks"
LOCK_WAIT_MS = 10_000
Then = Callable[[], object]


class ChangedElsewhere(InputError):
    """The file holds work that this window has not seen."""


def _write(project: Project, path: Path, seen: Stamp | None, progress: Progress) -> Stamp | None:
    """Save over the version that was `seen`, or over any if that is None."""
    target = path.resolve()
    # Without the lock, two windows could both find the file unchanged and then both write it.
    lock = QLockFile(str(target.with_name(f".{target.name}.lock")))
    if not lock.tryLock(LOCK_WAIT_MS) and lock.error() == QLockFile.LockError.LockFailedError:
        raise InputError(f"Another window is saving {path.name}. Save again when it has finished.")
    try:
        if seen and stamp_of(path) not in (seen, None):
            raise ChangedElsewhere(path.name)
        save_project(project, path, progress)
        return stamp_of(path)
    finally:
        lock.unlock()


class Saving:
    """A save never waits behind a fit, and never erases another window's save unasked."""

    def __init__(self, state: State, engine: Engine, parent: QWidget) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        # Where the latest save is going, and what waits for it.
        self._target: Path | None = None
        self._then: Then | None = None

    @property
    def is_saving(self) -> bool:
        """Whether a save that the user asked for has yet to end."""
        return self._engine.has(self)

    def save(self, under_new_name: bool = False, then: Then | None = None) -> None:
        """`then` follows only a save that succeeds."""
        path = self._target if self.is_saving else self._state.path
        if under_new_name or path is None:
            name = path.stem if path else self._suggested_name()
            path = ask_save(self._parent, "Save project", name, {PROJECT_SUFFIX: "Lossworks project"})
        if path:
            self._submit(path, then)

    def _suggested_name(self) -> str:
        datasets = self._state.project.datasets
        return Path(datasets[0].source.path).stem if datasets else "Untitled"

    def _submit(self, path: Path, then: Then | None, overwrite: bool = False) -> None:
        state = self._state
        project = state.project
        title = f"Saving {path.name}"
        if state.run:
            remember_run(state.run.id)

        def begin() -> Work[Stamp | None]:
            is_open_here = state.path is not None and state.path.resolve() == path.resolve()
            seen = state.stamp if is_open_here and not overwrite else None
            return partial(_write, project, path, seen)

        def saved(stamp: Stamp | None) -> None:
            remember(path)
            state.mark_saved(project, path, stamp)
            if self._then and not self.is_saving:
                go_on = self._take_then()
                go_on()

        def refused(error: InputError) -> None:
            if isinstance(error, ChangedElsewhere):
                self._ask_about_other_version(path, self._take_then())
            elif isinstance(error, FileInUse):
                offer_another_name(self._parent, error, partial(self._submit, then=self._take_then()))
            else:
                self._engine.fail(title, str(error))

        self._target = path
        self._then = then
        self._engine.submit_save(title, begin, saved, refused, key=self)

    def _take_then(self) -> Then:
        then = self._then or (lambda: None)
        self._then = None
        return then

    def _ask_about_other_version(self, path: Path, then: Then) -> None:
        text = (
            f"Another window or program has saved {path.name} since this window opened or saved it.\n\n"
            "Save under another name to keep both. Replacing the file erases the other's changes."
        )
        box = QMessageBox(QMessageBox.Icon.Warning, "Changed elsewhere", text, Answer.Cancel, self._parent)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        keep_both = box.addButton("Save as…", QMessageBox.ButtonRole.AcceptRole)
        keep_both.clicked.connect(lambda: self.save(under_new_name=True, then=then))
        overwrite = box.addButton("Replace", QMessageBox.ButtonRole.DestructiveRole)
        overwrite.clicked.connect(lambda: self._submit(path, then, overwrite=True))
        box.setDefaultButton(keep_both)
        box.open()

    def may_leave(self, then: Then, discarded: Project | None = None) -> bool:
        """Whether the project can be dropped now. If a save must end first, `then` follows it.

        The user has already agreed to lose `discarded`.
        """
        if self.is_saving:
            self._then = then
            return False
        project = self._state.project
        unfinished = self._engine.unfinished_work
        running = f"{unfinished[0].title} has not finished." if unfinished else ""
        if self._state.is_modified and project.datasets and project is not discarded:
            text = f"{running} Save the changes to this project?".strip()
            answer = ask(self._parent, "Unsaved work", text, Answer.Save | Answer.Discard)
            if answer == Answer.Save:
                self.save(then=then)
            return answer == Answer.Discard
        if unfinished:
            return ask(self._parent, "Unfinished work", f"{running} Discard it?", Answer.Discard) == Answer.Discard
        return True
