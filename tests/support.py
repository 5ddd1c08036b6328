"""Shortcuts for writing a file, running a recipe on it and reading the result."""

import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engine.core.progress import Progress
from engine.core.recipe import Recipe, Source, checked
from engine.data.load import load
from engine.opening import read_data
from engine.presets import preset
from engine.project.soundness.runs import check_result
from engine.project.soundness.tables import check_dataset
from engine.run import run

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference data is not beside the checkout")

TABLE_T = "zone,exposure,claims\nA,10,1\nA,30,3\nB,5,1\nB,5,2\n"
T_ROLES = {"response": "claims", "exposure": "exposure", "predictors": ["zone"]}
FACTORS = ["DriverAge", "NoClaimsYears", "VehicleGroup", "Area", "Colour"]
FREQUENCY = {"response": "ClaimCount", "exposure": "Exposure", "predictors": FACTORS}


@cache
def expected(folder):
    path = SHARED / folder / "expected.json"
    return json.loads(path.read_text()) if path.exists() else {}


def cases(kind):
    return [case for case in expected("portfolios").get("cases", []) if case["kind"] == kind]


@cache
def shared_frame(name):
    return pd.read_csv(SHARED / "portfolios" / name)


def case_frame(case):
    """A reference case's table, prepared by pandas."""
    frame = shared_frame(case["file"]).copy()
    for rule in case.get("row_filter", []):
        frame = frame.query(f"{rule['column']} {rule['op']} {rule['value']}")
    for name, formula in case.get("derived", {}).items():
        frame[name] = frame.eval(formula)
    for name, band in case.get("bands", {}).items():
        frame[name] = np.array(band["labels"])[
            np.searchsorted(band["lower_bounds"], frame[band["column"]], "right") - 1
        ]
    return frame.reset_index(drop=True)


def write(content, name="data.csv"):
    path = Path(name).absolute()
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_sheets(sheets, name="data.xlsx"):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return Path(name).absolute()


def read(content, name="data.csv", **settings):
    path = content if isinstance(content, Path) else write(content, name)
    (dataset,) = load(Source(path=str(path), **settings), Progress())
    return dataset


def recipe_for(model, content, roles=None, data=None, seed=1, split=None, steps=None, **options):
    path = content if isinstance(content, Path) else write(content)
    values = {"model": model, "seed": seed, "data": {"path": str(path), **(data or {})}, "options": options}
    return checked(Recipe, values | {"roles": roles or {}, "split": split or {}} | ({"steps": steps} if steps else {}))


def fit(*arguments, **more):
    recipe = recipe_for(*arguments, **more)
    dataset = read_data(recipe, Progress())
    result = run(recipe, dataset, Progress())
    # Whatever a test can fit, an analyst can save, so it must pass the checks made on opening.
    check_dataset(dataset)
    check_result(result, dataset)
    return result


def plain_glm(name, dataset):
    """A preset's recipe as a GLM with no terms stated, no controls and no cap."""
    recipe = preset(name, dataset)
    options = {option: value for option, value in recipe.options.items() if option != "cap_large_losses"}
    return recipe.but(model="glm", options=options, roles=recipe.roles.but(controls=()))


def values(result, table, key):
    return result.findings.table(table)[key].values


def coefficients(result, key="estimate"):
    names = zip(values(result, "coefficients", "term"), values(result, "coefficients", "level"), strict=True)
    return dict(
        zip(
            (f"{term}[{level}]" if level else term for term, level in names),
            values(result, "coefficients", key),
            strict=True,
        )
    )


def notes(result, level=None):
    return " ".join(note.text for note in result.findings.notes if level in (None, note.level))


def grid(text):
    """Cumulative rows, oldest first, separated by a slash; an underscore is blank."""
    rows = [row.split() for row in text.split("/")]
    header = ["origin", *(str(12 * age + 12) for age in range(len(rows[0])))]
    lines = [header, *([str(2020 + at), *row] for at, row in enumerate(rows))]
    return "".join(",".join(line).replace("_", "") + "\n" for line in lines)


def recalculated(book):
    """As LibreOffice works it out. openpyxl saves formulas without their values, so none can be a stored one."""
    book.save("formulas.xlsx")
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "worked", "formulas.xlsx"]
    subprocess.run(command, check=True, capture_output=True)
    return openpyxl.load_workbook("worked/formulas.xlsx", data_only=True)
