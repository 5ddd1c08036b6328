"""Installed as `lossworks/__init__.py`, so that `engine` and `gui` stay inside that folder."""

import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    import_module("main").main()
