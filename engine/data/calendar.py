"""The calendar of a triangle. Time is counted in whole months from the start of the year 0.

An origin is known by its start, and a valuation by the month's end at which it is made, so age = valuation - start.
"""

from datetime import date, timedelta

import numpy as np

from engine.core.arrays import Array

GRAIN_MONTHS = {"year": 12, "half": 6, "quarter": 3, "month": 1}
# numpy counts its months from here.
EPOCH = 1970 * 12


def end_of_month(day: date) -> int:
    """The valuation at the end of a day's month."""
    return day.year * 12 + day.month


def last_day(valuation: float) -> date:
    """The date of a valuation."""
    year, month = divmod(int(valuation), 12)
    return date(year, month + 1, 1) - timedelta(days=1)


def period_name(months: float) -> str:
    """Year, half year, quarter or month."""
    names = {12: "year", 6: "half year", 3: "quarter", 1: "month"}
    return names.get(int(months), f"{months:g} months")


def origin_label(start: int, length: int) -> str:
    """2025, 2025H1, 2025Q1 or 2025-01. A year that does not start in January is 2025/26."""
    year, month = divmod(start, 12)
    if length == 12:
        return f"{year}/{(year + 1) % 100:02}" if month else str(year)
    if length in (3, 6) and month % length == 0:
        return f"{year}{'Q' if length == 3 else 'H'}{month // length + 1}"
    return f"{year}-{month + 1:02}"


def distinct_months(months: Array) -> Array:
    """In order. Counting is far faster than sorting, as there are few."""
    first = months.min()
    return np.asarray(np.flatnonzero(np.bincount(months - first)) + first)


def usual_spacing(valuations: Array) -> int:
    """12, 6, 3 or 1: the months between valuations over most of their span."""
    gaps = np.gcd(np.diff(valuations), 12)
    spacing = max((12, 6, 3, 1), key=lambda months: gaps[gaps == months].sum())
    return spacing if (gaps == spacing).any() or not len(gaps) else 1
