import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import confusion_matrix, roc_auc_score

from engine.data.portfolio import build_portfolio
from engine.pricing.pages.roc import roc_page
from engine.pricing.validation.ranking import Ranking
from engine.pricing.validation.splits import Splitter
from tests.support import FREQUENCY, fit, read, recipe_for, values


@pytest.mark.parametrize("seed", range(5))
def test_auc_and_confusion_match_scikit_learn_with_ties(seed):
    random = np.random.default_rng(seed)
    scores, weight = random.integers(1, 9, 200) / 10, random.uniform(1, 3, 200)
    yes = random.random(200) < scores
    ranking = Ranking.of(scores, weight, weight * yes)
    assert ranking.auc() == approx(roc_auc_score(yes, scores, sample_weight=weight))
    matrix = roc_page(ranking, "rows", 0.5).tables[1]
    wanted = confusion_matrix(yes, scores >= 0.5, sample_weight=weight, labels=[True, False])
    assert approx(wanted) == np.array([matrix["called_yes"].values, matrix["called_no"].values]).T


def test_a_flat_model_has_no_gini_and_one_lift_band(motor):
    result = fit("glm", motor, FREQUENCY | {"predictors": []})
    assert result.findings.value("gini") == approx(0, abs=1e-12)
    assert values(result, "lift", "actual") == [motor.ClaimCount.sum()]


def test_every_comparison_adds_up_to_the_total(motor):
    findings = fit("glm", motor, FREQUENCY, split={"holdout": 0.3}).findings
    for key in ("holdout_lift", "holdout_factor:DriverAge", "holdout_factor:Area"):
        for measure in ("exposure", "actual", "expected"):
            assert sum(findings.table(key)[measure].values) == approx(findings.value(f"holdout_{measure}"))


def test_rows_of_a_policy_stay_together(motor):
    twice = pd.concat([motor, motor])
    recipe, dataset = recipe_for("glm", twice, FREQUENCY, split={"holdout": 0.2}), read(twice)
    splitter = Splitter(dataset, recipe)
    folds = splitter.folds(build_portfolio(dataset, recipe.data, recipe.roles), 10)
    assert splitter.held_out().mean() == approx(0.2)
    for assigned in (splitter.held_out(), folds):
        assert np.array_equal(*np.split(assigned, 2))


def test_a_holdout_by_time_is_the_latest_and_a_stratified_one_has_its_share(motor):
    frame = motor.assign(Year=2020 + motor.index % 5)
    by_time = Splitter(read(frame), recipe_for("glm", frame, FREQUENCY | {"time": "Year"}, split={"holdout": 0.2}))
    assert set(frame.Year[by_time.held_out()]) == {2024}
    held = Splitter(
        read(frame), recipe_for("glm", frame, FREQUENCY, split={"holdout": 0.2, "stratified": True})
    ).held_out()
    assert (frame.ClaimCount[held] > 0).sum() == approx(0.2 * (frame.ClaimCount > 0).sum(), abs=1)
