"""Loops that numba compiles, once there is enough work to repay loading it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import update_wrapper
from threading import Lock
from time import thread_time
from typing import Any

import numpy as np

# A table of up to this many rows times columns is fitted sooner than numba loads.
FEW_CELLS = 3_000
# About the time that numba takes to load. A fit that has spent this long without it goes on with it.
PATIENCE_SECONDS = 0.5


@dataclass
class _Allowance:
    seconds: float


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)
_is_inside_a_kernel = ContextVar("is_inside_a_kernel", default=False)
_making = Lock()


@contextmanager
def without_compiling() -> Iterator[None]:
    """In here, a kernel that is not compiled yet runs as the plain Python that it is written in.

    It is for models whose kernels give the same figures either way, to the last bit, as `test_start.py` checks.
    """
    token = _allowance.set(_Allowance(PATIENCE_SECONDS))
    try:
        yield
    finally:
        _allowance.reset(token)


class Kernel:
    """A loop, compiled at its first call, cached on disk and free of the interpreter lock."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._dispatcher: Any = None

    @property
    def dispatcher(self) -> Any:
        """numba's form of it."""
        if self._dispatcher is None:
            from numba import njit

            with _making:
                if self._dispatcher is None:
                    self._dispatcher = njit(cache=True, nogil=True, error_model="numpy")(self.function)
        return self._dispatcher

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when one kernel calls another."""
        return self.dispatcher._numba_type_

    @property
    def is_compiled(self) -> bool:
        return self._dispatcher is not None and bool(self._dispatcher.overloads)

    def __call__(self, *arguments: Any) -> Any:
        allowance = _allowance.get()
        if allowance is not None:
            if _is_inside_a_kernel.get():
                return self.function(*arguments)
            if allowance.seconds > 0 and not self.is_compiled:
                started = thread_time()
                outcome = self.as_python(*arguments)
                allowance.seconds -= thread_time() - started
                return outcome
        return self.dispatcher(*arguments)

    def as_python(self, *arguments: Any) -> Any:
        """Compiled code wraps its integers round and divides by zero without a word, and so does this."""
        token = _is_inside_a_kernel.set(True)
        try:
            with np.errstate(all="ignore"):
                return self.function(*arguments)
        finally:
            _is_inside_a_kernel.reset(token)
