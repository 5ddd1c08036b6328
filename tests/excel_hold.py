"""A file that is open in Excel. Off Windows, where no program can hold one, its refusals are imitated."""

import errno
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from installer.excel_hold import held_by_excel


@contextmanager
def open_in_excel(name, in_cloud=False):
    held = Path(name).resolve()
    if sys.platform == "win32":
        with held_by_excel(held, in_cloud):
            yield
        return
    real_open = Path.open
    real_replace = Path.replace

    def refuse(path):
        if Path(path).resolve() == held:
            raise PermissionError(errno.EACCES, "Permission denied")

    def guarded_open(path, mode="r", *others, **options):
        if set(mode) & set("wa+"):
            refuse(path)
        return real_open(path, mode, *others, **options)

    def guarded_replace(path, target):
        refuse(target)
        return real_replace(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", guarded_open)
        patch.setattr(Path, "replace", guarded_replace)
        yield
