"""The chain ladder and Mack on awkward triangles, and the selection of factors and tails."""

import numpy as np
import pytest
from pytest import approx

from engine.core.errors import InputError
from tests.support import SHARED, expected, fit, grid, needs_shared, notes, values

# Taylor and Ashe (1983), as printed in Mack (1993).
TAYLOR_ASHE = """
357848 1124788 1735330 2218270 2745596 3319994 3466336 3606286 3833515 3901463 /
352118 1236139 2170033 3353322 3799067 4120063 4647867 4914039 5339085 /
290507 1292306 2218525 3235179 3985995 4132918 4628910 4909315 /
310608 1418858 2195047 3757447 4029929 4381982 4588268 / 443160 1136350 2128333 2897821 3402672 3873311 /
396132 1333217 2180715 2985752 3691712 / 440832 1288463 2419861 3483130 / 359480 1421128 2864498 /
376686 1363294 / 344014"""
REFERENCES = expected("triangles").get("triangles", {})
CLRD = {"origin": "origin", "age": "age", "value": "paid", "segment": ["line", "company"]}


def test_taylor_ashe():
    findings = fit("mack", grid(TAYLOR_ASHE)).findings
    assert (round(findings.value("reserve")), round(findings.value("reserve_se"))) == (18_680_856, 2_447_095)


@pytest.mark.parametrize("name", [name for name, case in REFERENCES.items() if "mack" in case])
@pytest.mark.parametrize(("rule", "key"), [("mack", "mack"), ("log_linear", "mack_log_linear")])
def test_against_r(name, rule, key):
    case = REFERENCES[name]
    result = fit("mack", SHARED / "triangles" / case["file"], last_sigma=rule)
    assert values(result, "factors", "factor") == approx(case["chain_ladder"]["factors"], rel=1e-7)
    assert values(result, "origins", "reserve") == approx(case["chain_ladder"]["reserve"], rel=1e-7, abs=1e-3)
    if key in case:
        assert result.findings.value("reserve_se") == approx(case[key]["total_se"], rel=1e-6)


@needs_shared
def test_swedish_completes_to_its_printed_ultimates():
    result = fit("chain_ladder", SHARED / "triangles" / "swedish.csv")
    assert values(result, "origins", "ultimate") == approx(
        [3668, 3863, 3910, 4395, 5005, 4918, 4693, 4578, 5683], abs=2
    )


@needs_shared
def test_every_messy_segment_gives_figures_or_a_reason():
    result = fit("mack", SHARED / "triangles" / "clrd.csv", CLRD)
    rows = list(zip(*(values(result, "segments", key) for key in ("reserve", "reserve_se", "note")), strict=True))
    assert len(rows) == 779
    assert all(note or None not in (reserve, error) for reserve, error, note in rows)


def test_zero_is_data():
    result = fit("chain_ladder", grid("100 150 165 / 50 0 / 80"))
    assert values(result, "origins", "ultimate") == approx([165, 0, 88])


def test_a_ratio_from_zero_counts_in_the_factor_but_not_in_sigma():
    result = fit("mack", grid("100 150 165 / 0 60 / 80"))
    assert values(result, "factors", "factor")[0] == approx(2.1)
    assert result.findings.value("reserve_se") is None
    assert "Too few ratios" in notes(result, "warning")


def test_blank_is_unknown():
    result = fit("chain_ladder", grid("_ 150 165 / 100 160 / 80"))
    assert values(result, "factors", "factor") == approx([1.6, 1.1])
    assert [values(result, "incremental", age)[0] for age in ("12", "24", "36")] == [None, None, 15]


def test_zero_sigmas_stay_zero():
    result = fit("mack", grid("100 150 150 150 150 / 110 160 160 160 / 120 190 190 / 130 200 / 140"))
    assert result.findings.value("reserve_se") == approx(7.93926, abs=1e-5)


def test_a_trapezoid():
    result = fit("mack", grid("100 150 165 170 / 110 160 180 / 120 190"))
    assert values(result, "origins", "reserve_se") == approx([0, 1.33772, 4.24669], abs=1e-5)
    assert result.findings.value("reserve_se") == approx(4.69228, abs=1e-5)


def test_a_part_year_is_flagged():
    result = fit("chain_ladder", "origin,3,6,9,12,15,18\n2025,10,30,60,100,120,130\n2026,12,33\n")
    assert values(result, "origins", "ultimate")[1] == approx(143)
    assert "50% of origin 2026" in notes(result, "warning")


def test_an_undefined_factor_names_its_cell():
    with pytest.raises(InputError, match="Origin 2022 needs a factor from age 12 to 24"):
        fit("chain_ladder", grid("0 150 165 / 0 60 / 80"))


@pytest.mark.parametrize(("basis", "title"), [("paid", "Unpaid"), ("reported", "IBNR"), (None, "Future development")])
def test_the_reserve_is_named_by_its_basis(basis, title):
    assert (
        fit("chain_ladder", grid(TAYLOR_ASHE), data={"basis": basis}).findings.table("origins")["reserve"].title
        == title
    )


@pytest.mark.parametrize("seed", range(5))
def test_reserves_and_errors_scale_with_the_currency(seed):
    cells = np.random.default_rng(seed).gamma(5, 100 * 0.6 ** np.arange(7), (7, 7)).cumsum(axis=1)

    def findings_at(scale):
        rows = [" ".join(map(str, amounts[: 7 - row] * scale)) for row, amounts in enumerate(cells)]
        return fit("mack", grid("/".join(rows))).findings

    small = findings_at(1)
    large = findings_at(1000)
    for key in ("reserve", "reserve_se"):
        assert large.value(key) == approx(1000 * small.value(key))


FIRST_RATIOS = grid("100 300 300 300 300 / 100 120 120 120 / 100 150 150 / 100 140 / 100")


def test_the_window_comes_before_dropping_high_and_low():
    assert values(fit("chain_ladder", FIRST_RATIOS, last=3, drop_high_low=True), "factors", "factor")[0] == approx(1.4)
    tied = grid("100 120 120 120 120 / 100 120 120 120 / 100 150 150 / 100 150 / 100")
    assert values(fit("chain_ladder", tied, drop_high_low=True), "factors", "factor")[0] == approx(1.35)


def test_a_window_reaches_back_past_a_struck_ratio():
    result = fit("chain_ladder", FIRST_RATIOS, last=1, struck=[{"origin": "2023", "age": 12}])
    assert values(result, "factors", "factor")[0] == approx(1.5)
    assert "reaches back" in notes(result)


def with_factors(*factors):
    row = np.cumprod([1000, *factors])
    return grid(" ".join(map(str, row)) + " / " + " ".join(map(str, row[:-1])))


def test_a_point_can_be_left_out_of_the_tail_and_a_rising_curve_is_refused():
    result = fit("chain_ladder", with_factors(1.4, 1.2, 1.1, 1.00002), tail="exponential", tail_omits=[48])
    assert result.findings.value("tail") == approx(1.05084, abs=1e-5)
    for curve in ("exponential", "inverse_power", "weibull"):
        with pytest.raises(InputError, match="do not decay"):
            fit("chain_ladder", with_factors(1.02, 1.03, 1.04, 1.05), tail=curve)


def test_a_weibull_tail_continues_a_weibull_pattern():
    factors = 1 / -np.expm1(-0.8 * np.arange(1, 106) ** 0.7)
    assert fit("chain_ladder", with_factors(*factors[:5]), tail="weibull").findings.value("tail") == approx(
        factors[5:].prod()
    )


def test_odp_exists_despite_a_negative_increment_and_the_log_normal_names_it():
    triangle = grid("100 150 165 170 / 100 140 135 / 120 180 / 110")
    findings = fit("reserving_glm", triangle).findings
    assert [findings.value(key) for key in ("reserve", "dispersion", "reserve_se")] == approx(
        [78.139, 12.931, 51.378], abs=1e-3
    )
    with pytest.raises(InputError, match="origin 2021 at age 36 is -5"):
        fit("log_normal", triangle)


def test_cash_flows_add_up_and_discount_from_mid_year():
    result = fit("chain_ladder", grid("100 150 165 / 100 150 / 100"), data={"basis": "paid"}, discount=[0.1, 0.2])
    assert values(result, "cash_flows", "flow") == approx([65, 15])
    assert result.findings.value("discounted_reserve") == approx(65 / 1.1**0.5 + 15 / 1.2**1.5)


def test_a_back_test_predicts_the_diagonal_held_out():
    result = fit("chain_ladder", grid("100 150 165 170 / 100 150 170 / 120 170 / 110"), hold_out=1)
    assert (values(result, "back_test", "expected"), values(result, "back_test", "actual")) == (
        approx([0, 15, 60]),
        approx([0, 20, 50]),
    )
