"""A model of many predictors draws their pages on demand, and shows and exports the same figures."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from engine.core.progress import Progress
from engine.core.results import Check, Findings
from engine.export.report import write_report
from engine.export.text import as_json
from engine.export.wide import with_fewer_charts
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.pricing.glm import plain
from engine.pricing.pages import actual_expected
from engine.pricing.pages.actual_expected import MANY_PREDICTORS, drawn
from engine.pricing.tariff import choosing
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.project.soundness.faults import Unsound
from engine.project.soundness.findings import check_findings
from engine.run import run
from tests.support import fit, recipe_for, values
from tests.wide_book import ROLES, wide_book

PREDICTORS = MANY_PREDICTORS + 6


def wide_run(model):
    frame = wide_book(1500, PREDICTORS, frequency=1)
    frame.loc[::9, "x3"] = np.nan
    if model == "tree":
        frame["x2"] = [f"zone {row % 120}" for row in range(len(frame))]
    recipe = recipe_for(model, frame, ROLES, split={"holdout": 0.2})
    dataset = read_data(recipe, Progress())
    return dataset, run(recipe, dataset, Progress())


def test_pages_drawn_later_are_those_drawn_at_once_even_after_saving(monkeypatch):
    dataset, result = wide_run("tree")
    assert all(page.undrawn and not page.chart for page in result.findings.tabs()["Factors"])
    save_project(Project().with_run(dataset, result), Path("wide.lossworks"), Progress())
    reopened = open_project(Path("wide.lossworks"), Progress()).runs[0].result

    monkeypatch.setattr(actual_expected, "MANY_PREDICTORS", PREDICTORS)
    _, whole = wide_run("tree")
    assert not any(page.undrawn for page in whole.findings.pages)
    for deferred in (result, reopened):
        assert [drawn(page) for page in deferred.findings.pages] == whole.findings.pages
        assert json.loads(as_json(deferred))["tables"] == json.loads(as_json(whole))["tables"]


def test_stored_totals_must_match_their_levels():
    page = wide_run("tree")[1].findings.tabs()["Factors"][0]
    short = page.model_copy(update={"undrawn": page.undrawn.model_copy(update={"actual": [1.0]})})
    with pytest.raises(Unsound):
        check_findings(Findings(pages=[short]))


def test_exports_chart_what_matters_and_list_the_rest():
    dataset, result = wide_run("glm")
    *minor, questioned = values(result, "importance", "predictor")[MANY_PREDICTORS:]
    check = Check(id="thin", title="Thin", evidence="Few claims.", tab="Relativities", page=questioned)
    result = result.model_copy(update={"findings": result.findings + Findings(checks=[check])})

    *charted, rest = with_fewer_charts(result.findings).tabs()["Relativities"]
    assert {page.name for page in charted} == {f"x{at}" for at in range(PREDICTORS)} - set(minor)
    listed = list(zip(*(rest.tables[0][key].values for key in ("predictor", "level", "relativity")), strict=True))
    for name in minor:
        table = result.findings.table(f"relativities:{name}")
        rows = [(level, relativity) for predictor, level, relativity in listed if predictor == name]
        assert rows == list(zip(table["level"].values, table["relativity"].values, strict=True))

    write_workbook([(dataset, result)], Path("wide.xlsx"), Progress())
    with zipfile.ZipFile("wide.xlsx") as package:
        assert 3 * MANY_PREDICTORS < sum("charts/chart" in name for name in package.namelist()) < 3 * PREDICTORS
    cells = openpyxl.load_workbook("wide.xlsx", read_only=True)["Factors"].iter_rows(values_only=True)
    actual = sum(row[3] for row in cells if row and row[0] == f"{minor[0]}, held-out rows")
    assert actual == result.findings.value("holdout_actual")
    write_report([result], Path("wide.html"), Progress())
    assert f"{minor[0]}, held-out rows" in Path("wide.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("claims", {}),
        ("claims", {"family": "negative_binomial"}),
        ("amount", {"family": "gamma"}),
        ("amount", {"family": "gaussian"}),
        ("claimed", {"family": "binomial", "link": "probit"}),
    ],
)
def test_drop_one_tests_of_many_terms_match_exact_refits(response, options, monkeypatch):
    frame = wide_book(2500, 34, frequency=1)
    frame["amount"] = np.random.default_rng(2).gamma(3, np.exp(5 + 0.3 * frame.x1))
    frame["claimed"] = (frame.claims > 0).astype(int)
    # One predictor repeats another, and one level has no claims.
    frame["x4"] = frame["x2"]
    frame.loc[frame.index[frame.claims == 0][:8], "x6"] = "rare"
    roles = {"response": response, "predictors": [f"x{at}" for at in range(34)]}
    monkeypatch.setattr(plain, "ROUGH", 1e-9)
    refits = []
    without = plain.GlmFit.without
    monkeypatch.setattr(plain.GlmFit, "without", lambda full, dropped: refits.append(1) or without(full, dropped))
    quick = fit("glm", frame, roles, **options)
    assert len(refits) < 10

    monkeypatch.setattr(choosing, "MANY_TERMS", 100)
    exact = fit("glm", frame, roles, **options)
    assert values(quick, "tests", "df") == values(exact, "tests", "df")
    for key in ("deviance", "p_value"):
        assert values(quick, "tests", key) == pytest.approx(values(exact, "tests", key), rel=1e-4, abs=1e-6)
