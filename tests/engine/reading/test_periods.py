from datetime import date, timedelta

import pytest

from engine.reading.ages import age_unit, parse_ages
from engine.reading.periods import Period, origin_length, origin_starts, parse_periods, stated_valuation


def last_day(year, month):
    return date(year + month // 12, month % 12 + 1, 1) - timedelta(1)


# Each is written from a period's year, its number within the year, and its last day.
ANY_LENGTH = [
    "{d}", "{d:%Y%m%d}", "{d:%Y%m%d}.0", "{d:%d/%m/%Y}", "{d:%m/%d/%y}", "{d:%d.%m.%Y}", "{d:%d%m%Y}", "{d:%d %B %Y}",
    "{d} 00:00:00", "{serial}", "{serial}.0", "{d:%Y%m}", "{d:%Y%m}.0", "{d:%Y-%m}", "{d:%m/%Y}", "{d:%b %Y}",
    "{d:%b-%y}", "{d:%B %Y}", "{d:%Y %b}", "{d:%y-%b}", "{d:%m/%y}", "{d:%m.%Y}", "{d:%YM%m}", "X{d:%Y.%m.%d}",
    "{d:%Y.%m}", "As at {d:%d-%b-%y}", "{d:%m%Y}",
]  # fmt: skip
SPELLINGS = {
    12: ["{y}", "{y}.0", "AY {y}", "AY{d:%y}", "'{d:%y}", "{y:,}", "{y:e}", "FY{d:%y}", "FY {y}", "{before}/{d:%y}",
         "{before}-{y}", "YE {y}", "Accident Year {y}", "X{y}", "Jan {y} - Dec {y}"],
    6: ["{y}H{n}", "H{n} {y}", "{n}H{d:%y}", "{y}-S{n}", "{y} HY{n}", "{y}.{n}", "{y}-{n}", "{fraction}"],
    3: ["{y}Q{n}", "Q{n} {y}", "{y}-Q{n}", "{n}Q{d:%y}", "Q{n}'{d:%y}", "{d:%y}q{n}", "Qtr {n}, {y}", "{y}{n}",
        "{y}.{n}", "{y}0{n}", "{n}/{y}", "{fraction}", "FY{d:%y} Q{n}", "Q{n} FY{d:%y}", "{before}/{d:%y} Q{n}"],
    1: ["{y}-{n}", "{n}/{y}", "{y}{n}", "{as_float}"],
}  # fmt: skip


@pytest.mark.parametrize("length", SPELLINGS)
@pytest.mark.parametrize("first_year", [1997, 2009, 2021])
def test_every_spelling_gives_the_same_periods(length, first_year):
    starts = list(range(first_year * 12, (first_year + 5) * 12, length))
    for spelling in ANY_LENGTH + SPELLINGS[length]:
        labels = []
        for start in starts:
            year, month = divmod(start, 12)
            day = last_day(year, month + length)
            numbers = {"serial": (day - date(1899, 12, 30)).days, "as_float": float(f"{day:%Y.%m}")}
            parts = {"y": year, "n": month // length + 1, "d": day, "before": year - 1, "fraction": start / 12}
            labels.append(spelling.format(**parts, **numbers))
        periods = parse_periods(labels)
        assert None not in periods, spelling
        assert (origin_starts(periods).tolist(), origin_length(periods)) == (starts, length), spelling
        assert [period.end - length for period in periods] == starts, spelling


def test_the_column_decides_between_a_split_year_and_a_month():
    assert parse_periods(["2010/11", "2011/12"], year_end=6)[0] == Period(2010 * 12 + 6, 12, fiscal=True)
    assert parse_periods(["2010/11", "2010/12"])[0] == Period(2010 * 12 + 10, 1)


@pytest.mark.parametrize("label", ["Prior", "2014 & prior", "<2015", "Pre-2015", "<=2014", "prior to 2015"])
def test_the_prior_years_come_just_before_the_first(label):
    assert parse_periods([label, "2015", "2016"])[0] == Period(2014 * 12, 12)


@pytest.mark.parametrize("label", ["2025Q5", "202513", "20250231", "Total", "", "Marine 25", "2010-2014", "1234567"])
def test_what_is_no_period_is_not_forced_into_one(label):
    assert parse_periods([label]) == [None]


@pytest.mark.parametrize(
    "title",
    [
        "Paid as at 30 June 2025, in thousands",
        "As of June 30, 2025",
        "Valuation date: 2025-06-30",
        "at Q2 2025",
        "as at 1 July 2025",
    ],
)
def test_a_title_states_the_valuation(title):
    assert stated_valuation(title).end == 2025 * 12 + 6
    assert stated_valuation("Claims capped at 50000, years 2015 to 2024") is None


@pytest.mark.parametrize(
    ("labels", "ages", "unit"),
    [
        (["12.0", "24.0", "Total"], [12, 24, None], None),
        (["12 months", "24 mths", "36+"], [12, 24, 36], 1),
        (["Dev Year 0", "DY1", "2nd year"], [0, 1, 2], 12),
        (["0-12", "12 to 24"], [12, 24], None),
        (["6m", "1y", "18m"], [6, 12, 18], 1),
    ],
)
def test_ages(labels, ages, unit):
    assert (parse_ages(labels), age_unit(labels)) == (ages, unit)
