"""The kernels that a package holds ready compiled. `python -m installer.kernel_store FOLDER` compiles them.

Left alone, numba would tie them to one processor, to the folder of their source and to the program that compiled them.
"""

import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

FOLDER_VARIABLE = "LOSSWORKS_KERNELS"


def keep_kernels_in(folder: Path) -> None:
    """Call this before numba is imported."""
    os.environ[FOLDER_VARIABLE] = str(folder)
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "installer.kernel_store.Locator"
    os.environ["NUMBA_CPU_NAME"] = "generic"


def use_packaged_kernels(packaged: Path, cache: Path) -> None:
    """Work on the user's own copy, as numba must be able to add to it. Each build has a folder of its own."""
    (build,) = packaged.iterdir()
    copy = cache / build.name
    if not copy.exists():
        draft = cache / uuid4().hex
        # Another Lossworks may be making the same copy.
        with suppress(OSError):
            shutil.copytree(build, draft)
            draft.rename(copy)
        shutil.rmtree(draft, ignore_errors=True)
    keep_kernels_in(copy if copy.exists() else build)


class Locator:
    """What numba asks of a cache locator."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return os.environ[FOLDER_VARIABLE]

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_source_stamp(self) -> str:
        """The folder is named after the build, whose source never changes."""
        return Path(self.get_cache_path()).name

    def get_disambiguator(self) -> str:
        return str(self._line)


def compile_kernels(packaged: Path) -> None:
    """Do what the window does in its first idle seconds."""
    keep_kernels_in(packaged / uuid4().hex[:12])
    from engine.registry import MODELS

    for model in MODELS.values():
        model().prepare()


if __name__ == "__main__":
    compile_kernels(Path(sys.argv[1]))
