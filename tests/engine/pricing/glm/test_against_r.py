import re

import numpy as np
import pytest
from pytest import approx

from tests.support import case_frame, cases, coefficients, fit, needs_shared, notes, shared_frame, values

pytestmark = needs_shared


def by_id(found):
    return pytest.mark.parametrize("case", found, ids=lambda case: case["id"])


def pieces(name):
    """R writes a[x]:b[y] where the table has the term a:b and the level x:y."""
    return frozenset(re.findall(r"[^\[\]:]+", name))


def fit_case(model, case, frame=None, roles=None, **options):
    named = {"response": case["response"], "exposure": case["exposure"], "weight": case["weights"]}
    return fit(
        model,
        case_frame(case) if frame is None else frame,
        named | {"predictors": case["predictors"]} | (roles or {}),
        {"categorical": case["categorical"], "base_levels": case["base_levels"]},
        family=case["family"],
        link=case["link"],
        power=case.get("variance_power") or 1.5,
        **options,
    )


@by_id(cases("glm"))
def test_glm(case):
    options, wanted = {"interactions": [{"between": pair} for pair in case["interactions"]]}, case["results"]
    if spline := case.get("spline"):
        term = {"shape": "spline", "edges": spline["interior_knots"], "boundary": spline["boundary_knots"]}
        options["terms"] = {spline["column"]: term}
    result = fit_case("glm", case, **options)
    for key, table in (("estimate", "coefficients"), ("std_error", "standard_errors")):
        ours = {pieces(name): value for name, value in coefficients(result, key).items()}
        assert {name: ours[pieces(name)] for name in wanted[table]} == approx(wanted[table], rel=1e-6, abs=1e-9)
    assert result.findings.value("parameters") == wanted["n_coefficients"]
    for key in ("deviance", "null_deviance", "df_residual", "dispersion", "log_likelihood", "aic", "theta"):
        if key in wanted:
            assert result.findings.value(key) == (wanted[key] and approx(wanted[key], rel=1e-6)), key
    assert result.predictions[:5] == approx(wanted["fitted_first5"], rel=1e-6)
    assert not notes(result, "warning")


@by_id([case for case in cases("penalised_path") if case["id"] not in ("prostate_ridge", "prostate_elastic_net")])
def test_penalised_path(case):
    for point in case["results"]["path"]:
        result = fit_case(
            "lasso", case, alpha=case["alpha"], lambdas=case["lambda"], chosen_lambda=point["lambda"], folds=2
        )
        assert coefficients(result) == approx(point["coefficients"], abs=1e-5)
        assert result.findings.value("active_terms") == point["n_nonzero"]


@by_id(cases("penalised_cv"))
def test_cross_validation(case):
    frame, wanted = case_frame(case), case["results"]
    result = fit_case(
        "lasso", case, frame.assign(fold=np.arange(len(frame)) % 10), {"fold": "fold"}, lambdas=case["lambda"]
    )
    assert values(result, "cv", "mean") == approx(wanted["cvm"], rel=1e-5)
    assert values(result, "cv", "se") == approx(wanted["cvsd"], rel=1e-5, abs=1e-6)
    assert values(result, "cv", "active") == wanted["n_nonzero"]
    assert [result.findings.value(key) for key in ("lambda_min", "lambda_1se")] == [
        wanted["lambda_min"],
        wanted["lambda_1se"],
    ]


def test_datacar_takes_the_minimum_where_one_se_keeps_nothing():
    result = fit("lasso", shared_frame("datacar.csv.gz"), {"response": "numclaims", "exposure": "exposure"})
    assert result.findings.value("lambda") == result.findings.value("lambda_min") < result.findings.value("lambda_1se")
    assert "keeps no predictor" in notes(result)


def test_glm1_of_the_french_benchmark():
    raw = shared_frame("fremtpl2_freq.csv.gz")
    frame = raw.assign(
        ClaimNb=raw.ClaimNb.clip(upper=4),
        Exposure=raw.Exposure.clip(upper=1),
        Area=raw.Area.map("_ABCDEF".index),
        BonusMalus=raw.BonusMalus.clip(upper=150),
        Density=np.log(raw.Density),
        VehPower=raw.VehPower.clip(upper=9),
        VehAge=np.digitize(raw.VehAge, [1, 11]),
        DrivAge=np.digitize(raw.DrivAge, [21, 26, 31, 41, 51, 71]),
        test=raw.IDpol.isin(shared_frame("fremtpl2_test_ids.csv.gz").IDpol),
    )
    roles = {"response": "ClaimNb", "exposure": "Exposure", "holdout": "test"}
    findings = fit("glm", frame, roles, {"categorical": ["VehPower", "VehAge", "DrivAge"]}).findings
    assert 100 * findings.value("holdout_deviance") / findings.value("holdout_rows") == approx(32.17123, abs=5e-6)


@by_id(cases("minimum_bias"))
def test_minimum_bias(case):
    roles = {key: case[key] for key in ("response", "exposure", "predictors")}
    data = {key: case[key] for key in ("categorical", "base_levels")}
    result = fit("minimum_bias", case_frame(case), roles, data, method=case["id"].split("bias_")[1])
    assert result.predictions[:5] == approx(case["results"]["fitted_first5"], rel=1e-9)
    assert result.predictions.sum() == approx(case["results"]["total_fitted_claims"], rel=1e-9)
    if "multiplicative" in case["id"]:
        assert values(result, "coefficients", "relativity") == approx(values(result, "coefficients", "glm"))


def test_hill():
    (case,) = cases("hill")
    for wanted in case["results"]:
        findings = fit("large_losses", case_frame(case), threshold=wanted["threshold"]).findings
        # A loss that ties with the threshold counts towards R's k but not as above it, and adds nothing to the sum.
        assert wanted["k"] - findings.value("above") in (0, 1)
        assert findings.value("xi") * findings.value("above") == approx(wanted["xi"] * wanted["k"])
        assert findings.value("xi_se") == approx(findings.value("xi") / findings.value("above") ** 0.5)
