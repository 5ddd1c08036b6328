import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import main as entry
from engine.cli import main
from engine.core.recipe import read_recipe, write_recipe
from engine.registry import MODELS
from tests.support import TABLE_T, grid, write

GLM = (
    'model = "glm"\n[data]\npath = "data.csv"\n[roles]\nresponse = "claims"\nexposure = "exposure"\n'
    'predictors = ["zone"]\n'
)


@pytest.fixture(autouse=True)
def _files(_work_in_a_scratch_folder):
    write(TABLE_T)
    write(GLM, "glm.toml")
    write(grid("100 150 165 / 110 160 / 80"), "paid.csv")
    write('model = "mack"\n[data]\npath = "paid.csv"\n', "mack.toml")


def test_each_recipe_gives_a_line_of_json():
    command = [sys.executable, entry.__file__, "run", "glm.toml", "mack.toml", "--json", "--excel", "out.xlsx"]
    glm, mack = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    assert glm["metrics"]["deviance"] == approx(0.339798, abs=1e-6)
    assert glm["tables"]["coefficients"][1]["level"] == "B"
    assert mack["tables"]["factors"][1]["factor"] == approx(1.1)
    assert {"1 Summary", "2 Triangle"} < set(pd.ExcelFile("out.xlsx", engine="openpyxl").sheet_names)


def test_predictions_follow_the_input_rows(capsys):
    assert main(["run", "glm.toml", "--predictions", "out.csv"]) == 0
    assert pd.read_csv("out.csv").prediction.tolist() == approx([1, 3, 1.5, 1.5])
    assert "Coefficients" in capsys.readouterr().out


def test_models_are_listed(capsys):
    main(["models", "--json"])
    assert [model["id"] for model in json.loads(capsys.readouterr().out)] == list(MODELS)
    main(["models"])
    assert "alpha (1.0)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("recipe", "more", "message"),
    [
        (GLM.replace("data.csv", "gone.csv"), [], "gone.csv"),
        (GLM.replace("glm", "gml"), [], "Did you mean 'glm'"),
        (GLM.replace("response", "target"), [], "roles.target"),
        ("model = ", [], "not a recipe"),
        (GLM, ["--predictions", "data.csv"], "would overwrite"),
        (GLM, ["--excel", "nowhere/out.xlsx"], "Could not write"),
    ],
)
def test_faults_exit_2_with_a_message(recipe, more, message, capsys):
    write(recipe, "bad.toml")
    assert main(["run", "bad.toml", *more]) == 2
    assert message in capsys.readouterr().err
    assert Path("data.csv").read_text() == TABLE_T


def test_a_recipe_saved_elsewhere_reads_back_the_same():
    recipe = read_recipe(Path("glm.toml"))
    Path("other").mkdir()
    write_recipe(recipe, Path("other/copy.toml"))
    assert "../data.csv" in Path("other/copy.toml").read_text()
    assert read_recipe(Path("other/copy.toml")) == recipe
