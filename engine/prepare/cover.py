"""The period that each policy row covers, and the columns that give it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, chunks
from engine.data.dataset import Dataset
from engine.data.roles import COVER_YEAR
from engine.reading.names import is_amount, says

DAY = np.timedelta64(1, "D")
YEAR = np.timedelta64(1, "Y")
# Systems write 31 December 9999 or 2099 for cover that has no end.
LONGEST_TERM = 50 * 365 * DAY
LEAST_TABULATED = 2_000
START = r"^(?!.*\b(orig\w*|first|licen\w*)\b).*(start|incept|effective|\bfrom\b)"
END = r"\bend(s|ing|date|dt)?\b|expir|\bto\b"
END_COVERED = "Whether cover includes the end date. Automatic goes by whether policies end on their anniversary."


@dataclass(frozen=True)
class Cover:
    """The days that each row is on risk."""

    starts: Array
    # The first day that is not covered. It is blank where cover has no end.
    stops: Array
    end_covered: bool
    # The rows with no start, or that end before they start.
    faulty: Array

    @classmethod
    def of(cls, policies: Dataset, start: str, end: str, end_covered: bool | None) -> "Cover":
        starts = policies.dates(start, "start")
        ends = policies.dates(end, "end")
        ends = np.where(ends - starts > LONGEST_TERM, np.datetime64("NaT", "D"), ends)
        if end_covered is None:
            end_covered = _covers_end_date(starts, ends)
        stops = ends + DAY if end_covered else ends
        return cls(starts=starts, stops=stops, end_covered=end_covered, faulty=np.isnat(starts) | (ends < starts))

    def stops_by(self, last_day: np.datetime64) -> Array:
        """The first day that is not earned. Cover with no end is still in force."""
        return np.asarray(np.maximum(np.fmin(self.stops, last_day + DAY), self.starts))

    def days_earned(self, last_day: np.datetime64) -> Array:
        """Each row's days on risk up to and including `last_day`."""
        return np.where(self.faulty, 0, (self.stops_by(last_day) - self.starts) / DAY)

    def terms(self) -> Array:
        """In policy years, so that cover from one anniversary to the next is exactly 1."""
        months = self.starts.astype("datetime64[M]")
        into_month = self.starts - months
        whole = np.round((self.stops - self.starts) / DAY / 365.25)
        anniversaries = months + (12 * np.nan_to_num(whole)).astype("timedelta64[M]") + into_month
        exact = self.stops == anniversaries
        return np.where(exact, whole, calendar_years(self.stops) - calendar_years(self.starts))


def by_day(function: Callable[[Array], Array], dates: Array) -> Array:
    """A function of each date. A long column looks it up in a table of the days, which are far fewer."""
    if len(dates) < LEAST_TABULATED or dates.dtype != "datetime64[D]":
        return function(dates)
    first = np.fmin.reduce(dates)
    last = np.fmax.reduce(dates)
    if not last - first < len(dates) * DAY:
        return function(dates)
    # A blank is the lowest whole number, so clipping takes it to the first place.
    table = function(np.append(np.datetime64("NaT", "D"), np.arange(first, last + DAY)))
    values = np.empty(len(dates), table.dtype)
    for rows in chunks(len(dates)):
        table.take((dates[rows] - (first - DAY)).view(np.int64), out=values[rows], mode="clip")
    return values


def _covers_end_date(starts: Array, ends: Array) -> bool:
    """1 January to 31 December includes its last day. 1 January to 1 January does not."""

    def day_of_month(dates: Array) -> Array:
        return np.asarray((dates - dates.astype("datetime64[M]")) / DAY, np.float32)

    start_days = by_day(day_of_month, starts)

    def renewals(next_starts: Array) -> int:
        days = by_day(day_of_month, next_starts)
        return int(((days == start_days) | (days == 0)).sum())

    return renewals(ends + DAY) >= renewals(ends)


def calendar_years(dates: Array) -> Array:
    """Years since 1970. Each day is worth its share of its own calendar year, so a leap year earns exactly 1."""

    def in_years(days: Array) -> Array:
        year = days.astype("datetime64[Y]")
        first = year.astype("datetime64[D]")
        following = (year + YEAR).astype("datetime64[D]")
        return np.asarray(year.astype(float) + (days - first) / (following - first))

    return by_day(in_years, dates)


def year_of(dates: Array) -> Array:
    """Each date's calendar year, or NaN."""
    return np.where(np.isnat(dates), np.nan, dates.astype("datetime64[Y]").astype(float) + 1970)


def date_columns(dataset: Dataset) -> list[str]:
    """With those that may be dates once a doubt is settled, so that the doubt is raised."""
    doubtful = [name for name in dataset.doubts if says(name, "date") or not is_amount(name)]
    return [name for name in dataset.names if dataset.is_date(name) or name in doubtful]


def date_column(dataset: Dataset, pattern: str) -> str | None:
    """The first column of dates whose name matches."""
    return next((name for name in date_columns(dataset) if says(name, pattern)), None)


def year_column(dataset: Dataset, pattern: str = COVER_YEAR) -> str | None:
    """The last wins, as a step adds its column at the end. `PolicyYear` may count years since inception instead."""
    for name in reversed(dataset.names):
        if says(name, pattern) and dataset.is_number(name) and 1900 <= dataset.stored(name).median() <= 2200:
            return name
    return None
