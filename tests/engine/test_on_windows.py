"""What is usual on Windows: files open in Excel, a shell that expands nothing, and a local code page."""

import io
import json
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from engine.cli import main
from engine.core.files import FileInUse, free_name, replacing
from main import write_pdf
from tests.excel_hold import open_in_excel
from tests.support import TABLE_T, read, write

GLM = 'model = "glm"\n[data]\npath = "data.csv"\n[roles]\nresponse = "claims"\nexposure = "exposure"\n'


@pytest.fixture(autouse=True)
def _files(_work_in_a_scratch_folder):
    write(TABLE_T)
    write(GLM, "glm.toml")


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--excel", "out.xlsx"),
        ("--report", "out.html"),
        ("--report", "out.pdf"),
        ("--predictions", "out.csv"),
        ("--project", "out.lossworks"),
    ],
)
def test_an_output_in_use_is_refused_before_the_fit_with_another_name(option, name, capsys):
    held = write("signed", name)
    with open_in_excel(held):
        assert main(["run", "glm.toml", option, name], write_pdf) == 2
    printed = capsys.readouterr()
    assert "open in Excel" in printed.err and f"out (2){held.suffix}" in printed.err
    assert not printed.out and held.read_text() == "signed"


def test_scoring_to_a_file_in_use_is_refused(capsys):
    assert main(["run", "glm.toml", "--project", "glm.lossworks"]) == 0
    with open_in_excel(write("signed", "out.csv")):
        assert main(["score", "glm.lossworks", "data.csv", "--predictions", "out.csv"]) == 2
    assert "out (2).csv" in capsys.readouterr().err


def test_a_file_opened_during_the_write_is_unchanged_and_no_draft_is_left():
    held = write("signed", "out.xlsx")
    with ExitStack() as excel, pytest.raises(FileInUse), replacing(held) as stream:
        stream.write(b"new")
        excel.enter_context(open_in_excel(held))
    assert held.read_text() == "signed" and not list(Path().glob(".*.part"))


def test_the_name_offered_is_free_and_keeps_a_year():
    write("", "Close (2).xlsx")
    assert free_name(Path("Close.xlsx")) == free_name(Path("Close (2).xlsx")) == Path("Close (3).xlsx")
    assert free_name(Path("Close (2026).xlsx")) == Path("Close (2026) (2).xlsx")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows lets a program hold a file")
@pytest.mark.parametrize(("name", "in_cloud"), [("data.csv", False), ("data.xlsx", False), ("data.xlsx", True)])
def test_a_file_open_in_excel_is_read(name, in_cloud):
    pd.read_csv("data.csv").to_excel("data.xlsx", index=False)
    with open_in_excel(name, in_cloud):
        assert read(Path(name)).frame["claims"].sum() == 7


def test_a_pattern_runs_its_recipes_in_order(capsys):
    Path("[2026]").mkdir()
    write(TABLE_T, "[2026]/data.csv")
    write(GLM, "[2026]/B.toml")
    write(GLM + "predictors = []\n", "[2026]/a.toml")
    assert main(["run", "[2026]/*.toml", "--json"]) == 0
    results = map(json.loads, capsys.readouterr().out.splitlines())
    assert [len(result["tables"]["coefficients"]) > 1 for result in results] == [False, True]
    assert main(["run", "none?.toml"]) == 2
    assert "No file matches none?.toml" in capsys.readouterr().err


@pytest.mark.parametrize(("stream", "recipe"), [("stdout", "named.toml"), ("stderr", "Łódź.toml")])
def test_redirected_output_keeps_its_letters(stream, recipe, monkeypatch):
    write('name = "Łódź"\n' + GLM, "named.toml")
    file = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, stream, file)
    main(["run", recipe])
    file.flush()
    assert "Łódź" in file.buffer.getvalue().decode()
