"""The tariff's level, loadings and fixed scales, and the prices that it gives a new file."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.opening import read_data
from engine.run import run
from engine.score import Unseen, score
from tests.support import fit, notes, read, recipe_for, values, write

POLICIES = (
    "PolicyNo,Start,End,Use,Age,WrittenPremium\n"
    "1,2024-01-01,2024-12-31,Social,30,400\n2,2025-01-01,2025-12-31,Social,40,400\n"
    "3,2024-01-01,2024-12-31,Business,50,800\n4,2025-10-20,2026-10-19,Business,60,1000\n"
)
CLAIMS = (
    "ClaimNo,PolicyNo,LossDate,Paid,Outstanding\n"
    "C1,1,2024-05-05,100,100\nC2,2,2025-05-05,0,400\nC3,3,2024-05-05,900,0\nC4,4,2025-12-05,100,200\n"
)
EARN = {"kind": "earn", "start": "Start", "end": "End", "until": "2025-12-31", "by_year": True}


def parts(predictors, count="ClaimCount", amount="ClaimAmount", split=None, seed=1, **frequency_options):
    def glm(response, exposure, **options):
        roles = {"response": response, "exposure": exposure, "predictors": predictors}
        return {"model": "glm", "roles": roles, "options": options, "split": split or {}, "seed": seed}

    return {
        "frequency": glm(count, "Exposure", family="poisson", **frequency_options),
        "severity": glm(amount, count, family="gamma"),
    }


def join(content=CLAIMS, name="claims.csv", **settings):
    return {"kind": "join", "path": str(write(content, name)), **settings}


def scored(recipe, content):
    dataset = read_data(recipe, Progress())
    result = run(recipe, dataset, Progress())
    return score(dataset, result, read(content, "new.csv"), Unseen(), Progress()).dataset.frame.prediction.tolist()


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        ("Use\nSocial\nBusiness\n", [300, 1000]),
        ("Start,End,Use\n2027-03-01,2028-02-29,Social\n2027-05-12,2028-05-11,Business\n", [300, 1000]),
        ("Start,End,Use\n2027-01-01,2027-03-14,Social\n2027-01-01,,Business\n", [60, 1000]),
        ("Exposure,Use\n2,Social\n0.5,Business\n", [600, 500]),
    ],
    ids=["quotes", "renewals", "short and open terms", "its own exposure"],
)
def test_a_new_file_is_priced_without_the_steps_that_describe_the_past(new, wanted):
    past = 'Year <= 2025 and Exposure > 0 and (Start < date("2026-01-01") or Use = "a and b")'
    develop = {"kind": "develop", "pattern": [[12, 1]], "origin": "Year", "valuation": "2025-12-31"}
    steps = [EARN, join(), {"kind": "filter", "keep": past}, develop | {"columns": ["ClaimAmount"]}]
    assert scored(recipe_for("tariff", POLICIES, steps=steps, **parts(["Use"])), new) == approx(wanted)


def test_a_filter_still_says_which_risks_the_model_is_for():
    steps = [EARN, join(), {"kind": "filter", "keep": "Year <= 2025 and Age >= 18"}]
    recipe = recipe_for("tariff", POLICIES, steps=steps, **parts(["Use"]))
    assert scored(recipe, "Year,Use,Age\n2027,Social,18\n2027,Social,17\n") == approx([300, np.nan], nan_ok=True)


def test_a_new_year_takes_the_latest_years_level():
    roles = {"response": "ClaimCount", "exposure": "Exposure", "predictors": ["Year"]}
    recipe = recipe_for("glm", POLICIES, roles, data={"categorical": ["Year"]}, steps=[EARN, join()])
    assert scored(recipe, "Start,End\n2027-01-01,2027-12-31\n") == approx([2 / 1.2])


def test_severity_prices_one_claim():
    roles = parts(["Use"])["severity"]["roles"]
    assert scored(recipe_for("glm", POLICIES, roles, steps=[EARN, join()]), "Use\nBusiness\n") == approx([600])


def test_loss_ratios_are_whole_claims_over_earned_premium():
    result = fit("tariff", POLICIES, steps=[EARN, join(cap=500)], premium="WrittenPremium", **parts(["Use"]))
    assert result.findings.value("premium") == approx(1800)
    assert values(result, "changes:Use", "old_loss_ratio") == approx([1200 / 1000, 600 / 800])
    assert result.findings.table("changes")["old_loss_ratio"].title == "Loss ratio on WrittenPremium as earned"
    assert values(result, "claims_covered", "amount") == approx([1800, 0, -400, 1400])


@pytest.mark.parametrize(("amount", "count", "total"), [("ClaimAmount", "ClaimCount", 1800), ("Theft", "Thefts", 6000)])
@pytest.mark.parametrize("theft_cap", [None, 2000])
def test_each_peril_carries_its_own_loading(amount, count, total, theft_cap):
    thefts = join("PolicyNo,Amount\n1,1000\n3,5000\n", "thefts.csv", amount_name="Theft", count_name="Thefts")
    steps = [EARN, join(cap=500), thefts | {"cap": theft_cap}]
    result = fit("tariff", POLICIES, steps=steps, **parts(["Use"], count, amount))
    assert result.findings.value("premium") == approx(total)


@pytest.mark.parametrize(
    ("step", "amount", "total"),
    [
        ({"kind": "filter", "keep": 'Use = "Social"'}, "ClaimAmount", 600),
        ({"kind": "derive", "name": "Trended", "formula": "ClaimAmount * 1.1 ^ (2025 - Year)"}, "Trended", 1910),
        ({"kind": "derive", "name": "ClaimAmount", "formula": "ClaimAmount * 2"}, "ClaimAmount", 3600),
        ({"kind": "large_losses", "column": "ClaimAmount", "cap": 350}, "ClaimAmount", 1800),
    ],
)
def test_the_loading_follows_the_claims_through_later_steps(step, amount, total):
    result = fit("tariff", POLICIES, steps=[EARN, join(cap=500), step], **parts([], amount=amount))
    assert result.findings.value("premium") == approx(total)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_level_meets_all_rows_claims_whatever_the_seed(motor, seed):
    result = fit("tariff", motor, expenses=0.2, **parts(["Area", "DriverAge"], split={"holdout": 0.2}, seed=seed))
    assert result.predictions.sum() == approx(motor.ClaimAmount.sum() / 0.8)


@pytest.mark.parametrize("fixed_in", ["frequency", "severity"])
def test_a_fixed_relativity_comes_out_of_the_tariff_exactly(motor, fixed_in):
    models = parts(["Area", "DriverAge"])
    models[fixed_in]["data"] = {"base_levels": {"Area": "Rural"}}
    models[fixed_in]["options"]["terms"] = {
        "Area": {"fixed": {"City": 1.4, "Town": 1.1}},
        "DriverAge": {"edges": [30], "fixed": {"< 30": 1.7}},
    }
    result = fit("tariff", motor, **models)
    areas = dict(zip(*(values(result, "factors:Area", key) for key in ("level_0", "relativity")), strict=True))
    assert (areas["City"], areas["Town"], areas["Rural"]) == (1.4, 1.1, 1)
    assert set(values(result, "factors:DriverAge", "relativity")) == {1.7, 1}
    assert result.predictions.sum() == approx(motor.ClaimAmount.sum())


def test_a_level_with_no_claims_takes_the_base_severity():
    book = pd.DataFrame({"Zone": list("AABC"), "Exposure": 1, "ClaimCount": [1, 2, 1, 0], "ClaimAmount": [9, 15, 7, 0]})
    models = parts(["Zone"])
    models["frequency"]["roles"]["predictors"] = []
    result = fit("tariff", book, **models)
    assert result.predictions == approx([8, 8, 7, 8])
    assert "No fitted claim has Zone C" in notes(result, "warning")
