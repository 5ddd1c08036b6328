"""Runs first in a frozen build."""

from pathlib import Path

from platformdirs import user_cache_path

from installer import kernel_store

kernel_store.use_packaged_kernels(
    packaged=Path(kernel_store.__file__).parents[1] / "kernels", cache=user_cache_path("Lossworks", appauthor=False)
)
