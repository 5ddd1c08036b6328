import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.prepare.formula import Formula
from engine.prepare.replay import with_steps
from engine.pricing.validation.splits import Splitter
from tests.support import FREQUENCY, SHARED, fit, needs_shared, notes, read, recipe_for, values, write

NAN = np.nan
ROWS = "a,Claim amount,zone,start\n1,10,North,2024-02-29\n2,,south,2025-01-01\n0,-2.5,,\n"


def prepared(content, *steps):
    return with_steps(read(content), steps, Progress())


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("[Claim amount] / a", [10, NAN, NAN]),
        ("-a ^ 2 + 2 * 3", [5, 2, 6]),
        ('zone = "SOUTH"', [0, 1, NAN]),
        ("a > 1 OR [claim amount] > 0", [1, 1, 0]),
        ("0 < a <= 1 and not missing(zone)", [1, 0, 0]),
        ("zone not in ('North', 'East')", [0, 1, NAN]),
        ("if(a = 0, 5, min(a, 1.5))", [1, 1.5, 5]),
        ("round([Claim amount])", [10, NAN, -3]),
        ('date("2025-03-01") - start', [366, 59, NAN]),
        ("year(start + 1) * 100 + month(start + 1)", [202403, 202501, NAN]),
        ("a > .5", [1, 1, 0]),
        ("a * 5. + 1e3 + .5E+1", [1010, 1015, 1005]),
        ("a * 12.5%", [0.125, 0.25, 0]),
        ("9 ^ 9 ^ 9 ^ 9", [NAN] * 3),
    ],
)
def test_formulas(text, wanted):
    assert Formula(text, "").evaluate(read(ROWS)) == approx(wanted, nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.real",
        "'x' * 99",
        "a +",
        "a # 2",
        "zone + 1",
        "log(a, a)",
        "(a, a)",
        "a if a else a",
        "(" * 900 + "a",
        "{1: 2}",
        "",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        Formula(text, "").evaluate(read(ROWS))


@pytest.mark.parametrize("ends", [("2024-12-31", "2025-06-30"), ("2025-01-01", "2025-07-01")])
def test_exposure_is_earned_by_year_and_claims_are_not_repeated(ends):
    content = "start,end,claims\n2024-01-01,{},1\n2024-07-01,{},2\n".format(*ends)
    frame = prepared(content, {"kind": "earn", "start": "start", "end": "end", "by_year": True}).frame
    assert frame.Exposure.tolist() == approx([1, 184 / 366, 181 / 365])
    assert (frame.Year.tolist(), frame.claims.sum()) == ([2024, 2024, 2025], approx(3))


def test_a_claim_is_matched_once_by_its_date_and_an_orphan_is_reported():
    policies = "policy,start,end\n007,2025-01-01,2025-06-30\n007,2025-07-01,2025-12-31\n"
    claims = write(
        "policy,loss date,amount\n007,2025-07-01,1000\n008,2025-03-01,700\n007,2026-01-01,50\n", "claims.csv"
    )
    dataset = prepared(policies, {"kind": "join", "path": str(claims)})
    assert dataset.frame.ClaimAmount.tolist() == [0, 1000]
    listed = dataset.preparation.findings.table("claims_to_check")
    assert (listed["policy"].values, listed["amount"].values) == (["008", "007"], [700, 50])


def test_without_dates_a_double_match_is_counted_once_and_listed():
    dataset = prepared(
        "policy,x\n1,5\n1,6\n", {"kind": "join", "path": str(write("policy,amount\n1,1000\n", "claims.csv"))}
    )
    assert dataset.frame.ClaimAmount.sum() == 1000
    assert "several rows" in dataset.preparation.findings.table("claims_to_check")["fate"].values[0]


@pytest.mark.parametrize(("count_nil", "count", "severity"), [(True, 6, 1666.6667), (False, 4, 2500)])
def test_frequency_and_severity_count_the_same_claims(count_nil, count, severity):
    claims = write("policy,amount\n1,1000\n" + "2,3000\n" * 3 + "3,0\n" * 2, "claims.csv")
    frame = prepared("policy,x\n1,5\n2,6\n3,7\n", {"kind": "join", "path": str(claims), "count_nil": count_nil}).frame
    assert (frame.ClaimCount.sum(), frame.ClaimAmount.sum() / frame.ClaimCount.sum()) == approx((count, severity))


@needs_shared
def test_the_french_files():
    steps = [{"kind": "join", "path": str(SHARED / "portfolios" / "fremtpl2_sev.csv.gz")}]
    result = fit(
        "glm",
        SHARED / "portfolios" / "fremtpl2_freq.csv.gz",
        {"response": "ClaimCount", "exposure": "Exposure"},
        steps=steps,
    )
    assert values(result, "ledger", "total:ClaimCount") == [0, 26_639, -195, 26_444]
    assert "195 claims" in notes(result) and "9,116 rows have claims" in notes(result)


def test_bands_by_exposure_and_by_tree(motor):
    frame = prepared(motor, {"kind": "band", "column": "DriverAge", "bands": 4}).frame
    assert frame.groupby("DriverAge").Exposure.sum().to_numpy() / frame.Exposure.sum() == approx([0.25] * 4, abs=0.02)
    stepped = motor.assign(
        ClaimCount=np.random.default_rng(0).poisson(motor.Exposure * np.where(motor.DriverAge < 30, 5, 1))
    )
    assert prepared(stepped, {"kind": "band", "column": "DriverAge", "bands": 2, "method": "tree"}).levels(
        "DriverAge"
    ) == ("< 30", "30+")


def test_steps_learn_nothing_from_held_out_rows(motor):
    steps = [{"kind": "band", "column": "DriverAge", "method": "tree"}, {"kind": "filter", "keep": "VehicleAge < 12"}]
    first = fit("glm", motor, FREQUENCY, split={"holdout": 0.3}, steps=steps)
    held = Splitter(read(motor), recipe_for("glm", motor, FREQUENCY, split={"holdout": 0.3})).held_out()
    second = fit(
        "glm",
        motor.assign(ClaimCount=motor.ClaimCount + 5 * held * (motor.DriverAge > 60)),
        FREQUENCY,
        split={"holdout": 0.3},
        steps=steps,
    )
    assert second.findings.value("holdout_actual") > first.findings.value("holdout_actual")
    assert np.array_equal(first.predictions, second.predictions)


@pytest.mark.parametrize("seed", range(25))
def test_the_ledger_balances(seed):
    random = np.random.default_rng(seed)
    starts = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 700, 80), "D")
    ends = starts + pd.to_timedelta(random.integers(-20, 800, 80), "D")
    policies = pd.DataFrame(
        {"policy": random.integers(0, 70, 80), "start": starts, "end": ends, "x": random.choice([1, 2, 3, NAN], 80)}
    )
    dates = pd.Timestamp("2023-06-01") + pd.to_timedelta(random.integers(0, 700, 200), "D")
    claims = pd.DataFrame(
        {"policy": random.integers(0, 80, 200), "loss date": dates, "amount": random.gamma(1, 900, 200).round(2)}
    )
    opening = [
        {"kind": "earn", "start": "start", "end": "end", "by_year": bool(seed % 3)},
        {"kind": "join", "path": str(write(claims, "claims.csv")), "cap": 2000},
    ]
    later = [
        {"kind": "filter", "keep": "x <> 2"},
        {"kind": "cap", "column": "Exposure", "cap": 0.9},
        {"kind": "large_losses", "column": "ClaimAmount", "cap": 1500},
        {"kind": "derive", "name": "ClaimCount", "formula": "min(ClaimCount, 2)"},
        {"kind": "fill", "column": "Exposure", "method": "mean"},
    ]
    steps = [*random.permutation(opening), *random.permutation(later)[:4]]
    result = fit(
        "glm",
        policies,
        {"response": "ClaimCount", "exposure": "Exposure", "predictors": []},
        split={"holdout": 0.2},
        steps=steps,
    )
    for column in result.findings.table("ledger").columns[1:]:
        assert sum(column.values[:-1]) == approx(column.values[-1])
    assert values(result, "ledger", "total:ClaimCount")[-1] == approx(result.findings.value("actual"))
    assert max(values(result, "ledger", "total:ClaimAmount")) == approx(claims.amount.sum())
