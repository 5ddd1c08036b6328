"""Boosters that share the cores stop where LightGBM itself would, print nothing and can be cancelled."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

from engine.core.progress import Cancelled, Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import of_column
from engine.pricing.glm.families import family_of
from engine.pricing.learners import growing
from engine.pricing.learners.growing import Growth, grow
from engine.pricing.learners.trees import Grower, TreeScorer
from tests.support import fit

PARAMETERS = {"objective": "l2", "num_leaves": 4, "num_threads": 1, "verbosity": -1}
ROLES = {"response": "y"}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(3)
    values = random.normal(size=(900, 3))
    return pd.DataFrame(values, columns=["a", "b", "c"]).assign(y=values[:, 0] + random.normal(size=900))


def halves(frame):
    fitted = lightgbm.Dataset(frame[:600].drop(columns="y"), frame.y[:600], params=PARAMETERS)
    return fitted, fitted.create_valid(frame[600:].drop(columns="y"), frame.y[600:])


def watching(frame):
    fitted, watched = halves(frame)
    return lightgbm.Booster(PARAMETERS, fitted).add_valid(watched, "validation")


@pytest.mark.parametrize("patience", [1, 7, 25])
def test_a_growth_stops_where_lightgbm_does(frame, patience):
    growth = Growth([watching(frame)], 500, patience)
    grow([growth], Progress(), lambda: None)
    fitted, watched = halves(frame)
    stopping = [lightgbm.early_stopping(patience, verbose=False)]
    peer = lightgbm.train(PARAMETERS, fitted, 500, [watched], callbacks=stopping)
    assert growth.best_round == peer.best_iteration
    assert growth.grown == peer.best_iteration + patience
    assert min(growth.losses["validation"]) == peer.best_score["valid_0"]["l2"]


def test_cancel_is_seen_within_a_round(frame):
    progress = Progress()
    booster = watching(frame)

    def cancelling(means, data):
        progress.cancel()
        return "loss", 0.0, False

    with pytest.raises(Cancelled):
        grow([Growth([booster], 500, measure=cancelling)], progress, lambda: None)
    assert booster.current_iteration() == 1


def test_one_model_is_the_same_on_any_cores_and_has_its_best_rounds(frame, monkeypatch, capfd):
    results = []
    for threads, rounds_at_a_time in ((1, 10), (3, 3)):
        monkeypatch.setattr("engine.core.progress.THREADS", threads)
        monkeypatch.setattr(growing, "ROUNDS_AT_A_TIME", rounds_at_a_time)
        results.append(fit("boosting", frame, ROLES, family="gaussian", averaged=False))
    assert np.array_equal(results[0].predictions, results[1].predictions)
    rounds = results[0].findings.value("rounds")
    leaves = results[0].findings.value("leaves")
    fixed = fit("boosting", frame, ROLES, family="gaussian", rounds=rounds, leaves=leaves, patience=0)
    assert np.array_equal(results[0].predictions, fixed.predictions)
    assert results[0].predictions.sum() == pytest.approx(frame.y.sum())
    assert capfd.readouterr().out == ""


def test_trees_that_cannot_split_print_nothing(frame, capfd):
    fit("boosting", frame, ROLES, family="gaussian", averaged=False, min_leaf=800)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("levels", "min_leaf"), [(5, 100), (30, 20), (60, 20), (5, 1)])
def test_a_tree_swept_gives_the_means_of_the_leaves_that_rows_reach(frame, levels, min_leaf):
    random = np.random.default_rng(levels)
    groups = random.integers(levels, size=len(frame))
    book = frame.assign(a=frame.a.mask(frame.b > 1), group=groups, y=frame.y + groups % 3)
    portfolio = Portfolio(
        book.y.to_numpy(),
        None,
        None,
        [of_column(name, book[name], name == "group") for name in ("a", "group")],
        book.index,
    )
    grower = Grower(portfolio, family_of("gaussian"), 250)
    tree = grower.grow(np.ones(len(book)), min_leaf, max_depth=30, offered=2).tree
    scores = TreeScorer(bins=grower.bins, trees=[tree]).linear(portfolio.predictors, len(book), Progress())
    assert len(np.unique(scores)) > 4
    assert np.array_equal(scores, tree.means[tree.leaves(grower.codes, np.arange(len(book)))])


@pytest.mark.parametrize(("rows_for_large_trees", "leaves"), [(10_000, 2), (100, 15)])
def test_a_near_tie_goes_to_larger_trees_only_in_a_large_book(frame, monkeypatch, rows_for_large_trees, leaves):
    monkeypatch.setattr("engine.pricing.learners.boosting.EVENTS_FOR_TRIALS", 1)
    monkeypatch.setattr("engine.pricing.learners.boosting.ROWS_FOR_LARGE_TREES", rows_for_large_trees)
    # With one predictor of two values, every size grows the same trees.
    book = frame.assign(a=frame.a > 0)[["a", "y"]].astype(float)
    assert fit("boosting", book, ROLES, family="gaussian", averaged=False).findings.value("leaves") == leaves
