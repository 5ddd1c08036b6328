"""Autosaving unsaved work, and finding what a crash left behind."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QStandardPaths


def own_folder(name: str) -> Path:
    folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Autosave:
    """One window's autosave. Its lock tells other windows that the file is not abandoned."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or own_folder("autosave") / f"{uuid4().hex}.lossworks"
        self._lock = QLockFile(f"{self.path}.lock")
        self._lock.setStaleLockTime(0)
        self.is_ours = self._lock.tryLock(0)

    def clear(self) -> None:
        # On Windows a virus scanner may have it open.
        with suppress(OSError):
            self.path.unlink()

    def release(self) -> None:
        self._lock.unlock()


def abandoned() -> list[Path]:
    """Newest first."""
    found = []
    for path in own_folder("autosave").glob("*.lossworks"):
        if (autosave := Autosave(path)).is_ours:
            autosave.release()
            found.append(path)
    return sorted(found, key=lambda path: -path.stat().st_mtime)
