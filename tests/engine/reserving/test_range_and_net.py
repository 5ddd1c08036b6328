"""The reserve range, the range of a close, and its net figures."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from pytest import approx
from scipy.stats import lognorm

from engine.core.progress import Progress
from engine.data.samples import reserving_book
from engine.export.workbook import write_workbook
from tests.support import SHARED, expected, fit, needs_shared, notes, read, recalculated, values

PAID = {"origin": "AccidentYear", "age": "Age", "value": "Paid"}
ALL = PAID | {"reported": "Reported", "premium": "Premium"}
LINES = ALL | {"segment": ["Line"]}


def liability():
    return reserving_book().query("Line == 'Liability'")


def test_the_range_makes_no_use_of_currency_units():
    plain = fit("reserve_range", liability(), ALL).findings
    scaled = liability()
    scaled[["Paid", "Reported"]] /= 1024
    in_thousands = fit("reserve_range", scaled, ALL).findings
    for key in ("reserve", "reserve_p05", "reserve_p95"):
        assert 1024 * in_thousands.value(key) == approx(plain.value(key))


def test_the_centre_weights_two_cape_cods_by_their_precision():
    # A picked factor has no drift, so each estimate is the plain generalised Cape Cod.
    picks = [
        {"age": 12 * age, "average": "volume", "reason": "No drift", "measure": measure}
        for age in range(1, 10)
        for measure in ("paid", "reported")
    ]
    result = fit("reserve_range", liability(), ALL, picks=picks)
    by_measure = [PAID | {"value": name, "premium": "Premium"} for name in ("Paid", "Reported")]
    ultimates = [fit("cape_cod", liability(), roles, decay=0.75).findings.value("ultimate") for roles in by_measure]
    errors = np.array([fit("mack", liability(), roles).findings.value("reserve_se") for roles in by_measure])
    assert result.findings.value("ultimate") == approx(np.average(ultimates, weights=errors**-2))
    assert result.findings.value("random_se") == approx((errors**-2).sum() ** -0.5)


def test_without_a_tail_the_range_ends_at_the_last_age():
    book = liability().eval("Reported = 1.1 * Reported")
    result = fit("reserve_range", book, ALL, tail="none")
    assert values(result, "origins", "reserve")[0] == approx(0, abs=1e-6)
    assert result.findings.value("reserve") == approx(fit("reserve_range", liability(), ALL).findings.value("reserve"))
    with_tail, without = (fit("reserve_range", book, ALL, decay=0, tail_factor=tail) for tail in (1.05, 1))
    assert with_tail.findings.value("ultimate") == approx(1.05 * without.findings.value("ultimate"))


def test_faulty_premium_costs_the_range_only_its_cape_cod():
    book = liability().assign(Premium=lambda frame: frame.Premium.mask(frame.AccidentYear == 2020, 0))
    result = fit("reserve_range", book, ALL)
    assert result.findings.value("reserve") == approx(
        fit("reserve_range", book, ALL, decay=0).findings.value("reserve")
    )
    assert "stands in for the Cape Cod" in notes(result)


def test_a_close_adds_its_lines_errors_with_their_correlations():
    typed = [{"between": ["Property", "Liability"], "value": 0.6}]
    result = fit("booking", reserving_book(), LINES, correlations=typed, risk_level=0.9)
    findings = result.findings
    liability_se, motor_se, property_se = errors = np.array(values(result, "range_lines", "reserve_se"))
    covariance = 0.25 * motor_se * (liability_se + property_se) + 0.6 * liability_se * property_se
    se = np.sqrt(errors @ errors + 2 * covariance)
    booked = findings.value("reserve")
    assert findings.value("reserve_se") == approx(se)

    sigma = se / booked
    distribution = lognorm(sigma, scale=booked * np.exp(-(sigma**2) / 2))
    assert distribution.mean() == approx(booked)
    for key, level in {"p05": 0.05, "p50": 0.5, "p75": 0.75, "p95": 0.95, "p995": 0.995}.items():
        assert findings.value(f"reserve_{key}") == approx(distribution.ppf(level))
    adjustment = distribution.ppf(0.9) - booked
    assert findings.value("risk_adjustment") == approx(adjustment)
    assert sum(values(result, "range_lines", "risk_adjustment")) == approx(adjustment)
    assert findings.value("diversification") == approx(sum(values(result, "range_lines", "alone")) - adjustment)


def test_lines_that_move_as_one_do_not_diversify():
    errors = [{"segment": line, "share": 0.2} for line in ("Liability", "Motor", "Property")]
    findings = fit("booking", reserving_book(), LINES, correlation=1, line_errors=errors).findings
    assert findings.value("reserve_se") == approx(0.2 * findings.value("unpaid"))
    assert findings.value("diversification") == approx(0, abs=1e-3)


def test_impossible_correlations_and_lost_lines_are_named():
    pairs = {("Motor", "Liability"): 1, ("Motor", "Property"): 1, ("Liability", "Property"): 0, ("Motor", "Pets"): 0}
    typed = [{"between": between, "value": value} for between, value in pairs.items()]
    result = fit("booking", reserving_book(), LINES, correlations=typed)
    assert "impossible_correlations" in [check.id for check in result.findings.checks]
    assert "Pets" in notes(result, "warning")


def test_a_quota_share_applies_by_line_and_by_origin():
    typed = [{"sets": "quota_share", "segment": "Motor", "origin": "2026", "share": 0.5}]
    result = fit("booking", reserving_book(), LINES, segments={"Motor": {"quota_share": 0.2}}, cessions=typed)
    gross = np.array(values(result, "net_origins", "gross"))
    ceded = 0.2 * gross[10:19].sum() + 0.5 * gross[19]
    assert result.findings.value("ceded_unpaid") == approx(ceded)
    assert result.findings.value("net_unpaid") == approx(result.findings.value("unpaid") - ceded)
    assert not fit("booking", reserving_book(), LINES).findings.has("net_unpaid")


@needs_shared
def test_friedlands_quota_share():
    printed = expected("textbook")["cases"]["quota_share"]["expected"]["net_to_gross"]
    roles = {"origin": "accident_year", "age": "calendar_year", "value": "gross_reported", "net": "net_reported"}
    result = fit("booking", SHARED / "textbook" / "quota_share.csv", roles)
    ratios = np.divide(values(result, "net_origins", "net_ultimate"), values(result, "net_origins", "ultimate"))
    assert ratios == approx(printed["value"], abs=printed["abs"])


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_recalculates_the_range_and_the_net_figures():
    book = reserving_book().eval("CededPaid = 0.1 * Paid").eval("CededReported = 0.15 * Reported")
    roles = LINES | {"ceded": "CededPaid", "ceded_reported": "CededReported"}
    write_workbook([(read(book), fit("booking", book, roles, quota_share=0.2))], Path("out.xlsx"), Progress())
    workbook = openpyxl.load_workbook("out.xlsx")
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    label = next(cell for cell in cells if cell.value == "Correlation between lines")
    label.offset(column=1).value = 0.5
    summary = {row[0]: row[1] for row in recalculated(workbook)["Summary"].values}
    edited = fit("booking", book, roles, quota_share=0.2, correlation=0.5).findings
    keys = ("reserve_se", "reserve_p05", "reserve_p995", "risk_adjustment", "diversification", "net_unpaid", "net_case")
    for metric in edited.metrics:
        if metric.key in keys:
            assert summary[metric.title] == approx(metric.value, rel=1e-8)


def test_an_excess_takes_its_share_of_the_development_to_come():
    # Last year's claims grew by 100 at 24 months, and 60 of that lay above the retention.
    claims = """claim,origin,age,reported
        A,2025,12,80
        A,2025,24,160
        B,2025,12,20
        B,2025,24,40
        C,2026,12,50
    """
    roles = {"origin": "origin", "age": "age", "value": "reported", "claim": "claim"}
    result = fit("booking", claims.replace(" ", ""), roles, {"cumulative": True, "retention": 100}, tail="none")
    assert values(result, "net_origins", "gross") == approx([0, 50])
    assert values(result, "net_origins", "net_ultimate") == approx([140, 50 + 0.4 * 50])
