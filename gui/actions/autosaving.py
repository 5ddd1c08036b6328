"""Keeping a copy of unsaved work, for after a crash."""

from functools import partial

from PySide6.QtCore import QTimer

from engine.core.errors import InputError
from engine.project.archive import save_project
from gui.engine_thread import Engine, Work
from gui.recovery import Autosave
from gui.state import State

AUTOSAVE_AFTER_MS = 20_000


class Autosaving:
    """Writes the copy a while after a change, and removes it once the work is saved or discarded."""

    def __init__(self, state: State, engine: Engine) -> None:
        self._state = state
        self._engine = engine
        self.autosave = Autosave()
        self.timer = QTimer(state, singleShot=True, interval=AUTOSAVE_AFTER_MS)
        self.timer.timeout.connect(self._write)
        state.changed.connect(self._schedule)

    def take_over(self, recovered: Autosave) -> None:
        """A recovered file becomes this window's autosave, so it lasts until the work is saved or discarded."""
        self.stop()
        self.autosave = recovered

    def stop(self) -> None:
        """Remove the copy, and give up its lock."""
        self.timer.stop()
        self.autosave.clear()
        self.autosave.release()

    def _schedule(self) -> None:
        if not self._state.is_modified:
            self.autosave.clear()
        elif not self.timer.isActive():
            self.timer.start()

    def _write(self) -> None:
        state = self._state
        autosave = self.autosave

        def begin() -> Work[None] | None:
            if not state.is_modified or not state.project.datasets:
                return None
            return partial(save_project, state.project, autosave.path)

        def done(_: None) -> None:
            # The work was saved or discarded while this was being written.
            if autosave is not self.autosave or not state.is_modified:
                autosave.clear()

        def refused(error: InputError) -> None:
            self._engine.remarked.emit(str(error))

        self._engine.submit_save("Autosaving", begin, done, refused)
