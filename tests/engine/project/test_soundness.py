"""A project file that has been tampered with is refused, with the cause, before any of it is used."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import ref
from engine.opening import read_data
from engine.pricing.learners.tree_layout import CUT, FEATURE, LEFT, SET
from engine.project import archive
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.run import run
from tests.engine.project.parts import array_in, as_part, parts_of, write_parts
from tests.support import FREQUENCY, grid, recipe_for

PATH = Path("p.lossworks")
TRIANGLE = grid("100 150 165 / 110 160 / 120")


def saved(*arguments, **options):
    recipe = recipe_for(*arguments, **options)
    dataset = read_data(recipe, Progress())
    save_project(Project().with_run(dataset, run(recipe, dataset, Progress())), PATH, Progress())
    parts = parts_of(PATH)
    return parts, json.loads(parts["runs/0.json"])


def refusal(parts, **how):
    write_parts(parts, PATH, **how)
    with pytest.raises(InputError, match="damaged") as refused:
        open_project(PATH, Progress())
    return str(refused.value)


@pytest.mark.parametrize(
    ("field", "change"),
    [(LEFT, 10**6), (LEFT, -2), (LEFT, 1), (LEFT, 2), (FEATURE, 99), (FEATURE, -99), (SET, 10**6), (SET, -9), (CUT, 0)],
)
def test_a_bad_node_is_found_before_anything_is_scored(motor, field, change):
    parts, result = saved("forest", motor, FREQUENCY, trees=2)
    name = f"arrays/{result['fitted']['scorer']['trees'][0]['nodes']}.npy"
    nodes = array_in(parts[name])
    nodes[0, field] = nodes[0, field] + change if change else ~nodes[0, field]
    assert "tree" in refusal(parts | {name: as_part(nodes)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: np.append(values, 0), "do not match its terms"),
        (lambda values: values * np.nan, "not a number"),
        (lambda values: values.astype("U9"), "plain numbers"),
    ],
)
def test_coefficients_must_match_their_terms(motor, change, cause):
    parts, result = saved("glm", motor, FREQUENCY)
    name = f"arrays/{result['fitted']['scorer']['coefficients']}.npy"
    assert cause in refusal(parts | {name: as_part(change(array_in(parts[name])))})


def test_a_plausible_change_is_found_by_its_checksum(motor):
    parts, result = saved("glm", motor, FREQUENCY)
    name = f"arrays/{result['fitted']['scorer']['coefficients']}.npy"
    assert "outside Lossworks" in refusal(parts | {name: as_part(array_in(parts[name]) + 0.1)}, renew_checksums=False)


@pytest.mark.parametrize(
    "formula",
    [
        'WEBSERVICE("a")',
        'HYPERLINK("a","b")',
        "cmd|' /c calc'!A0",
        "[other.xlsx]Sheet1!A1",
        "webservice(1)",
        f'"{ref("origins", "latest", 0)}"',
        ref("origins", "latest", 999),
        ref("nowhere", "latest"),
    ],
)
@pytest.mark.parametrize("place", ["metric", "column"])
def test_a_stored_formula_may_only_do_arithmetic_on_its_own_tables(formula, place):
    parts, result = saved("chain_ladder", TRIANGLE)
    if place == "metric":
        result["findings"]["metrics"][0]["formula"] = formula
    else:
        result["findings"]["pages"][0]["tables"][0]["columns"][1]["formulas"] = [formula]
    assert "a formula" in refusal(parts | {"runs/0.json": as_part(result)})


def test_rows_must_link_to_raw_rows(motor):
    parts, _ = saved("glm", motor, FREQUENCY, steps=[{"kind": "filter", "keep": "DriverAge > 30"}])
    name = f"arrays/{json.loads(parts['project.json'])['tables'][1]['preparation']['parents']}.npy"
    assert "raw rows" in refusal(parts | {name: as_part(array_in(parts[name]) + len(motor))})


def test_an_array_cannot_claim_more_memory_than_it_fills():
    parts, _ = saved("chain_ladder", TRIANGLE)
    claiming = as_part(np.zeros(3)).replace(b"(3,), }" + b" " * 11, b"(300000000000,), }")
    assert "stated size" in refusal(parts | {"arrays/0.npy": claiming})


def test_sizes_are_checked_before_anything_is_unpacked(monkeypatch):
    saved("chain_ladder", TRIANGLE)
    monkeypatch.setattr(archive, "MOST_MANIFEST_BYTES", 100)
    monkeypatch.setattr(zipfile.ZipFile, "read", lambda *_: pytest.fail("a part was unpacked"))
    with pytest.raises(InputError, match="too large"):
        open_project(PATH, Progress())
