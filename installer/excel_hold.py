"""Holding a file open as Excel does, for the checks on Windows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Windows' own names and values.
DELETE = 0x10000
FILE_SHARE_READ = 1


@contextmanager
def held_by_excel(path: Path, in_cloud: bool = False) -> Iterator[None]:
    """Others may read it, but not write, rename or delete it. `in_cloud` is as for a workbook on OneDrive."""
    if sys.platform == "win32":
        import _winapi

        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        if in_cloud:
            access |= DELETE
        handle = _winapi.CreateFile(str(path), access, FILE_SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
    else:
        raise NotImplementedError("Only Windows lets a program keep others out of a file.")
