import pandas as pd
import pytest

from tests.motor_book import motor_book


def test_every_claim_falls_in_one_term_and_was_reported_by_the_valuation():
    book = motor_book()
    joined = book.claims.merge(book.policies, on="PolicyId")
    covered = joined[joined["LossDate"].between(joined["StartDate"], joined["EndDate"])]
    assert sorted(covered["ClaimId"]) == list(book.claims["ClaimId"])
    assert book.claims["ReportDate"].max() <= pd.Timestamp("2026-12-31")


def test_next_years_extracts_hold_this_years_claims_and_the_late_reports():
    this_year = motor_book().claims
    next_year = motor_book(year=2027).claims
    assert list(next_year["ClaimId"][: len(this_year)]) == list(this_year["ClaimId"])
    assert (next_year["LossDate"][len(this_year) :].dt.year == 2026).any()


def test_the_truth_is_what_the_renewals_go_on_to_cost():
    truth = motor_book(20_000).truth
    later = motor_book(20_000, year=2028)
    claims = later.claims[later.claims["Peril"] == "Collision"].merge(motor_book(20_000).renewals, on="PolicyId")
    claims = claims[claims["LossDate"].between(claims["StartDate"], claims["EndDate"])]
    # One policy in twenty cancels, on average half way.
    assert (claims["Paid"] + claims["CaseReserve"]).sum() == pytest.approx(0.975 * truth["Collision"].sum(), rel=0.06)
