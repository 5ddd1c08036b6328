"""The methods that work from link ratios, against figures from the papers, R's ChainLadder 0.2.21 ("R") and
chainladder-python 0.10.1. The triangles are typed in, so that a fresh clone checks them all."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support import fit, grid, values

# Reinsurance Association of America, Historical Loss Development Study 1991, as used by Mack (1994).
RAA = """
5012 8269 10907 11805 13539 16181 18009 18608 18662 18834 / 106 4285 5396 10666 13782 15599 15496 16169 16704 /
3410 8992 13873 16141 18735 22214 22863 23466 / 5655 11555 15766 21266 23425 26083 27067 /
1092 9565 15836 22169 25955 26180 / 1513 6445 11702 12935 15852 / 557 4020 10946 12314 / 1351 6947 13112 /
3133 5395 / 2063"""
RAA_RESERVE = 52135.2282612
RAA_MACK_SE = 26909.0111556
RAA_MACK_SE_BY_ORIGIN = [0, 206, 623, 747, 1469, 2002, 2209, 5358, 6333, 24566]

# Sanders (1990), mortgage guarantee business, as used by Mack (1999).
MORTGAGE = """
58046 127970 476599 1027692 1360489 1647310 1819179 1906852 1950105 /
24492 141767 984288 2142656 2961978 3683940 4048898 4115760 / 32848 274682 1522637 3203427 4445927 5158781 5342585 /
21439 529828 2900301 4999019 6460112 6853904 / 40397 763394 2920745 4989572 5648563 / 90748 951994 4210640 5866482 /
62096 868480 1954797 / 24983 284441 / 13121"""

# Quarg and Mack (2004).
FIRE = {
    "paid": """576 1804 1970 2024 2074 2102 2131 / 866 1948 2162 2232 2284 2348 / 1412 3758 4252 4416 4494 /
        2286 5292 5724 5850 / 1868 3778 4648 / 1442 4010 / 2044""",
    "reported": """978 2104 2134 2144 2174 2182 2174 / 1844 2552 2466 2480 2508 2454 / 2904 4354 4698 4600 4644 /
        3502 5958 6070 6142 / 2812 4882 4852 / 2642 4406 / 5022""",
}

# Berquist and Sherman (1977): their two data sets, with amounts in thousands.
MALPRACTICE = {
    "paid": """125 406 1443 2986 4467 8179 12638 15815 / 43 529 2016 3641 7523 14295 18983 /
        295 1147 2479 5071 11399 17707 / 50 786 3810 9771 18518 / 213 833 3599 11292 / 172 1587 6267 / 210 1565 /
        209""",
    "reported": """2897 5160 10714 15228 16611 20899 22892 23506 / 4828 10707 16907 22840 26211 31970 32216 /
        5455 11941 20733 30928 42395 48377 / 8732 18633 32143 57196 61163 / 11228 19967 50143 73733 /
        8706 33459 63477 / 12928 48904 / 15791""",
    "count": """782 912 1157 1500 1414 1256 1189 1097 / 665 1006 1304 1605 1535 1365 1311 /
        928 1470 1954 2151 1953 1665 / 1049 1629 2074 2284 2183 / 1109 1448 1659 2216 / 1054 1487 1845 / 1156 1520 /
        1211""",
    "closed": """33 72 156 294 380 491 656 738 / 5 49 155 255 440 610 772 / 50 141 234 352 525 609 /
        6 68 246 390 661 / 21 60 119 339 / 21 69 182 / 18 48 / 15""",
}
BODILY_INJURY = {
    "paid": """1904 5398 7496 8882 9712 10071 10199 10256 / 2235 6261 8691 10443 11346 11754 12031 /
        2441 7348 10662 12655 13748 14235 / 2503 8173 11810 14176 15383 / 2838 8712 12728 15278 / 2405 7858 11771 /
        2759 9182 / 2801""",
    "count": """6553 7696 7770 7799 7814 7819 7820 7821 / 7277 8537 8615 8661 8675 8679 8682 /
        8259 9765 9884 9926 9940 9945 / 7858 9474 9615 9664 9680 / 7808 9376 9513 9562 / 6278 7614 7741 / 6446 7884 /
        6115""",
    "closed": """4079 6616 7192 7494 7670 7749 7792 7806 / 4429 7230 7899 8291 8494 8606 8647 /
        4914 8174 9068 9518 9761 9855 / 4497 7842 8747 9254 9469 / 4419 7665 8659 9093 / 3486 6214 6916 / 3516 6226 /
        3230""",
}


def long_table(triangles):
    """A row for each origin and age, and a column for each of the triangles."""
    cells = {}
    for measure, text in triangles.items():
        for row, amounts in enumerate(text.split("/")):
            for age, amount in enumerate(amounts.split()):
                cell = cells.setdefault((row, age), {"origin": 2001 + row, "age": 12 * (age + 1)})
                cell[measure] = int(amount)
    return pd.DataFrame(cells.values())


def test_chain_ladder_as_in_r():
    result = fit("chain_ladder", grid(RAA))
    factors = [2.999359, 1.623523, 1.270888, 1.171675, 1.113385, 1.041935, 1.033264, 1.016936, 1.009217]
    reserves = [0, 153.95, 617.37, 1636.14, 2746.74, 3649.10, 5435.30, 10907.19, 10649.98, 16339.44]
    assert values(result, "factors", "factor") == approx(factors, abs=5e-7)
    assert values(result, "origins", "reserve") == approx(reserves, abs=0.005)
    assert result.findings.value("reserve") == approx(RAA_RESERVE, rel=1e-9)


@pytest.mark.parametrize(("curve", "tail"), [("exponential", 1.00943575158), ("inverse_power", 1.10148211812)])
def test_tail_curves_as_in_chainladder_python(curve, tail):
    assert fit("chain_ladder", grid(RAA), tail=curve).findings.value("tail") == approx(tail, rel=1e-9)


def test_standard_errors_as_printed_in_mack_1994():
    result = fit("mack", grid(RAA))
    assert values(result, "origins", "reserve_se") == approx(RAA_MACK_SE_BY_ORIGIN, abs=0.5)
    assert round(result.findings.value("reserve_se")) == 26_909


@pytest.mark.parametrize(
    ("rule", "last_sigma", "total", "process", "parameter"),
    [
        ("mack", 1.15906232172, RAA_MACK_SE, 24919.9622313, 10153.3424923),
        ("log_linear", 0.803349428484, 26880.7403299, 24917.2657465, 10084.843499),
    ],
)
def test_process_and_parameter_error_as_in_r(rule, last_sigma, total, process, parameter):
    result = fit("mack", grid(RAA), last_sigma=rule)
    errors = [result.findings.value(key) for key in ("reserve_se", "process_se", "parameter_se")]
    assert errors == approx([total, process, parameter], rel=1e-9)
    assert values(result, "factors", "sigma")[-1] == approx(last_sigma, rel=1e-9)


def test_the_tail_of_mack_1999_as_in_r():
    result = fit("mack", grid(MORTGAGE), tail_factor=1.05, tail_sigma=71, tail_se=0.02)
    by_origin = [106544, 179977, 249708, 417857, 670156, 1127984, 1377496, 1901740, 2293437]
    assert values(result, "origins", "reserve_se") == approx(by_origin, abs=0.5)
    assert result.findings.value("reserve_se") == approx(4053667.66803, rel=1e-9)


def test_one_year_errors_as_in_r():
    result = fit("mack", grid(RAA))
    by_origin = [0, 206.22, 578.71, 396.17, 1304.82, 1669.86, 1188.01, 4692.19, 4707.45, 23610.48]
    assert values(result, "one_year", "one_year_se") == approx(by_origin, abs=0.005)
    assert result.findings.value("one_year_se") == approx(25181.9509438, rel=1e-9)


def test_munich_as_printed_in_quarg_and_mack():
    # The paper sets the last sigma of both triangles to 0.1.
    result = fit("munich", long_table(FIRE), sigma=0.1)
    assert values(result, "munich", "paid") == approx([2131, 2383, 4597, 6119, 4937, 4656, 7549], abs=0.5)
    assert values(result, "munich", "reported") == approx([2174, 2444, 4629, 6176, 4950, 4665, 7650], abs=0.5)
    assert result.findings.value("lambda_paid") == approx(0.64, abs=0.005)
    assert result.findings.value("lambda_reported") == approx(0.44, abs=0.005)


def test_munich_by_default_as_in_r():
    paid = [2131, 2384.842, 4553.624, 6069.509, 4878.950, 4598.996, 7504.576]
    assert values(fit("munich", long_table(FIRE)), "origins", "ultimate") == approx(paid, abs=0.0005)


def test_restated_case_reserves_as_in_chainladder_python():
    result = fit("berquist_sherman", long_table(MALPRACTICE), adjust="case_reserves", trend=0.15, average="simple")
    at_12_months = [3793.504, 3760.482, 5982.185, 7819.355, 9533.246, 10348.458, 13102.479, 15791]
    assert values(result, "cumulative", "12") == approx(at_12_months, abs=0.0005)
    assert result.findings.value("ultimate") == approx(520763.899187, rel=1e-9)


def test_restated_settlement_as_in_chainladder_python():
    result = fit("berquist_sherman", long_table(BODILY_INJURY))
    at_12_months = [1432.935, 1747.776, 1989.144, 2250.062, 2587.438, 2293.674, 2719.493, 2801]
    assert values(result, "cumulative", "12") == approx(at_12_months, abs=0.0005)
    assert result.findings.value("ultimate") == approx(131866.262572, rel=1e-9)


def test_the_bootstrap_as_in_r():
    # R's figures are from 50,000 simulations, so both sides carry simulation error.
    findings = fit("odp_bootstrap", grid(RAA), simulations=50_000).findings
    assert findings.value("reserve") == approx(53858.1, rel=0.01)
    assert findings.value("reserve_se") == approx(19043.8, rel=0.02)
    assert findings.value("reserve_p50") == approx(51840.3, rel=0.01)
    assert findings.value("reserve_p95") == approx(88171.3, rel=0.02)


# No paper prints the reserve range, so each of its parts is checked against what it must reduce to.
EVERY_FACTOR_PICKED = [{"age": 12 * age, "average": "volume", "reason": "No drift"} for age in range(1, 10)]


def test_the_range_without_drift_or_systemic_error_is_macks():
    result = fit("reserve_range", grid(RAA), picks=EVERY_FACTOR_PICKED, systemic=0)
    assert result.findings.value("reserve") == approx(RAA_RESERVE, rel=1e-9)
    assert result.findings.value("reserve_se") == approx(RAA_MACK_SE, rel=1e-9)
    assert values(result, "origins", "reserve_se") == approx(RAA_MACK_SE_BY_ORIGIN, abs=0.5)


def test_the_range_adds_systemic_variance_to_macks():
    findings = fit("reserve_range", grid(RAA), picks=EVERY_FACTOR_PICKED, systemic=0.3).findings
    assert findings.value("reserve_se") == approx(np.hypot(RAA_MACK_SE, 0.3 * RAA_RESERVE), rel=1e-9)


def test_the_ranges_drift_is_a_ridge_regression_on_rs_sigmas():
    sigmas = [166.98347, 33.294538, 26.2953, 7.8249598, 10.928818, 6.3890424, 1.1590623, 2.8077043]
    rows = [[float(amount) for amount in row.split()] for row in RAA.split("/")]
    # The prior is one more observation: zero, with a standard deviation of 0.05.
    x = [1 / 0.05]
    y = [0]
    for step, sigma in enumerate(sigmas):
        earlier, later = np.array([row[step : step + 2] for row in rows if len(row) > step + 1]).T
        factor = later.sum() / earlier.sum()
        years = np.arange(len(earlier))
        distances = years - np.average(years, weights=earlier)
        x.extend(distances * (factor - 1) * np.sqrt(earlier) / sigma)
        y.extend((later / earlier - factor) * np.sqrt(earlier) / sigma)
    drift = np.linalg.lstsq(np.array(x)[:, None], y)[0][0]
    assert fit("reserve_range", grid(RAA)).findings.value("speed") == approx(np.expm1(drift), rel=1e-5)
