"""Times Lossworks beside its peers: `uv run --group bench python -m tests.benchmarks [NAME...]`."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support import SHARED

NAMES = sorted(path.stem.removeprefix("time_") for path in Path(__file__).parent.glob("time_*.py"))

if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit(f"The benchmarks need the reference data in {SHARED}.")
    with tempfile.TemporaryDirectory() as folder:
        modules = [import_module(f"tests.benchmarks.time_{name}") for name in sys.argv[1:] or NAMES]
        os.chdir(folder)
        for module in modules:
            module.main()
