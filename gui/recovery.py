"""Autosaving unsaved work, and finding what a crash left behind."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QStandardPaths


def app_folder(name: str) -> Path:
    """A folder among the app's local data, which only this user can read."""
    folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Autosave:
    """One window's autosave. Its lock tells other windows that the file is not abandoned."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or app_folder("autosave") / f"{uuid4().hex}.lossworks"
        self._lock = QLockFile(f"{self.path}.lock")
        # Age decides nothing, as the system protects a lock that is held. Qt would otherwise go by the process id,
        # which on Windows a new window may be given again after a restart.
        self._lock.setStaleLockTime(1)
        self.is_ours = self._lock.tryLock(0)

    def clear(self) -> None:
        """Remove the file, if it is there."""
        # On Windows a virus scanner may have it open.
        with suppress(OSError):
            self.path.unlink()

    def release(self) -> None:
        """Give up the lock."""
        self._lock.unlock()


def abandoned() -> list[Path]:
    """The autosaves that no window holds, newest first."""
    found = []
    for path in app_folder("autosave").glob("*.lossworks"):
        autosave = Autosave(path)
        if autosave.is_ours:
            autosave.release()
            found.append(path)
    return sorted(found, key=lambda path: -path.stat().st_mtime)
