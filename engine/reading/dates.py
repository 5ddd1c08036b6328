"""Dates as people write them. Day and month order is decided for a column or a file."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from engine.core.arrays import Array
from engine.reading.sheet import matches

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:[ t:]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:am|pm|z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?$"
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
    """A year of two digits as one of four."""
    century = np.where(year <= PIVOT_YEAR, 2000, 1900)
    full = np.where(year < 100, year + century, year)
    return full if isinstance(year, np.ndarray) else int(full)


def parse_dates(words: Any, order: str) -> Array:
    """The date of each text, or NaT. `order` is dmy or mdy."""
    dates = np.full(len(words), "NaT", "datetime64[D]")
    lower = pc.utf8_lower(words)
    for form in (*_FORMS, _ORDERED[order]):
        parts = pc.extract_regex(lower, form + _TIME)
        found = parts.is_valid().to_numpy(zero_copy_only=False)
        if not found.any():
            continue
        written = parts.filter(found)
        year, month, day = (_whole(written.field(name)) for name in "ymd")
        # Year 0001, which some systems write for no date, is not 2001.
        year = np.where(pc.binary_length(written.field("y")).to_numpy() == 2, full_year(year), year)
        dates[found] = _dates_of(year, month, day)
        if found.all():
            break
    return dates


def _dates_of(year: Array, month: Array, day: Array) -> Array:
    """NaT where there is no such day."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days, np.datetime64("NaT", "D"))


def numbers_as_dates(numbers: Array, day_zero: np.datetime64) -> Array:
    """Excel's day counts from 1927 to 2119 or in 9999, and numbers such as 20251231. NaT for any other."""
    whole = np.where((numbers > 0) & (numbers < 1e8), numbers, 0).astype(np.int64)
    counted = day_zero + whole.astype("timedelta64[D]")
    is_open_ended = counted.astype("datetime64[Y]") == np.datetime64("9999")
    dates = np.where(((whole > 10_000) & (whole < 80_000)) | is_open_ended, counted, np.datetime64("NaT", "D"))
    spelt = whole >= 1900_01_01
    if spelt.any():
        digits = whole[spelt]
        dates[spelt] = _dates_of(digits // 10_000, digits // 100 % 100, digits % 100)
    return dates


def _whole(parts: Any) -> Array:
    """Days, months or years as numbers. Letters that name no month are 0."""
    by_name = {name: number for number, name in enumerate(MONTHS, 1)}
    distinct = pc.unique(parts)
    numbers = np.array([int(part) if part.isdigit() else by_name.get(part, 0) for part in distinct.to_pylist()])
    return np.asarray(numbers[pc.index_in(parts, distinct).to_numpy()])


def proved_order(words: Any) -> str | None:
    """The order of day and month under which more of the texts are dates, if either."""
    if not matches(words, r"^\d\d?[-/]\d").any():
        return None
    by_day, by_month = (int((~np.isnat(parse_dates(words, order))).sum()) for order in ("dmy", "mdy"))
    if by_day == by_month:
        return None
    return "dmy" if by_day > by_month else "mdy"
