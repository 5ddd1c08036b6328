"""The soak test of the window, at full length."""

import os
import subprocess
import sys
from pathlib import Path


def main():
    command = [sys.executable, "-m", "pytest", "-qs", "--numprocesses=0", "tests/gui/test_soak.py"]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=os.environ | {"SOAK_ACTIONS": "500"}, check=True)
