import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.linear_model import ElasticNet

from engine.core.errors import InputError
from tests.support import FREQUENCY, T_ROLES, TABLE_T, coefficients, fit, notes, values

FAMILIES, LINKS = sm.families, sm.families.links


def test_table_t():
    result = fit("glm", TABLE_T, T_ROLES)
    assert values(result, "coefficients", "relativity") == approx([0.1, 3.0])
    assert values(result, "coefficients", "std_error") == approx([0.5, 0.76376], abs=1e-5)
    figures = [result.findings.value(key) for key in ("deviance", "null_deviance", "aic")]
    assert figures == approx([0.339798, 2.220860, 13.945349], abs=1e-6)


def test_exposure_is_neither_a_raw_offset_nor_a_plain_weight():
    rows = "A,1,1\n" + "A,1,0\n" * 3 + "B,0.25,1\n" + "B,0.25,0\n" * 3
    assert values(fit("glm", "zone,exposure,claims\n" + rows, T_ROLES), "coefficients", "relativity")[1] == approx(4)


def test_challenger_at_31_degrees():
    # Dalal, Fowlkes and Hoadley (1989). The last row is the launch, and is only scored.
    heat = [66, 70, 69, 68, 67, 72, 73, 70, 57, 63, 70, 78, 67, 53, 67, 75, 70, 81, 76, 79, 75, 76, 58, 31]
    failed = np.isin(np.arange(24), [1, 8, 9, 10, 13, 20, 22]) * 1
    frame = pd.DataFrame({"heat": heat, "failed": failed, "test": np.arange(24) == 23})
    assert fit("glm", frame, {"response": "failed", "holdout": "test"}).predictions[-1] == approx(0.9996088, abs=5e-8)


@pytest.mark.parametrize(
    ("family", "link", "peer"),
    [
        ("gaussian", "identity", FAMILIES.Gaussian()),
        ("gaussian", "log", FAMILIES.Gaussian(LINKS.Log())),
        ("poisson", "log", FAMILIES.Poisson()),
        ("poisson", "identity", None),
        ("gamma", "log", FAMILIES.Gamma(LINKS.Log())),
        ("inverse_gaussian", "log", FAMILIES.InverseGaussian(LINKS.Log())),
        ("tweedie", "log", FAMILIES.Tweedie(var_power=1.5)),
        ("binomial", "logit", FAMILIES.Binomial()),
        ("binomial", "probit", FAMILIES.Binomial(LINKS.Probit())),
        ("binomial", "cloglog", FAMILIES.Binomial(LINKS.CLogLog())),
    ],
)
def test_matches_statsmodels(family, link, peer):
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"zone": random.choice(list("ABC"), 900), "x": random.random(900), "k": random.integers(0, 5, 900)}
    )
    mean = np.exp(0.5 + 0.4 * frame.x + 0.3 * (frame.zone == "B"))
    draws = {
        "binomial": random.binomial(1, mean / 5),
        "poisson": random.poisson(mean),
        "tweedie": random.poisson(mean) * 7.5,
    }
    frame = frame.assign(y=draws.get(family, random.gamma(4, mean / 4)), w=random.integers(1, 4, 900))
    roles = {"response": "y", "weight": "w", "predictors": ["zone", "x", "k"]}
    result = fit("glm", frame, roles, {"base_levels": {"zone": "A"}}, family=family, link=link)
    design = np.column_stack([np.ones(900), frame.zone == "B", frame.zone == "C", frame.x, frame.k])
    with warnings.catch_warnings(action="ignore"):
        other = sm.GLM(frame.y, design, peer or FAMILIES.Poisson(LINKS.Identity()), var_weights=frame.w).fit(tol=1e-13)
    assert values(result, "coefficients", "estimate") == approx(other.params.tolist(), abs=1e-6)
    assert values(result, "coefficients", "std_error") == approx(other.bse.tolist(), rel=1e-6)
    assert result.findings.value("deviance") == approx(other.deviance, rel=1e-9)


@pytest.mark.parametrize("alpha", [1, 0.4])
def test_elastic_net_matches_scikit_learn_with_more_columns_than_rows(alpha):
    random = np.random.default_rng(1)
    x = random.normal(size=(40, 60)) + random.normal(size=(40, 1))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x[:, :3].sum(axis=1) + random.normal(size=40))
    result = fit("lasso", frame, {"response": "y"}, alpha=alpha, lambdas=[1, 0.3, 0.05], chosen_lambda=0.05)
    peer = ElasticNet(alpha=0.05, l1_ratio=alpha, tol=1e-13, max_iter=10**6).fit(x / x.std(axis=0), frame.y)
    assert values(result, "coefficients", "estimate")[1:] == approx(peer.coef_ / x.std(axis=0), abs=1e-6)


@pytest.mark.parametrize("family", ["quasipoisson", "negative_binomial", "tweedie", "gaussian", "binomial"])
def test_no_penalty_gives_the_glm(motor, family):
    frame = motor.assign(ClaimCount=np.minimum(motor.ClaimCount, 1)) if family == "binomial" else motor
    plain = fit("glm", frame, FREQUENCY, family=family)
    free = fit("lasso", frame, FREQUENCY, family=family, lambdas=[0.01, 0], chosen_lambda=0, folds=3)
    assert coefficients(free) == approx(coefficients(plain), abs=1e-3 if family == "negative_binomial" else 1e-6)


@pytest.mark.parametrize(("family", "response"), [("poisson", "ClaimCount"), ("tweedie", "ClaimAmount")])
def test_splitting_and_shuffling_policies_changes_nothing(motor, family, response):
    roles = FREQUENCY | {"response": response}
    first = motor.assign(Exposure=motor.Exposure * 0.3)
    second = motor.assign(Exposure=motor.Exposure * 0.7, **{response: 0})
    whole, parts = (
        fit("glm", frame, roles, family=family)
        for frame in (motor, pd.concat([first, second]).sample(frac=1, random_state=1))
    )
    assert coefficients(parts) == approx(coefficients(whole), abs=1e-8)
    assert parts.findings.value("gini") == approx(whole.findings.value("gini"))


def test_a_level_without_claims_is_named_and_shrunk():
    result = fit("glm", TABLE_T + "C,2,0\n", T_ROLES)
    base, zone_b, zone_c = values(result, "coefficients", "relativity")
    assert (base, zone_b) == approx((0.1, 3))
    # At the mode, the prior's pull towards the average, 3 ** (10 / 50), equals the claims expected in C.
    assert np.log(3**0.2 / zone_c) == approx(2 * base * zone_c)
    assert result.predictions[-1] == approx(2 * base * zone_c)
    assert values(result, "coefficients", "std_error")[2] is None
    assert "no claims" in notes(result, "warning") and "zone C" in notes(result, "warning")


def test_an_aliased_column_is_named_with_its_twin():
    frame = "zone,fuel,exposure,claims\nA,x,10,1\nA,x,30,3\nB,y,5,1\nB,y,5,2\n"
    result = fit("glm", frame, T_ROLES | {"predictors": ["zone", "fuel"]})
    assert values(result, "coefficients", "relativity") == [approx(0.1), approx(3), None]
    assert "'fuel' repeats what zone" in notes(result, "warning")


def test_separation_is_named():
    result = fit("glm", pd.DataFrame({"x": range(10), "y": [0] * 5 + [1] * 5}), {"response": "y"})
    assert coefficients(result)["x"] is None
    assert "separate" in notes(result, "warning")


def test_an_unseen_level_is_left_unpriced():
    frame = "zone,exposure,claims,test\nA,10,1,0\nA,30,3,0\nB,5,1,0\nB,5,2,0\nC,1,1,1\nB,2,0,1\n"
    result = fit("glm", frame, T_ROLES | {"holdout": "test"})
    assert result.predictions[-2:] == approx([np.nan, 0.6], nan_ok=True)
    assert "zone C" in notes(result, "warning") and "row 6" in notes(result, "warning")


def test_unusable_rows_are_counted_with_their_claims():
    result = fit("glm", TABLE_T + "A,0,2\nB,,1\nB,4,\n", T_ROLES)
    assert values(result, "coefficients", "relativity") == approx([0.1, 3])
    lines = [values(result, "ledger", key) for key in ("rows", "total:exposure", "total:claims")]
    assert lines == [[7, -1, -1, -1, 4], [54, 0, 0, -4, 50], [10, -1, -2, 0, 7]]


def test_a_missing_number_gets_its_own_coefficient(motor):
    result = fit("glm", motor.assign(DriverAge=motor.DriverAge.mask(motor.index % 7 == 0)), FREQUENCY)
    assert coefficients(result)["DriverAge[(missing)]"] is not None
    assert result.findings.value("rows") == len(motor)


def test_yes_no_with_exposure(motor):
    frame = motor.assign(Lapsed=np.where(motor.ClaimCount > 0, "Yes", "No"))
    roles = FREQUENCY | {"response": "Lapsed"}
    assert ("Link", "cloglog") in fit("glm", frame, roles).findings.assumptions
    assert coefficients(fit("glm", frame, roles, link="logit"))["Exposure"] > 0


@pytest.mark.parametrize(
    ("roles", "options", "message"),
    [
        ({"response": "claim"}, {}, "Did you mean 'claims'"),
        ({"response": "zone", "predictors": []}, {"family": "poisson"}, "row 2 holds 'A'"),
        ({}, {"family": "binomial"}, "0 or 1.*row 3"),
        ({}, {"link": "logit"}, "yes/no"),
        ({}, {"famly": "gamma"}, "famly.*not a known setting"),
        ({}, {"power": 3}, "less than 2"),
    ],
)
def test_faults_name_their_cause(roles, options, message):
    with pytest.raises(InputError, match=message):
        fit("glm", TABLE_T, T_ROLES | roles, **options)
