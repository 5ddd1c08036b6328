import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.decomposition import PCA

from engine.core.progress import Progress
from engine.core.recipe import Data, Recipe
from engine.data.samples import sample
from engine.registry import MODELS
from engine.run import is_reserving, run
from tests.support import FREQUENCY, fit, notes, values

GLM = {"model": "glm", "roles": FREQUENCY}


@pytest.fixture(scope="module")
def curve():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 60)
    return pd.DataFrame({"x": x, "y": x**2 + random.normal(0, 0.15, 60) - 0.3})


def test_leave_one_out_tuning_matches_the_hat_matrix_and_finds_the_degree(curve):
    result = fit("tune", curve, run={"model": "glm", "roles": {"response": "y"}}, scheme="leave_one_out")
    peers = [
        sm.OLS(curve.y, np.vander(curve.x, degree + 1)).fit().get_influence().resid_press for degree in range(1, 7)
    ]
    assert values(result, "tuning", "mean") == approx([(errors**2).mean() for errors in peers])
    assert result.findings.value("one_se") == 2


@pytest.mark.parametrize("model", [name for name in MODELS if not is_reserving(name)])
def test_every_model_can_be_tuned(curve, model):
    result = fit("tune", curve, run={"model": model, "roles": {"response": "y"}}, scheme="validation_set", folds=3)
    assert len(values(result, "tuning", "mean")) > 1 and None not in values(result, "tuning", "mean")


def test_the_jackknife_of_a_mean_is_its_standard_error_and_the_bootstrap_agrees(curve):
    flat = {"model": "glm", "roles": {"response": "y", "predictors": []}}
    jackknife, bootstrap = (
        fit("resampling", curve, run=flat, method=method, resamples=300) for method in ("jackknife", "bootstrap")
    )
    assert values(jackknife, "intervals", "std_error")[-1] == approx(curve.y.sem())
    # The jackknife's correction turns the mean squared error into the unbiased variance.
    assert values(jackknife, "intervals", "estimate")[0] - values(jackknife, "intervals", "bias")[0] == approx(
        curve.y.var()
    )
    assert values(bootstrap, "intervals", "std_error")[-1] == approx(curve.y.sem(), rel=0.15)


def test_more_rows_close_the_gap_between_training_and_held_out_error(motor):
    result = fit("learning_curve", motor, run=GLM, repeats=2)
    gaps = np.subtract(values(result, "learning_curve", "held_out"), values(result, "learning_curve", "training"))
    assert gaps[0] > gaps[-1] > 0


def test_complexity_trades_bias_for_variance_on_the_sample():
    dataset = sample("Sample motor portfolio")
    options = {"run": {"model": "boosting", "roles": FREQUENCY}, "resamples": 3, "most_rows": 10_000}
    result = run(Recipe(model="variance", data=Data(path=dataset.source.path), options=options), dataset, Progress())
    variance, bias = (values(result, "variance", key) for key in ("variance", "bias"))
    assert variance == sorted(variance) and bias[0] > bias[2]
    assert result.findings.value("bayes_error") > 10 * bias[0]


def test_compare_gives_each_runs_own_figures_and_a_verdict(motor):
    runs = [
        GLM | {"name": "Full"},
        {"model": "glm", "name": "Twin", "roles": FREQUENCY | {"predictors": FREQUENCY["predictors"][:-1]}},
    ]
    result = fit("compare", motor, FREQUENCY, split={"holdout": 0.4}, runs=runs)
    alone, row = (
        fit("glm", motor, FREQUENCY, split={"holdout": 0.4}).findings,
        values(result, "comparison", "model").index("Full"),
    )
    for key in ("deviance", "gini", "actual_over_expected"):
        assert values(result, "comparison", key)[row] == approx(alone.value(f"holdout_{key}"))
    assert "Flat model" in values(result, "comparison", "model") and "No clear winner" in notes(result)


def test_explanations_of_a_known_model(motor):
    frame = motor.assign(Twin=motor.DriverAge + motor.index % 2)
    roles = FREQUENCY | {"predictors": ["DriverAge", "Twin", "Area", "Fuel"]}
    options = {"interactions": [{"between": ["Area", "Fuel"]}]}
    result, glm = (
        fit("explain", frame, run={"model": "glm", "roles": roles, "options": options}, row=5),
        fit("glm", frame, roles, **options),
    )
    slope = np.diff(np.log(values(result, "effect:Twin", "partial"))) / np.diff(values(result, "effect:Twin", "level"))
    assert slope == approx(values(glm, "coefficients", "estimate")[2])
    assert set(values(result, "interactions", "pair")[0].split(" by ")) == {"Area", "Fuel"}
    assert values(result, "interactions", "size")[1] == approx(0, abs=1e-9)
    assert values(result, "breakdown", "running")[-1] == approx(glm.predictions[3] / frame.Exposure[3])
    assert "DriverAge + Twin" in values(result, "importance", "predictor")


def test_a_logits_boundary_is_where_its_linear_predictor_is_zero():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    frame["y"] = frame.a + 2 * frame.b + random.logistic(size=300) > 0
    table = fit("boundary", frame, run={"model": "glm", "roles": {"response": "y"}}).findings.table("boundary")
    beta = values(fit("glm", frame, {"response": "y"}), "coefficients", "estimate")
    x, boundary, band = (np.array(table[key].values, float) for key in ("x", "layer_2", "layer_3"))
    assert np.nanmax(np.abs(beta[0] + beta[1] * x + beta[2] * boundary)) < 1e-3
    assert np.nanmax(np.abs(np.abs(beta[0] + beta[1] * x + beta[2] * band) - np.log(0.7 / 0.3))) < 1e-2


@pytest.mark.parametrize("method", ["k_means", "hierarchical"])
def test_three_blobs_are_three_clusters_and_components_match_scikit_learn(method):
    points = np.repeat([[0, 0, 0], [9, 0, 90], [0, 9, 40]], [50, 30, 20], axis=0) + np.random.default_rng(0).normal(
        size=(100, 3)
    )
    frame = pd.DataFrame(points, columns=["a", "b", "c"])
    assert values(fit("clusters", frame, method=method), "cluster_sizes", "rows") == [50, 30, 20]
    assert values(fit("components", frame), "scree", "share") == approx(
        PCA().fit(frame / frame.std()).explained_variance_ratio_
    )
