"""Published exhibits, through the study. The figures in this file are from Werner and Modlin (2016), Basic Ratemaking,
appendices A to C, and from the CAS's Exam 5 of spring 2019, question 7."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support import SHARED, expected, fit, needs_shared, values

EXAM = "accident_year,earned_premium,reported,cdf\n2016,4600,2000,1.46\n2017,5100,1750,2.08\n2018,5800,800,4.9\n"
EXAM_OPTIONS = {
    "effective": "2020-01-01",
    "rate_history": [{"effective": "2016-01-01", "change": -0.02}, {"effective": "2018-07-01", "change": 0.03}],
    "prior_loss_ratio": 0.65,
    "loss_trend": 0.04,
    "premium_trend": 0.03,
    "lae": 0.08,
    "fixed_expense_ratio": 0.06,
    "expenses": 0.26,
    "profit": 0.05,
    "credibility": 0.7,
    "complement": 0.08,
}
ROUNDED_SERIES = {
    "average_premium": ("premium", "written_exposure", 2),
    "frequency": ("claims", "exposure", 4),
    "severity": ("losses", "claims", 2),
    "pure_premium": ("losses", "exposure", 2),
}
NO_TREND = {"loss_trend": 0, "premium_trend": 0}


def line(result, label, method="loss_ratio"):
    """The figure on a line of the indication."""
    table = result.findings.table(f"indication_{method}")
    (row,) = [row for row, text in enumerate(table["line"].values) if text.split(") ")[1] == label]
    ratio = table["ratio"].values[row]
    return table["amount"].values[row] if ratio is None else ratio


def level_years(years):
    return pd.DataFrame({"Year": years, "Premium": 1000, "Ultimate": 600})


def case(name):
    return expected("textbook")["cases"][name]


def meets(figure, published):
    tolerance = {name: published.get(name, 0) for name in ("abs", "rel")}
    return np.asarray(figure) == approx(np.asarray(published["value"]), **tolerance)


def textbook(name):
    return pd.read_csv(SHARED / "textbook" / name)


def history(name):
    rows = textbook("rate_changes.csv").query("history == @name")
    return [{"effective": day, "change": change} for day, change in zip(rows.effective_date, rows.change, strict=True)]


def test_the_exams_whole_indication():
    result = fit("indication", EXAM, **EXAM_OPTIONS)
    assert values(result, "indication_losses_0", "ultimate") == approx([2942, 3471, 3801], abs=0.5)
    assert values(result, "indication_premium", "on_level") == approx([1.0195959596, 1.03, 1.02615193026], rel=1e-9)
    assert values(result, "indication_losses_0", "trend") == approx(1.04 ** np.array([4.5, 3.5, 2.5]))
    assert line(result, "Projected loss ratio") == approx(0.664, abs=0.00051)
    assert line(result, "Change on the experience alone") == approx(0.1263, abs=0.001)
    assert result.findings.value("indicated_change") == approx(0.1124, abs=0.001)
    assert not result.findings.checks


def test_appendix_a_with_trended_present_rates_as_the_complement():
    # The book's years are not to hand, so one year stands for them, with the loss ratio of 61.9% once it is trended.
    losses = 619 * (1.02 / 1.005) ** 2.25
    table = pd.DataFrame({"Year": [2015], "Premium": 1000, "Ultimate": losses, "Claim count": 3612})
    trends = {"effective": "2017-01-01", "term_months": 6, "loss_trend": 0.005, "premium_trend": 0.02}
    provisions = {"fixed_expense_ratio": 0.113, "expenses": 0.17, "profit": 0.05}
    result = fit("indication", table, last_indicated=0.132, last_taken=0.05, **trends, **provisions)
    assert line(result, "Variable permissible loss ratio") == approx(0.78, abs=0.00051)
    assert line(result, "Change on the experience alone") == approx(-0.062, abs=0.00051)
    assert line(result, "Credibility") == 1
    assert line(result, "Complement") == approx(0.062, abs=0.00051)
    assert result.findings.value("indicated_change") == approx(-0.062, abs=0.00051)


@pytest.mark.parametrize(("typed", "tolerance"), [({}, 0.1), ({"credibility": 0.795}, 0.01)])
def test_appendix_b_by_the_pure_premium_method(typed, tolerance):
    table = pd.DataFrame({"Year": [2015], "Exposure": 100, "Ultimate": 46988, "Claim count": 683})
    costs = {"catastrophe_cost": 29.11 + 74.57, "reinsurance_cost": 15.68, "fixed_expense": 77.83}
    options = NO_TREND | costs | typed
    result = fit("indication", table, complement_pure_premium=585.75, expenses=0.138, profit=0.05, **options)
    assert line(result, "Credibility", "pure_premium") == approx(0.795, abs=0.00051)
    assert line(result, "Credibility-weighted", "pure_premium") == approx(493.63, abs=tolerance)
    assert line(result, "Total pure premium", "pure_premium") == approx(597.31, abs=tolerance)
    assert result.findings.value("indicated_premium") == approx(850.76, abs=tolerance)
    assert result.findings.value("indicated_change") is None


def test_appendix_c_with_a_negative_profit_and_partial_credibility():
    table = pd.DataFrame({"Year": [2015], "Premium": 1000, "Ultimate": 1085, "Claim count": 283})
    result = fit("indication", table, expenses=0.347, profit=-0.05, full_credibility=683, complement=0.185, **NO_TREND)
    assert line(result, "Variable permissible loss ratio") == approx(0.703, abs=0.00051)
    assert line(result, "Change on the experience alone") == approx(0.543, abs=0.00051)
    assert line(result, "Credibility") == approx(0.644, abs=0.00051)
    assert result.findings.value("indicated_change") == approx(0.416, abs=0.001)


@needs_shared
@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize(("kind", "term"), [("12_month", 12), ("6_month", 6), ("in_force", 0)])
def test_the_parallelogram(name, kind, term):
    published = case("parallelogram")
    result = fit("indication", level_years(published["origins"]), rate_history=history(name), term_months=term)
    assert meets(values(result, "indication_premium", "on_level"), published["expected"][f"{name}_{kind}"])


@needs_shared
def test_appendix_a_on_level():
    published = case("werner_a_on_level")
    result = fit("indication", level_years(published["origins"]), rate_history=history("werner_a"), term_months=6)
    figures = published["expected"]
    portions = [values(result, "indication_portions", f"level_{level}") for level in range(7)]
    assert meets(np.transpose(portions), figures["portions"])
    assert meets(values(result, "indication_rate_changes", "level")[5], figures["current_level"])
    assert meets(values(result, "indication_portions", "average"), figures["average_level"])
    assert meets(values(result, "indication_premium", "on_level"), figures["factor"])
    assert meets(values(result, "indication_premium", "on_level"), figures["factor_unrounded"])


@needs_shared
@pytest.mark.parametrize("series", ROUNDED_SERIES)
def test_appendix_a_trend_fits(series):
    losses = textbook("werner_a_loss_trend.csv").set_axis(["period", "exposure", "claims", "losses"], axis=1)
    premium = textbook("werner_a_premium_trend.csv").set_axis(["period", "premium", "written_exposure"], axis=1)
    data = premium if series == "average_premium" else losses
    # The book rounds each series before it fits.
    top, bottom, decimals = ROUNDED_SERIES[series]
    data[top] = (data[top] / data[bottom]).round(decimals) * data[bottom]
    result = fit("indication", level_years([2015]), trend_data=data.to_dict("records"))
    fitted = values(result, "indication_trend_fits", series)[-6:]
    assert meets(fitted, case("werner_a_trend_fits")["expected"][series])


@needs_shared
@pytest.mark.parametrize("name", ["werner_a_two_step_loss_trend", "werner_b_two_step_loss_trend"])
def test_two_step_trends(name):
    published = case(name)
    given = published["assumptions"]
    result = fit(
        "indication",
        level_years(published["origins"]),
        effective=given["effective_date"],
        term_months=given["term_months"],
        loss_trend=given["current_trend"],
        projected_loss_trend=given["projected_trend"],
    )
    assert meets(values(result, "indication_periods", "projected")[0], published["expected"]["projected_period"])
    assert meets(values(result, "indication_losses_0", "trend"), published["expected"]["factor"])


@needs_shared
def test_appendix_a_expenses():
    published = case("werner_a_expenses")
    given = published["assumptions"]
    data = textbook(published["file"]).drop(columns="premium_basis").rename(columns={"year_number": "year"})
    shares = dict(zip(given["categories"], given["fixed_share"], strict=True))
    options = {"expense_data": data.to_dict("records"), "fixed_shares": shares}
    averages = values(fit("indication", level_years([2015]), **options), "indication_expenses", "selected")
    assert meets(averages, published["expected"]["selected"])
    selected = dict(zip(given["categories"], np.round(averages, 3), strict=True))
    result = fit("indication", level_years([2015]), selected_expenses=selected, **options)
    assert meets(line(result, "Fixed expense ratio"), published["expected"]["fixed"])
    assert meets(line(result, "Variable expenses"), published["expected"]["variable"])
