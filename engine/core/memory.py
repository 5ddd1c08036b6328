"""Giving memory back, and refusing a job that cannot fit in it before the job starts."""

import psutil
import pyarrow as pa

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
