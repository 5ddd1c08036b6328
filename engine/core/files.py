"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from engine.core.errors import InputError


@dataclass(frozen=True)
class Stamp:
    """Tells one version of a file from another."""

    modified: int
    size: int
    inode: int


def stamp_of(path: Path) -> Stamp | None:
    """None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(modified=status.st_mtime_ns, size=status.st_size, inode=status.st_ino)


def _is_read_only(path: Path) -> bool:
    # The mode is read too, as the system lets an administrator write anything.
    marked = not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return marked or not os.access(path, os.W_OK)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream to a draft beside `path`, which takes its place only once it is whole."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        # Renaming over a file needs no right to write to it.
        if target.exists() and _is_read_only(target):
            raise InputError(f"{path} is read-only, and is unchanged. Choose another name, or make it writable.")
        try:
            with draft.open("wb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Any earlier file of that name is unchanged. "
            "Close it if another program has it open, free some space, or choose another folder."
        ) from error
