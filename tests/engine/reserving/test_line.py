"""One line of a close: its default, its ultimates sheet, its salvage and its diagnostics."""

import shutil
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
from engine.reserving.close.other_methods import OTHER_METHODS
from engine.reserving.methods.development import develop
from engine.reserving.methods.track_record import chain_ladder_record
from tests.benchmarks.default_close import back_test_errors, triangle_of
from tests.engine.reserving.editing import edited, typed
from tests.engine.reserving.test_textbook_methods import CALENDAR, Case
from tests.support import fit, grid, needs_shared, notes, read, recalculated, values

ROLES = {"origin": "origin", "age": "age", "value": "paid", "reported": "reported", "premium": "premium"}
PAID = np.array([0.2, 0.5, 0.7, 0.8, 0.85, 0.88])
REPORTED = np.array([0.6, 0.85, 0.95, 1, 1, 1])
WEIGHTS = [f"weight_{method}_{basis}" for basis in ("paid", "reported") for method in ("chain_ladder", "bf")]


def line(seed=1, paid_noise=0.0, reported_noise=0.0, premium_noise=0.0):
    """Every origin costs 700, and 12% of that is still open at the last age."""
    random = np.random.default_rng(seed)
    paid = 700 * (np.diff(PAID, prepend=0) * random.lognormal(0, paid_noise, (6, 6))).cumsum(axis=1)
    reported = 700 * (np.diff(REPORTED, prepend=0) * random.lognormal(0, reported_noise, (6, 6))).cumsum(axis=1)
    premium = 1000 * random.lognormal(0, premium_noise, 6)
    rows, ages = np.nonzero(np.add.outer(range(6), range(6)) < 6)
    columns = {"paid": paid[rows, ages], "reported": reported[rows, ages], "premium": premium[rows]}
    return pd.DataFrame({"origin": 2021 + rows, "age": 12 + 12 * ages} | columns)


def motor():
    return reserving_book().query("Line == 'Motor'").drop(columns="Line").reset_index(drop=True)


def weights(result, row):
    return [values(result, "methods", key)[row] for key in WEIGHTS]


def test_the_proposed_tail_pays_the_case_reserves_left_at_the_last_age():
    result = fit("booking", line(), ROLES)
    assert values(result, "tail", "factor") == approx([1 / 0.88])
    assert values(result, "tail:reported", "factor") == [1]
    assert values(result, "origins", "ultimate") == approx([700] * 6)
    assert "case reserves are 13.6% of paid" in " ".join(values(result, "default_reasons", "reason"))


def test_no_tail_ends_the_run_off_at_the_last_age():
    result = fit("booking", line(), ROLES, tail="none")
    assert values(result, "origins", "ultimate") == approx([700 * 0.88] * 6)
    on_reported = fit("booking", line(), ROLES, data={"basis": "reported"}, tail="none")
    assert values(on_reported, "origins", "ultimate") == approx([700] * 6)


def test_a_typed_tail_moves_the_whole_line():
    assert fit("booking", line(), ROLES, tail_factor=1.25).findings.value("ultimate") == approx(6 * 700 * 0.88 * 1.25)


def test_the_first_releases_default_can_still_be_had():
    result = fit("booking", line(), ROLES, tail="none", paired_tail=1, weighting="equal")
    assert values(result, "origins", "ultimate") == approx([(616 + 700) / 2] * 6)


def test_a_lone_triangles_tail_carries_on_its_decay():
    shares = np.cumprod([1, *(1 + 0.8 * 0.5**step for step in range(6))])
    text = " / ".join(" ".join(map(str, 100 * shares[: 7 - row])) for row in range(7))
    result = fit("booking", grid(text), data={"cumulative": True})
    assert result.findings.value("tail") == approx(np.prod(1 + 0.8 * 0.5 ** np.arange(6, 60)))
    settled = fit("booking", grid("100 150 165 165 / 100 150 165 / 100 150 / 100"), data={"cumulative": True})
    assert settled.findings.value("tail") == 1


@pytest.mark.parametrize("seed", range(8))
def test_the_default_keeps_case_reserves_and_has_no_units(seed):
    frame = line(seed, paid_noise=0.2, reported_noise=0.1, premium_noise=0.1)
    result = fit("booking", frame, ROLES)
    assert min(values(result, "booked", "ibnr")) > -1e-9
    assert [sum(weights(result, row)) for row in range(6)] == approx([1] * 6)
    in_cents = frame.assign(paid=100 * frame.paid, reported=100 * frame.reported, premium=7 * frame.premium)
    assert fit("booking", in_cents, ROLES).findings.value("unpaid") == approx(100 * result.findings.value("unpaid"))


def test_weights_go_by_maturity_and_by_track_record():
    steady = fit("booking", line().drop(columns="reported"), ROLES | {"reported": None})
    on_chain_ladder = values(steady, "methods", "weight_chain_ladder")
    assert on_chain_ladder == approx(PAID[::-1] / 0.88 / steady.findings.value("tail"), abs=0.01)
    assert sum(weights(fit("booking", line(paid_noise=0.3, reported_noise=0.02), ROLES), 5)[2:]) > 0.9
    assert sum(weights(fit("booking", line(paid_noise=0.01, reported_noise=0.9), ROLES), 5)[:2]) > 0.6
    wild_premium = weights(fit("booking", line(reported_noise=0.02, premium_noise=0.8), ROLES), 5)
    assert wild_premium[1] + wild_premium[3] < 0.1


def test_a_track_record_uses_only_what_was_known_at_the_time():
    cells = np.array([[100, 200, 220], [100, 300, np.nan], [100, np.nan, np.nan]])
    record = chain_ladder_record(develop(triangle_of(cells)), sizes=np.full(3, 330.0))
    # The second origin was expected at 200. Its miss of 100 moved its ultimate by 110.
    assert record.tests.tolist() == [1, 0]
    assert record.variance_from(np.array([2, 1, 0])) == approx([0, 1 / 9, 2 / 9])


def test_an_origin_without_premium_gets_no_bornhuetter_ferguson():
    frame = line()
    result = fit("booking", frame.assign(premium=frame.premium.mask(frame.origin == 2026, 0)), ROLES)
    assert values(result, "origins", "ultimate")[-1] == approx(700)


def test_an_origin_below_zero_is_not_magnified():
    frame = line().drop(columns="premium")
    frame.loc[frame.origin == 2026, ["paid", "reported"]] = [-20, -10]
    result = fit("booking", frame, ROLES | {"premium": None})
    assert values(result, "origins", "ultimate") == approx([700] * 5 + [-10])
    assert "origin 2026 the amount is below zero" in notes(result, "warning")
    assert values(typed(result, "methods", 5, {"selected": 650}), "origins", "ultimate")[-1] == 650


def test_one_wild_ratio_of_a_tiny_first_origin_does_not_carry_the_line():
    frame = line()
    frame.loc[frame.origin < 2023, ["paid", "reported", "premium"]] = 0
    first = frame.origin == 2023
    frame.loc[first, ["paid", "reported", "premium"]] /= 700
    frame.loc[first & (frame.age == 48), "reported"] = 22
    assert max(values(fit("booking", frame, ROLES), "origins", "ultimate")) < 1.5 * 700


def test_a_growing_books_first_half_year_is_less_than_half():
    half = (1.1 ** (181 / 365) - 1) / 0.1
    rows = [
        (2023 + row, 6 + 12 * age, 700 * 1.1**row * share, 1000 * 1.1**row * (half if row == 3 else 1))
        for row in range(4)
        for age, share in enumerate((0.2, 0.9, 1, 1)[: 4 - row])
    ]
    result = fit(
        "booking", pd.DataFrame(rows, columns=["origin", "age", "paid", "premium"]), ROLES | {"reported": None}
    )
    assert values(result, "origins", "loss_ratio") == approx([0.7] * 4)


@needs_shared
def test_on_real_squares_the_default_is_nearer_than_either_chain_ladder():
    errors = back_test_errors(every=2).abs().mean()
    assert errors["default"] < min(errors["paid chain ladder"], errors["equal weights"])


def test_typed_weights_stand_and_the_default_shares_the_rest():
    result = fit("booking", line(paid_noise=0.1, reported_noise=0.1), ROLES)
    default = np.array(weights(result, 5))
    result = typed(result, "methods", 5, {"weight_bf_paid": 0.4}, "Settles fast")
    rest = default * [1, 0, 1, 1]
    assert weights(result, 5) == approx(0.6 * rest / rest.sum() + [0, 0.4, 0, 0])
    overridden = typed(result, "methods", 5, {"selected": 900}, "Large claim")
    assert values(overridden, "origins", "ultimate")[5] == 900
    assert values(overridden, "methods", "reason")[5] == "Large claim"
    restored = typed(overridden, "methods", 5, {"selected": None})
    assert restored.findings.value("ultimate") == result.findings.value("ultimate")
    assert not typed(restored, "methods", 5, {"weight_bf_paid": None}).recipe.options["booked"]


def test_a_zero_on_the_only_method_passes_its_weight_on():
    result = fit("booking", line(), ROLES)
    assert weights(result, 0) == [0, 0, 1, 0]
    result = typed(result, "methods", 0, {"weight_chain_ladder_reported": 0})
    assert weights(result, 0) == [1, 0, 0, 0]
    with pytest.raises(InputError, match="2021 has no weight left"):
        typed(result, "methods", 0, {"weight_chain_ladder_paid": 0})


@pytest.mark.parametrize("key", OTHER_METHODS)
def test_any_method_is_a_column_with_the_lines_tail(key):
    method = OTHER_METHODS[key]
    model = key.removesuffix("_paid").removesuffix("_reported")
    basis = method.basis or "paid"
    alone = fit(model, motor(), data={"basis": basis}, **method.options)
    at_last_age = np.array(alone.findings.table("cumulative").columns[-1].values)
    booked = [{"origin": "2026", "weights": {key: 1}}]
    result = fit("booking", motor(), booked=booked, tail_factor=1.1, paired_tail=1.02)
    tail = 1.1 if basis == "paid" else 1.02
    assert values(result, "methods", key) == approx(at_last_age * tail)
    assert values(result, "origins", "ultimate")[-1] == approx(at_last_age[-1] * tail)


def test_a_method_that_cannot_apply_says_why_and_takes_no_weight():
    result = fit("booking", line(), ROLES, methods=["frequency_severity"])
    assert "Frequency-severity has no column. This method needs reported claim counts" in notes(result, "warning")
    with pytest.raises(InputError, match="has a weight, but cannot apply"):
        fit("booking", line(), ROLES, booked=[{"origin": "2026", "weights": {"frequency_severity": 1}}])
    with pytest.raises(InputError, match=r"No method is named .*munick"):
        fit("booking", line(), ROLES, methods=["munick"])


def test_a_method_is_added_to_one_line_alone():
    result = fit("booking", reserving_book(), segment="Motor")
    page = next(page for page in result.findings.pages if page.tables[0].key == "method_list")
    row = page.tables[0]["key"].values.index("munich_paid")
    result = edited(result, "show_method", page, cells=((row, 0),))
    assert result.recipe.options["segments"] == {"Motor": {"methods": ["munich_paid"]}}
    assert result.findings.table("methods").has("weight_munich_paid")
    assert not edited(result, "show_method", page, cells=((row, 0),)).findings.table("methods").has("munich_paid")


def test_counts_and_severity_take_picks_that_leave_the_amounts_alone():
    result = fit("booking", motor(), methods=["frequency_severity"])
    before = values(result, "methods", "frequency_severity")[-1]
    factor = values(result, "factors:severity", "factor")[0]
    picked = typed(result, "link_ratios:severity", "Selected", {"12-24": 1.1 * factor})
    assert values(picked, "methods", "frequency_severity")[-1] == approx(1.1 * before)
    assert picked.findings.value("ultimate") == result.findings.value("ultimate")
    picked = typed(result, "link_ratios:reported", "Selected", {"12-24": 3})
    assert values(picked, "methods", "frequency_severity")[-1] == before


def test_diagnostics_by_origin():
    frame = line()
    frame["count"] = np.where(frame.age == 12, 8, 10)
    result = fit("booking", frame, ROLES | {"count": "count"})
    assert values(result, "loss_ratios", "booked") == approx([0.7] * 6)
    assert values(result, "loss_ratios", "paid") == approx(0.7 * PAID[::-1])
    assert values(result, "severities", "severity") == approx([70] * 6)
    assert values(result, "severities", "frequency") == approx([10_000] * 6)


@pytest.mark.parametrize("sign", [1, -1])
def test_salvage_is_a_ratio_to_paid_beside_the_gross_figures(sign):
    frame = line()
    frame["salvage"] = sign * frame.paid * np.where(frame.age == 12, 0.05, 0.1) * (frame.origin < 2026)
    result = fit("booking", frame, ROLES | {"recoveries": "salvage"})
    assert values(result, "salvage", "ultimate") == approx([70] * 6)
    assert result.findings.value("ultimate") == approx(4200)
    assert result.findings.value("salvage") == approx(420 - 70 * PAID[1:].sum())
    assert values(typed(result, "salvage", 5, {"ratio": 0.2}), "salvage", "ultimate")[5] == approx(140)


@needs_shared
def test_friedlands_salvage_and_subrogation():
    case = Case("salvage_subrogation")
    for name in ("received", "reported"):
        result = fit(
            "chain_ladder", case.path, CALENDAR | {"value": f"recoveries_{name}"}, {"cumulative": True}, last=5
        )
        case.meets(f"{name}_factors", values(result, "factors", "factor"))
        case.meets(f"ultimate_by_{name}", values(result, "origins", "ultimate"))
    roles = CALENDAR | {"value": "gross_paid", "reported": "gross_reported", "recoveries": "recoveries_received"}
    options = {"last": 5, "tail": "none", "paired_tail": 1, "weighting": "equal"}
    result = fit("booking", case.path, roles, salvage_ratios=[{"origin": "2008", "ratio": 0.345}], **options)
    case.meets("gross_ultimate", values(result, "salvage", "gross"))
    case.meets("developed_ratio", values(result, "salvage", "developed"))
    case.meets("ultimate_by_ratio", values(result, "salvage", "ultimate"))


def cell_at(sheet, row_name, column_title):
    """The first cell under that title whose row has that name."""
    header = next(cell for row in sheet.iter_rows() for cell in row if cell.value == column_title)
    row = next(row for row in range(header.row, sheet.max_row + 1) if str(sheet.cell(row, 1).value) == row_name)
    return sheet.cell(row, header.column)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_follows_a_factor_a_tail_and_a_weight_as_the_app_does():
    frame = line(paid_noise=0.1, reported_noise=0.1)
    frame["count"] = np.where(frame.age == 12, 8, 10)
    booked = [
        {"origin": "2025", "weights": {"case_outstanding": 1}},
        {"origin": "2024", "ultimate": 750},
        {"origin": "2023", "weights": {"frequency_severity": 1}},
    ]
    result = fit("booking", frame, ROLES | {"count": "count"}, booked=booked)
    write_workbook([(read(frame), result)], Path("out.xlsx"), Progress())
    book = openpyxl.load_workbook("out.xlsx")
    cell_at(book["Development"], "Selected", "12-24").value = 3
    cell_at(book["Development"], "Selected", "Tail").value = 1.3
    cell_at(book["Ultimates"], "2025", "% BF paid").value = 1
    result = typed(result, "link_ratios", "Selected", {"12-24": 3, "tail": 1.3})
    result = typed(result, "methods", 4, {"weight_bf_paid": 1})
    sheet = recalculated(book)["Ultimates"]
    in_workbook = [cell_at(sheet, str(origin), "Selected").value for origin in range(2021, 2027)]
    assert in_workbook == approx(values(result, "origins", "ultimate"), rel=1e-10)
