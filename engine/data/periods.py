"""The labels along a triangle's edges: origin periods, valuation dates and ages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.data.dates import MONTHS, full_year, parse_dates, proved_order
from engine.data.sheet import texts

_YEAR = r"((?:19|20)\d\d)"
_PREFIX = (
    r"^(?:(?:accident|underwriting|policy|report|origin|calendar)\s*|[aupfrco]y|uwy?|year|yr|period|as at|at)+[\s_.:]*"
)
_PRIOR = (
    r"\s*(?:&|and|\+|or)?\s*(?:prior|before|earlier|older)(?: years)?$|^(?:<=?|≤|pre[- ]?|up to|prior to|before)\s*"
)


@dataclass(frozen=True)
class Period:
    """Months since the year 0, from `start` up to `end`. A bare ordinal has a start and no length."""

    start: float
    length: int = 0

    @property
    def end(self) -> float:
        return self.start + self.length


def parse_periods(labels: Sequence[str]) -> list[Period | None]:
    words = texts(list(labels)).combine_chunks()
    dates: Array = np.full(len(labels), "NaT", "datetime64[D]")
    if any(len(label) >= 6 for label in labels):
        dates = parse_dates(words, proved_order(words) or _likelier_order(words))
    # 2010/11 is a split year among 2011/12 and 2012/13, and November among 2010/10 and 2010/12.
    splits = [found for label in labels if (found := re.search(_YEAR + r" ?[-/] ?(?:20)?(\d\d)$", label))]
    split_years = all((int(found[1]) + 1) % 100 == int(found[2]) for found in splits)
    return [
        _period(label, split_years) if np.isnat(date) else _month_of(date)
        for label, date in zip(labels, dates, strict=True)
    ]


def _likelier_order(words: object) -> str:
    """Periods start on the first of a month, which settles 01/04/2020."""
    days = parse_dates(words, "mdy")
    days = days[~np.isnat(days)]
    return "mdy" if (days == days.astype("datetime64[M]")).all() else "dmy"


def _month_of(date: np.datetime64) -> Period:
    return Period(float(date.astype("datetime64[M]").astype(int) + 1970 * 12), 1)


def _period(label: str, split_years: bool) -> Period | None:
    text = re.sub(_PREFIX, "", re.sub(_PRIOR, "", label.strip().lower().rstrip("*"))).strip()
    if found := re.fullmatch(_YEAR + r"(?:\.0+)?", text):
        return Period(int(found[1]) * 12, 12)
    if split_years and (found := re.fullmatch(_YEAR + r" ?[-/] ?(?:20)?\d\d", text)):
        return Period(int(found[1]) * 12, 12)
    for pattern in (
        r"(?P<year>\d{4}|\d\d)[-/ ]*(?P<unit>[qhm])(?P<part>\d\d?)",
        r"(?P<unit>[qh])(?P<part>\d)[-/ ']*(?P<year>\d{4}|\d\d)",
        r"(?P<part>\d)(?P<unit>[qh])[-/ ']*(?P<year>\d{4}|\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<unit>[-/]?)(?P<part>0[1-9]|1[0-2])",
        r"(?P<part>0?[1-9]|1[0-2])(?P<unit>[-/])(?P<year>(?:19|20)\d\d)",
    ):
        if found := re.fullmatch(pattern, text):
            length = {"q": 3, "h": 6}.get(found["unit"], 1)
            return Period(full_year(int(found["year"])) * 12 + (int(found["part"]) - 1) * length, length)
    if (found := re.fullmatch(r"([a-z]{3})[a-z]*[-/ '.]*(\d{4}|\d\d)", text)) and found[1] in MONTHS:
        return Period(full_year(int(found[2])) * 12 + MONTHS.index(found[1]), 1)
    return Period(int(text)) if re.fullmatch(r"\d{1,3}", text) else None


def parse_age(label: str) -> float | None:
    """12, 12m, Dev 1 and Lag 0 are ages, and so is the end of 12-24."""
    found = re.fullmatch(
        r"(?:(?:dev(?:elopment)?|dy|dq|lag|age|year|yr|month|quarter|period|[dmqyx])[\s_.]*)*"
        r"(?:\d+\s*(?:-|\u2013|to|:)\s*)?(\d{1,3}(?:[.,]\d+)?(?:e\+?0?[0-2])?)\s*(?:m|mo|mos|mths?|months?|q|y|yrs?|years?)?",
        label.strip().lower(),
    )
    return float(found[1].replace(",", ".")) if found else None


def origin_starts(periods: Sequence[Period]) -> Array:
    """When each origin begins. A date that closes a year or quarter stands for all of it."""
    starts = np.array([period.start for period in periods])
    gaps = np.diff(np.unique(starts))
    grain = gaps.min() if len(gaps) else 1
    if all(period.length == 1 for period in periods) and grain > 1 and ((starts + 1) % 3 == 0).all():
        return np.asarray(starts + 1 - grain)
    return starts
