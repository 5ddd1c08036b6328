"""An assumption applies at its address alone."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import Edit
from engine.registry import model_of
from tests.engine.reserving.editing import refit, typed, use
from tests.support import fit, grid, notes, values

ROLES = {"origin": "origin", "age": "age", "value": "paid", "premium": "premium", "segment": ["line"]}


def book():
    """Paid develops by 1.5 and 1.1, and reported by 1.2 and 1.05, in two lines alike."""
    rows = [
        (line, 2023 + row, 12 * age + 12, (100, 150, 165)[age], (140, 168, 176.4)[age], 250)
        for line in ("Motor", "Property")
        for row in range(3)
        for age in range(3 - row)
    ]
    return pd.DataFrame(rows, columns=["line", "origin", "age", "paid", "reported", "premium"])


def payments():
    days = pd.date_range("2022-01-10", "2025-12-31", freq="22D")
    return pd.DataFrame(
        [(loss, day, 100 / (1 + lag)) for at, loss in enumerate(days) for lag, day in enumerate(days[at:])],
        columns=["LossDate", "PaymentDate", "Paid"],
    )


def switched(result, **roles):
    return refit(result, result.recipe.but(roles=result.recipe.roles.but(**roles)))


def test_paid_selections_stay_with_paid():
    result = fit("chain_ladder", book(), ROLES, segment="Motor")
    result = typed(result, "link_ratios", "Selected", {"12-24": 2}, "Slow")
    result = typed(result, "link_ratios", "Selected", {"tail": 1.1}, "Benchmark")
    result = use(result, "Development", "strike", ((0, 1),))
    assert values(result, "segments", "ultimate") == approx([1.1 * (165 + 165 + 220), 495])
    reported = switched(result, value="reported")
    assert values(reported, "segments", "ultimate") == approx([3 * 176.4] * 2)
    assert len(values(reported, "not_applied", "assumption")) == 3 and "12-24 months: 2.0" in notes(reported, "warning")
    assert values(switched(reported, value="paid"), "segments", "ultimate") == values(result, "segments", "ultimate")
    forgotten = use(reported, "Not applied", "apply")
    assert values(switched(forgotten, value="paid"), "segments", "ultimate") == approx([495, 495])


def test_a_recipe_without_addresses_is_given_them_and_its_tail_stays_behind():
    picks = [{"segment": "Motor", "age": 12, "factor": 2, "reason": "Slow"}]
    result = fit("chain_ladder", book(), ROLES, picks=picks, tail_factor=1.1)
    assert values(result, "segments", "ultimate") == approx([605, 544.5])
    assert result.recipe.options["picks"][0]["months"] == [12, 24]
    reported = switched(result, value="reported")
    assert values(reported, "segments", "ultimate") == approx([3 * 176.4] * 2)
    assert values(switched(reported, value="paid"), "segments", "ultimate") == approx([605, 544.5])


def test_an_annual_pick_is_not_a_quarterly_one():
    roles = {"origin": "LossDate", "age": "PaymentDate", "value": "Paid"}
    result = typed(fit("chain_ladder", payments(), roles), "link_ratios", "Selected", {"24-36": 1.9}, "Slow")
    assert values(result, "factors", "factor")[1] == 1.9
    quarterly = refit(result, result.recipe.but(data=result.recipe.data.but(age_grain="quarter")))
    plain = fit("chain_ladder", payments(), roles, {"age_grain": "quarter"})
    assert values(quarterly, "factors", "factor") == values(plain, "factors", "factor")
    assert "24-36 months" in notes(quarterly, "warning")


def test_a_pick_in_months_finds_ages_that_are_counted():
    picks = [{"months": [24, 36], "factor": 1.3, "reason": "Slow"}]
    result = fit("chain_ladder", "origin,1,2,3\n2023,100,150,165\n2024,100,150\n2025,100\n", picks=picks)
    assert values(result, "factors", "factor") == approx([1.5, 1.3])


@pytest.mark.parametrize("model", ["chain_ladder", "mack", "booking"])
def test_a_segments_options_change_it_alone(model):
    motor = {"tail_factor": 1.05, "picks": [{"age": 12, "factor": 2, "reason": "Slow"}]}
    plain = {"tail": "none", "weighting": "equal"} if model == "booking" else {}
    result = fit(model, book(), ROLES, **plain, segments={"Motor": motor, "Marine": {"last": 1}})
    assert values(result, "segments", "ultimate") == approx([1.05 * 550, 495])
    assert values(result, "not_applied", "assumption") == ["Marine: last"]
    assert ("Or typed tail, for Motor", "1.05") in result.findings.assumptions


def test_loss_ratios_go_by_segment_and_origin():
    segments = {"Motor": {"loss_ratio": {"2025": "80%", "2031": 0.9}}}
    result = fit("expected_loss_ratio", book(), ROLES, loss_ratio=0.6, segments=segments, segment="Property")
    assert values(result, "segments", "ultimate") == approx([500, 450])
    assert values(result, "not_applied", "assumption") == ["Motor loss ratio of 2031: 0.9"]
    assert values(typed(result, "priors", 0, {"loss_ratio": 1}), "segments", "ultimate") == approx([500, 550])
    assert values(
        fit("expected_loss_ratio", book(), ROLES, loss_ratio={"2025": 0.8}), "segments", "ultimate"
    ) == approx([165 + 165 + 200] * 2)
    in_order = fit("benktander", book(), ROLES, loss_ratio=[0.5, 0.6, 0.7])
    assert in_order.recipe.options["loss_ratio"] == {"2023": 0.5, "2024": 0.6, "2025": 0.7}


def test_the_diagonal_tool_follows_the_calendar_over_a_skipped_origin():
    text = "origin,12,24,36,48,60\n2020,10,20,30,33,34\n2021,10,21,31,35\n2023,10,22\n2024,10\n"
    result = use(fit("chain_ladder", text), "Development", "strike", ((2, 1),))
    page = result.findings.tabs()["Development"][0]
    revised = model_of(result.recipe).revise(result.recipe, Edit("diagonal", page, None))
    assert [(struck["origin"], struck["age"]) for struck in revised.options["struck"]] == [
        ("2023", 12),
        ("2020", 48),
        ("2021", 36),
    ]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("bornhuetter_ferguson", {"loss_ratio": 70}, "Write 0.7 or 70%"),
        ("booking", {"segments": {"Motor": {"loss_ratio": {"2025": 70}}}}, "In Motor: A loss ratio of 70"),
        ("benktander", {"loss_ratio": -0.1}, "negative"),
        ("separation", {"inflation": 5}, "as a share"),
        ("berquist_sherman", {"trend": 15}, "as a share"),
        ("chain_ladder", {"discount": 3}, "as a share"),
        ("chain_ladder", {"tail_factor": 0.05}, "1.05 for 5%"),
        ("chain_ladder", {"segments": {"Motor": {"tail_factor": 105}}}, "segments.Motor.tail_factor"),
        ("chain_ladder", {"segments": {"Motor": {"tail_facter": 1.05}}}, "Did you mean 'tail_factor'"),
        ("reserve_range", {"systemic": 22}, "systemic"),
    ],
)
def test_a_mistyped_assumption_stops_the_run(model, options, message):
    with pytest.raises(InputError, match=message):
        fit(model, book(), ROLES, **options)


def test_a_large_ratio_stands_where_premium_is_an_exposure():
    result = fit("expected_loss_ratio", book().assign(premium=2), ROLES, loss_ratio=80)
    assert result.findings.value("ultimate") == approx(6 * 160)
    assert np.isfinite(fit("chain_ladder", grid("10 15 / 10"), discount="3%").findings.value("discounted_reserve"))


def test_a_segments_option_that_the_method_lacks_is_named():
    result = fit("de_vylder", book(), ROLES, segments={"Motor": {"tail_factor": 1.05}})
    assert "ignores: tail_factor of Motor" in notes(result, "warning")
