"""The smooths' reference figures are from mgcv 1.9-4, with method = "REML"."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.isotonic import IsotonicRegression

from engine.core.errors import InputError
from engine.pricing.glm import design
from engine.pricing.glm.shape_parameters import tweedie_series
from tests.support import FREQUENCY, T_ROLES, TABLE_T, coefficients, fit, needs_shared, notes, shared_frame, values

DATACAR = {"response": "numclaims", "exposure": "exposure"}


def test_a_smooth_matches_mgcv():
    # gam(y ~ s(x, bs = "cr", k = 10))
    x = np.arange(1, 61)
    frame = pd.DataFrame({"x": x, "y": (np.sin(x / 8) + 0.4 * np.cos(x * x)).round(3)})
    result = fit("glm", frame, {"response": "y", "predictors": ["x"]}, terms={"x": {"shape": "smooth"}})
    assert [result.findings.value(key) for key in ("edf:x", "deviance")] == approx([6.9054187, 3.8648636], rel=1e-3)
    assert result.predictions[[0, 19, 39, 59]] == approx([0.011015, 0.555268, -0.920956, 1.221624], abs=1e-3)


@needs_shared
def test_a_poisson_smooth_and_credibility_match_mgcv():
    frame = shared_frame("datacar.csv.gz")
    # gam(numclaims ~ s(veh_value, bs = "cr", k = 10) + factor(agecat) + offset(log(exposure)), poisson,
    # optimizer = "efs")
    roles = DATACAR | {"predictors": ["veh_value", "agecat"]}
    smooth = fit("glm", frame, roles, {"categorical": ["agecat"]}, terms={"veh_value": {"shape": "smooth"}})
    assert smooth.findings.value("edf:veh_value") == approx(3.3045, abs=0.005)
    assert smooth.predictions[:5] == approx([0.04795724, 0.09455324, 0.10992017, 0.06188095, 0.09736759], rel=1e-4)
    # bam(numclaims ~ s(veh_body, bs = "re") + offset(log(exposure)), poisson): REML on the working model, as here
    shrunk = fit(
        "glm", frame, DATACAR | {"predictors": ["veh_body"]}, terms={"veh_body": {"shape": "credibility"}}
    ).findings
    assert (shrunk.value("edf:veh_body"), shrunk.value("deviance")) == approx((6.1121, 25480.441), abs=0.01)


def test_a_thin_plate_matches_mgcv():
    # gam(y ~ s(a, b, k = 49))
    _, b, a = np.indices((2, 7, 7)).reshape(3, -1) + 1
    y = (np.sin(a / 2) * np.cos(b / 3) + 0.3 * np.cos(2.4 * np.arange(1, 99))).round(3)
    result = fit("glm", pd.DataFrame({"a": a, "b": b, "y": y}), {"response": "y"}, surface=["a", "b"])
    assert result.findings.value("edf:a, b") == approx(17.2327, abs=0.01)
    assert result.findings.table("map").rows == 49


@pytest.mark.parametrize(
    ("term", "formula"),
    [
        ({"shape": "log"}, "np.log(DriverAge)"),
        ({"shape": "polynomial", "size": 3}, "DriverAge + I(DriverAge**2 / 1e2) + I(DriverAge**3 / 1e4)"),
        ({"shape": "piecewise", "edges": [30]}, "DriverAge + np.maximum(DriverAge - 30, 0)"),
        ({"edges": [30, 50]}, "I(DriverAge >= 30) + I(DriverAge >= 50)"),
    ],
)
def test_shapes_and_an_offset_match_statsmodels(motor, term, formula):
    frame = motor.assign(Known=0.1 * motor.NoClaimsYears)
    roles = FREQUENCY | {"predictors": ["DriverAge"], "offset": "Known"}
    peer = smf.glm(
        f"ClaimCount ~ {formula}", frame, family=sm.families.Poisson(), offset=np.log(frame.Exposure) + frame.Known
    ).fit()
    result = fit("glm", frame, roles, terms={"DriverAge": term})
    assert result.predictions == approx(peer.fittedvalues.to_numpy(), rel=1e-6)
    assert result.findings.value("null_deviance") == approx(peer.null_deviance)


def test_a_fixed_relativity():
    result = fit("glm", TABLE_T, T_ROLES, terms={"zone": {"fixed": {"B": 2.0}}})
    assert values(result, "coefficients", "relativity") == approx([0.116667, 2.0], abs=1e-6)
    assert values(result, "relativities:zone", "relativity") == approx([1, 2])
    assert result.predictions.sum() == approx(7)


@pytest.mark.parametrize("seed", range(4))
def test_monotone_bands_are_the_isotonic_regression(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": range(12), "e": random.uniform(20, 60, 12)})
    frame["y"] = random.poisson(frame.e * (0.3 + 0.02 * frame.x))
    term = {"edges": list(range(1, 12)), "monotone": "increasing"}
    result = fit(
        "glm", frame, {"response": "y", "exposure": "e", "predictors": ["x"]}, terms={"x": term}, family="poisson"
    )
    peer = IsotonicRegression().fit_transform(frame.x, frame.y / frame.e, sample_weight=frame.e)
    assert result.predictions == approx(peer * frame.e.to_numpy(), rel=1e-6)
    assert result.findings.value("parameters") == len(np.unique(peer.round(12)))


def test_a_monotone_smooth_never_rises(motor):
    result = fit("glm", motor, FREQUENCY, terms={"DriverAge": {"shape": "smooth", "monotone": "decreasing"}})
    assert np.diff(values(result, "relativities:DriverAge", "relativity")).max() < 1e-4


@pytest.mark.parametrize("model", ["glm", "lasso"])
def test_eliminating_a_wide_factor_changes_nothing(motor, monkeypatch, model):
    roles = FREQUENCY | {"predictors": ["Area", "Exposure", "VehicleGroup", "DriverAge"], "exposure": None}
    plain = fit(model, motor, roles, family="poisson")
    monkeypatch.setattr(design, "WIDE_FROM", 4)
    wide = fit(model, motor, roles, family="poisson")
    for key in ("estimate", "std_error"):
        assert coefficients(wide, key) == approx(coefficients(plain, key), abs=1e-7)


def test_credibility_prices_thousands_of_levels_and_unseen_ones():
    random = np.random.default_rng(1)
    truth, codes = random.normal(0, 0.4, 3000), random.integers(0, 3000, 20_000)
    frame = pd.DataFrame({"postcode": [f"P{code}" for code in codes], "y": random.poisson(0.5 * np.exp(truth[codes]))})
    result = fit(
        "glm",
        frame,
        {"response": "y", "predictors": ["postcode"]},
        split={"holdout": 0.3},
        terms={"postcode": {"shape": "credibility"}},
    )
    assert result.predictions.min() > 0.1
    assert result.findings.value("holdout_deviance") < result.findings.value("holdout_null_deviance")
    assert "get its average" in notes(result)


def test_the_tweedie_density_matches_statsmodels_and_its_power_is_recovered():
    y, power, dispersion = np.array([0.3, 5, 80, 900]), 1.4, 1.7
    ours = (
        tweedie_series(y, np.full(4, dispersion), power)
        + (y * y ** (1 - power) / (1 - power) - y ** (2 - power) / (2 - power)) / dispersion
    )
    assert ours == approx(sm.families.Tweedie(var_power=power).loglike_obs(y, y, scale=dispersion), rel=1e-7)
    random = np.random.default_rng(0)
    # Claims of gamma shape 3 make a power of (3 + 2) / (3 + 1).
    frame = pd.DataFrame({"amount": random.gamma(3 * random.poisson(0.4, 8000), 100)})
    result = fit("glm", frame, {"response": "amount"}, family="tweedie", estimate_power=True)
    assert result.findings.value("power") == approx(1.25, abs=0.015)


def test_tests_and_r_squared_match_statsmodels(motor):
    frame = motor.assign(y=motor.DriverAge / 50 + np.random.default_rng(1).normal(size=len(motor)) - 1)
    result = fit("glm", frame, {"response": "y", "predictors": ["DriverAge", "Area"]}, add_one=True)
    ours, without, added = (smf.ols(f"y ~ DriverAge {more}", frame).fit() for more in ("+ Area", "", "+ Area + Fuel"))
    assert [result.findings.value(key) for key in ("r_squared", "adjusted_r_squared")] == approx(
        [ours.rsquared, ours.rsquared_adj]
    )
    lines = dict(
        zip(
            values(result, "tests", "change"),
            zip(values(result, "tests", "aic"), values(result, "tests", "p_value"), strict=True),
            strict=True,
        )
    )
    assert lines["Drop Area"] == approx((without.aic - ours.aic, ours.compare_f_test(without)[1]), rel=1e-5)
    assert lines["Add Fuel"] == approx((added.aic - ours.aic, added.compare_f_test(ours)[1]), rel=1e-5)


def test_cross_validated_deviance_is_that_of_refitting_without_each_fold(motor):
    frame = motor.assign(fold=motor.index % 3)
    folds = [
        fit("glm", frame.assign(test=frame.fold == at), FREQUENCY | {"holdout": "test"}).findings.value(
            "holdout_deviance"
        )
        for at in range(3)
    ]
    assert fit("glm", frame, FREQUENCY | {"fold": "fold"}).findings.value("cv_deviance") == approx(sum(folds), rel=1e-6)


@pytest.mark.parametrize("measure", ["aic", "bic", "f_test"])
def test_stepwise_drops_the_noise_and_keeps_the_signal(motor, measure):
    terms = values(fit("glm", motor, FREQUENCY, stepwise=measure), "coefficients", "term")
    assert "Colour" not in terms and "NoClaimsYears" in terms


def test_a_family_without_a_likelihood_has_no_aic(motor):
    with pytest.raises(InputError, match="F-test"):
        fit("glm", motor, FREQUENCY, family="quasipoisson", stepwise="aic")


def test_residuals_of_a_true_model_look_normal(motor):
    result = fit("glm", motor, FREQUENCY)
    normal, residual = (np.array(values(result, "qq", key)) for key in ("normal", "residual"))
    assert np.abs(residual - normal)[np.abs(normal) < 2].max() < 0.12
    assert np.std(values(result, "binned_residuals", "residual")) == approx(1, abs=0.3)
