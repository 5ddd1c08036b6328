"""Dates as people write them. Day and month order is decided for a column or a file."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from engine.arrays import Array

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:[ t]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:am|pm|z|[+-]\d\d:?\d\d)?)?$"
_FORMS = (
    r"^(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"^(?P<d>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<m>[a-z]{3})[a-z]*[-/., ]*(?P<y>\d{4}|\d\d)",
    r"^(?P<m>[a-z]{3})[a-z]*\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})",
    r"^(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4}|\d\d)",
)
_ORDERED = {
    "dmy": r"^(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/](?P<y>\d{4}|\d\d)",
    "mdy": r"^(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4}|\d\d)",
}
# Two-digit years up to this one are in the 2000s.
PIVOT_YEAR = 39


def full_year(year: Any) -> Any:
    return year + 1900 * (year < 100) + 100 * (year <= PIVOT_YEAR)


def parse_dates(words: Any, order: str) -> Array:
    dates = np.full(len(words), "NaT", "datetime64[D]")
    lower = pc.utf8_lower(words)
    for form in (*_FORMS, _ORDERED[order]):
        parts = pc.extract_regex(lower, form + _TIME)
        found = parts.is_valid().to_numpy(zero_copy_only=False)
        if not found.any():
            continue
        year, month, day = (_whole(parts.filter(found).field(name).to_pylist()) for name in "ymd")
        months = ((full_year(year) - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
        dates[found] = np.where(real, days, np.datetime64("NaT", "D"))
    return dates


def _whole(parts: list[str]) -> Array:
    by_name = {name: number for number, name in enumerate(MONTHS, 1)}
    return np.array([int(part) if part.isdigit() else by_name.get(part, 0) for part in parts])


def proved_order(words: Any) -> str | None:
    by_day, by_month = (int((~np.isnat(parse_dates(words, order))).sum()) for order in ("dmy", "mdy"))
    return None if by_day == by_month else "dmy" if by_day > by_month else "mdy"
