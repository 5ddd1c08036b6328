"""What every model in the menus must do."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

import engine.core.progress
from engine.core.progress import Cancelled, Progress
from engine.data.portfolio import build_portfolio
from engine.data.samples import sample
from engine.export.report import write_report
from engine.export.text import as_json, as_text
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.presets import suggest
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.registry import MODELS
from engine.run import is_reserving, run
from gui.views.result_view import ResultView
from tests.support import FACTORS, FREQUENCY, T_ROLES, TABLE_T, fit, read, recipe_for, values

every_model = pytest.mark.parametrize("model", MODELS)
portfolio_models = pytest.mark.parametrize("model", [name for name in MODELS if not is_reserving(name)])


def default_run(model, motor):
    dataset = sample("Sample reserving book") if is_reserving(model) else read(motor)
    return suggest(model, dataset).but(options={"segment": "Motor"} if is_reserving(model) else {}), dataset


def figures(result):
    content = json.loads(as_json(result))
    del content["metrics"]["fit_seconds"]
    return content


@every_model
def test_defaults_fit_and_every_block_renders_everywhere(model, motor, qtbot, tmp_path):
    recipe, dataset = default_run(model, motor)
    result = run(recipe, dataset, Progress())
    assert MODELS[model].title in as_text(result)
    assert len(figures(result)["tables"]) == sum(len(page.tables) for page in result.findings.pages)
    write_workbook([(dataset, result)], tmp_path / "out.xlsx", Progress())
    book, view = openpyxl.load_workbook("out.xlsx"), ResultView()
    qtbot.addWidget(view)
    view.show_result(result)
    for at, (tab, pages) in enumerate(result.findings.tabs().items(), 1):
        sheet = book[f"Motor {tab}" if any(page.scope == "Motor" for page in pages) and tab not in book else tab]
        assert len(sheet._charts) == sum(page.chart is not None for page in pages)
        view.tabs.setCurrentIndex(at)
        for number, page in enumerate(pages):
            view.page_view.chooser.setCurrentIndex(number)
            assert not view.grab().isNull()
            assert view.page_view.tables[0].model().rowCount() >= page.tables[0].rows > 0
    write_report([result], tmp_path / "out.html", Progress())
    report = (tmp_path / "out.html").read_text(encoding="utf-8")
    # A close's report leaves out the open line's pages. The answer leads, unless its page is the first anyway.
    pages = [page for page in result.findings.pages if not (result.close and page.scope)]
    if result.findings.answer_page() is not pages[0]:
        pages.append(result.findings.answer_page())
    charted = [page for page in pages if page.chart]
    assert report.count('role="img"') == len(charted)
    assert not re.search(r"\bnan\b", report)
    save_project(Project().with_run(dataset, result), tmp_path / "p.lossworks", Progress())
    assert open_project(tmp_path / "p.lossworks", Progress()).runs[0].result.findings == result.findings


@every_model
def test_a_seed_repeats_on_any_number_of_threads(model, motor, monkeypatch):
    recipe, dataset = default_run(model, motor)
    first = run(recipe, dataset, Progress())
    monkeypatch.setattr(engine.core.progress, "THREADS", 1)
    assert figures(run(recipe, dataset, Progress())) == figures(first)


@every_model
def test_cancel_stops_it(model, motor):
    recipe, dataset = default_run(model, motor)
    progress = Progress(lambda text, done: text.startswith(("Fitting", "Triangle")) and progress.cancel())
    with pytest.raises(Cancelled):
        run(recipe, dataset, progress)


@portfolio_models
@pytest.mark.parametrize("response", ["ClaimCount", "ClaimAmount"])
def test_doubling_exposure_doubles_a_positive_balanced_total(model, response, motor):
    again = motor.assign(Exposure=2 * motor.Exposure, test=1)
    result = fit(model, pd.concat([motor.assign(test=0), again]), FREQUENCY | {"response": response, "holdout": "test"})
    once, twice = np.split(result.predictions, 2)
    assert twice == approx(2 * once)
    assert once.min() > 0
    balance = result.findings.value("actual_over_expected")
    assert balance == approx(motor[response].sum() / once.sum())
    # A linear Tweedie fit is tied to the total only through its score equation, so its base rate may stay 5% off.
    is_linear_tweedie = response == "ClaimAmount" and model in (
        "glm",
        "lasso",
        "auto_tariff",
        "componentwise",
        "stacking",
    )
    assert balance == approx(1, abs=0.05 if is_linear_tweedie else 0.02)


@portfolio_models
def test_held_out_responses_never_reach_the_model(model, motor):
    held = motor.index % 4 == 0
    shuffled = motor.ClaimCount.mask(held, np.random.default_rng(0).permutation(motor.ClaimCount))
    first, second = (
        fit(model, motor.assign(test=held, ClaimCount=claims), FREQUENCY | {"holdout": "test"})
        for claims in (motor.ClaimCount, shuffled)
    )
    assert np.array_equal(first.predictions, second.predictions)


@portfolio_models
@pytest.mark.parametrize("family", ["binomial", "gaussian", "gamma", "inverse_gaussian", "negative_binomial"])
def test_it_finds_a_strong_signal_despite_missing_values(model, family, motor):
    random, frame = np.random.default_rng(2), motor[:800]
    mean = np.where(frame.Area == "City", 0.85, 0.15)
    draws = {"binomial": random.binomial(1, mean), "negative_binomial": random.poisson(6 * mean)}
    frame = frame.assign(
        y=draws.get(family, random.gamma(6, 500 * mean)), DriverAge=frame.DriverAge.mask(frame.index % 9 == 0)
    )
    result = fit(model, frame, {"response": "y", "predictors": FACTORS}, split={"holdout": 0.25}, family=family)
    assert values(result, "importance", "predictor")[0] == "Area"
    assert result.findings.value("holdout_deviance") < 0.85 * result.findings.value("holdout_null_deviance")


@portfolio_models
def test_four_rows_are_enough(model):
    assert fit(model, TABLE_T, T_ROLES).predictions.sum() == approx(7, rel=0.25)


@portfolio_models
def test_a_saved_model_predicts_as_it_did(model, motor, tmp_path):
    recipe = recipe_for(model, motor[:600], FREQUENCY)
    dataset = read_data(recipe, Progress())
    result = run(recipe, dataset, Progress())
    save_project(Project().with_run(dataset, result), tmp_path / "p.lossworks", Progress())
    (saved,) = open_project(tmp_path / "p.lossworks", Progress()).runs
    portfolio = build_portfolio(saved.dataset, recipe.data, recipe.roles)
    assert saved.result.fitted.expected(portfolio, Progress()) == approx(result.predictions, rel=1e-12)


@portfolio_models
def test_several_classes(model, motor):
    frame = motor[:500].assign(Band=np.array(["low", "middle", "high"])[np.digitize(motor.DriverAge[:500], [35, 55])])
    result = fit(model, frame, {"response": "Band", "predictors": ["DriverAge", "Fuel"]}, split={"holdout": 0.2})
    assert result.predictions.sum(axis=1) == approx(1)
    assert result.findings.value("holdout_misclassification") < 0.15
