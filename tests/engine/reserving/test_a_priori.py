"""On-level premium, trend and the generalised Cape Cod, against the textbook and in the workbook."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.samples import reserving_book
from engine.export.workbook import write_workbook
from engine.pricing.indication.on_level import in_months, parallelogram
from engine.project.soundness.findings import check_findings
from engine.reserving.methods.cape_cod import Adjustments
from tests.engine.reserving.editing import typed
from tests.support import SHARED, expected, fit, needs_shared, notes, read, recalculated, values

XYZ_ROLES = {"origin": "accident_year", "age": "calendar_year", "premium": "earned_premium"}
SMALL = "origin,12,24,36,Premium\n2023,100,150,165,200\n2024,110,170,,210\n2025,130,,,260\n"


def case(name):
    return expected("textbook")["cases"][name]


def meets(name, key, figures):
    wanted = case(name)["expected"][key]
    tolerance = {kind: wanted[kind] for kind in ("abs", "rel") if kind in wanted}
    assert np.array(figures) == approx(np.array(wanted["value"]), **tolerance)


def xyz(model, measure, **options):
    frame = pd.read_csv(SHARED / "textbook" / "xyz_auto_bi.csv")[[*XYZ_ROLES.values(), measure]]
    tail = {"paid": 1.01, "reported": 1}[measure]
    return fit(model, frame, XYZ_ROLES | {"value": measure}, last=2, decimals=3, tail_factor=tail, **options)


def rate_history(name):
    stated = case(name)["assumptions"]
    changes = zip(stated["rate_change_years"], stated["rate_changes"], strict=True)
    return {"policy_term": 0, "rate_changes": [{"effective": f"{year}-01-01", "change": by} for year, by in changes]}


def ultimates(result):
    return np.array(values(result, "origins", "ultimate"))


@needs_shared
@pytest.mark.parametrize("measure", ["paid", "reported"])
def test_rounded_factors_give_the_printed_development(measure):
    result = xyz("chain_ladder", measure)
    to_ultimate = values(result, "factors", "to_ultimate") + values(result, "tail", "factor")
    meets("xyz_development", f"{measure}_cdf", to_ultimate)
    meets("xyz_development", f"latest_{measure}_total", result.findings.value("latest"))
    meets("xyz_development", f"{measure}_ultimate", ultimates(result))
    meets("xyz_development", f"{measure}_ultimate_total", result.findings.value("ultimate"))


@needs_shared
def test_expected_claims_are_as_printed():
    name = "xyz_expected_claims"
    stated = case(name)["assumptions"]
    initial = (ultimates(xyz("chain_ladder", "paid")) + ultimates(xyz("chain_ladder", "reported"))) / 2
    meets(name, "initial_ultimate", initial)
    options = rate_history(name) | {"loss_trend": stated["trend"], "loss_ratio": stated["selected_loss_ratios"]}
    result = xyz("expected_loss_ratio", "reported", **options)
    meets(name, "ultimate", ultimates(result))
    meets(name, "ibnr_total", result.findings.value("reserve"))
    on_level, trend, premium = (np.array(values(result, "priors", key))[4:] for key in ("on_level", "trend", "premium"))
    meets(name, "on_level_to_2008", on_level)
    meets(name, "trend_to_2008", trend)
    adjustments = Adjustments(np.arange(6, -1, -1), on_level, np.array(stated["tort_to_2008"]), stated["trend"])
    todays_ratios = initial[4:] * adjustments.of_claims / (premium * on_level)
    meets(name, "adjusted_ratios", adjustments.at_own_level(todays_ratios[:, None])[:, 2:])


@needs_shared
@pytest.mark.parametrize("measure", ["paid", "reported"])
def test_bornhuetter_ferguson_is_as_printed(measure):
    name = "xyz_bornhuetter_ferguson"
    loss_ratios = case(name)["assumptions"]["selected_loss_ratios"]
    result = xyz("bornhuetter_ferguson", measure, floored=True, loss_ratio=loss_ratios)
    meets(name, f"{measure}_ultimate", ultimates(result))
    meets(name, f"{measure}_ultimate_total", result.findings.value("ultimate"))


@needs_shared
def test_the_cape_cod_with_trend_rates_and_tort_reform_is_as_printed():
    name = "xyz_cape_cod"
    stated = case(name)["assumptions"]
    tort = [{"origin": 1998 + row, "factor": factor} for row, factor in enumerate(stated["tort_to_2008"])]
    result = xyz("cape_cod", "reported", floored=True, loss_trend=0.03425, adjustments=tort, **rate_history(name))
    for key, title in {"on_level": "on_level", "trend": "trend_factor", "loss_ratio": "ratio_by_origin"}.items():
        meets(name, title, values(result, "priors", key))
    meets(name, "adjusted_ratio", values(result, "priors", "today")[0])
    meets(name, "ultimate", ultimates(result))
    meets(name, "ibnr_total", result.findings.value("reserve"))


@needs_shared
@pytest.mark.parametrize("name", ["generalised_cape_cod", "xyz_generalised_cape_cod"])
def test_the_generalised_cape_cod_matches_chainladder_python(name):
    for label, run in case(name)["assumptions"]["runs"].items():
        options = {"loss_trend": run["trend"], "decay": run["decay"]}
        if name.startswith("xyz"):
            result = xyz("cape_cod", "reported", floored=True, **options, **rate_history(name))
        else:
            roles = XYZ_ROLES | {"value": "loss", "premium": "exposure"}
            result = fit(
                "cape_cod",
                pd.read_csv(SHARED / "textbook" / "cape_cod_sample.csv"),
                roles,
                tail_factor=1 / 0.85,
                **options,
            )
        meets(name, f"{label}_ratio", values(result, "priors", "today"))
        meets(name, f"{label}_ultimate", ultimates(result))


@needs_shared
@pytest.mark.parametrize("history", ["a", "b"])
@pytest.mark.parametrize(("label", "term"), [("12_month", 12), ("6_month", 6), ("in_force", 0)])
def test_the_parallelogram_matches_chainladder_python(history, label, term):
    rows = pd.read_csv(SHARED / "textbook" / "rate_changes.csv").query("history == @history")
    changes = [{"effective": row.effective_date, "change": row.change} for row in rows.itertuples()]
    cells = [(2010 + row, 12 * age + 12, 50 + age, 100) for row in range(5) for age in range(5 - row)]
    frame = pd.DataFrame(cells, columns=["origin", "age", "paid", "premium"])
    result = fit("cape_cod", frame, rate_changes=changes[::-1], policy_term=term)
    meets("parallelogram", f"{history}_{label}", values(result, "priors", "on_level"))


def test_the_parallelogram_equals_a_sum_over_policies():
    random = np.random.default_rng(3)
    effective = random.uniform(-10, 40, 5)
    changes = random.uniform(-0.1, 0.2, 5)
    starts = np.array([0, 12, 24.0])
    ends = np.array([12, 24, 30.0])
    written = np.arange(-18, 30, 0.001)
    levels = np.where(written[:, None] >= effective, 1 + changes, 1).prod(axis=1)
    earned = np.maximum(np.minimum(written + 18, ends[:, None]) - np.maximum(written, starts[:, None]), 0)
    on_level = parallelogram(starts, ends, effective, changes, 18)
    assert on_level.average_levels == approx(earned @ levels / earned.sum(axis=1), rel=1e-4)
    assert in_months(date(2025, 7, 1)) == 2025.5 * 12


def test_no_decay_is_the_chain_ladder_whatever_the_adjustments():
    changes = [{"effective": "2024-04-01", "change": "10%"}]
    result = fit("cape_cod", SMALL, decay=0, loss_trend=0.05, rate_changes=changes)
    assert ultimates(result) == approx(ultimates(fit("chain_ladder", SMALL)))


def test_a_ratio_at_todays_level_is_restated_and_a_typed_one_is_not():
    options = {"loss_trend": 0.1, "on_level": [{"origin": "2023", "factor": 1.1}], "loss_ratio": {"2024": 0.5}}
    result = fit("expected_loss_ratio", SMALL, todays_loss_ratio=0.88, **options)
    assert values(result, "priors", "loss_ratio") == approx([0.8, 0.5, 0.88])


def test_half_a_rate_change_is_named_and_numbered_origins_refuse_one():
    result = typed(fit("cape_cod", SMALL), "rate_changes", 2, {"change": 0.1})
    assert "+10.0% from no date" in notes(result, "warning")
    assert values(result, "priors", "on_level") == [1, 1, 1]
    result = typed(result, "rate_changes", 2, {"effective": "2025-01-01"})
    assert values(result, "priors", "on_level") == approx([1.1, 1.1, 1.1 / 1.05])
    assert not typed(result, "rate_changes", 2, {"effective": None, "change": None}).recipe.options.get("rate_changes")
    with pytest.raises(InputError, match="numbered"):
        fit("cape_cod", SMALL.replace("202", ""), rate_changes=[{"effective": "2025-01-01", "change": 0.1}])


def find(sheet, text):
    return next(cell for row in sheet.iter_rows() for cell in row if cell.value == text)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_follows_the_a_priori_and_a_benchmark_as_the_app_does():
    frame = reserving_book().query("Line == 'Motor'").drop(columns="Line").reset_index(drop=True)
    changes = [{"effective": "2022-04-01", "change": 0.05}, {"effective": "2020-07-01", "change": -0.03}]
    options = {"rate_changes": changes, "decimals": 3, "last": 4, "drop_high_low": True, "loss_ratio": {"2025": 0.8}}
    result = fit("benktander", frame, **options)
    check_findings(result.findings)
    write_workbook([(read(frame), result)], Path("out.xlsx"), Progress())
    book = openpyxl.load_workbook("out.xlsx")
    for title, value in {"Trend a year": 0.04, "Decay a year": 0.6, "Rate change": 0.2, "Other": 0.9}.items():
        find(book["A priori"], title).offset(1, 0).value = value
    find(book["Development"], "Benchmark").offset(0, 1).value = 3
    find(book["Development"], "Its weight").offset(0, 1).value = 0.25
    find(book["Development"], "Selected").offset(0, 10).value = 1.03
    edits = {
        "loss_trend": 0.04,
        "decay": 0.6,
        "rate_changes": [changes[0] | {"change": 0.2}, changes[1]],
        "adjustments": [{"origin": "2017", "factor": 0.9}],
        "benchmarks": [{"months": [12, 24], "factors": [3, ""], "weights": 0.25}],
        "tail_factor": 1.03,
    }
    wanted = fit("benktander", frame, **options | edits).findings.value("reserve")
    reserves = recalculated(book)["Reserves"]
    assert find(reserves, "Total").offset(0, 4).value == approx(wanted, rel=1e-10)
    assert wanted != approx(result.findings.value("reserve"), rel=0.01)
