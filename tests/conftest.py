import os
import sys

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if sys.platform == "win32":
    # Off the screen, Qt does not ask Windows for its fonts.
    os.environ["QT_QPA_FONTDIR"] = os.path.expandvars(r"%WINDIR%\Fonts")

import pytest

from engine.data.samples import motor_portfolio
from tests.snapshot import _snapshot  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--snapshot", metavar="FOLDER", help="keep every result there, or compare with those kept")


@pytest.fixture(scope="session")
def motor():
    return motor_portfolio(policies=3000, seed=5)


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
