"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from engine.core.errors import InputError

# What Windows, and a Windows share seen from another system, answer for a file that a program is holding.
HELD = (errno.EACCES, errno.EBUSY)


class FileInUse(InputError):
    """Another program holds the file that was to be replaced, as Excel does each workbook that it has open."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is open in Excel or another program, and is unchanged. "
            f'Close it there, or choose another name, such as "{free_name(path)}".'
        )
        self.path = path


def free_name(path: Path) -> Path:
    """The first of "Name (2)", "Name (3)" and so on that no file beside it has."""
    stem = re.sub(r" \(\d\d?\)$", "", path.stem)
    names = (path.with_name(f"{stem} ({copy}){path.suffix}") for copy in count(2))
    return next(name for name in names if not name.exists())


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
def _unless_held(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in HELD and path.is_file():
            raise FileInUse(path) from error
        raise


def require_replaceable(path: Path) -> None:
    """Refuse a file that is read-only or in use, before any work is spent on what would replace it."""
    # Any other fault is reported by the write itself.
    with suppress(OSError):
        if not path.is_file():
            return
        # Renaming over a file needs no right to write to it.
        if _is_read_only(path):
            raise InputError(f"{path} is read-only, and is unchanged. Choose another name, or make it writable.")
        with _unless_held(path):
            path.open("r+b").close()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream to a draft beside `path`, which takes its place only once it is whole."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    require_replaceable(path)
    try:
        try:
            with draft.open("wb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            with _unless_held(path):
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Any earlier file of that name is unchanged. "
            "Free some space, or choose another folder."
        ) from error
