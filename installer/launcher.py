"""Installed as `lossworks/__init__.py`, so that `engine` and `gui` stay inside that folder."""

import sys
from importlib import import_module
from pathlib import Path

# On import, as that is all that a cluster's workers do.
sys.path.insert(0, str(Path(__file__).parent))


def main() -> None:
    import_module("main").main()
