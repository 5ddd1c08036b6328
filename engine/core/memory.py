"""Giving memory back, and refusing a job that cannot fit in it before the job starts."""

import mmap
import sys

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import NDArray

from engine.core.errors import InputError

# Less than this is never refused, as the system will find it.
SMALL_BYTES = 100_000_000
LARGE_FILE_BYTES = 1 << 26
LONG_TABLE_ROWS = 1_000_000
_QUICK_POOL = pa.default_memory_pool()


def choose_allocator(file_bytes: int) -> None:
    """Arrow's own is the quicker, but keeps what a reading thread has freed, which numpy then cannot use."""
    pa.set_memory_pool(pa.system_memory_pool() if file_bytes > LARGE_FILE_BYTES else _QUICK_POOL)


def release_memory() -> None:
    pa.system_memory_pool().release_unused()


def release_after(rows: int) -> None:
    """What one thread has freed is no use to the next, and after work on a long table it is worth giving back."""
    if rows > LONG_TABLE_ROWS:
        release_memory()


def sparse_zeros(rows: int) -> NDArray[np.float64]:
    """Zeros of which few will be overwritten. Only the pages that are written to take any memory."""
    if sys.platform == "linux" and rows > LONG_TABLE_ROWS:
        # numpy would ask Linux for pages of 2 MB, and a few scattered values would touch them all.
        return np.frombuffer(mmap.mmap(-1, 8 * rows, access=mmap.ACCESS_COPY), np.float64)
    return np.zeros(rows)


def free_bytes() -> int:
    return psutil.virtual_memory().available


def require_memory(needed: float, job: str, rows: int, cure: str, field: str = "") -> None:
    """`needed` is taken to grow in step with `rows`."""
    if needed > SMALL_BYTES and needed > (free := free_bytes()):
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"About {float(f'{rows * free / needed:.2g}'):,.0f} of its {rows:,} rows would fit. {cure}, or close "
            "other programs.",
            field,
        )
