"""The company's pages say only what is so: calendar years, percentages and changes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import listing
from engine.reserving.close.since_booked import actual_over_expected, gross_movement
from tests.engine.reserving.company_support import company_at
from tests.engine.reserving.test_close import DECEMBER, JUNE, MARCH, book, close_at
from tests.support import fit, notes, values, write


@pytest.mark.parametrize(
    "data",
    [
        {"valuation": JUNE},
        {"valuation": "2026-10-31", "grain": "quarter"},
        {"valuation": DECEMBER},
        {"valuation": JUNE, "basis": "reported"},
    ],
)
def test_ulae_claims_are_the_files_own_by_calendar_year(data):
    random = np.random.default_rng(3)
    count = 3000
    losses = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2550, count), "D")
    rows = pd.DataFrame(
        {
            "Line": random.choice(["Motor", "Home"], count),
            "LossDate": losses,
            "Date": losses + pd.to_timedelta(random.exponential(300, count).astype(int), "D"),
            "Paid": random.gamma(2, 500, count).round(2),
            "CaseMovement": random.normal(100, 200, count).round(2),
        }
    )
    roles = {"origin": "LossDate", "age": "Date", "value": "Paid", "case": "CaseMovement", "segment": ["Line"]}
    result = fit("booking", write(rows), roles, data, paid_ulae={"2024": 30_000})
    known = rows[rows.Date <= data["valuation"]]
    by_year = known.groupby(known.Date.dt.year)[["Paid", "CaseMovement"]].sum().tail(5)
    assert values(result, "ulae_years", "ulae_paid_claims") == approx(by_year.Paid.tolist())
    assert values(result, "ulae_years", "ulae_incurred_claims") == approx(by_year.sum(axis=1).tolist())
    assert "estimated claims" not in notes(result, "warning")


def test_a_ulae_ratio_on_interpolated_claims_is_warned_of_until_they_are_typed():
    expenses = {"paid_ulae": {"2025": 1000}}
    assert "estimated claims for 2025" in notes(close_at(JUNE, **expenses), "warning")
    assert "estimated" not in notes(close_at(JUNE, ulae_paid_claims={"2025": 20_000}, **expenses), "warning")
    assert "estimated" not in notes(close_at(DECEMBER, **expenses), "warning")


def test_no_percentage_is_given_of_a_negative_or_tiny_amount():
    actual = np.array([110.0, -30, 20, -5, 40])
    expected = np.array([100.0, -10, -10, 10, 0.1])
    ratios = actual_over_expected(actual, expected, gross_movement(actual, expected))
    assert ratios == approx([1.1, np.nan, np.nan, np.nan, np.nan], nan_ok=True)


def test_history_keeps_new_losses_out_of_the_change_even_within_an_origin():
    june = close_at(JUNE, prior=book(close_at(MARCH), "march.lossworks"), segment="Motor")
    history = june.findings.table("history")
    assert history["change"].total == approx(june.findings.value("development"))
    assert history["new"].total == approx(sum(values(june, "movement", "new")))
    assert june.findings.tabs()["Movement"][0].scope == "Motor"


def test_a_list_never_hides_just_one_name():
    assert listing("abc", most=2) == "a, b, c"
    assert listing("abcd", most=2) == "a, b and 2 more"


@pytest.mark.parametrize(("year", "level"), [(2021, "info"), (2025, "warning")])
def test_a_method_that_is_left_out_is_warned_of_only_where_much_is_at_stake(year, level):
    rows = company_at(DECEMBER, ["Motor"])
    is_latest = (rows.Year == year) & (rows.ValuationDate == rows.ValuationDate.max())
    share = 0.99 if level == "info" else 0.3
    rows = rows.assign(Reported=rows.Reported.mask(is_latest, share * rows.Paid))
    result = close_at(DECEMBER, rows)
    said = [note.level for note in result.findings.notes if note.text.startswith(f"For origin {year} ")]
    assert said == [level]
