import lightgbm
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from engine.data.portfolio import Portfolio
from engine.data.predictors import categories, numbers
from engine.glm.families import family_of
from engine.learning.boosted import read_trees, training_matrix
from engine.learning.machine import Kernel, Machine
from engine.learning.pruning import collapse_costs
from engine.learning.trees import Grower, TreeScorer
from engine.progress import Progress
from tests.support import case_frame, cases, fit, needs_shared, notes, values


@pytest.mark.parametrize(("family", "criterion"), [("gaussian", "squared_error"), ("poisson", "poisson")])
def test_growth_and_pruning_match_scikit_learn(family, criterion):
    random = np.random.default_rng(4)
    x, exposure = random.random((600, 3)).astype(np.float32).astype(float), random.uniform(0.5, 2, 600)
    claims = random.poisson(exposure * (4 + 9 * x[:, 0] * x[:, 1])) * 1.0
    portfolio = Portfolio(claims, exposure, None, [numbers(str(at), x[:, at]) for at in range(3)], np.arange(600))
    grower = Grower(portfolio, family_of(family), 4096)
    grown = grower.grow(np.ones(600), least=15, deepest=6, offered=3)
    peer = DecisionTreeRegressor(criterion=criterion, min_samples_leaf=15, max_depth=6).fit(
        x, claims / exposure, exposure
    )
    assert grown.tree.means[grown.tree.leaves(grower.codes, np.arange(600))] == approx(peer.predict(x))
    alphas = peer.cost_complexity_pruning_path(x, claims / exposure, exposure).ccp_alphas
    # scikit-learn's Poisson impurity is half the deviance.
    assert np.unique(collapse_costs(grown)) == approx(alphas * exposure.sum() * (2 if family == "poisson" else 1))


@needs_shared
def test_tree_matches_rpart():
    case = next(case for case in cases("tree") if case["id"].endswith("shrunk"))
    frame = case_frame(case)
    roles = {key: case[key] for key in ("response", "exposure", "predictors")} | {"fold": "fold"}
    result = fit("tree", frame.assign(fold=frame.index % 10), roles, max_depth=4, min_leaf=1000)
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
