"""The same recipe and seed give the same figures, whatever the order of the rows or the number of threads."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.data.portfolio import build_portfolio
from engine.pricing.model import PortfolioModel
from engine.pricing.validation.row_keys import row_keys
from engine.pricing.validation.splits import Splitter
from engine.registry import MODELS
from tests.support import fit, read, recipe_for

ROLES = {"response": "Claims", "exposure": "Exposure", "predictors": ["Age", "Zone", "Fuel"]}
STEPS = [
    {"kind": "fill", "column": "Value", "method": "mean"},
    {"kind": "band", "column": "Age", "method": "tree", "bands": 3},
    {"kind": "filter", "keep": "Exposure > 0.1"},
    {"kind": "cluster", "columns": ["Value", "Zone"], "clusters": 2},
]
QUICK = {
    "lasso": {"lambdas": 6, "folds": 3},
    "forest": {"trees": 8},
    "boosting": {"rounds": 15, "subsample": 0.7},
    "network": {"epochs": 3},
    "componentwise": {"rounds": 5, "folds": 2},
    "auto_tariff": {"tables": 1, "folds": 2},
    "tree": {"folds": 3},
    "stacking": {"members": [{"model": "glm"}, {"model": "forest", "options": {"trees": 4}}], "folds": 2},
}
PORTFOLIO_MODELS = [name for name, model in MODELS.items() if issubclass(model, PortfolioModel)]


def book(ids, rows=400, seed=0):
    """Full of ties: few distinct values, equal exposures and identical rows."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Age": random.integers(2, 9, rows) * 10,
            "Zone": random.choice(list("ABC"), rows),
            "Fuel": random.choice(["Diesel", "Petrol"], rows),
            "Value": random.choice([1.1, 2.3, np.nan], rows),
            "Exposure": random.choice([0.1, 0.3, 0.7], rows),
        }
    )
    frame["Claims"] = random.poisson(frame.Exposure * np.where(frame.Age < 40, 2, 0.6))
    if ids == "numbers":
        frame["PolicyId"] = np.arange(rows) + 1000
    if ids == "repeated text":
        frame["PolicyId"] = [f"P{number}" if number % 20 else None for number in random.integers(rows // 2, size=rows)]
    return frame


def shuffled(frame):
    return frame.sample(frac=1, random_state=1)


def figures(result):
    found = {metric.key: [metric.value] for metric in result.findings.metrics if metric.key != "fit_seconds"}
    for page in result.findings.pages:
        for table in page.tables:
            for column in table.columns:
                # The quality check's first rows are places in the file.
                if column.key != "recipe" and (table.key, column.key) != ("quality", "first"):
                    found[page.tab, page.name, table.key, column.key] = list(column.values)
    return found


def assert_same(first, second):
    expected, found = figures(first), figures(second)
    assert list(found) == list(expected)
    for key, values in expected.items():
        if any(isinstance(value, str) for value in values):
            assert found[key] == values, key
        else:
            assert np.array(found[key], float) == approx(np.array(values, float), rel=1e-9, abs=1e-9, nan_ok=True), key


@pytest.mark.parametrize(("ids", "steps"), [("none", None), ("numbers", None), ("repeated text", STEPS)])
@pytest.mark.parametrize("model", PORTFOLIO_MODELS)
def test_shuffling_the_rows_changes_no_figure_and_no_price(model, ids, steps):
    frame = book(ids)
    roles = ROLES | {"predictors": [*ROLES["predictors"], "Cluster"]} if steps else ROLES
    settings = {"split": {"holdout": 0.2, "stratified": bool(steps)}, "steps": steps, **QUICK.get(model, {})}
    first = fit(model, frame, roles, **settings)
    second = fit(model, shuffled(frame), roles, **settings)
    assert_same(first, second)
    kept = shuffled(frame).query("Exposure > 0.1") if steps else shuffled(frame)
    assert second.predictions[np.argsort(kept.index)] == approx(first.predictions, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("model", ["glm", "forest"])
def test_shuffling_changes_nothing_with_several_classes(model):
    frame = book("none")
    roles = {"response": "Zone", "predictors": ["Age", "Fuel"]}
    settings = {"split": {"holdout": 0.3, "stratified": True}, **QUICK.get(model, {})}
    assert_same(fit(model, frame, roles, **settings), fit(model, shuffled(frame), roles, **settings))


@pytest.mark.parametrize(("model", "module"), [("knn", "learners.neighbours"), ("svm", "models.svm")])
def test_shuffling_changes_no_subsample(model, module, monkeypatch):
    monkeypatch.setattr(f"engine.pricing.{module}.EXACT_ROWS", 50)
    monkeypatch.setattr("engine.pricing.learners.neighbours.PROTOTYPES", 30)
    monkeypatch.setattr("engine.pricing.models.svm.LANDMARKS", 20)
    monkeypatch.setattr("engine.pricing.models.svm.MOST_ROWS", 200)
    monkeypatch.setattr("engine.pricing.validation.permutation.MOST_ROWS", 100)
    frame = book("none")
    assert_same(fit(model, frame, ROLES, steps=STEPS), fit(model, shuffled(frame), ROLES, steps=STEPS))


RUN = {"model": "forest", "roles": ROLES, "split": {"holdout": 0.2}, "options": {"trees": 3}}


@pytest.mark.parametrize(
    ("study", "roles", "options"),
    [
        ("tune", {}, {"run": RUN, "folds": 2, "most_rows": 200}),
        ("learning_curve", {}, {"run": RUN, "folds": 2}),
        ("resampling", {}, {"run": RUN, "resamples": 5}),
        ("resampling", {}, {"run": RUN, "resamples": 5, "method": "jackknife"}),
        ("variance", {}, {"run": RUN, "resamples": 3}),
        ("compare", ROLES, {"runs": [RUN, {"model": "glm", "roles": ROLES}], "split": {"holdout": 0.3}}),
        ("clusters", {"predictors": ["Age", "Zone"]}, {}),
        ("components", {"predictors": ["Age", "Zone"]}, {}),
        ("explore", ROLES, {}),
    ],
)
def test_shuffling_the_rows_changes_no_study(study, roles, options):
    frame = book("none")
    assert_same(fit(study, frame, roles, **options), fit(study, shuffled(frame), roles, **options))


def test_shuffling_changes_no_explanation_of_the_same_row():
    frame = book("numbers")
    row = 2 + shuffled(frame).index.get_loc(0)
    assert_same(fit("explain", frame, run=RUN, row=2), fit("explain", shuffled(frame), run=RUN, row=int(row)))


@pytest.mark.parametrize("model", PORTFOLIO_MODELS)
def test_the_number_of_threads_changes_nothing(model, monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr("engine.core.progress.THREADS", threads)
        monkeypatch.setattr("engine.core.progress.ROWS_FOR_THREADS", 1)
        results.append(fit(model, book("none"), ROLES, split={"holdout": 0.2}, **QUICK.get(model, {})))
    assert_same(*results)
    assert np.array_equal(results[0].predictions, results[1].predictions, equal_nan=True)


def splits(frame, seed=1, **split):
    recipe = recipe_for("glm", frame, ROLES, seed=seed, split={"holdout": 0.2} | split)
    dataset = read(frame)
    splitter = Splitter(dataset, recipe)
    return splitter.held_out(), splitter.folds(build_portfolio(dataset, recipe.data, recipe.roles), 5)


def test_identical_rows_are_shared_out_like_any_others():
    frame = book("none", rows=4).sample(4000, replace=True, random_state=0)
    held, folds = splits(frame)
    assert held.sum() == 800
    assert np.bincount(folds).tolist() == [800] * 5
    assert pd.Series(held).groupby(frame.index).mean().to_numpy() == approx(0.2, abs=0.04)
    assert pd.crosstab(frame.index, folds, normalize="index").to_numpy() == approx(0.2, abs=0.04)


@pytest.mark.parametrize("ids", ["none", "numbers"])
def test_nearly_every_policy_keeps_its_place_when_others_are_added(ids):
    frame = book(ids, rows=3000)
    for before, after in zip(splits(frame[:2700]), splits(frame), strict=True):
        assert (before == after[:2700]).mean() > 0.97


def test_the_holdout_the_folds_and_another_seed_are_independent():
    frame = book("numbers", rows=5000)
    held, folds = splits(frame)
    assert np.bincount(folds[held]) == approx(200, abs=45)
    assert splits(frame, seed=2)[0][held].mean() == approx(0.2, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_stratified_folds_are_even_in_policies_and_in_claims(seed):
    frame = book("numbers", rows=101 + seed, seed=seed)
    held, folds = splits(frame, stratified=True)
    assert held.sum() == round(0.2 * len(frame))
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.ptp(np.bincount(folds[frame.Claims > 0])) <= 1


def test_keys_are_the_same_however_the_table_is_stored():
    frame = book("none").assign(Start=pd.Timestamp("2025-03-01"))
    keys = row_keys(read(frame), None).keys
    shuffled(frame)[frame.columns[::-1]].to_parquet("data.parquet", index=False)
    assert np.array_equal(row_keys(read(Path("data.parquet").absolute()), None).keys, keys)


def test_keys_are_splitmix64_on_every_platform():
    def mixed(number):
        number = (number + 0x9E3779B97F4A7C15) % 2**64
        number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        number = (number ^ number >> 27) * 0x94D049BB133111EB % 2**64
        return number ^ number >> 31

    def of_text(text):
        return sum(mixed(256 * place + byte) for place, byte in enumerate(text.encode())) % 2**64

    # The first output of the reference generator from a state of zero.
    assert mixed(0) == 0xE220A8397B1DCDAF
    table = read("Town,Age\nZürich,1\nZürich,1\n")
    one = 0x3FF0000000000000
    content = (mixed(of_text("Zürich") ^ of_text("town")) + mixed(one ^ of_text("age"))) % 2**64
    assert row_keys(table, None).keys[0] == content
    assert row_keys(table, "Town").keys.tolist() == [of_text("Zürich")]
