import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.data.samples import liability_triangle, reserving_book
from engine.export.workbook import write_workbook
from engine.registry import MODELS
from engine.run import is_reserving
from tests.benchmarks.time_reserving import back_test, figures_or_reasons
from tests.support import SHARED, expected, fit, grid, needs_shared, notes, read, recalculated, values, write

FOLDER = SHARED / "triangles"
REFERENCES = expected("triangles").get("triangles", {})


def references_with(key):
    found = {name: case for name, case in REFERENCES.items() if key in case and "undefined" not in case[key]}
    return pytest.mark.parametrize(
        ("path", "wanted"), [(FOLDER / case["file"], case[key]) for case in found.values()], ids=list(found)
    )


def paired(role, name):
    return [{"kind": "pair", "role": role, "path": str(FOLDER / name)}]


def premium_for(path):
    return paired("premium", "us_auto_premium.csv" if "us_auto" in path.name else "taylor_ashe_premium.csv")


@references_with("simple_average_factors")
def test_simple_averages(path, wanted):
    assert values(fit("chain_ladder", path, average="simple"), "factors", "factor") == approx(
        wanted["factors"], rel=1e-8
    )


@references_with("one_year_cdr")
def test_one_year_error(path, wanted):
    result = fit("mack", path)
    assert values(result, "one_year", "one_year_se") == approx(wanted["se"], rel=1e-8, abs=1e-6)
    assert result.findings.value("one_year_se") == approx(wanted["total_se"], rel=1e-8)


@references_with("mack_with_tail")
def test_mack_with_a_tail(path, wanted):
    result = fit("mack", path, tail_factor=1.05, tail_sigma=71, tail_se=0.02)
    assert values(result, "origins", "reserve_se") == approx(wanted["se"], rel=1e-8)
    assert result.findings.value("reserve_se") == approx(wanted["total_se"], rel=1e-8)


@needs_shared
def test_macks_tests_on_raa_as_he_printed_them():
    result = fit("mack", FOLDER / "raa.csv")
    assert values(result, "mack_tests", "statistic") == approx([14, 0.070], abs=1e-3)
    assert values(result, "mack_tests", "upper") == approx([16.864, 0.127], abs=1e-3)


@pytest.mark.parametrize("curve", ["exponential", "inverse_power"])
@pytest.mark.parametrize("name", [name for name, case in REFERENCES.items() if "tail_exponential" in case])
def test_tails(name, curve):
    findings, wanted = (
        fit("chain_ladder", FOLDER / f"{name}.csv", tail=curve).findings,
        REFERENCES[name][f"tail_{curve}"],
    )
    assert (findings.value("tail"), findings.value("reserve")) == approx(
        (wanted["tail"], wanted["total_reserve"]), rel=1e-8
    )


@references_with("odp_glm")
def test_odp(path, wanted):
    result = fit("reserving_glm", path)
    assert values(result, "origins", "reserve_se") == approx(wanted["se"], rel=1e-5, abs=1e-6)
    assert [result.findings.value(key) for key in ("reserve", "reserve_se", "dispersion")] == approx(
        [wanted[key] for key in ("total_reserve", "total_se", "dispersion")], rel=1e-5
    )


@references_with("gamma_glm")
def test_gamma(path, wanted):
    findings = fit("reserving_glm", path, family="gamma").findings
    assert findings.value("reserve") == approx(wanted["statsmodels_total_reserve"], rel=1e-5)
    assert findings.value("reserve_se") == approx(wanted["total_se"], rel=1e-4)


@references_with("log_normal")
def test_log_normal(path, wanted):
    for correction, key in (("median", "median"), ("plug_in", "plug_in_mean"), ("christofides", "christofides_mean")):
        result = fit("log_normal", path, correction=correction)
        assert values(result, "origins", "reserve") == approx(wanted[key]["reserve"], rel=1e-8)
    assert result.findings.value("reserve_se") == approx(wanted[key]["total_se"], rel=1e-8)


@references_with("de_vylder_least_squares")
def test_de_vylder(path, wanted):
    assert values(fit("de_vylder", path), "origins", "reserve") == approx(wanted["reserve"], rel=1e-5)


@references_with("separation")
def test_separation(path, wanted):
    frame = pd.read_csv(path).assign(**({"Premium": wanted["claim_counts"]} if "claim_counts" in wanted else {}))
    for rate, reserve in wanted.get("total_reserve_by_future_inflation", {"0.1": wanted.get("total_reserve")}).items():
        result = fit("separation", frame, inflation=float(rate))
        assert result.findings.value("reserve") == approx(reserve, rel=1e-8)
    assert values(result, "delays", "share") == approx(wanted["delay_proportions"], rel=1e-8)


@pytest.mark.parametrize("model", ["bornhuetter_ferguson", "benktander", "cape_cod"])
@pytest.mark.parametrize("name", [name for name, case in REFERENCES.items() if "cape_cod" in case])
def test_premium_based(name, model):
    path, wanted = FOLDER / f"{name}.csv", REFERENCES[name][model]
    result = fit(
        model, path, steps=premium_for(path), **({"loss_ratio": wanted["loss_ratio"]} if "loss_ratio" in wanted else {})
    )
    assert values(result, "origins", "ultimate") == approx(wanted["ultimate"], rel=1e-8)


@pytest.mark.parametrize(
    ("name", "key"),
    [(name, key) for name, case in REFERENCES.items() for key in case if key.endswith("selected_pattern")],
)
def test_friedlands_selected_patterns(name, key):
    path, wanted, table = FOLDER / f"{name}.csv", REFERENCES[name][key], pd.read_csv(FOLDER / "us_auto_premium.csv")
    onward = wanted["factors_to_ultimate"][::-1]
    picks = [{"age": 12 * at + 12, "factor": onward[at] / onward[at + 1], "reason": "As printed"} for at in range(9)]
    model, more = (
        ("bornhuetter_ferguson", {"loss_ratio": (table.expected_claims / table.earned_premium).tolist()})
        if key.startswith("bf")
        else ("cape_cod", {})
    )
    result = fit(model, path, steps=premium_for(path), picks=picks, tail_factor=onward[-1], **more)
    assert result.findings.value("ultimate") == approx(wanted["total_ultimate"], rel=1e-8)


@pytest.mark.parametrize("key", [key for key in REFERENCES.get("taylor_ashe", {}) if key.startswith("clark")])
def test_clark(key):
    path, wanted = FOLDER / "taylor_ashe.csv", REFERENCES["taylor_ashe"][key]
    options = {
        "curve": "weibull" if "weibull" in key else "loglogistic",
        "cape_cod": "cape_cod" in key,
        "cut_off": 240 if "240" in key else None,
    }
    result = fit("clark", path, steps=premium_for(path), **options)
    assert values(result, "origins", "reserve") == approx(wanted["reserve"], rel=1e-5)
    assert result.findings.value("reserve_se") == approx(wanted["R"]["total_se"], rel=3e-3)


@needs_shared
@pytest.mark.parametrize(
    ("key", "options"), [("sigma_0_1", {"sigma": 0.1}), ("mack_rule", {}), ("log_linear", {"last_sigma": "log_linear"})]
)
def test_munich(key, options):
    result, wanted = (
        fit("munich", FOLDER / "mcl_paid.csv", steps=paired("reported", "mcl_incurred.csv"), **options),
        REFERENCES["mcl"][f"munich_{key}"],
    )
    assert (values(result, "munich", "paid"), values(result, "munich", "reported")) == (
        approx(wanted["paid"], rel=1e-8),
        approx(wanted["incurred"], rel=1e-8),
    )


@references_with("bootstrap")
def test_bootstrap(path, wanted):
    result = fit("odp_bootstrap", path)
    assert result.findings.value("reserve") == approx(wanted["mean"], rel=0.015)
    assert result.findings.value("reserve_se") == approx(wanted["sd"], rel=0.04)
    assert values(result, "percentiles", "var")[-1] == approx(wanted["quantiles"]["0.995"], rel=0.05)
    assert "simulations have a negative increment. They are kept" in notes(result)


@needs_shared
def test_segments_add_up_by_line():
    roles = {"origin": "origin", "age": "age", "value": "paid", "segment": ["line"]}
    lines, result = (REFERENCES["clrd"]["paid_summed_by_line"]["lines"], fit("mack", FOLDER / "clrd.csv", roles))
    assert values(result, "segments", "reserve_se") == approx(
        [lines[name]["mack_total_se"] for name in values(result, "segments", "line")], rel=1e-8
    )


# Of 112 triangles. Logs need every increment above zero.
LEAST_PROJECTED = {"log_normal": 5, "munich": 40, "clark": 50, "separation": 60, "reserving_glm": 75}


# Berquist-Sherman needs claim counts, which these lack, so it would pass by refusing them all.
@needs_shared
@pytest.mark.parametrize(
    "model",
    [model for model in MODELS if is_reserving(model) and model not in ("berquist_sherman", "frequency_severity")],
)
def test_messy_triangles_give_figures_or_a_reason(model):
    figures, reasons = figures_or_reasons(model, every=7)
    assert figures + reasons == 112
    assert figures >= LEAST_PROJECTED.get(model, 95)


@needs_shared
def test_the_reserve_range_holds_on_the_back_test():
    figures = back_test()
    assert 0.85 <= figures["inside"] <= 0.95 and figures["worst_quarter"] >= 0.8 and figures["distance"] < 9.8
    assert figures["score"] <= 0.145 and figures["nearer"] >= 0.2
    paid_alone = back_test(beside=())
    assert 0.85 <= paid_alone["inside"] <= 0.95 and paid_alone["distance"] < 9.8 and paid_alone["score"] < 0.9 * 0.281


@pytest.mark.parametrize(
    "text",
    [
        "0 150 165 / 0 60 / 80",
        "100 150 165 / 50 0 / 80",
        "-5 10 12 / 3 -2 / 0",
        "0 0 0 / 0 0 / 0",
        "_ 150 165 / 100 160 / 80",
    ],
)
def test_the_range_is_ordered_and_finite_on_messy_triangles(text):
    percentiles = values(fit("reserve_range", grid(text)), "percentiles", "var")
    assert percentiles == sorted(percentiles)


def test_berquist_sherman_undoes_a_known_change():
    rows, ages = np.nonzero(np.add.outer(range(5), range(5)) < 5)
    closed = 100 * np.array([0.3, 0.55, 0.75, 0.9, 1])[ages]
    book = pd.DataFrame(
        {"origin": 2020 + rows, "age": 12 * ages + 12, "paid": 10 * closed, "count": 100, "closed": closed}
    )
    latest = rows + ages == 4
    stronger = book.assign(reported=book.paid + (100 - closed) * np.where(latest, 10, 6))
    assert fit("berquist_sherman", stronger, adjust="case_reserves", trend=0).findings.value("ultimate") == approx(5000)
    quick = np.where(latest, np.minimum(closed + 8, 100), closed)
    faster = book.assign(closed=quick, paid=10 * quick, reported=1000)
    assert fit("berquist_sherman", faster, interpolation="linear").findings.value("ultimate") == approx(5000)
    assert fit("chain_ladder", faster).findings.value("ultimate") > 5300


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
@pytest.mark.parametrize("model", ["mack", "cape_cod", "booking"])
def test_the_workbook_recalculates_as_the_app_does_after_edits(model):
    frame = reserving_book().query("Line == 'Motor'").drop(columns="Line").reset_index(drop=True)
    options = {
        "struck": [{"origin": "2019", "age": 12}],
        "picks": [{"age": 36, "average": "simple", "reason": "Even"}],
        "tail_factor": 1.02,
    }
    if model == "booking":
        # The default weights are values in a workbook, so they would not follow the edits.
        options["weighting"] = "equal"
        options["booked"] = [{"origin": "2026", "weights": {"bf_paid": 1, "benktander_reported": 3}, "reason": "Green"}]
    write_workbook([(read(frame), fit(model, frame, **options))], Path("out.xlsx"), Progress())
    book = openpyxl.load_workbook("out.xlsx")
    assert any("(without 2019)" in row for sheet in book for row in sheet.values)
    selected = next(row for row in book["Development"].iter_rows() if row[0].value == "Selected")
    selected[2].value = 1.3
    titles = [str(row[0]) for row in book["Triangle"].values]
    top = next(row for row, title in enumerate(titles) if title.startswith("Completed paid triangle, cumulative"))
    book["Triangle"].cell(top + 12, 2).value = 9e6
    sheets, edited = recalculated(book), frame.assign(Paid=frame.Paid.mask(frame.AccidentYear == 2026, 9e6))
    result = fit(
        model, edited, **options | {"picks": [*options["picks"], {"age": 24, "factor": 1.3, "reason": "Typed"}]}
    )
    assert {row[0]: row[1] for row in sheets["Summary"].values}["Unpaid"] == approx(
        result.findings.value("reserve"), rel=1e-10
    )
    completed = [column.values for column in result.findings.table("cumulative").columns[1:]]
    assert np.array([row[1:11] for row in list(sheets["Triangle"].values)[top + 2 : top + 12]]) == approx(
        np.array(completed).T, rel=1e-10
    )


def test_the_change_in_reserve_adds_up_and_names_restated_cells():
    prior = write(grid("100 150 165 / 100 150 / 100"), "old.csv")
    new = grid("100 150 165 165 / 100 152 170 / 100 180 / 90")
    result = fit("chain_ladder", new, steps=[{"kind": "pair", "role": "prior", "path": str(prior)}])
    steps = dict(zip(values(result, "roll_forward", "step"), values(result, "roll_forward", "amount"), strict=True))
    assert (steps["Opening reserve"], steps["Experience"]) == approx((80, 5 + 33))
    assert (
        sum(list(steps.values())[:-1]) == approx(steps["Closing reserve"]) == approx(result.findings.value("reserve"))
    )
    assert [values(result, "restated", key) for key in ("origin", "old", "new")] == [["2021"], [150], [152]]
    assert values(result, "factors", "last_quarter") == [approx(1.5), approx(1.1), None]


def test_an_expected_loss_ratio_ignores_the_claims():
    frame = liability_triangle(reported=False)
    assert values(fit("expected_loss_ratio", frame, loss_ratio=0.8), "origins", "ultimate") == approx(
        (0.8 * frame.Premium).tolist()
    )


def test_a_selection_that_names_nothing_is_reported():
    triangle = grid("100 150 165 / 110 160 / 120")
    origin = values(fit("chain_ladder", triangle), "origins", "origin")[0]
    struck = [{"origin": origin, "age": 12}, {"origin": "1900", "age": 12}]
    result = fit("chain_ladder", triangle, struck=struck, picks=[{"age": 7, "factor": 2, "reason": "typo"}])
    assert "have no effect: 1900 from age 12, age 7: 2.0 (typo)." in notes(result)
