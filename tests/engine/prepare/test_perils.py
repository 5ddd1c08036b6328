"""The experience by peril, on books whose right figures are known."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import TYPED, Edit, changed, revised
from engine.core.progress import Progress
from engine.core.recipe import Roles, Source
from engine.core.results import Entry
from engine.data.load import load
from engine.data.roles import guess_roles, measures
from engine.prepare.ledger import ledger
from engine.prepare.peril_edits import address_of, with_settings
from engine.prepare.perils import basis_of, claims_of, experience_of, experience_steps, perils_of, periods_of
from engine.prepare.replay import prepared_for, with_steps
from engine.presets import suggest
from engine.pricing.tariff.emergence import average_share, reported_shares
from engine.pricing.tariff.large_losses import automatic_cap
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.registry import model_of
from engine.run import run
from engine.score import Unseen, score
from tests.motor_book import motor_book
from tests.support import SHARED, needs_shared, read, values

MATURE = {"peril_development": {"factors": {"All claims": {2024: 1}}}}
TWO_YEARS = "PolicyNo,Year,Area\n1,2024,A\n2,2024,B\n1,2025,A\n2,2025,B\n"


def prepared(policies, claims, effective=None, **settings):
    """With the default steps, and some settings by kind of step."""
    policies = read(policies)
    steps = experience_steps(policies, read(claims, "claims.csv"), effective)
    for kind, changes in settings.items():
        steps = with_settings(steps, kind, **changes)
    return with_steps(policies, steps, Progress())


def study(dataset):
    return run(suggest("perils", dataset), dataset, Progress())


def checks(dataset):
    return {check.id: check for check in study(dataset).findings.checks}


def by_name(dataset):
    return {peril.name: peril for peril in perils_of(dataset)}


def cost(dataset):
    return sum(dataset.numbers(peril.amount).sum() * (1 + peril.loading) for peril in perils_of(dataset))


def reported(dataset):
    periods = periods_of(dataset)
    return {peril.name: claims_of(dataset, peril, periods).reported.sum() for peril in perils_of(dataset)}


def yearly_book(years=5, rows=4000, frequency=0.0, severity=0.05, drift=0.0, seed=0):
    """Young drivers claim three times as often for twice as much, and `drift` is the yearly rise in their share."""
    random = np.random.default_rng(seed)
    time = np.repeat(np.arange(years), rows)
    young = random.random(len(time)) < 0.2 + drift * time
    policies = pd.DataFrame({"PolicyNo": np.arange(len(time)), "Year": 2020 + time, "Age": np.where(young, "Y", "O")})
    at = np.repeat(np.arange(len(time)), random.poisson(0.3 * (1 + 2 * young) * (1 + frequency) ** time))
    amounts = 1000 * (1 + young[at]) * (1 + severity) ** time[at] * random.lognormal(0, 0.6, len(at))
    return policies, pd.DataFrame({"PolicyNo": at, "Year": 2020 + time[at], "Incurred": amounts.round(2)})


def test_spellings_are_one_peril_and_blanks_are_their_own():
    claims = (
        "PolicyNo,Year,Claim Type,Incurred\n1,2024,Third party,10\n2,2024,THIRD-PARTY,20\n1,2025,Third party,40\n"
        "1,2025,Theft,100\n2,2025,,7\n"
    )
    dataset = prepared(TWO_YEARS, claims)
    assert reported(dataset) == approx({"Theft": 100, "Third party": 70, "No peril given": 7})
    assert dataset.numbers("ClaimAmount") == approx(sum(dataset.numbers(peril.amount) for peril in perils_of(dataset)))
    assert guess_roles(dataset).response == "ClaimCount" and measures(dataset).amount == "ClaimAmount"
    assert set(guess_roles(dataset).predictors) == {"Year", "Area"}


def test_a_claim_with_two_heads_is_a_claim_of_each():
    claims = "ClaimId,PolicyNo,Year,Peril,Incurred\nA,1,2024,Damage,10\nA,1,2024,Injury,500\nA,1,2024,Damage,5\n"
    result = study(prepared(TWO_YEARS, claims))
    assert values(result, "perils", "claims") == [1, 1]
    assert values(result, "perils", "reported") == approx([500, 15])


def test_a_recoded_claim_counts_once_under_its_last_peril():
    claims = (
        "ClaimId,PolicyNo,Year,Peril,AsAt,Incurred\nA,1,2024,Damage,2024-12-31,10\nA,1,2024,Injury,2025-12-31,500\n"
        "B,2,2024,Theft,2024-12-31,40\nB,2,2024,Theft,2025-12-31,50\nC,2,2024,,2024-12-31,1\nC,2,2024,Theft,2025-12-31,7\n"
    )
    assert reported(prepared(TWO_YEARS, claims)) == approx({"Injury": 500, "Theft": 57})


def test_exposure_in_days_becomes_years_and_the_policies_own_claims_are_kept_apart():
    policies = "PolicyNo,Year,Exposure,ClaimCount\n1,2025,365,0\n2,2025,365,3\n3,2025,73,0\n"
    dataset = prepared(policies, "PolicyNo,Year,Incurred\n2,2025,100\n")
    (peril,) = perils_of(dataset)
    assert dataset.numbers(peril.exposure) == approx([1, 1, 0.2]) and (dataset.numbers(peril.count) == [0, 1, 0]).all()


def test_a_book_without_perils_or_dates_is_one_peril_left_as_it_is():
    dataset = prepared("PolicyNo,Area\n1,A\n2,B\n", "PolicyNo,Incurred\n1,100\n1,50\n")
    (peril,) = perils_of(dataset)
    assert (peril.name, peril.amount, peril.exposure, cost(dataset)) == ("All claims", "ClaimAmount", "Exposure", 150)
    assert basis_of(dataset).cost_level is None and "not_developed" in checks(dataset)


def covered_book():
    rows = np.arange(200)
    policies = pd.DataFrame({"PolicyNo": rows, "Year": 2025, "PremTheft": 50 * (rows < 100), "PremFire": rows % 2})
    thefts = pd.DataFrame({"PolicyNo": [*range(20), 150], "Peril": "Theft"})
    fires = pd.DataFrame({"PolicyNo": range(20), "Peril": "Fire"})
    return policies, pd.concat([thefts, fires]).assign(Year=2025, Incurred=100)


def test_cover_is_guessed_only_where_the_claims_bear_it_out_and_no_claim_vanishes():
    dataset = prepared(*covered_book())
    perils = by_name(dataset)
    assert [perils[name].cover for name in ("Theft", "Fire")] == ["PremTheft", None]
    assert dataset.numbers(perils["Theft"].exposure).sum() == 100 and measures(dataset).exposure == "Exposure"
    assert reported(dataset) == approx({"Theft": 2000, "Fire": 2000, "Outside cover": 100})
    assert not guess_roles(dataset).predictors
    assert perils["Theft"].covers(read("PremTheft,Age\n0,1\n3,1\n,1\n")).tolist() == [False, True, False]
    assert perils["Theft"].covers(read("Area,Age\nA,1\n")).tolist() == [True]
    assert set(by_name(prepared(*covered_book(), join={"covers": {"theft": "All rows"}}))) == {"Theft", "Fire"}


def test_unmatched_claims_of_the_period_are_loaded_for_until_they_are_left_out():
    claims = "PolicyNo,Year,Incurred\n1,2024,400\n2,2025,600\n9,2025,200\n1,2019,5000\n"
    dataset = prepared(TWO_YEARS, claims)
    assert perils_of(dataset)[0].unmatched_loading == approx(0.2)
    recipe = changed(suggest("perils", dataset), checks(dataset)["unmatched_claims"].cure.changes)
    left_out = prepared_for(recipe, dataset, Progress())
    assert perils_of(left_out)[0].loading == 0 and "unmatched_claims" in checks(left_out)


def test_the_claims_of_filtered_rows_or_of_another_book_are_not_loaded_for():
    claims = "PolicyNo,Year,Incurred\n1,2024,900\n2,2025,100\n"
    dataset = prepared(TWO_YEARS, claims)
    filtered = with_steps(dataset, [{"kind": "filter", "keep": 'Area = "A"'}, *dataset.steps], Progress())
    assert perils_of(filtered)[0].loading == 0
    assert perils_of(prepared(TWO_YEARS, claims + "77,2025,5000\n"))[0].loading == 0


def test_claims_on_policies_written_before_the_extract_are_not_loaded_for():
    book = motor_book()
    earlier = book.claims[book.claims.LossDate < "2023-01-01"].assign(PolicyId="Old", ClaimId=lambda rows: rows.index)
    dataset = prepared(book.policies, pd.concat([book.claims, earlier]))
    assert [peril.unmatched_loading for peril in perils_of(dataset)] == [0, 0, 0]


def test_repeated_rows_add_no_exposure_or_premium():
    book = motor_book()
    clean = prepared(book.policies, book.claims)
    doubled = prepared(pd.concat([book.policies, book.policies[::3]]), book.claims)
    assert doubled.totals(None, ["Exposure", "Premium"]) == approx(clean.totals(None, ["Exposure", "Premium"]))
    assert "repeated_rows" in checks(doubled) and not checks(clean)


def test_the_vehicles_of_one_policy_all_count():
    claims = "PolicyNo,Year,Incurred\n1,2025,100\n"
    fleet = prepared("PolicyNo,Year,Power\n1,2025,5\n1,2025,9\n2,2025,5\n", claims)
    assert fleet.numbers("Exposure").sum() == 3 and checks(fleet)["repeated_rows"].cure
    numbered = prepared("PolicyNo,Year,VehicleNo\n1,2025,1\n1,2025,2\n2,2025,1\n", claims)
    assert numbered.numbers("Exposure").sum() == 3 and "repeated_rows" not in checks(numbered)


def test_overlapping_terms_are_named():
    policies = "PolicyNo,Start,End\n1,2025-01-01,2025-12-31\n1,2025-07-01,2025-12-31\n"
    assert "overlapping_rows" in checks(prepared(policies, "PolicyNo,LossDate,Incurred\n1,2025-12-30,100\n"))


def test_a_part_year_without_policy_dates_is_earned_to_the_last_loss():
    policies = "PolicyNo,Year,Premium\n1,2024,100\n1,2025,100\n"
    claims = pd.DataFrame({"PolicyNo": 1, "LossDate": pd.date_range("2024-01-01", "2025-06-25", freq="W"), "Paid": 5})
    assert prepared(policies, claims[::20]).numbers("Exposure").tolist() == [1, 1]
    dataset = prepared(policies, claims)
    assert dataset.numbers("Exposure") == approx([1, 181 / 365]) and dataset.numbers("Premium")[1] == approx(
        18100 / 365
    )


def test_an_underwriting_year_is_earned_over_two():
    policies = "PolicyNo,UWYear\n1,2023\n2,2023\n2,2024\n"
    dataset = prepared(policies, "PolicyNo,UWYear,LossDate,Incurred\n2,2024,2024-12-20,5\n")
    assert dataset.numbers("Exposure") == approx([1, 1, 0.5])
    assert periods_of(dataset).middles == approx([2024, 2024, 2024 + 2 / 3])
    by_loss_date = prepared(policies, "PolicyNo,LossDate,Incurred\n2,2024-12-20,5\n")
    assert by_loss_date.numbers("Exposure") == approx([1, 0.5, 1])


def test_an_exposure_as_written_is_earned():
    book = motor_book()
    written = ((book.policies.EndDate - book.policies.StartDate).dt.days + 1) / 365.25
    dataset = prepared(book.policies.assign(Exposure=written, Year=book.policies.StartDate.dt.year), book.claims)
    earned = dataset.numbers(perils_of(dataset)[0].exposure).sum()
    assert earned == approx(prepared(book.policies, book.claims).numbers("Exposure").sum())


def test_policies_from_before_or_after_the_claims_file_do_not_count():
    policies, claims = yearly_book()
    middle = claims[claims.Year.between(2021, 2023)]
    for book in (policies, policies.assign(Exposure=1)):
        dataset = prepared(book, middle)
        assert dataset.numbers("Exposure").sum() == 12_000 and "unlisted_exposure" in checks(dataset)
    motor = motor_book()
    recent = prepared(motor.policies, motor.claims[motor.claims.LossDate >= "2024-07-01"])
    exposure = recent.frame.groupby("Year").Exposure.sum()
    assert exposure[2023] == 0 and exposure[2024] == approx(exposure[2025] / 2, rel=0.1)


def test_only_a_heavy_tail_is_capped():
    random = np.random.default_rng(1)
    assert automatic_cap(-np.sort(-random.gamma(1.5, 1000, 5000))) is None
    heavy = -np.sort(-1000 * random.pareto(1.5, 5000))
    assert 0.005 < (heavy > automatic_cap(heavy)).mean() <= 0.01


def test_the_cap_stands_at_the_cost_level_priced():
    claims = "PolicyNo,Year,Incurred\n1,2024,900\n1,2024,100\n"
    trend = {"frequency": {"All claims": 0}, "severity": {"All claims": 0.1}}
    dataset = prepared(
        TWO_YEARS, claims, date(2026, 1, 1), peril_caps={"caps": {"All claims": 1000}}, peril_trend=trend
    )
    growth = 1.1**2.5
    assert basis_of(dataset).cost_level == date(2027, 1, 1)
    assert dataset.numbers("ClaimAmount").sum() == approx(1000 + 100 * growth)
    assert cost(dataset) == approx(1000 * growth)


def test_reported_shares_are_the_chain_ladder_on_days():
    # The triangle is 500, 800, 1000 / 400, 700 / 600.
    lags = np.repeat([0, 1, 2, 0, 1, 0], [500, 300, 200, 400, 300, 600])
    ages = np.repeat([2, 1, 0], [1000, 700, 600])
    assert reported_shares(lags, ages, np.ones(len(lags))) == approx([900 / 1500 * 0.8, 0.8, 1])


def test_the_share_known_of_a_period_is_the_curves_average():
    ages = np.linspace(0, 5, 2001)
    share = average_share(ages, 1 - np.exp(-ages / 0.25), np.array([0.0, 7.0]), np.array([0.5, 8.0]))
    assert share == approx([1 - 0.5 * (1 - np.exp(-2)), 1], rel=1e-4)


def test_late_reports_bring_back_the_claims_that_a_later_listing_holds():
    random = np.random.default_rng(2)
    starts = pd.Series(random.choice(pd.date_range("2024-01-01", "2026-06-30"), 6000))
    policies = pd.DataFrame({"PolicyNo": starts.index, "Start": starts, "End": starts + pd.Timedelta(days=364)})
    at = np.repeat(starts.index, 4)
    losses = starts[at] + pd.to_timedelta(random.integers(0, 365, len(at)), "D")
    lags = random.exponential(120, len(at)).astype(int)
    claims = pd.DataFrame({"PolicyNo": at, "LossDate": losses, "Notified": losses + pd.to_timedelta(lags, "D")})
    claims = claims.assign(Incurred=500 + 5 * lags).query("LossDate <= '2026-06-30'")
    result = study(prepared(policies, claims.query("Notified <= '2026-06-30'")))
    latest = claims[claims.LossDate.dt.year == 2026]
    known = values(result, "late:All claims", "reported")[-1]
    assert known < 0.55 * len(latest)
    assert known + values(result, "late:All claims", "late")[-1] == approx(len(latest), rel=0.04)
    developed = np.prod([values(result, "peril_years:All claims", key)[-1] for key in ("reported", "development")])
    assert developed == approx(latest.Incurred.sum(), rel=0.07)


def test_a_pattern_and_typed_factors_develop_one_peril_wherever_they_stand():
    claims = "PolicyNo,Year,Peril,Paid\n1,2024,Injury,100\n1,2025,Injury,100\n1,2025,Theft,10\n"
    dataset = prepared(TWO_YEARS, claims, peril_development={"factors": {"Injury": {2024: 1.5}, "Flood": {2024: 2}}})
    pattern = {"kind": "peril_pattern", "peril": "INJURY", "pattern": [[12, 3], [24, 1.2]]}
    result = study(with_steps(dataset, [*dataset.steps, pattern], Progress()))
    table = result.findings.table("peril_development")
    assert table["factor:Injury"].values == approx([1.5, 3]) and table["factor:Theft"].values == [1, 1]
    assert table["factor:Injury"].inputs[0].old == approx(1.2)
    assert any("Flood" in note.text for note in result.findings.notes if note.level == "warning")


@pytest.mark.parametrize(("frequency", "severity"), [(0, 0.05), (-0.06, 0.15)])
def test_trend_is_net_of_a_changing_mix(frequency, severity):
    (peril,) = perils_of(prepared(*yearly_book(frequency=frequency, severity=severity, drift=0.1), **MATURE))
    for rate, truth in ((peril.record.trend.frequency, frequency), (peril.record.trend.severity, severity)):
        assert rate.low < truth < rate.high and rate.selected == approx(truth, abs=0.015)


def test_an_undeveloped_latest_year_does_not_pull_the_trend_down():
    policies, claims = yearly_book()
    short = claims[(claims.Year < 2024) | (claims.index % 2 == 0)]
    assert perils_of(prepared(policies, short))[0].record.trend.frequency.selected == approx(0, abs=0.01)


def test_the_frequency_slope_is_the_poisson_glms():
    policies, claims = yearly_book(frequency=0.03, drift=0.1)
    counts = np.bincount(claims.PolicyNo, minlength=len(policies))
    design = np.column_stack([np.ones(len(counts)), policies.Year - 2022, policies.Age == "Y"])
    beta = np.zeros(3)
    for _ in range(20):
        means = np.exp(design @ beta)
        beta += np.linalg.solve(design.T @ (design * means[:, None]), design.T @ (counts - means))
    (peril,) = perils_of(prepared(policies, claims, **MATURE))
    assert peril.record.trend.frequency.fitted == approx(np.expm1(beta[1]), abs=2e-4)


def test_two_years_and_thin_perils_give_no_wild_trend():
    policies, claims = yearly_book(years=2, frequency=0.25, severity=-0.2)
    recoded = (claims.Year == 2021) & (claims.index % 10 == 0) | (claims.index % 200 == 0)
    claims["Peril"] = np.select([claims.index < 3, recoded], ["Flood", "Fire"], "Damage")
    dataset = prepared(policies, claims)
    for peril in perils_of(dataset):
        assert abs(peril.record.trend.frequency.selected) < 0.07 and abs(peril.record.trend.severity.selected) < 0.1
    assert "short_trend" in checks(dataset)


def test_a_factor_that_is_time_in_disguise_gives_no_wild_trend():
    policies, claims = yearly_book()
    (peril,) = perils_of(prepared(policies.assign(Tariff=policies.Year.map("T{}".format)), claims))
    assert peril.record.trend.severity.selected == approx(0.05, abs=0.015)


def test_the_seasons_are_not_taken_for_a_trend():
    months = pd.date_range("2023-01-01", "2025-12-01", freq="MS")
    policies = pd.DataFrame({"PolicyNo": range(36), "Start": months, "End": months + pd.offsets.MonthEnd()})
    rows = policies.loc[policies.index.repeat(10 * months.month)]
    claims = pd.DataFrame({"PolicyNo": rows.PolicyNo, "LossDate": rows.End, "Incurred": 100 * rows.End.dt.month})
    trend = perils_of(prepared(policies, claims))[0].record.trend
    assert (trend.frequency.fitted, trend.severity.fitted) == approx((0, 0), abs=0.002)


def test_the_ledger_adds_up_and_the_order_of_rows_moves_nothing():
    book = motor_book()
    dataset = prepared(book.policies, book.claims)
    for column in ledger(dataset, Roles(), {}, "Prepared").tables[0].columns[1:]:
        assert sum(column.values[:-1]) == approx(column.values[-1])
    assert basis_of(dataset).valuation == date(2026, 12, 31)
    assert sum(reported(dataset).values()) == approx(book.claims.Paid.sum() + book.claims.CaseReserve.sum())
    shuffled = prepared(book.policies.sample(frac=1, random_state=0), book.claims.sample(frac=1, random_state=0))
    assert cost(shuffled) == approx(cost(dataset), rel=1e-12)


def test_scoring_skips_the_steps():
    book = motor_book()
    dataset = prepared(book.policies, book.claims)
    roles = Roles(response="ClaimAmount of Injury", exposure="Exposure", predictors=["Parking"])
    result = run(
        suggest("glm", dataset).but(roles=roles, split={}, options={"family": "quasipoisson"}), dataset, Progress()
    )
    rates = dataset.frame.groupby("Parking", observed=True)[["ClaimAmount of Injury", "Exposure"]].sum()
    scored = score(dataset, result, read("Parking,Colour\nStreet,Red\n", "new.csv"), Unseen(), Progress())
    assert scored.dataset.numbers("prediction") == approx(
        [rates["ClaimAmount of Injury"].Street / rates.Exposure.Street]
    )


def test_steps_follow_a_filter_and_any_order_but_not_changed_claims():
    book = motor_book()
    dataset = prepared(book.policies, book.claims)
    *first, caps, development, trend = dataset.steps
    assert cost(with_steps(dataset, [*first, trend, caps, development], Progress())) == approx(cost(dataset))
    recent = {"kind": "filter", "keep": "Year >= 2024"}
    filtered = with_steps(dataset, [*first, recent, caps, development, trend], Progress())
    claims = book.claims[book.claims.LossDate >= "2024-01-01"]
    assert sum(reported(filtered).values()) == approx(claims.Paid.sum() + claims.CaseReserve.sum())
    floor = {"kind": "cap", "column": "ClaimAmount", "cap": 500}
    with pytest.raises(InputError, match="one by one"):
        with_steps(dataset, [*first, floor, caps], Progress())
    assert "perils_differ" in checks(with_steps(dataset, [*dataset.steps, floor], Progress()))


def test_typed_figures_reach_the_steps_are_saved_and_are_taken_back():
    book = motor_book()
    dataset = prepared(book.policies, book.claims)
    before = study(dataset)

    def after(result, *entries):
        edit = Edit(tool=TYPED, page=result.findings.pages[0], dataset=dataset, entries=entries)
        recipe = revised(model_of(result.recipe), result.recipe, edit)
        changed_data = prepared_for(recipe, dataset, Progress())
        return changed_data, run(recipe, changed_data, Progress())

    addresses = [address_of("caps", "Injury"), address_of("severity", "Theft"), address_of("loadings", "Theft")]
    typed = [Entry(address, value, "Judged") for address, value in zip(addresses, (9000, 0.1, 0.2), strict=True)]
    edited, result = after(before, *typed)
    perils = by_name(edited)
    assert (perils["Injury"].cap, perils["Theft"].record.trend.severity.selected) == (9000, 0.1)
    assert perils["Theft"].loading == approx(0.2)
    assert edited.numbers("ClaimAmount of Collision") == approx(dataset.numbers("ClaimAmount of Collision"))
    assert [cell.reason for cell in result.findings.table("perils")["cap"].inputs.values() if cell.changed] == [
        "Judged"
    ]
    save_project(Project().with_run(edited, result), Path("perils.lossworks"), Progress())
    assert perils_of(open_project(Path("perils.lossworks"), Progress()).runs[0].dataset) == perils_of(edited)
    restored, _ = after(result, *(Entry(address, None) for address in addresses))
    assert cost(restored) == cost(dataset)


@needs_shared
def test_the_real_book_loses_no_claim():
    policies, claims = (
        load(Source(path=str(SHARED / "books" / f"perils_{name}.csv.gz")), Progress())[0]
        for name in ("policies", "claims")
    )
    dataset = with_steps(policies, experience_steps(policies, claims), Progress(), known=[claims])
    perils = by_name(dataset)
    experience = experience_of(dataset)
    assert sum(reported(dataset).values()) + experience.unexposed_amount == approx(claims.numbers("Payment").sum())
    assert experience.unexposed_years == (2004,) and not any(peril.unmatched_loading for peril in perils.values())
    assert experience.premiums.passed == ["PremAcc1", "PremAcc2", "PremLegal", "PremServ"]
    assert {peril.cover for peril in perils.values()} == {None, "PremDamAll", "PremTheft", "PremWindscreen"}
    assert set(checks(dataset)) == {"unmatched_claims", "not_developed", "short_trend", "trend_breaks", "repeated_rows"}
