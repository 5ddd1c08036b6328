"""Reading a file of renewals, pricing it, and pricing another by the same rules."""

import numpy as np
import pandas as pd
import pytest

from engine.core.model import changed
from engine.core.recipe import Recipe
from engine.core.results import Findings, metric
from engine.pricing.review.price_options import PriceOptions
from engine.pricing.review.renewal_prices import renewal_prices
from engine.pricing.review.renewal_terms import premium_columns
from tests.support import read

RATES = np.array([50.0, 75, 100, 150])
CURRENT = [100, 100, 100, 100]


def priced(columns, rates=RATES, indicated=0.05, fixed=0, current_rates=None, for_a_year=False, **options):
    figures = {"indicated_change": indicated, "load_on_losses": 1, "load_per_policy": fixed, "variable_share": 0.25}
    indication = Findings(metrics=[metric(key, key, "number", value) for key, value in figures.items()])
    renewals = read(pd.DataFrame({"PolicyNo": [f"P{row}" for row in range(len(rates))]} | columns))
    return renewal_prices(PriceOptions(**options), renewals, rates, rates, indication, current_rates, for_a_year)


def said(result):
    return " ".join(note.text for note in result.findings.notes)


def test_the_target_is_the_indicated_change_unless_given_and_the_steps_add_up_to_it():
    assert priced({"Premium": CURRENT}).prediction == pytest.approx(RATES * 420 / 375)
    result = priced({"Premium": CURRENT}, target_change=0.02, max_increase=0.15, max_decrease=0.2, minimum_premium=85)
    # Two are held at 115 and one is raised to 85, which leaves 93 of the 408.
    assert result.prediction == pytest.approx([85, 93, 115, 115])
    assert result.tariff_premium == pytest.approx([62, 93, 124, 186])
    assert result.findings.value("achieved_change") == pytest.approx(0.02, abs=1e-12)
    assert result.findings.value("renewals_capped") == 2
    steps = result.findings.table("price_steps")
    assert steps["amount"].values == pytest.approx([72, -64, 57, 23, -80, 0, 8])


def test_rows_with_no_premium_are_new_business_and_are_counted():
    result = priced({"CurrentPremium": [None, 0, -20, 100]}, max_increase=0.1, max_decrease=0.1)
    assert result.prediction == pytest.approx(RATES * 0.7)
    assert result.findings.value("without_current") == 3
    assert "blank or zero on 2 rows and negative on 1 (row 2, 3, 4)" in said(result)


def test_with_no_premium_at_all_the_price_is_claims_and_expenses_and_caps_are_said_to_be_idle():
    result = priced({"Age": [1, 2, 3, 4]}, fixed=10, indicated=None, max_increase=0.1)
    assert result.prediction == pytest.approx((RATES + 10) / 0.75)
    assert result.findings.value("achieved_change") is None
    assert [check.id for check in result.findings.checks] == ["no_current_premium"]


def test_the_current_tariff_stands_in_for_a_premium_column():
    result = priced({"Age": [1, 2, 3, 4]}, current_rates=np.full(4, 100.0), max_increase=0.1)
    assert result.prediction == pytest.approx([90, 110, 110, 110])


def test_a_short_term_pays_its_share_and_a_leap_year_is_a_year():
    dates = {"StartDate": ["2027-03-01"] * 4, "EndDate": ["2028-02-29", "2028-02-29", "2028-02-29", "2027-08-31"]}
    half = 184 / 365
    columns = dates | {"Premium": [100, 100, 100, 100 * half]}
    result = priced(columns, rates=np.full(4, 60.0), fixed=5, max_increase=0.1)
    assert result.prediction == pytest.approx([105, 105, 105, 105 * half])
    assert "not a year on 1 row" in said(result)
    assert priced(columns, rates=np.full(4, 60.0), for_a_year=True).prediction == pytest.approx([105] * 4)
    annual = priced(dates | {"AnnualPremium": CURRENT}, rates=np.full(4, 60.0))
    assert annual.prediction == pytest.approx([105] * 4)


@pytest.mark.parametrize(
    "dates",
    [
        {"InceptionDate": ["2019-03-01", "2022-03-01", "2024-03-01", "2026-03-01"], "Expiry": ["2027-02-28"] * 4},
        {"RenewalDate": ["2027-03-01"] * 4, "Expiry": ["2027-02-28"] * 4},
        {"Inception": ["2025-03-01"] * 4, "StartDate": ["2027-03-01"] * 4, "EndDate": ["2028-03-01"] * 4},
    ],
)
def test_dates_that_are_not_those_of_the_term_leave_it_a_year(dates):
    result = priced(dates | {"Premium": CURRENT})
    assert (result.renewals.risks.term == 1).all() and not result.findings.notes


def test_premiums_that_take_no_notice_of_the_term_are_annual():
    columns = {"Exposure": [1] * 6 + [0.5] * 5, "Premium": [100] * 11}
    result = priced(columns, rates=np.full(11, 60.0), max_decrease=0.1)
    assert result.prediction == pytest.approx([105] * 11)
    assert "Premium is annual" in said(result)


@pytest.mark.parametrize(
    ("names", "taken"),
    [
        (["WrittenPremium", "Current premium", "risk_premium"], ("Current premium",)),
        (["prem_final", "prem_last", "prem_market"], ("prem_last",)),
        (["PremFire", "PremTheft", "PremTot"], ("PremTot",)),
        (["PremFire", "PremTheft"], ("PremFire", "PremTheft")),
        (["PriorPremium", "Premium"], ("PriorPremium",)),
        (["Premium", "PremiumTax", "Premises"], ("Premium",)),
        (["SumInsured"], ()),
    ],
)
def test_the_current_premium_is_known_by_its_name(names, taken):
    assert premium_columns(read(pd.DataFrame({name: [100.5, 200.5] for name in ["Age", *names]}))) == taken


def test_a_policy_in_force_pays_its_own_premium_and_not_last_years():
    assert priced({"PriorPremium": [80] * 4, "Premium": CURRENT}, for_a_year=True).pricing.premium_columns == (
        "Premium",
    )


def test_premiums_that_may_be_the_same_one_twice_are_asked_about():
    columns = {"NetPremium": [80] * 4, "Premium": CURRENT}
    guessed = priced(columns)
    assert guessed.prediction.sum() == pytest.approx(420)
    assert "several premiums: NetPremium, Premium" in guessed.findings.checks[0].evidence
    named = priced(columns, current_premium="net premium")
    assert named.prediction.sum() == pytest.approx(336) and not named.findings.checks


@pytest.mark.parametrize("for_a_year", [False, True])
def test_a_fleet_pays_for_all_its_vehicles(for_a_year):
    vehicles = np.array([1, 1, 4, 20])
    result = priced({"Exposure": vehicles, "AnnualPremium": 100 * vehicles}, np.full(4, 60.0), for_a_year=for_a_year)
    assert result.prediction == pytest.approx(105 * vehicles)


@pytest.mark.parametrize(
    ("options", "at_the_free_level"),
    [
        ({"target_change": 0.3, "max_increase": 0.1}, [208 / 3, 104, 110, 110]),
        ({"target_change": -0.3, "max_decrease": 0.1}, [90, 90, 90, 112]),
        ({"target_change": -0.1, "minimum_premium": 95}, [95, 95, 96, 144]),
        ({"target_change": -0.3, "max_decrease": 0.1, "minimum_premium": 80}, [90, 90, 90, 112]),
    ],
)
def test_a_target_out_of_reach_keeps_the_caps_and_the_tables_and_its_cure_meets_it(options, at_the_free_level):
    result = priced({"Premium": CURRENT}, **options)
    findings = result.findings
    assert result.prediction == pytest.approx(at_the_free_level)
    assert result.tariff_premium.sum() == pytest.approx(400 * (1 + options["target_change"]))
    (check,) = (check for check in findings.checks if check.id != "target_below_indication")
    assert check.id == "target_out_of_reach"
    cured = changed(Recipe(model="rate_review", data={"path": "none"}, options=options), check.cure.changes)
    findings = priced({"Premium": CURRENT}, **cured.options).findings
    assert findings.value("achieved_change") == pytest.approx(options["target_change"])
    assert abs(findings.value("off_balance")) <= 0.1 + 1e-9


def test_a_target_just_within_the_caps_is_met_and_a_check_says_how_far_the_tables_moved():
    findings = priced({"Premium": CURRENT}, target_change=-0.099, max_decrease=0.1).findings
    assert findings.value("achieved_change") == pytest.approx(-0.099)
    assert findings.value("off_balance") < -0.33
    assert next(check for check in findings.checks if check.id == "large_off_balance").cure


def test_another_file_gets_the_same_level_and_minimum_and_its_own_caps():
    pricing = priced({"Premium": CURRENT}, target_change=0.02, max_increase=0.15, minimum_premium=85).pricing
    rates = np.array([50.0, 150])
    quotes, _ = pricing.price(read("Age,Area\n1,a\n2,b\n"), rates, current_rates=np.ones(2))
    assert quotes.final == pytest.approx([85, 186])
    renewals, _ = pricing.price(read("Age,Expiring premium\n1,60\n2,200\n"), rates)
    assert renewals.final == pytest.approx([69, 186])
