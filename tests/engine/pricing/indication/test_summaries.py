"""The indication on a table by year: its defaults, its typed cells and its workbook."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import linregress, t

from engine.core.errors import InputError
from engine.core.model import TYPED, Edit
from engine.core.progress import Progress
from engine.core.recipe import read_recipe, write_recipe
from engine.core.results import Entry
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.pricing.indication.on_level import by_policy, parallelogram, term_starts
from engine.pricing.indication.trend import exponential_trend
from engine.pricing.review.expense_options import loadings_of
from engine.registry import model_of
from engine.run import run
from tests.support import fit, recalculated, values, write

YEARS = np.arange(2021, 2026)
BASE = {"effective": "2026-07-01", "expenses": 0.25, "rate_history": [{"effective": "2023-04-01", "change": 0.05}]}
EVERYTHING = BASE | {
    "expenses": 0,
    "excess_column": "Large losses",
    "catastrophe_column": "Cat losses",
    "prior_loss_ratio": 0.6,
    "weights": {"2021": 0, "2025": 0.3},
    "projected_loss_trend": 0.07,
    "lae": 0.06,
    "profit": 0.04,
    "fixed_expense": 12,
    "catastrophe_cost": 5,
    "reinsurance_cost": 3,
    "last_indicated": 0.1,
    "last_taken": 0.04,
    "expense_data": [
        {"category": "General*", "year": "2024", "expense": 60, "premium": 1000},
        {"category": "Commission", "year": "2024", "expense": 150, "premium": 1100},
        {"category": "General*", "year": "2025", "expense": 75, "premium": 1200},
    ],
    "fixed_shares": {"General*": 0.75},
}


def summary(**columns):
    exposure = np.array([1000, 1100, 1150, 1300, 1400])
    development = np.array([1, 1.02, 1.05, 1.15, 1.4])
    losses = 300 * exposure * 1.05 ** (YEARS - 2021) * np.array([1, 1.02, 0.97, 1.01, 1]) / development
    table = {
        "Accident Year": YEARS,
        "Earned Exposure": exposure,
        "Earned Premium": exposure * np.array([480, 485, 497, 515, 522]),
        "Claim Count": [100, 110, 120, 125, 130],
        "Incurred Losses": losses.round(),
        "CDF": development,
    }
    return pd.DataFrame(table | columns)


def with_specials():
    return summary(**{"Large losses": [0, 20_000, 0, 35_000, 0], "Cat losses": [0, 0, 50_000, 0, 0]})


def change(result):
    return result.findings.value("indicated_change")


def check_ids(result):
    return [check.id for check in result.findings.checks]


def typed(result, table, key, row, value, reason=""):
    """The result after one cell is typed into."""
    entry = Entry(result.findings.table(table)[key].inputs[row].address, value, reason)
    edit = Edit(tool=TYPED, page=result.findings.pages[0], dataset=None, entries=(entry,))
    recipe = model_of(result.recipe).revise(result.recipe, edit)
    return run(recipe, read_data(recipe, Progress()), Progress())


def test_the_trend_and_its_interval_are_those_of_scipys_regression():
    random = np.random.default_rng(1)
    times = np.arange(12) / 4
    series = np.exp(0.04 * times + random.normal(0, 0.02, 12))
    peer = linregress(times, np.log(series))
    margin = t.ppf(0.975, 10) * peer.stderr
    trend = exponential_trend(times[::-1], series[::-1])
    assert [trend.rate, trend.lower, trend.upper] == approx(np.expm1(peer.slope + np.array([0, -margin, margin])))


def test_policies_written_evenly_give_the_parallelograms_factors():
    written = np.arange(-12, 36, 0.01) + 0.005
    effective = np.array([3, 18.0])
    changes = np.array([0.1, -0.05])
    levels = np.array([1, 1.1, 1.045])[np.searchsorted(effective, written)]
    starts = np.array([0, 12, 24.0])
    earned = np.clip(np.minimum(written + 12, starts[:, None] + 12) - np.maximum(written, starts[:, None]), 0, None)
    period = np.repeat([0, 1, 2], len(written))
    exact = by_policy(period, 3, (earned * levels).ravel(), np.tile(written, 3), effective, changes)
    assert exact.factors == approx(parallelogram(starts, starts + 12, effective, changes, 12).factors, rel=1e-6)


def test_a_change_in_mid_term_keeps_the_rates_of_its_term():
    # Policy 0 changes twice, renews, and changes again. Policy 1 comes back after a gap.
    rows = np.array([(0, 0, 3), (0, 3, 7), (0, 7, 12), (0, 12, 20), (0, 20, 24), (1, 2, 5), (1, 9, 15), (1, 15, 21)])
    began = np.array([0, 0, 0, 12, 12, 2, 9, 9])
    order = np.random.default_rng(1).permutation(len(rows))
    assert term_starts(*rows[order].T, np.zeros(len(rows), bool), 12) == approx(began[order])


def test_the_defaults_by_hand():
    table = summary()
    result = fit("indication", table, **BASE)
    on_level = table["Earned Premium"] * 1.05 / (1 + 0.05 * np.array([0, 0, 0.75**2 / 2, 1 - 0.25**2 / 2, 1]))
    ultimate = table["Incurred Losses"] * table.CDF

    def trended(amounts):
        slope = np.polyfit(YEARS, np.log(amounts / table["Earned Exposure"]), 1)[0]
        return (amounts * np.exp(slope * (2027.5 - (YEARS + 0.5)))).sum(), np.exp(slope)

    losses, loss_trend = trended(ultimate)
    premium, premium_trend = trended(on_level)
    credibility = np.sqrt(585 / 1082)
    assert change(result) == approx(
        credibility * (losses / premium / 0.75 - 1) + (1 - credibility) * (loss_trend / premium_trend - 1)
    )
    assert not result.findings.checks


@pytest.mark.parametrize("seed", range(5))
def test_the_two_methods_and_the_prices_loadings_agree(seed):
    random = np.random.default_rng(seed)
    names = ["expenses", "commission", "profit", "lae", "catastrophe_load", "fixed_expense_ratio"]
    options = BASE | dict(zip(names, random.uniform(0, 0.15, 6), strict=True))
    options |= dict(
        zip(["fixed_expense", "catastrophe_cost", "reinsurance_cost"], random.uniform(0, 40, 3), strict=True)
    )
    by_ratio = fit("indication", summary(), **options)
    assert change(fit("indication", summary(), method="pure_premium", **options)) == approx(change(by_ratio))
    credible = fit("indication", summary(), credibility=1, **options).findings
    pure_premium = credible.table("indication_years")["pure_premium"].total
    assert loadings_of(credible).premium(pure_premium) == approx(credible.value("indicated_premium"))


def test_the_layout_of_the_table_makes_no_difference():
    table = summary()
    wanted = change(fit("indication", table, **BASE))
    halves = table.assign(**{name: table[name] / 2 for name in table.columns[1:5]})
    with_total = pd.concat([table, table.sum().to_frame().T.assign(**{"Accident Year": "Total", "CDF": None})])
    incurred = table["Incurred Losses"]
    undeveloped = table.drop(columns=["Incurred Losses", "CDF"])
    others = {
        "reversed": table[::-1],
        "by segment": pd.concat([halves, halves]),
        "with a total": with_total,
        "labelled": table.assign(**{"Accident Year": [f"AY {year}" for year in YEARS]}),
        "with written premium": table.assign(**{"Written Premium": 1e6, "Paid Losses": 1e5, "Loss Ratio": 0.5}),
        "as a share developed": table.drop(columns="CDF").assign(**{"Percent reported": 100 / table.CDF}),
        "paid and case": undeveloped.assign(Paid=0.7 * incurred, Outstanding=0.3 * incurred, CDF=table.CDF),
        "with IBNR": undeveloped.assign(Incurred=incurred, IBNR=incurred * (table.CDF - 1)),
        "with ALAE apart": undeveloped.assign(Incurred=0.9 * incurred, ALAE=0.1 * incurred, CDF=table.CDF),
        "ultimate beside its factor": undeveloped.assign(Ultimate=incurred * table.CDF, CDF=table.CDF),
        "renamed": table.set_axis(["AY", "Car years", "EP", "Claims", "Reported claims amount", "LDF"], axis=1),
    }
    assert {name: change(fit("indication", other, **BASE)) for name, other in others.items()} == approx(
        dict.fromkeys(others, wanted)
    )


def test_large_losses_and_catastrophes_come_back_as_loads():
    table = with_specials().drop(columns="CDF")
    options = BASE | {"loss_trend": 0, "premium_trend": 0, "credibility": 1}
    plain = fit("indication", table, **options)
    assert {"unused_column:Large losses", "unused_column:Cat losses", "not_developed"} == set(check_ids(plain))
    loaded = fit("indication", table, excess_column="Large losses", catastrophe_column="Cat losses", **options)
    assert change(loaded) == approx(change(plain))
    assert values(loaded, "indication_years", "losses") != approx(values(plain, "indication_years", "losses"))


def test_what_is_not_known_is_not_assumed():
    result = fit("indication", summary().drop(columns=["CDF", "Claim Count"]))
    wanted = {"not_on_level", "not_developed", "no_loss_trend", "no_effective", "no_expenses", "no_claim_count"}
    assert set(check_ids(result)) == wanted
    # The rise in average premium may be past rate changes, and undeveloped losses seem to fall.
    assert values(result, "indication_trends", "projected") == [0, 0]


def test_written_premium_suits_policy_years_alone():
    table = summary().rename(columns={"Earned Premium": "Written Premium"})
    assert check_ids(fit("indication", table, **BASE)) == ["written_premium"]
    assert not check_ids(fit("indication", table, year_basis="policy", **BASE))


def test_a_policy_file_with_annual_premiums_and_a_drifting_mix():
    random = np.random.default_rng(1)
    years = random.choice(YEARS, 2000)
    in_town = random.random(2000) < 0.15 * (years - 2020)
    table = pd.DataFrame(
        {
            "Year": years,
            "Area": np.where(in_town, "Town", "Country"),
            "Exposure": random.uniform(0.05, 1, 2000),
            "Premium": np.where(in_town, 600, 300) * 1.05 ** (years - 2021),
            "ClaimAmount": 100,
        }
    )
    result = fit("indication", table)
    assert values(result, "indication_premium", "on_level") == approx(1.05 ** (2025 - YEARS))
    assert sum(values(result, "indication_premium", "earned")) == approx(table.Premium @ table.Exposure)


def test_a_policy_year_is_earned_later_and_written_at_once():
    table = summary().rename(columns={"Accident Year": "Policy Year"})
    result = fit("indication", table, loss_trend=0.1, **BASE)
    assert values(result, "indication_premium", "on_level")[2:4] == approx([1.05 / (1 + 0.05 * 0.75), 1])
    assert values(result, "indication_losses_0", "trend")[-1] == approx(1.1**1.5)


def test_a_half_year_is_trended_from_its_own_middle():
    result = fit("indication", summary(**{"Accident Year": ["2021", "2022", "2023", "2024", "2025 H1"]}), **BASE)
    assert values(result, "indication_periods", "average_date")[-2:] == [2024.5, 2025.25]


def test_premium_that_is_repeated_for_each_peril_is_not_added_up():
    by_peril = pd.concat([summary(Peril="Fire"), summary(Peril="Theft", **{"Incurred Losses": 1000})])
    with pytest.raises(InputError, match="several rows with the same 'Earned Premium'"):
        fit("indication", by_peril, **BASE)


def test_typed_figures_keep_their_reasons_and_their_years():
    result = typed(fit("indication", summary(), **BASE), "indication_years", "weight", 0, 0.0, "Another product")
    assert values(result, "indication_years", "weight")[0] == 0
    assert values(result, "indication_credibility", "claim_count") == [485]
    result = typed(result, "indication_rate_changes", "effective", 3, "2025-01-01")
    assert "Not used" in values(result, "indication_rate_changes", "note")[3]
    write_recipe(result.recipe, Path("recipe.toml"))
    recipe = read_recipe(Path("recipe.toml"))
    again = run(recipe, read_data(recipe, Progress()), Progress())
    assert again.findings.table("indication_years")["weight"].inputs[0].reason == "Another product"
    assert change(again) == change(result)

    later = fit("indication", summary()[1:], **result.recipe.options)
    assert check_ids(later) == ["unplaced"] and min(values(later, "indication_years", "weight")) > 0
    restored = typed(fit("indication", summary(), **result.recipe.options), "indication_years", "weight", 0, None)
    assert change(restored) == change(fit("indication", summary(), **BASE))


def test_an_entry_that_cannot_stand_is_refused():
    result = fit("indication", summary(), **BASE)
    with pytest.raises(InputError, match="Weight: It should be less than or equal to 1"):
        typed(result, "indication_years", "weight", 0, 3.0)
    with pytest.raises(InputError, match="leave nothing for claims"):
        typed(result, "indication_loss_ratio", "ratio", 10, 0.8)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"Earned Premium": [1, 2, None, 4, 5]}, {}, "'Earned Premium' is blank on row 4"),
        ({"Earned Premium": [1, 2, 0, 4, 5]}, {}, "no premium in 2023"),
        ({"CDF": [1, 1, 1, None, 2]}, {}, "'CDF' is blank or not above zero on row 5"),
        ({"Accident Year": [1, 2, 3, 4, 5]}, {}, "no year such as 2025"),
        ({"Earned Premium": [1, 2, "to come", 4, 5]}, {}, "row 4 holds 'to come'"),
        ({"Accident Year": ["FY21", "FY22", "FY23", "FY24", "FY25"]}, {}, "month in which they end"),
        ({}, {"effective": "2023-01-01"}, "Give a later date"),
        ({}, {"weights": dict.fromkeys(map(str, YEARS), 0)}, "weight of zero"),
        ({}, {"on_level_basis": "re_rated"}, "Re-rating needs policies"),
    ],
)
def test_bad_input_is_named(columns, options, message):
    with pytest.raises(InputError, match=message):
        fit("indication", summary(**columns), **BASE | options)


@pytest.mark.parametrize(
    "text",
    ["Effective,Change\n2023-04-01,0.05\n", "Date;Rate change\n1 Apr 2023;5,0%\n", "From,Change %\n2023-04-01,5\n"],
)
def test_rate_changes_from_a_file(text):
    steps = [{"kind": "attach", "role": "rate_changes", "path": str(write(text, "changes.csv"))}]
    result = fit("indication", summary(), steps=steps, **BASE | {"rate_history": []})
    assert change(result) == approx(change(fit("indication", summary(), **BASE)))
    result = typed(result, "indication_rate_changes", "change", 0, 0.08)
    assert values(result, "indication_premium", "on_level")[0] == approx(1.08)


def test_a_filed_change_that_may_be_a_percentage_is_refused():
    path = write("Effective,Change\n2023-04-01,5\n", "changes.csv")
    with pytest.raises(InputError, match=r"Row 2 of changes\.csv has a change of 5"):
        fit("indication", summary(), steps=[{"kind": "attach", "role": "rate_changes", "path": str(path)}])


def workbook_of(result):
    write_workbook([(read_data(result.recipe, Progress()), result)], Path("out.xlsx"), Progress())
    return openpyxl.load_workbook("out.xlsx")


def find(sheet, text):
    return next(cell for row in sheet.iter_rows() for cell in row if str(cell.value).endswith(text))


def assert_same_figures(worked, wanted, sheets):
    """Every number on these sheets, against those that the app stored."""
    for name in sheets:
        for row in wanted[name].iter_rows():
            for cell in row:
                if isinstance(cell.value, int | float):
                    assert worked[name][cell.coordinate].value == approx(cell.value, rel=1e-9), (name, cell.coordinate)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_follows_its_inputs_as_the_app_does():
    options = EVERYTHING | {"loss_trend": 0.05, "premium_trend": 0.01}
    result = fit("indication", with_specials(), **options)
    book = workbook_of(result)
    find(book["Indication"], "Profit and contingencies").offset(0, 1).value = 0.08
    find(book["Indication"], ") Fixed expense").offset(0, 2).value = 20
    find(book["By year"], "Weight").offset(5, 0).value = 0.5
    find(book["Premium"], "Rate change").offset(1, 0).value = 0.12
    find(book["Losses"], "Development").offset(5, 0).value = 1.6
    find(book["Trend"], "To the latest year").offset(1, 0).value = 0.02
    find(book["Trend"], "Months in effect").offset(1, 0).value = 24
    find(book["Expenses"], "Expense").offset(1, 0).value = 90
    find(book["Credibility"], "Claims for full credibility").offset(1, 0).value = 2000
    edits = {
        "profit": 0.08,
        "fixed_expense": 20,
        "weights": {"2021": 0, "2025": 0.5},
        "rate_history": [{"effective": "2023-04-01", "change": 0.12}],
        "development": {"2025": 1.6},
        "premium_trend": 0.02,
        "months_in_effect": 24,
        "expense_data": [options["expense_data"][0] | {"expense": 90}, *options["expense_data"][1:]],
        "full_credibility": 2000,
    }
    assert not [cell for sheet in book for row in sheet.iter_rows() for cell in row if "change +" in str(cell.value)]
    worked = recalculated(book)
    wanted = fit("indication", with_specials(), **options | edits)
    assert change(wanted) != approx(change(result), abs=0.01)
    workbook_of(wanted)
    stored = openpyxl.load_workbook("out.xlsx", data_only=True)
    assert_same_figures(
        worked, stored, ["Summary", "Indication", "By year", "Premium", "Losses", "Expenses", "Credibility"]
    )
