"""Runs first in a frozen build, where numba would otherwise keep its compiled kernels in the working folder."""

import os

from platformdirs import user_cache_dir

os.environ.setdefault("NUMBA_CACHE_DIR", user_cache_dir("Lossworks", appauthor=False))
