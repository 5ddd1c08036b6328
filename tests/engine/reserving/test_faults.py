"""Zeros, part periods, thin triangles and restatements, each against a value worked out by hand."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.export.workbook import write_workbook
from tests.support import SHARED, expected, fit, grid, needs_shared, notes, read, recalculated, values, write

ROLES = {"origin": "origin", "age": "age", "value": "paid"}
BOTH = ROLES | {"reported": "reported", "premium": "premium"}
CUMULATIVE = {"cumulative": True}


def long(first_age, paid, reported, premium, last_year=2026):
    """Each origin has the same amounts, as far as it has got."""
    count = len(paid)
    rows = [
        (last_year - count + 1 + row, first_age + 12 * age, paid[age], reported[age], premium[row])
        for row in range(count)
        for age in range(count - row)
    ]
    return pd.DataFrame(rows, columns=["origin", "age", "paid", "reported", "premium"]).astype({"paid": float})


def june(last_premium=500):
    """A year's losses are 700 on premium of 1,000, so the first half of 2026 has 350."""
    return long(6, (140, 560, 665, 700), (315, 686, 700, 700), (1000, 1000, 1000, last_premium))


@pytest.mark.parametrize("last_premium", [500, 1000])
def test_only_losses_to_the_valuation_date_are_booked(last_premium):
    result = fit("booking", june(last_premium), BOTH)
    methods = [f"{method}_{basis}" for method in ("chain_ladder", "bf", "benktander") for basis in ("paid", "reported")]
    assert [values(result, "methods", key)[-1] for key in (*methods, "expected", "selected")] == approx([350] * 8)
    assert result.findings.value("unpaid") == approx(35 + 140 + 210)
    assert values(result, "origins", "loss_ratio") == approx([0.7] * 4)
    assert sum(values(result, "cash_flows", "flow")) == approx(385)
    assert "paid figures" in notes(result) and "30 June 2026" in notes(result)
    assert fit("reserve_range", june(last_premium), BOTH).findings.value("reserve") == approx(385)


@pytest.mark.parametrize(("last_premium", "ultimate"), [(500, 350), (1000, 700)])
@pytest.mark.parametrize("model", ["cape_cod", "bornhuetter_ferguson", "benktander", "expected_loss_ratio"])
def test_premium_and_claims_cover_one_period(model, last_premium, ultimate):
    result = fit(model, june(last_premium), BOTH)
    assert result.findings.value("loss_ratio") == approx(0.7)
    assert values(result, "origins", "ultimate")[-1] == approx(ultimate)


@pytest.mark.parametrize(
    ("model", "options"), [("chain_ladder", {}), ("separation", {}), ("clark", {"cape_cod": True})]
)
def test_a_whole_years_ultimate_is_set_against_a_whole_years_premium(model, options):
    earned, whole = (fit(model, june(premium), BOTH, **options) for premium in (500, 1000))
    assert values(earned, "origins", "loss_ratio") == approx(values(whole, "origins", "loss_ratio"))
    half_a_year = values(earned, "origins", "ultimate")[-1] / 2
    assert earned.findings.value("occurred_reserve") == approx(earned.findings.value("reserve") - half_a_year)


def test_losses_since_last_quarter_are_new_and_not_experience():
    shares = {3: 0.05, 6: 0.2, 9: 0.4, 12: 0.6, 15: 0.8, 18: 0.9, 21: 0.95, 24: 1, 27: 1, 30: 1}

    def at(month):
        rows = [(year, age, 800 * share) for year in (2024, 2025, 2026) for age, share in shares.items()]
        frame = pd.DataFrame(rows, columns=list(ROLES.values()))
        return frame[12 * (frame.origin - 2026) + frame.age <= month]

    steps = [{"kind": "pair", "role": "prior", "path": str(write(at(3), "march.csv"))}]
    result = fit("booking", at(6), ROLES, steps=steps)
    assert values(result, "roll_forward", "amount") == approx([320, 0, -200, 0, 0, 200, 320], abs=1e-9)


def test_the_booking_leaves_out_a_chain_ladder_from_zero():
    frame = long(12, (100, 150, 165), (150, 165, 165), (250, 250, 250))
    newest = frame.origin == 2026
    unpaid = frame.assign(paid=frame.paid.mask(newest, 0))
    assert values(fit("booking", unpaid, BOTH), "origins", "ultimate") == approx([165] * 3)
    never_paid_early = frame.assign(paid=frame.paid.mask(frame.age == 12, 0))
    assert values(fit("booking", never_paid_early, BOTH), "origins", "ultimate") == approx([165] * 3)
    result = fit("booking", unpaid.assign(reported=frame.reported.mask(newest, 0)), BOTH, loss_ratio=0.66)
    assert values(result, "origins", "ultimate")[-1] == approx((65 + 15) / 2)
    assert "origin 2026 no chain ladder" in notes(result, "warning")


@pytest.mark.parametrize("model", ["chain_ladder", "mack", "reserving_glm", "de_vylder", "odp_bootstrap", "booking"])
def test_an_origin_at_zero_is_named(model):
    result = fit(model, grid("100 150 165 170 / 110 160 180 / 120 190 / 0"), data=CUMULATIVE)
    assert "Origin 2023 stands at zero" in notes(result, "warning")


def test_a_total_says_that_it_leaves_a_segment_out():
    frame = long(12, (100, 150, 165), (150, 165, 165), (250, 250, 250))
    both = pd.concat([frame.assign(line="A"), frame.assign(line="B", premium=-1)])
    result = fit("cape_cod", both, BOTH | {"segment": ["line"]})
    assert "Unpaid (1 of 2 segments)" in [figure.title for figure in result.findings.metrics]
    assert "leave out 1 segment" in notes(result, "warning")


@pytest.mark.parametrize("seed", range(4))
def test_the_bootstrap_of_a_thin_triangle_stays_near_the_chain_ladder(seed):
    thin = grid("2 90 95 400 410 415 / 1 5 300 310 330 / 30 32 40 200 / 3 150 155 / 8 20 / 10")
    findings = fit("odp_bootstrap", thin, data=CUMULATIVE, seed=seed).findings
    assert findings.value("reserve") == approx(findings.value("chain_ladder_reserve"), rel=0.1)


def test_berquist_sherman_undoes_faster_settlement_along_an_exponential():
    rows, ages = np.nonzero(np.add.outer(range(5), range(5)) < 5)
    closed = np.array([30, 55, 75, 90, 100])[ages]
    closed = np.where(rows + ages == 4, np.minimum(closed + 8, 100), closed)
    frame = pd.DataFrame({"origin": 2020 + rows, "age": 12 * ages + 12, "paid": 50 * np.exp(0.03 * closed)})
    frame = frame.assign(closed=closed, open=100 - closed)
    result = fit("berquist_sherman", frame, ROLES | {"closed": "closed", "open": "open"})
    assert values(result, "origins", "ultimate") == approx([50 * np.exp(3)] * 5)


@needs_shared
@pytest.mark.parametrize(
    ("case", "roles", "options"),
    [
        ("auto_bi_settlement_rate", {"closed": "closed_count", "count": "reported_count"}, {}),
        (
            "med_mal_case_adequacy",
            {"reported": "reported", "open": "open_count"},
            {"adjust": "case_reserves", "trend": 0.15, "average": "simple"},
        ),
    ],
)
def test_berquist_and_shermans_own_data(case, roles, options):
    wanted = expected("textbook")["cases"][case]
    roles = roles | {"origin": "accident_year", "age": "calendar_year", "value": "paid"}
    result = fit("berquist_sherman", SHARED / "textbook" / wanted["file"], roles, **options)
    assert values(result, "origins", "ultimate") == approx(wanted["expected"]["ultimate"]["value"], rel=1e-8)


def test_cash_flows_and_the_back_test_cross_a_skipped_origin():
    text = "origin,12,24,36,48,60\n2020,100,150,165,170,170\n2021,100,150,165,170\n2023,100,160\n2024,100\n"
    result = fit("chain_ladder", text, hold_out=1)
    assert values(result, "back_test", "expected") == approx([0, 5, 50])
    assert values(result, "back_test", "actual") == approx([0, 5, 60])
    assert values(result, "cash_flows", "ending")[0] == "2025-12-31"


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_books_a_part_year_as_the_app_does():
    booked = [{"origin": "2026", "weights": {"bf_paid": 1, "chain_ladder_reported": 1, "expected": 1}, "reason": "New"}]
    options = {"booked": booked, "loss_ratio": {"2025": 0.9}}
    write_workbook([(read(june()), fit("booking", june(), BOTH, **options))], Path("out.xlsx"), Progress())
    book = openpyxl.load_workbook("out.xlsx")
    book["Triangle"]["B6"] = 200
    edited = june().assign(paid=lambda frame: frame.paid.mask(frame.origin == 2026, 200))
    summary = {row[0]: row[1] for row in recalculated(book)["Summary"].values}
    assert summary["Unpaid"] == approx(fit("booking", edited, BOTH, **options).findings.value("reserve"), rel=1e-10)
