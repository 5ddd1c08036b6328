"""Steps learn nothing from the rows that a figure is judged on."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.opening import read_data
from engine.prepare.relearning import Relearner
from engine.prepare.replay import prepared_for
from engine.pricing.validation.setup import set_up
from engine.pricing.validation.splits import Splitter
from engine.registry import model_of
from engine.run import run
from tests.support import fit, recipe_for, values

ROLES = {"response": "Loss", "predictors": ["Noise"]}
BAND = {"kind": "band", "column": "Noise", "method": "tree", "bands": 30}
GLM = {"model": "glm", "roles": ROLES}


@pytest.fixture(scope="module")
def noise():
    random = np.random.default_rng(0)
    rows = 600
    return pd.DataFrame(
        {
            "PolicyId": np.arange(rows),
            "Noise": random.random(rows).round(5),
            "Year": random.integers(2015, 2025, rows),
            "Loss": random.normal(size=rows).round(3),
        }
    )


def prepared(frame, steps, roles=ROLES, **settings):
    recipe = recipe_for("glm", frame, roles, steps=steps, **settings)
    return recipe, read_data(recipe, Progress())


def lowest(table, key):
    return lambda result: min(values(result, table, key))


@pytest.mark.parametrize(
    ("model", "options", "error"),
    [
        ("glm", {}, lambda result: result.findings.value("cv_deviance") / 600),
        ("lasso", {"lambdas": 10, "folds": 5}, lowest("cv", "mean")),
        ("tree", {"folds": 5}, lowest("pruning", "mean")),
        ("componentwise", {"rounds": 300}, lowest("steps", "mean")),
        ("knn", {}, lambda result: result.findings.value("cv_error")),
        ("kernel_regression", {}, lambda result: result.findings.value("cv_error")),
        ("forest", {"trees": 30}, lambda result: result.findings.value("out_of_bag_deviance")),
        ("svm", {}, lowest("costs", "mean")),
        ("stacking", {"members": [GLM]}, lowest("weights", "error")),
        ("learning_curve", {"run": GLM}, lambda result: result.findings.value("cv_error")),
        ("tune", {"run": {"model": "lasso", "roles": ROLES}, "folds": 3}, lowest("tuning", "mean")),
    ],
)
def test_bands_learned_from_noise_gain_nothing_in_cross_validation(noise, model, options, error):
    roles = {} if "run" in options else ROLES
    # Typed in, the very same bands have seen every fold.
    typed = list(prepared(noise, [BAND])[1].preparation.learned)
    flat = noise.Loss.var(ddof=0)
    assert error(fit(model, noise, roles, steps=typed, **options)) < 0.96 * flat
    assert error(fit(model, noise, roles, steps=[BAND], **options)) > 0.99 * flat


@pytest.mark.parametrize(
    ("model", "options", "table", "key"),
    [
        ("boosting", {"min_leaf": 5, "leaves": 20, "rounds": 60}, "rounds", "validation"),
        ("network", {}, "epochs", "loss"),
    ],
)
def test_bands_learned_from_noise_gain_nothing_in_early_stopping(noise, model, options, table, key):
    typed = list(prepared(noise, [BAND])[1].preparation.learned)
    seen, unseen = (values(fit(model, noise, ROLES, steps=steps, **options), table, key) for steps in (typed, [BAND]))
    assert min(seen) < 0.995 * seen[0]
    assert unseen[0] - min(unseen) < (seen[0] - min(seen)) / 4


def test_the_cross_validated_deviance_is_that_of_holding_out_each_fold_in_turn(noise):
    steps = [BAND | {"bands": 4}]
    frame = noise.assign(Fold=noise.PolicyId % 3)
    by_hand = [
        fit("glm", frame.assign(Held=(frame.Fold == fold) * 1), ROLES | {"holdout": "Held"}, steps=steps)
        for fold in range(3)
    ]
    result = fit("glm", frame, ROLES | {"fold": "Fold"}, steps=steps)
    assert result.findings.value("cv_deviance") == approx(
        sum(fold.findings.value("holdout_deviance") for fold in by_hand)
    )


@pytest.mark.parametrize(
    ("roles", "split"),
    [({}, {"holdout": 0.3, "stratified": True}), ({"time": "Year"}, {"holdout": 0.3}), ({"holdout": "Late"}, {})],
)
def test_no_step_learns_from_rows_that_later_steps_put_in_the_holdout(noise, roles, split):
    frame = noise.assign(Loss=(noise.Loss > 1) * 1, Value=np.where(noise.PolicyId % 9, 0.0, np.nan))
    steps = [
        {"kind": "fill", "column": "Value", "method": "mean"},
        {"kind": "filter", "keep": "Year < 2021"},
        {"kind": "derive", "name": "Late", "formula": "Year > 2018"},
    ]
    recipe, dataset = prepared(frame, steps, ROLES | roles, split=split)
    held = dataset.preparation.parents[Splitter(dataset, recipe).held_out()]
    frame.loc[held, "Value"] += 1000
    assert prepared(frame, steps, ROLES | roles, split=split)[1].preparation.learned[0]["value"] == 0


def test_stratifying_learns_the_steps_again(noise):
    frame = noise.assign(Loss=(noise.Loss > 1) * 1, Noise=noise.Noise.where(noise.PolicyId % 9 > 0))
    steps = [{"kind": "fill", "column": "Noise", "method": "mean"}]
    _, plain = prepared(frame, steps, split={"holdout": 0.3})
    recipe, fresh = prepared(frame, steps, split={"holdout": 0.3, "stratified": True})
    assert prepared_for(recipe, plain, Progress()).preparation.learned == fresh.preparation.learned
    assert fresh.preparation.learned != plain.preparation.learned


def test_a_study_learns_the_steps_without_its_runs_holdout(noise):
    steps = [BAND | {"bands": 3}]
    split = {"holdout": 0.4}
    alone = fit("glm", noise, ROLES, steps=steps, split=split)
    study = fit("resampling", noise, steps=steps, run=GLM | {"split": split}, resamples=5)
    mean_deviance = alone.findings.value("deviance") / alone.findings.value("rows")
    assert values(study, "intervals", "estimate")[0] == approx(mean_deviance)


def test_base_levels_groups_and_filters_still_find_the_bands_that_they_name(noise):
    band = BAND | {"bands": 4, "name": "Band"}
    levels = prepared(noise, [band])[1].levels("Band")
    steps = [
        band,
        {"kind": "group", "column": "Band", "name": "Half", "groups": {"Low": list(levels[:2])}, "other": "High"},
        {"kind": "filter", "keep": f'Band != "{levels[3]}"'},
    ]
    roles = ROLES | {"predictors": ["Half"]}
    recipe, dataset = prepared(noise, steps, roles, data={"base_levels": {"Half": "Low"}})
    assert run(recipe, dataset, Progress()).findings.value("cv_deviance") > 0
    rows = set_up(model_of(recipe), recipe, dataset, Progress(), {}).task.portfolio
    in_fold = Relearner(recipe, dataset).portfolio(rows, np.arange(len(rows)) % 5 > 0, Progress())
    assert np.array_equal(in_fold.rows, rows.rows)
    assert set(in_fold.predictors[0].levels) == {"Low", "High"}


def test_a_model_that_uses_no_learned_column_replays_nothing(noise, monkeypatch):
    monkeypatch.delattr(Relearner, "portfolio")
    result = fit("lasso", noise, ROLES, steps=[BAND | {"name": "Unused"}], lambdas=5)
    assert values(result, "cv", "mean") == values(fit("lasso", noise, ROLES, lambdas=5), "cv", "mean")


def test_a_policy_split_into_years_is_kept_out_of_its_own_folds_steps(noise):
    frame = noise.assign(
        Start="2023-07-01", End="2024-06-30", Value=np.where(noise.PolicyId % 9, noise.PolicyId, np.nan)
    )
    steps = [
        {"kind": "fill", "column": "Value", "method": "mean"},
        {"kind": "earn", "start": "Start", "end": "End", "until": "2024-12-31", "by_year": True},
    ]
    recipe, dataset = prepared(frame.drop(columns="Year"), steps, ROLES | {"predictors": ["Value"]})
    task = set_up(model_of(recipe), recipe, dataset, Progress(), {}).task
    assert len(task.portfolio) == 2 * len(frame)
    training = task.folds(4) > 0
    (value,) = Relearner(recipe, dataset).portfolio(task.portfolio, training, Progress()).predictors
    as_read = frame.Value.to_numpy()[dataset.preparation.parents[task.portfolio.rows]]
    assert value.values[value.codes][np.isnan(as_read)] == approx(np.nanmean(as_read[training]))
