"""A column of dates or periods, whether it is held as numbers, text or dates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.calendar import EPOCH
from engine.data.dataset import Dataset
from engine.data.predictors import categories
from engine.reading.periods import parse_days, parse_periods


@dataclass(frozen=True)
class Moments:
    """`codes` gives each row's place among the distinct values, which the other arrays describe."""

    codes: Array
    # Empty for a column of dates.
    labels: tuple[str, ...]
    # In the calendar's months, and NaN where the value cannot be read. A bare ordinal stands as it is.
    starts: Array
    # A date counts as its month, and a bare ordinal has no length.
    lengths: Array
    # NaT for a period.
    days: Array
    fiscal: bool = False

    @property
    def are_dates(self) -> bool:
        return not np.isnat(self.days).any()

    @property
    def open_months(self) -> bool:
        """Whether every value is the first day of a month."""
        return bool((self.days == self.days.astype("datetime64[M]")).all())

    @property
    def fall_on_any_day(self) -> bool:
        """A date that labels a period is its first or last day. Loss and payment dates fall on any."""
        days = self.days[~np.isnat(self.days)]
        after = days + np.timedelta64(1, "D")
        return not ((days == days.astype("datetime64[M]")) | (after == after.astype("datetime64[M]"))).all()

    def label(self, level: int) -> str:
        return self.labels[level] if self.labels else str(self.days[level])


def read_moments(dataset: Dataset, name: str, role: str, year_end: int | None) -> Moments:
    """A column's distinct dates or periods, placed on the calendar."""
    column = dataset.trusted(name, role)
    if column.dtype.kind == "M":
        codes, distinct = pd.factorize(column.to_numpy("datetime64[D]").view(np.int64))
        days = np.asarray(distinct).view("datetime64[D]")
        return Moments(codes, (), _months_of(days), np.ones(len(days), int), days)
    codes, labels = used_levels(dataset, name, role)
    return moments_of(codes, labels, year_end, dataset.reading.date_order)


def used_levels(dataset: Dataset, name: str, role: str) -> tuple[Array, tuple[str, ...]]:
    """Each row's code, and the levels. A filter may have left levels that no row has."""
    column = categories(name, dataset.stored(name, role))
    if not dataset.is_text(name):
        return column.codes, column.levels
    used = column.totals() > 0
    return (np.cumsum(used) - 1)[column.codes], tuple(np.array(column.levels, object)[used])


def moments_of(codes: Array, labels: tuple[str, ...], year_end: int | None, order: str | None) -> Moments:
    """With a `year_end`, 2025 is the year that ends in 2025, as FY25 and 2024/25 are."""
    starts = np.full(len(labels), np.nan)
    lengths = np.ones(len(labels), int)
    periods = parse_periods(labels, year_end or 12, order)
    for level, period in enumerate(periods):
        if period:
            is_plain_year = period.length == 12 and period.start % 12 == 0 and not period.fiscal
            starts[level] = period.start + (year_end - 12 if year_end and is_plain_year else 0)
            lengths[level] = period.length
    days = np.full(len(labels), "NaT", "datetime64[D]")
    if (lengths == 1).any():
        days = np.array(parse_days(labels, order), "datetime64[D]")
    return Moments(codes, labels, starts, lengths, days, fiscal=any(period and period.fiscal for period in periods))


def _months_of(days: Array) -> Array:
    return np.where(np.isnat(days), np.nan, days.astype("datetime64[M]").astype(np.int64) + float(EPOCH))


def unreadable(dataset: Dataset, name: str, rows: Array, what: str, role: str) -> InputError:
    """Names the first of `rows`."""
    row = int(rows.argmax())
    value = dataset.stored(name).iloc[row]
    shown = "nothing" if pd.isna(value) else repr(str(value).removesuffix(" 00:00:00"))
    return InputError(
        f"Row {dataset.file_rows[row]} of {dataset.name} has {shown} in column '{name}', which must be {what}. "
        "Correct it, filter it out, or choose another column.",
        role,
    )
