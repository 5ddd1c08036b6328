"""A rate review on files and options that are not as tidy as the sample's."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.export.plain_text import defused
from engine.new_review import plan_review, with_review
from engine.opening import read_data
from engine.prepare.perils import experience_of
from engine.project.contents import Project
from engine.score import predicted_rows
from tests.motor_book import motor_files, review_recipe


@pytest.fixture
def files(tmp_path):
    return motor_files(tmp_path, in_force=600)


def reviewed(files, **options):
    recipe = review_recipe(files, **options)
    plan = plan_review(recipe, read_data(recipe, Progress()), Progress())
    return with_review(Project(), plan, Progress()).runs


def rewrite(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def notes(run):
    return " ".join(note.text for note in run.result.findings.notes)


def prices(run):
    return predicted_rows(run.dataset, run.result, Progress()).frame


def test_a_named_premium_reaches_the_indication_and_capped_prices_are_tidy(files):
    clean = reviewed(files, current=None)[-1].result.findings.value("indicated_change")
    rewrite(files.renewals, lambda rows: rows.assign(Pays=rows.CurrentPremium, CurrentPremium=2 * rows.CurrentPremium))
    *_, indication, review = reviewed(
        files, current=None, current_premium="Pays", max_increase=0.15, max_decrease=0.1, target_change=0.05
    )
    assert indication.result.findings.value("indicated_change") == approx(clean)
    assert review.result.findings.value("indicated_change") == approx(clean)

    priced = prices(review)
    change = priced.prediction / priced.Pays - 1
    assert change.between(-0.1 - 1e-12, 0.15 + 1e-12).all()
    assert (change <= 0.15).all()
    capped = priced[np.isclose(change, 0.15, atol=1e-12, rtol=0)]
    short = capped.prediction.round(4)
    keeps_the_cap = (short / capped.Pays - 1 <= 0.15) & (short <= capped.Pays * (1 + 0.15))
    assert keeps_the_cap.any() and (capped.prediction == short)[keeps_the_cap].all()


def test_a_few_rows_beyond_a_closed_band_take_it_whatever_the_order_of_the_columns(files):
    clean = prices(reviewed(files, restricted=["DriverAge"])[-1])

    def closed(lines):
        first = lines.index[lines.Factor == "DriverAge"][0]
        lines.loc[first, "Level"] = f"19 to {lines.Level[first]}"
        return lines[lines.columns[::-1]]

    rewrite(files.current_tariff, closed)
    review = reviewed(files, restricted=["DriverAge"])[-1]
    assert list(prices(review).prediction) == approx(list(clean.prediction))
    assert "DriverAge is beyond the ends of the current tariff's table" in notes(review)


def test_a_column_filled_in_after_the_claims_is_no_factor(files):
    clean = prices(reviewed(files)[-1])
    run = reviewed(files)[0]
    counts = np.bincount(run.dataset.preparation.parents, run.dataset.numbers("ClaimCount"))
    rewrite(files.policies, lambda rows: rows.assign(Incidents=pd.Series(counts)).fillna({"Incidents": 0}))
    rewrite(files.renewals, lambda rows: rows.assign(Incidents=rows.index % 2))
    review = reviewed(files)[-1]
    assert "Incidents alone tells which policies had a claim" in notes(review)
    assert not review.result.fitted.scorer.uses("Incidents")
    assert prices(review).risk_premium.sum() == approx(clean.risk_premium.sum(), rel=0.03)


def test_a_huge_claim_and_a_past_date_are_pointed_out(files):
    rewrite(files.claims, lambda rows: rows.assign(Paid=rows.Paid.mask(rows.index == 9, 2e7)))
    checks = {check.id: check for check in reviewed(files, effective="2025-01-01")[-1].result.findings.checks}
    assert "Row 11 " in checks["dominant_in_book"].evidence
    assert "past_projection" in checks


def test_a_restricted_factor_must_be_among_the_renewals(files):
    rewrite(files.renewals, lambda rows: rows.drop(columns="NoClaimsYears"))
    with pytest.raises(InputError, match="renewals lack NoClaimsYears, which is restricted"):
        reviewed(files, restricted=["NoClaimsYears"])


@pytest.mark.parametrize("option", ["max_increase", "target_change"])
def test_a_percentage_is_not_taken_for_a_share(files, option):
    with pytest.raises(InputError, match=r"Write 15% as 0\.15"):
        reviewed(files, **{option: 15})


def years_earned(files):
    recipe = review_recipe(files)
    dataset = plan_review(recipe, read_data(recipe, Progress()), Progress()).dataset
    return dataset.numbers(experience_of(dataset).exposure).sum()


def with_dates(path, written, **columns):
    """The file with other columns, and its dates written in another way."""
    rows = pd.read_csv(path)
    for name in rows:
        if name.endswith("Date") or name == "Effective":
            rows[name] = pd.to_datetime(rows[name], format="ISO8601")
    rows.assign(**columns).to_csv(path, index=False, date_format=written)


def test_dates_in_doubt_are_read_as_those_of_the_other_files(files):
    days = pd.to_datetime(["2024-07-01", "2026-04-01"])
    changes = pd.DataFrame({"Effective": days, "Change": [0.06, 0.04]})
    changes.to_csv(files.rate_changes, index=False, date_format="%m/%d/%Y")
    with_dates(files.policies, "%m/%d/%Y")
    table = reviewed(files)[-1].result.findings.table("indication_rate_changes")
    assert "2024-07-01" in str(table["effective"].values[0])

    # Typed by hand the other way round, they would be 7 and 4 January.
    changes.to_csv(files.rate_changes, index=False, date_format="%d/%m/%Y")
    with pytest.raises(InputError, match=r"day or the month first.*rate_changes = \{ path"):
        reviewed(files)


def test_cover_is_earned_however_the_file_states_it(files):
    clean = years_earned(files)
    rows = pd.read_csv(files.policies, parse_dates=["StartDate", "EndDate"])
    days = (rows.EndDate - rows.StartDate).dt.days + 1
    whole_term = rows.StartDate + pd.DateOffset(years=1) - pd.Timedelta(days=1)
    assert (days < 300).any()
    for stated in (
        rows.assign(CancellationDate=rows.EndDate.where(days < 365), EndDate=whole_term),
        rows.drop(columns="EndDate").assign(Exposure=days / 365.25),
        rows.assign(Exposure=1),
    ):
        stated.to_csv(files.policies, index=False)
        assert years_earned(files) == approx(clean, rel=1e-3)


def test_a_date_of_birth_gives_an_age(files):
    def with_birth(rows):
        born = pd.to_datetime(rows.StartDate) - pd.to_timedelta(rows.DriverAge * 365 + 100, unit="D")
        return rows.drop(columns="DriverAge").assign(DateOfBirth=born)

    ages = pd.read_csv(files.policies).DriverAge.to_numpy()
    for path in (files.policies, files.renewals):
        rewrite(path, with_birth)
    review = reviewed(files, current=None)[-1]
    assert (review.dataset.numbers("Age at start") == ages[review.dataset.preparation.parents]).all()
    assert review.result.fitted.scorer.uses("Age at start")


def test_copied_claims_count_once_and_tax_is_no_factor(files):
    clean = prices(reviewed(files)[-1])
    rewrite(files.claims, lambda rows: pd.concat([rows, rows[::10]]).assign(Recoveries=1))
    rewrite(files.policies, lambda rows: rows.assign(IPT=0.12 * rows.Premium))
    rewrite(files.renewals, lambda rows: rows.assign(IPT=0.12 * rows.CurrentPremium))
    review = reviewed(files)[-1]
    assert list(prices(review).prediction) == approx(list(clean.prediction))
    assert "copy another in every column" in notes(review)
    assert "Recoveries is not deducted" in notes(review)


def test_a_negative_band_reaches_a_rating_engine_as_it_is():
    labels = ["-1", "-3.5 to < -2", "-1+"]
    assert list(map(defused, labels)) == labels
    assert defused("-1+A1") == "'-1+A1"
