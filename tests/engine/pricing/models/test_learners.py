import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import categories, numbers
from engine.pricing.glm.families import family_of
from engine.pricing.learners.boosted import read_trees, training_matrix
from engine.pricing.learners.machine import Kernel, Machine
from engine.pricing.learners.pruning import collapse_costs
from engine.pricing.learners.trees import Grower, TreeScorer
from engine.pricing.validation.ranking import Ranking
from tests.support import FREQUENCY, case_frame, cases, fit, needs_shared, notes, values


@pytest.mark.parametrize(("family", "criterion"), [("gaussian", "squared_error"), ("poisson", "poisson")])
def test_growth_and_pruning_match_scikit_learn(family, criterion):
    random = np.random.default_rng(4)
    x, exposure = random.random((600, 3)).astype(np.float32).astype(float), random.uniform(0.5, 2, 600)
    claims = random.poisson(exposure * (4 + 9 * x[:, 0] * x[:, 1])) * 1.0
    portfolio = Portfolio(claims, exposure, None, [numbers(str(at), x[:, at]) for at in range(3)], np.arange(600))
    grower = Grower(portfolio, family_of(family), 4096)
    grown = grower.grow(np.ones(600), min_leaf=15, max_depth=6, offered=3)
    peer = DecisionTreeRegressor(criterion=criterion, min_samples_leaf=15, max_depth=6).fit(
        x, claims / exposure, exposure
    )
    assert grown.tree.means[grown.tree.leaves(grower.codes, np.arange(600))] == approx(peer.predict(x))
    alphas = peer.cost_complexity_pruning_path(x, claims / exposure, exposure).ccp_alphas
    # scikit-learn's Poisson impurity is half the deviance.
    assert np.unique(collapse_costs(grown)) == approx(alphas * exposure.sum() * (2 if family == "poisson" else 1))


@needs_shared
@pytest.mark.parametrize("shrinkage", ["none", "overall"])
def test_tree_matches_rpart(shrinkage):
    case = next(case for case in cases("tree") if case["id"].endswith("shrunk") == (shrinkage == "overall"))
    frame = case_frame(case)
    roles = {key: case[key] for key in ("response", "exposure", "predictors")} | {"fold": "fold"}
    result = fit("tree", frame.assign(fold=frame.index % 10), roles, max_depth=4, min_leaf=1000, shrinkage=shrinkage)
    table = case["results"]["cp_table"]
    assert values(result, "pruning", "leaves")[: len(table)] == [row["n_splits"] + 1 for row in table]
    rates = {node["n"]: node["rate"] for node in case["results"]["nodes"]}
    assert values(result, "leaves", "rate") == approx([rates[rows] for rows in values(result, "leaves", "rows")])


def test_categories_split_as_sets_and_missing_values_are_routed():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"zone": random.choice(list("ABCD"), 400), "age": random.choice([20, 30, np.nan], 400)})
    frame["y"] = 10.0 * frame.zone.isin(["A", "C"]) + frame.age.isna()
    result = fit("tree", frame, {"response": "y"}, family="gaussian")
    assert result.predictions == approx(frame.y)
    assert values(result, "leaves", "rule")[0] == "zone: A, C; age missing"


def test_the_machine_reaches_liblinears_optimum():
    random = np.random.default_rng(2)
    x = random.normal(size=(300, 4))
    yes = x[:, 0] + random.normal(size=300) > 0
    bounds = np.where(yes, 1, -np.inf), np.where(yes, np.inf, -1)
    ours = Machine(np.column_stack([x, np.ones(300)]), *bounds, np.ones(300), Progress()).solve(0.5)
    peer = LinearSVC(C=0.5, intercept_scaling=1e3, tol=1e-12, dual=False, max_iter=10**5).fit(x, yes)
    assert ours == approx(np.append(peer.coef_, peer.intercept_), abs=1e-5)


def test_the_machine_ignores_errors_within_epsilon():
    random = np.random.default_rng(2)
    x = np.column_stack([random.normal(size=(200, 2)), np.ones(200)])
    y = x[:, 0] + random.normal(size=200)

    def objective(w):
        return w[:2] @ w[:2] / 2 + 0.1 * (np.maximum(np.abs(x @ w - y) - 0.5, 0) ** 2).sum()

    assert Machine(x, y - 0.5, y + 0.5, np.ones(200), Progress()).solve(0.1) == approx(
        minimize(objective, np.zeros(3)).x, abs=1e-4
    )


def test_the_kernel_is_exact_when_every_row_is_a_landmark():
    x = np.random.default_rng(0).normal(size=(50, 3))
    kernel = Kernel(name="rbf", gamma=0.4, degree=3, landmarks=x)
    features = kernel.similarities(x) @ kernel.whitening()
    assert features @ features.T == approx(rbf_kernel(x, gamma=0.4), abs=1e-7)


@pytest.mark.parametrize(("kernel", "bends"), [("rbf", True), ("polynomial", True), ("linear", False)])
def test_only_a_kernel_can_draw_a_ring(kernel, bends):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1600, 2)), columns=["a", "b"])
    result = fit(
        "svm", frame.assign(y=frame.a**2 + frame.b**2 < 1.4), {"response": "y"}, split={"holdout": 0.2}, kernel=kernel
    )
    assert (result.findings.value("holdout_auc") > 0.98) == bends
    assert ("approximated" in notes(result)) == bends


def test_boosted_trees_as_arrays_predict_as_lightgbm_does():
    random = np.random.default_rng(3)
    x = np.where(random.random((2, 3000)) < 0.1, np.nan, random.normal(size=(2, 3000)))
    zone = random.integers(0, 70, 3000)
    y = np.nan_to_num(x[0], nan=2) * (zone % 3) + np.isnan(x[1]) + random.normal(size=3000)
    predictors = [numbers("a", x[0]), numbers("b", x[1]), categories("zone", pd.Series(zone * 1.0))]
    binned = Grower(Portfolio(y, None, None, predictors, np.arange(3000)), family_of("gaussian"), 250)
    matrix = training_matrix(binned.codes, binned.ordered)
    booster = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(matrix, y, categorical_feature=[2]), 30)
    scorer = TreeScorer(bins=binned.bins, trees=read_trees(booster.model_to_string(), binned.sizes, 1))
    assert scorer.linear(predictors, 3000, Progress()) == approx(booster.predict(matrix), abs=1e-12)


@needs_shared
def test_kernel_regression_matches_r():
    (case,) = cases("kernel_regression")
    frame = case_frame(case)
    both = pd.concat([frame.assign(test=0), pd.DataFrame({"lcavol": case["at"], "lpsa": 0, "test": 1})])
    for wanted in case["results"]:
        roles, bandwidth = (
            {"response": "lpsa", "predictors": ["lcavol"], "holdout": "test"},
            wanted["bandwidth"] / frame.lcavol.std(ddof=0),
        )
        result = fit("kernel_regression", both, roles, bandwidth=bandwidth, folds=97)
        assert result.predictions[97:] == approx(wanted["estimates"])
        assert result.findings.value("cv_error") == approx(wanted["loo_mse"])


@needs_shared
def test_auc_matches_r():
    (case,) = cases("auc")
    frame = case_frame(case)
    for name in ("duration", "installment_rate", "age"):
        assert Ranking.of(frame[name].to_numpy(float), np.ones(1000), frame["class"].to_numpy(float)).auc() == approx(
            case["results"][name]["auc"]
        )
    assert fit("glm", frame, {"response": "class"}).findings.value("auc") == approx(
        case["results"]["german_logit"]["auc"]
    )


def test_nearest_neighbours_match_scikit_learn():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)) * [1, 50, 1], columns=["a", "b", "y"])
    scaled = frame[["a", "b"]] / frame[["a", "b"]].std()
    assert fit("knn", frame, {"response": "y"}, k=7).predictions == approx(
        KNeighborsRegressor(7).fit(scaled, frame.y).predict(scaled)
    )


def test_a_policy_entered_twice_does_not_vouch_for_itself():
    random = np.random.default_rng(0)
    once = pd.DataFrame(
        {"PolicyId": range(200), "a": random.random(200), "b": random.random(200), "y": random.integers(0, 2, 200)}
    )
    result = fit("knn", pd.concat([once, once]), {"response": "y"}, split={"holdout": 0.5}, k=1)
    assert result.findings.value("holdout_auc") == approx(0.5, abs=0.12)
    assert result.findings.value("cv_error") > 1.3


@pytest.mark.parametrize(("model", "options"), [("knn", {"k": 5}), ("svm", {"epsilon": 0.1})])
def test_scores_become_positive_rates_that_balance(motor, model, options):
    predictions = fit(model, motor, FREQUENCY, **options).predictions
    assert predictions.min() > 0 and predictions.sum() == approx(motor.ClaimCount.sum())


@pytest.mark.parametrize("loss", ["hinge", "adaboost"])
def test_margin_losses_give_calibrated_probabilities(loss):
    random = np.random.default_rng(0)
    chances = random.random(4000)
    frame = pd.DataFrame({"x": chances, "y": random.random(4000) < chances})
    predictions = fit("boosting", frame, {"response": "y"}, loss=loss, leaves=2).predictions
    for called, truth in ((predictions > 0.5, 0.75), (predictions <= 0.5, 0.25)):
        assert (predictions[called].mean(), chances[called].mean()) == approx((truth, truth), abs=0.04)


def test_huber_resists_outliers_and_a_quantile_covers_its_share():
    random = np.random.default_rng(0)
    x = random.random(3000)
    frame = pd.DataFrame({"x": x, "y": 5 * x + random.standard_t(2, 3000)})
    assert np.abs(fit("boosting", frame, {"response": "y"}, loss="huber").predictions - 5 * x).mean() < 0.4
    assert (frame.y <= fit("boosting", frame, {"response": "y"}, loss="quantile").predictions).mean() == approx(
        0.9, abs=0.02
    )


def test_boosting_can_be_monotone_and_can_start_from_a_glm(motor):
    roles = FREQUENCY | {"predictors": ["DriverAge"]}
    rates = fit("boosting", motor, roles, decreasing=["DriverAge"], patience=0, rounds=80).predictions / motor.Exposure
    assert np.diff(rates.groupby(motor.DriverAge).mean()).max() < 1e-12
    nudged = fit("boosting", motor, FREQUENCY, start={"model": "glm"}, rounds=1, learning_rate=1e-6)
    assert nudged.predictions == approx(fit("glm", motor, FREQUENCY).predictions, rel=1e-4)


def test_componentwise_boosting_run_long_enough_reaches_the_glm(motor):
    boosted = fit("componentwise", motor, FREQUENCY, rounds=20_000, folds=0)
    assert boosted.predictions == approx(fit("glm", motor, FREQUENCY).predictions, rel=1e-4)


def test_the_multinomial_logit_matches_statsmodels(motor):
    result = fit("glm", motor, {"response": "Fuel", "predictors": ["DriverAge", "VehicleAge"]})
    peer = sm.MNLogit(motor.Fuel.cat.codes, sm.add_constant(motor[["DriverAge", "VehicleAge"]])).fit(disp=False)
    assert values(result, "coefficients", "estimate") == approx(peer.params.to_numpy().T.ravel(), abs=1e-6)
    assert values(result, "coefficients", "std_error") == approx(peer.bse.to_numpy().T.ravel(), rel=1e-5)
    assert (result.findings.value("aic"), result.predictions) == (approx(peer.aic), approx(peer.predict(), abs=1e-7))


def test_a_predictor_that_gives_the_answer_away_is_caught(motor):
    roles = FREQUENCY | {"predictors": ["Area", "Paid"]}
    with pytest.raises(InputError, match="'Paid' gives the answer away"):
        fit("forest", motor.assign(Paid=motor.ClaimAmount), roles)
    assert (
        values(
            fit("tree", motor.assign(Paid=motor.ClaimAmount), roles | {"trusted": ["Paid"]}), "importance", "predictor"
        )[0]
        == "Paid"
    )


def test_a_tree_prefers_a_real_cut_to_a_lucky_grouping_of_many_levels():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"Young": random.integers(2, size=4000), "Code": random.integers(200, size=4000)})
    frame["y"] = random.poisson(0.4 + 0.16 * frame.Young)
    roles, data = {"response": "y", "predictors": ["Young", "Code"]}, {"categorical": ["Code"]}
    charged, plain = (fit("tree", frame, roles, data, max_depth=1, level_price=price) for price in (1, 0))
    assert charged.predictions == approx(frame.groupby("Young").y.transform("mean").to_numpy(), rel=0.01)
    assert plain.findings.value("leaves") == 1


def test_boosting_chooses_larger_trees_where_predictors_interact():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(8000, 6)), columns=list("abcdef"))
    signals = frame.sum(axis=1) / 2, 2 * random.normal(size=64)[(frame > 0) @ 2 ** np.arange(6)]
    additive, tangled = (
        fit("boosting", frame.assign(y=signal + random.normal(size=8000)), {"response": "y"}, family="gaussian")
        for signal in signals
    )
    assert additive.findings.value("leaves") < 10 < tangled.findings.value("leaves")
