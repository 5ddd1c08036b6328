"""Each reserve check fires on a triangle that is built to need it, and on no sound one."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.model import CURE
from engine.data.samples import liability_triangle, reserving_book
from tests.engine.reserving.editing import edited
from tests.support import fit, values

ROLES = {"origin": "origin", "age": "age", "value": "paid", "reported": "reported", "premium": "premium"}
PAID = np.array([0.3, 0.55, 0.72, 0.84, 0.92, 0.97, 0.995, 1])
REPORTED = np.array([0.6, 0.8, 0.9, 0.96, 0.99, 1, 1, 1])


def line(paid=PAID, reported=REPORTED, inflation=0.0, strengthening=1.0, seed=0):
    """`inflation` is new each calendar year, and `strengthening` multiplies the latest case reserves."""
    random = np.random.default_rng(seed)
    rows = []
    for row in range(8):
        ages = np.arange(8 - row)
        level = 1000 * np.exp(inflation * (row + ages) ** 2)
        payments = np.diff(paid, prepend=0)[ages] * level * random.lognormal(0, 0.03, len(ages))
        case = 1000 * (reported - paid)[ages] * random.lognormal(0, 0.03, len(ages))
        case[-1] *= strengthening
        rows += [
            (2018 + row, 12 * age + 12, to_date, to_date + case[age], 1400)
            for age, to_date in enumerate(payments.cumsum())
        ]
    return pd.DataFrame(rows, columns=["origin", "age", "paid", "reported", "premium"])


def checks(result):
    """By id. Each must lead to a page that is there."""
    tabs = result.findings.tabs()
    for check in result.findings.checks:
        assert check.cure or check.tab
        if check.tab:
            assert not check.page or check.page in [page.name for page in tabs[check.tab]]
            assert check.tab in tabs
    return {check.id: check for check in result.findings.checks}


def cured(result, name):
    return edited(result, CURE, result.findings.answer_page(), cure=checks(result)[name].cure)


@pytest.mark.parametrize("model", ["chain_ladder", "bornhuetter_ferguson", "munich", "booking"])
def test_sound_data_has_no_checks_and_opens_on_its_answer(model):
    results = [fit(model, line(seed=seed), ROLES) for seed in range(4)]
    assert not any(map(checks, results))
    findings = results[0].findings
    assert findings.headlines and findings.answer_page().chart
    assert all("at 31 December 2025" in findings.context_of(page) for page in findings.pages)


@pytest.mark.parametrize("model", ["mack", "booking"])
def test_the_samples_have_no_checks(model):
    assert not any(checks(fit(model, frame)) for frame in (reserving_book(), *map(liability_triangle, (False, True))))


@pytest.mark.parametrize("model", ["expected_loss_ratio", "booking"])
def test_ultimates_below_reported(model):
    booked = {"booked": [{"origin": "2024", "ultimate": 600, "reason": "Hope"}]}
    result = fit(model, line(), ROLES, **booked if model == "booking" else {"loss_ratio": 0.6})
    assert ("2024" if model == "booking" else "2018") in checks(result)["negative_ibnr"].evidence


@pytest.mark.parametrize(("model", "options"), [("chain_ladder", {}), ("booking", {"tail": "none"})])
def test_a_missing_tail_is_found_and_cured(model, options):
    frame = line(paid=0.94 * PAID)
    result = fit(model, frame, ROLES, **options)
    after = cured(result, "no_tail")
    assert values(after, "origins", "ultimate")[0] == approx(frame.reported[7], rel=0.01)
    assert not checks(after) and not checks(fit("booking", frame, ROLES))


@pytest.mark.parametrize("model", ["chain_ladder", "booking", "clark"])
def test_stronger_case_reserves_part_paid_from_reported(model):
    assert "paid_reported_apart" in checks(fit(model, line(strengthening=2), ROLES))


def test_a_green_origin_is_named_only_while_it_rests_on_the_chain_ladder():
    frame = line(paid=np.append(0.05, PAID[1:]))
    assert "2025 is 5% developed" in checks(fit("chain_ladder", frame, ROLES))["green_origin"].evidence
    assert not checks(fit("bornhuetter_ferguson", frame, ROLES)) and not checks(fit("booking", frame, ROLES))
    booked = [{"origin": "2025", "weights": {"chain_ladder_paid": 1}}]
    assert "green_origin" in checks(fit("booking", frame, ROLES, booked=booked))


def test_a_calendar_trend_is_found_and_cured_in_its_segment_alone():
    frame = pd.concat([line(inflation=0.015).assign(line="Motor"), line().assign(line="Property")])
    book = fit("chain_ladder", frame.drop(columns="reported"), ROLES | {"reported": None, "segment": ["line"]})
    assert [check.segment for check in book.findings.checks] == ["Motor"]
    opened = cured(book, "calendar_trend")
    assert "rising" in checks(opened)["calendar_trend"].evidence
    after = cured(opened, "calendar_trend")
    assert not checks(after) and after.recipe.options["segments"] == {"Motor": {"last": 3}}
