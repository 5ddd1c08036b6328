"""Friedland's exhibits, through recipes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from tests.support import SHARED, expected, fit, needs_shared, values

CALENDAR = {"origin": "accident_year", "age": "calendar_year"}
AMOUNTS = CALENDAR | {"value": "paid", "reported": "reported"}
COUNTS = {"count": "reported_count", "closed": "closed_count"}


class Case:
    def __init__(self, name):
        cases = expected("textbook")
        self.case = cases.get("cases", cases)[name]
        self.path = SHARED / "textbook" / self.case["file"]

    def meets(self, name, found):
        figure = self.case["expected"][name]
        assert found == approx(figure["value"], rel=figure.get("rel"), abs=figure.get("abs")), name

    def meets_triangle(self, name, result):
        figure = self.case["expected"][name]
        by_origin = zip(*(column.values for column in result.findings.table("cumulative").columns[1:]), strict=True)
        for found, row in zip(by_origin, figure["value"], strict=True):
            assert found[: len(row)] == approx(row, rel=figure["rel"])


@needs_shared
def test_frequency_severity():
    case = Case("xyz_frequency_severity")
    result = fit("frequency_severity", case.path, AMOUNTS | COUNTS, last=2, decimals=3)
    for name, tag in [("closed_count_cdf", "closed"), ("reported_count_cdf", "count"), ("severity_cdf", "severity")]:
        case.meets(name, [*values(result, f"factors:{tag}", "to_ultimate"), 1])
    case.meets("ultimate_count", values(result, "frequency_severity", "claims"))
    case.meets("ultimate_severity", 1000 * np.array(values(result, "frequency_severity", "severity")))
    case.meets("ultimate", values(result, "origins", "ultimate"))
    case.meets("ultimate_total", result.findings.value("ultimate"))


@needs_shared
def test_case_outstanding():
    case = Case("us_auto_case_outstanding")
    result = fit("case_outstanding", case.path, AMOUNTS, average="simple", last=3)
    case.meets("paid_ratios", values(result, "case_ratios", "paid_ratio"))
    case.meets("case_ratios", values(result, "case_ratios", "case_ratio"))
    case.meets("library_ultimate", values(result, "origins", "ultimate"))
    result = fit("case_outstanding", case.path, AMOUNTS, average="simple", last=3, paid_on_last_case=1.1)
    case.meets("ultimate", values(result, "origins", "ultimate"))
    case.meets("unpaid_total_billions", result.findings.value("reserve") / 1e6)


@needs_shared
def test_case_adequacy():
    case = Case("med_mal_case_adequacy")
    roles = AMOUNTS | {"open": "open_count"}
    options = {"adjust": "case_reserves", "trend": 0.15, "average": "simple"}
    result = fit("berquist_sherman", case.path, roles, **options)
    case.meets_triangle("adjusted_reported", result)
    case.meets("ultimate", values(result, "origins", "ultimate"))
    rounded = fit("berquist_sherman", case.path, roles, decimals=3, **options)
    case.meets("rounded_factors", values(rounded, "factors", "factor"))
    case.meets("rounded_ultimate", values(rounded, "origins", "ultimate"))
    unadjusted = fit("chain_ladder", case.path, CALENDAR | {"value": "reported"}, average="simple", decimals=3)
    case.meets("unadjusted_rounded_ultimate_total", unadjusted.findings.value("ultimate"))


@needs_shared
def test_settlement_rate():
    case = Case("auto_bi_settlement_rate")
    result = fit("berquist_sherman", case.path, CALENDAR | {"value": "paid"} | COUNTS)
    case.meets_triangle("adjusted_paid", result)
    case.meets("ultimate", values(result, "origins", "ultimate"))


def small_book():
    """Every origin ends with 10 claims of 20 each."""
    by_age = [(40, 96, 8, 2), (150, 180, 10, 7), (190, 200, 10, 10)]
    rows = [(2024 + row, 2024 + row + age, *by_age[age]) for row in range(3) for age in range(3 - row)]
    return pd.DataFrame(rows, columns=[*CALENDAR.values(), "paid", "reported", *COUNTS.values()])


@pytest.mark.parametrize("model", ["frequency_severity", "case_outstanding"])
def test_a_book_that_repeats_itself_is_projected_exactly(model):
    assert values(fit(model, small_book(), AMOUNTS | COUNTS), "origins", "ultimate") == approx([200] * 3)


def test_an_origin_with_nothing_closed_is_counted_from_its_reported_claims():
    frame = small_book()
    frame.loc[frame.accident_year == 2026, "closed_count"] = 0
    assert values(fit("frequency_severity", frame, AMOUNTS | COUNTS), "origins", "ultimate") == approx([200] * 3)


def test_what_a_method_lacks_is_named():
    frame = small_book()
    with pytest.raises(InputError, match="needs reported claim counts"):
        fit("frequency_severity", frame, AMOUNTS)
    with pytest.raises(InputError, match="no case reserves"):
        fit("case_outstanding", frame.assign(reported=frame.paid), AMOUNTS)
    frame.loc[frame.accident_year == 2026, ["reported_count", "closed_count"]] = 0
    with pytest.raises(InputError, match="Origin 2026 has an amount at age 12 but no claim count"):
        fit("frequency_severity", frame, AMOUNTS | COUNTS)
