"""A line's sheets add up for a reviewer, and a slip in what is typed on them is flagged."""

import numpy as np
import pytest
from pytest import approx

from tests.engine.reserving.editing import sheet_row, typed
from tests.engine.reserving.test_checks import PAID, ROLES, line
from tests.engine.reserving.test_other_month_ends import DECEMBER, JUNE, triangle
from tests.support import fit, notes, values, write


def checks(result):
    return {check.id: check for check in result.findings.checks}


@pytest.mark.parametrize("strengthening", [0.5, 1, 3])
def test_selected_is_the_greater_of_the_weighted_figure_and_the_floor(strengthening):
    result = fit("booking", line(strengthening=strengthening, inflation=-0.005), ROLES)
    sheet = result.findings.table("methods")
    keys = [column.key.removeprefix("weight_") for column in sheet.columns if column.key.startswith("weight_")]
    weighted = sum(np.multiply(sheet[key].values, sheet[f"weight_{key}"].values) for key in keys)
    floors = np.array(sheet["floor"].values)
    assert sheet["weighted"].values == approx(weighted)
    assert sheet["selected"].values == approx(np.maximum(weighted, floors))
    assert [reason.startswith("Floor") for reason in sheet["reason"].values] == list(floors > weighted + 0.01)
    parts = [values(result, "booked", key) for key in ("paid", "case", "ibnr")]
    assert np.sum(parts, axis=0) == approx(sheet["selected"].values)


@pytest.mark.parametrize(("tail", "words"), [(1.01, "99%"), (1.001, "over 99%"), (1, "100%")])
def test_an_origin_with_a_tail_is_not_called_finished(tail, words):
    assert values(fit("booking", line(), ROLES, tail_factor=tail), "methods", "reason")[0] == f"Paid {words} developed"


def test_an_override_strikes_out_its_weights_and_is_flagged_below_paid():
    result = fit("booking", line(), ROLES)
    paid = values(result, "booked", "paid")[1]
    low = typed(result, "methods", 1, {"selected": paid - 1})
    sheet = low.findings.table("methods")
    assert {row for row, _ in sheet.struck} == {1}
    assert {"weighted", "weight_bf_paid"} <= {sheet.columns[position].key for _, position in sheet.struck}
    assert "2019" in checks(low)["override_below_paid"].evidence
    assert not checks(typed(result, "methods", 1, {"selected": paid}))


@pytest.mark.parametrize(
    ("table", "step", "sound", "slip", "check"),
    [
        ("link_ratios", "12-24", 2, 18.3, "far_factor"),
        ("link_ratios", "84-96", 1.01, 1.5, "far_factor"),
        ("link_ratios:reported", "12-24", 1.4, 0.14, "far_factor"),
        ("link_ratios", "tail", 1.03, 1.3, "far_tail"),
        ("link_ratios:reported", "tail", 1.02, 2, "far_tail"),
    ],
)
def test_a_slip_in_a_factor_is_flagged_and_a_judgement_is_not(table, step, sound, slip, check):
    result = fit("booking", line(), ROLES)
    assert not checks(typed(result, table, "Selected", {step: sound}))
    assert f"{slip:.4f}" in checks(typed(result, table, "Selected", {step: slip}))[check].evidence


@pytest.mark.parametrize("model", ["booking", "bornhuetter_ferguson"])
@pytest.mark.parametrize("option", ["loss_ratio", "todays_loss_ratio"])
def test_a_loss_ratio_far_from_the_data_is_flagged(model, option):
    for ratio, is_far in ((0.07, True), (0.8, False), (1.7, True)):
        assert ("far_loss_ratio" in checks(fit(model, line(), ROLES, **{option: ratio}))) == is_far


def with_last_close(months, **options):
    step = {"kind": "pair", "role": "prior", "path": str(write(triangle(DECEMBER), "december.csv"))}
    return fit("chain_ladder", triangle(months), steps=[step], last_quarter=options, **options)


@pytest.mark.parametrize("months", [JUNE, np.arange(12.0, 85, 12)])
def test_the_last_closes_tail_is_the_carried_one(months):
    result = with_last_close(months, tails=[{"months": 72, "factor": 1.05}])
    assert 1 < sheet_row(result, "Last close")[-1] == sheet_row(result, "Selected")[-1] < 1.05


def test_a_carried_factor_is_explained_and_stays_carried_when_its_neighbour_is_typed():
    june = with_last_close(JUNE, picks=[{"months": [24, 36], "factor": 1.8}])
    assert "So they differ" in notes(june, "info")
    edited = typed(june, "link_ratios", "Selected", {"18-30": 2.2})
    assert sheet_row(edited, "Taken from")[1:3] == ["Typed", "Carried"]
    assert sheet_row(edited, "Selected")[2] == sheet_row(june, "Selected")[2]
    assert sheet_row(typed(edited, "link_ratios", "Selected", {"30-42": 1.5}), "Taken from")[2] == "Typed"


def test_a_tail_that_pays_most_of_the_line_is_flagged_and_books_no_more_than_reported_suggests():
    result = fit("booking", line(paid=PAID / 100), ROLES)
    assert "large_tail" in checks(result)
    assert result.findings.value("ultimate") == approx(8000, rel=0.03)


def test_an_ultimate_far_above_reported_and_premium_is_flagged():
    frame = line()
    frame.loc[(frame.origin == 2018) & (frame.age == 96), ["paid", "reported"]] *= 6
    assert "out_of_proportion" in checks(fit("booking", frame, ROLES))
