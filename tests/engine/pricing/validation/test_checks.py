"""Each model check fires on a book built to need it, its cure silences it, and a sound book raises none."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chi2

from engine.core.model import changed
from engine.core.progress import Progress
from engine.opening import read_data
from engine.pricing.validation.symptoms import chi_square_limit
from engine.run import run
from tests.support import fit, notes, values, write

SEEDS = (1, 2, 3)
FACTORS = ["Age", "Area"]
FREQUENCY = {"response": "ClaimCount", "exposure": "Exposure", "predictors": FACTORS}
SEVERITY = {"response": "ClaimAmount", "exposure": "ClaimCount", "predictors": FACTORS}
PURE_PREMIUM = {"response": "ClaimAmount", "exposure": "Exposure", "predictors": FACTORS}
LAPSE = {"response": "Lapsed", "predictors": FACTORS}
HOLDOUT = {"holdout": 0.25}


def book(seed, risk=lambda frame: 1, rows=6000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Age": random.integers(18, 80, rows),
            "Area": random.choice(["City", "Town", "Rural"], rows),
            "Exposure": random.uniform(0.2, 1, rows),
            "Noise": random.choice([f"N{level}" for level in range(25)], rows),
        }
    )
    rate = 0.4 * np.exp(-0.015 * (frame.Age - 40)) * np.where(frame.Area == "City", 2, 1)
    frame["ClaimCount"] = random.poisson(frame.Exposure * rate * risk(frame))
    frame["ClaimAmount"] = frame.ClaimCount * rate * random.lognormal(8, 0.9, rows)
    frame["Lapsed"] = (random.random(rows) < rate / (1 + rate)).astype(int)
    return frame


def checks(result):
    return {check.id: check for check in result.findings.checks}


def cured(result, check):
    recipe = changed(result.recipe, checks(result)[check].cure.changes)
    return run(recipe, read_data(recipe, Progress()), Progress())


def leads_to_a_page(result, check):
    found = checks(result)[check]
    return any(page.tab == found.tab and found.page in ("", page.name) for page in result.findings.pages)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("roles", [FREQUENCY, SEVERITY, PURE_PREMIUM, LAPSE])
def test_a_sound_book_raises_no_check(seed, roles):
    assert not checks(fit("glm", book(seed), roles, split=HOLDOUT))


def test_a_model_opens_on_training_beside_held_out_figures():
    findings = fit("glm", book(1), FREQUENCY, split=HOLDOUT).findings
    explained, gini, balance = findings.figures()
    assert explained.held_out.value == approx(
        1 - findings.value("holdout_deviance") / findings.value("holdout_null_deviance")
    )
    assert (gini.held_out.key, balance.metric.value) == ("holdout_gini", approx(1))
    assert findings.answer_page().tables[0].key == "holdout_lift"
    assert findings.context_of() == "ClaimCount per Exposure, 4,500 fitted rows and 1,500 held out"


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_is_no_better_than_a_flat_rate(seed):
    result = fit("glm", book(seed), FREQUENCY | {"predictors": ["Noise"]}, split=HOLDOUT)
    assert list(checks(result)) == ["no_better_than_flat"] and leads_to_a_page(result, "no_better_than_flat")


@pytest.mark.parametrize(("seed", "model"), [(1, "glm"), (2, "glm"), (3, "lasso")])
def test_a_line_through_a_u_shape_is_cured_by_a_curve(seed, model):
    frame = book(seed, lambda frame: np.exp(((frame.Age - 48) / 28) ** 2))
    result = fit(model, frame, FREQUENCY, split=HOLDOUT)
    assert list(checks(result)) == ["missed_shape"] and leads_to_a_page(result, "missed_shape")
    curved = cured(result, "missed_shape")
    assert not checks(curved)
    assert curved.findings.value("holdout_deviance") < result.findings.value("holdout_deviance")


@pytest.mark.parametrize("seed", SEEDS)
def test_thin_levels_are_cured_by_credibility(seed):
    frame = book(seed)
    frame.loc[frame.index[frame.ClaimCount == 1][:3], "Area"] = "Island"
    frame.loc[frame.index[frame.ClaimCount == 0][:9], "Area"] = ["Island"] * 6 + ["Moor"] * 3
    result = fit("glm", frame, FREQUENCY)
    evidence = checks(result)["thin_levels"].evidence
    assert "Area Island (3)" in evidence and leads_to_a_page(result, "thin_levels")
    # A level with no claims is a warning, and is not said twice.
    assert "Moor" in notes(result, "warning") and list(checks(result)) == ["thin_levels"] and "Moor" not in evidence
    assert not checks(cured(result, "thin_levels"))


@pytest.mark.parametrize("base", ["Town", "Track"])
def test_an_extreme_relativity_is_named_whatever_the_base(base):
    frame = book(1)
    frame.loc[:59, ["Area", "Exposure"]] = "Track", 0.02
    result = fit("glm", frame, FREQUENCY, {"base_levels": {"Area": base}})
    assert "Area Track" in checks(result)["extreme_relativities"].evidence
    assert leads_to_a_page(result, "extreme_relativities")


@pytest.mark.parametrize(("seed", "roles"), [(1, SEVERITY), (2, SEVERITY), (3, PURE_PREMIUM)])
def test_one_huge_claim_is_cured_by_a_cap(seed, roles):
    frame = book(seed)
    row = frame.index[frame.ClaimCount == 1][5]
    frame.loc[row, "ClaimAmount"] = 2_000_000
    result = fit("glm", frame, roles)
    assert f"Row {row + 2} has ClaimAmount 2,000,000" in checks(result)["dominant_claim"].evidence
    capped = cured(result, "dominant_claim")
    assert not checks(capped) and capped.findings.value("large_loss_loading") > 0.3
    assert "dominant_claim" not in checks(fit("glm", frame, roles, cap_large_losses=True))


def test_joined_claims_are_capped_in_their_join():
    frame = book(1).assign(PolicyId=range(6000))
    claims = frame.loc[frame.ClaimCount > 0, ["PolicyId", "ClaimAmount"]].reset_index(drop=True)
    claims.loc[0, "ClaimAmount"] = 2_000_000
    steps = [{"kind": "join", "path": str(write(claims, "claims.csv"))}]
    result = fit("glm", frame[["PolicyId", "Exposure", *FACTORS]], PURE_PREMIUM, steps=steps)
    capped = cured(result, "dominant_claim")
    (join,) = capped.recipe.steps
    assert join["cap"] < 100_000 and not checks(capped)


@pytest.mark.parametrize(("model", "filled"), [("glm", 1.0), ("glm", 0.4), ("tree", 1.0)])
def test_a_column_filled_in_after_a_claim_is_a_likely_leak(model, filled):
    frame = book(1)
    is_filled = (frame.ClaimCount > 0) & (np.random.default_rng(0).random(len(frame)) < filled)
    frame["Garage"] = np.where(is_filled, "Approved", "Unused")
    roles = FREQUENCY | {"predictors": [*FACTORS, "Garage"]}
    result = fit(model, frame, roles)
    assert list(checks(result)) == ["likely_leak"]
    assert cured(result, "likely_leak").recipe.roles.predictors == tuple(FACTORS)
    assert "likely_leak" not in checks(fit(model, frame, roles | {"trusted": ["Garage"]}))


def test_an_estimate_of_the_amount_is_a_likely_leak():
    frame = book(1)
    frame["Assessed"] = frame.ClaimAmount * np.random.default_rng(0).lognormal(0, 0.05, len(frame))
    assert "likely_leak" in checks(fit("glm", frame, SEVERITY | {"predictors": ["Area", "Assessed"]}))


@pytest.mark.parametrize(
    ("name", "levels", "is_sensitive"),
    [("DrivGender", "ab", True), ("Kon", "MF", True), ("In Essex", "ab", False), ("Class", "AFMZ", False)],
)
def test_a_sensitive_factor_is_known_by_name_or_levels(name, levels, is_sensitive):
    frame = book(1).assign(**{name: np.resize(list(levels), 6000)})
    result = fit("glm", frame, FREQUENCY | {"predictors": [*FACTORS, name]})
    assert list(checks(result)) == (["sensitive_factor"] if is_sensitive else [])
    if is_sensitive:
        assert not checks(cured(result, "sensitive_factor"))


@pytest.mark.parametrize("freedom", [3, 8, 18])
def test_the_chi_square_limit_agrees_with_scipy(freedom):
    assert chi_square_limit(freedom, 1e-4) == approx(chi2.isf(1e-4, freedom), rel=0.05)


def test_hundreds_of_levels_are_all_shown_in_order_with_their_exposure():
    frame = book(1).assign(Town=[f"T{row % 300}" for row in range(6000)])
    result = fit("glm", frame, FREQUENCY | {"predictors": ["Town"]}, terms={"Town": {"shape": "credibility"}})
    explored = fit("explore", frame, {"exposure": "Exposure", "predictors": ["Town"]})
    exposures = frame.groupby("Town").Exposure.sum()
    for shown, table, key in [
        (result, "relativities:Town", "relativity"),
        (result, "factor:Town", "expected_rate"),
        (explored, "frequency:Town", "rate"),
    ]:
        figures = values(shown, table, key)
        assert len(figures) == 300 and figures == sorted(figures, reverse=True)
        assert values(shown, table, "exposure") == approx(exposures[values(shown, table, "level")].tolist())


def test_compared_runs_keep_their_colours_and_only_yardsticks_are_dashed():
    runs = [{"model": "glm", "name": "Perfect"}, {"model": "tree", "name": "Flat model"}]
    findings = fit("compare", book(1), FREQUENCY, split=HOLDOUT, runs=runs).findings
    marks = [mark for page in findings.pages if page.chart for mark in page.chart.marks if mark.run]
    assert len({(mark.run, mark.palette_place) for mark in marks}) == len({mark.palette_place for mark in marks}) == 3
    assert {mark.kind for mark in marks if mark.palette_place < 2} == {"line"}
    assert findings.figures()[0].metric.value == "Perfect"


def test_explore_opens_on_the_factor_that_matters_most():
    findings = fit("explore", book(1), {"exposure": "Exposure", "predictors": ["Noise", "Area", "Age"]}).findings
    assert findings.answer_page().tables[0].key == "frequency:Area"
    assert [figure.metric.key for figure in findings.figures()] == ["exposure", "frequency", "severity", "burning_cost"]
