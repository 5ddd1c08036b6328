"""Development ages as people spell them."""

import re
import unicodedata
from collections.abc import Sequence

_UNITS = {
    1: r"months?|mths?|mos?|dm|m",
    3: r"quarters?|qtrs?|dq|q",
    6: r"half[- ]?years?|hy|h",
    12: r"years?|yrs?|dy|y",
}
_UNIT = "|".join(_UNITS.values())
_AGE = re.compile(
    rf"(?:(?:dev(?:elopment|t)?|lag|age|delay|period|maturity|at|to|{_UNIT}|[dxtpv]|[nt] ?\+|\+)[ _.:]*){{0,4}}"
    rf"(?:\d{{1,3}} ?(?:-|\u2013|to|:) ?)?(?P<age>\d{{1,3}}(?:[.,]\d+)?(?:e\+?0?[0-2])?)"
    rf"(?:st|nd|rd|th)?[ _-]?(?:{_UNIT})?\.?[+*]?"
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_YEARS_LATER = re.compile(r"(?:- )?(?:(?:at )?(?:the )?end of (?:the )?(?:[a-z]+ )?year|(?P<count>\w+) years? later)")


def _plain(label: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    # Published accounts count from "At end of accident year" through "One year later".
    if found := _YEARS_LATER.fullmatch(text):
        count = found["count"] or "0"
        return f"{_NUMBER_WORDS.index(count) + 1 if count in _NUMBER_WORDS else count} years"
    return text


def parse_age(label: str) -> float | None:
    """12, 12m, Dev 1 and Lag 0 are ages, and so is the end of 12-24."""
    found = _AGE.fullmatch(_plain(label))
    return float(found["age"].replace(",", ".")) if found else None


def _unit_of(label: str) -> int | None:
    words = re.findall("[a-z]+", _plain(label))
    return next((months for months, unit in _UNITS.items() if any(re.fullmatch(unit, word) for word in words)), None)


def _units(labels: Sequence[str]) -> set[int]:
    units = {_unit_of(label) for label in labels if parse_age(label) is not None}
    return {unit for unit in units if unit}


def age_unit(labels: Sequence[str]) -> int | None:
    """The months in one unit of `parse_ages`, if the labels say."""
    units = _units(labels)
    return 1 if len(units) > 1 else min(units, default=None)


def parse_ages(labels: Sequence[str]) -> list[float | None]:
    """The ages of one column. Where its units differ, as in 6m, 1y, 18m, all are given in months."""
    ages = [parse_age(label) for label in labels]
    if len(_units(labels)) < 2:
        return ages
    return [age and age * (_unit_of(label) or 1) for age, label in zip(ages, labels, strict=True)]
