"""Origin periods and valuation dates as people spell them. A spelling is decided for a column, never for a cell."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from engine.core.arrays import Array
from engine.reading.dates import full_year, parse_dates, proved_order
from engine.reading.sheet import texts

MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
# Excel's day counts for 1970 and 2100.
DAY_COUNTS = range(25_569, 73_051)
DAY_ZERO = date(1899, 12, 30)

_YEAR = r"(?:19|20)\d\d"
_ANY_YEAR = rf"'?(?P<year>{_YEAR}|\d\d)"
_GAP = r"[-/ _.,]*"
_YEAR_WORDS = r"(?:accident|underwriting|policy|report|origin|calendar|loss)(?: years?)?|[auprcod]/?y|uwy?|yoa|ye"
_OTHER_WORDS = r"year[- ]?end(?:ed|ing)?|year|yr|period|as (?:at|of)|at|valued|valuation|end(?: of)?|x(?=\d{4})"
_PREFIX = re.compile(rf"(?:(?:{_YEAR_WORDS}|{_OTHER_WORDS})[ _.:-]*)+")
_FISCAL = re.compile(r"(?<![a-z])(?:fye?|(?:fiscal|financial)(?: year)?)[ _.:-]*")
_AND_PRIOR = re.compile(r" ?(?:&|and|\+|or)? ?(?:prior|before|earlier|older)(?: years)?$|^(?:<=|≤|up to) ?")
_BEFORE = re.compile(r"(?:<(?!=)|pre[- ]?|prior to|before) ?")
_PRIOR = re.compile(r"(?:all )?(?:prior|earlier|older)(?: (?:years?|periods?))?")
_SPLIT_YEAR = re.compile(rf"(?<![\d/-])({_YEAR}|\d\d) ?[-/] ?({_YEAR}|\d\d)(?![\d/])")
_UNIT = r"(?P<unit>quarter|qtr|half|hy|month|[qkthsm])"
_UNIT_MONTHS = {"q": 3, "k": 3, "t": 3, "h": 6, "s": 6, "m": 1}
_LETTERED = [
    re.compile(rf"{_ANY_YEAR}{_GAP}{_UNIT} ?(?P<part>\d\d?)"),
    re.compile(rf"{_UNIT} ?(?P<part>\d|\d\d(?=\D)){_GAP}{_ANY_YEAR}"),
    re.compile(rf"(?P<part>\d)(?:st|nd|rd|th)? ?{_UNIT}{_GAP}{_ANY_YEAR}"),
    re.compile(rf"(?P<year>{_YEAR}){_GAP}(?P<part>\d){_UNIT}"),
]
_NAMED_MONTH = [
    re.compile(rf"(?:(?P<first>[a-z]{{3,9}}) ?- ?)?(?P<month>[a-z]{{3,9}}){_GAP}{_ANY_YEAR}"),
    re.compile(rf"{_ANY_YEAR}{_GAP}(?:(?P<first>[a-z]{{3,9}}) ?- ?)?(?P<month>[a-z]{{3,9}})"),
]
_NUMBERED = [
    re.compile(rf"(?P<year>{_YEAR})(?P<mark>[-/ _.,]?)(?P<part>\d\d?)"),
    re.compile(rf"(?P<part>\d\d?)(?P<mark>[-/ _.]?)(?P<year>{_YEAR})"),
    re.compile(r"(?P<part>\d\d?)(?P<mark>[-/])(?P<year>\d\d)"),
]


@dataclass(frozen=True)
class Period:
    """Months since the year 0, from `start` up to `end`. A date is its month. A bare ordinal has no length."""

    start: float
    length: int = 0
    # Its label names a financial year, and does not say in which month that ends.
    fiscal: bool = False

    @property
    def end(self) -> float:
        return self.start + self.length


def parse_periods(labels: Sequence[str], year_end: int = 12, order: str | None = None) -> list[Period | None]:
    """The period of each label of one column, or None where it names none.

    FY25 and 2024/25 both end in month `year_end` of 2025. `order` is "dmy" or "mdy", where the user has said.
    """
    words = [_plain(label) for label in labels]
    cores = [_core(word) for word in words]
    fiscal = [_FISCAL.search(core) is not None for core in cores]
    cores = [_FISCAL.sub(" ", core).strip() for core in cores]
    closing_years = _closing_years(cores)
    if closing_years is not None:
        fiscal = [named or year != core for named, year, core in zip(fiscal, closing_years, cores, strict=True)]
        cores = closing_years
    if any(fiscal) or _are_short_years(words, cores):
        cores = [str(full_year(int(core.lstrip("'")))) if re.fullmatch(r"'?\d\d?", core) else core for core in cores]

    periods: list[Period | None] = []
    for core, day, numbered, is_fiscal in zip(cores, _days(cores, order), _numbered(cores), fiscal, strict=True):
        period = _month_of(day) if day else numbered or _spelled_out(core, order)
        if period and is_fiscal and period.length > 1:
            period = Period(period.start + year_end - 12, period.length, fiscal=True)
        periods.append(period)
    return _with_prior(words, periods)


def parse_days(labels: Sequence[str], order: str | None = None) -> list[date | None]:
    """The date of each label that names a day."""
    return _days([_core(_plain(label)) for label in labels], order)


def stated_valuation(title: str) -> Period | None:
    """The valuation in a title such as "Motor paid as at 30 June 2025"."""
    lead = r"\b(?:as (?:at|of|per)|at|valued|e?valuation(?: date)?|(?:year|period|quarter) end(?:ed|ing)|through)\b"
    for found in re.finditer(lead, _plain(title)):
        words = re.findall(r"[^ ,;:()]+", found.string[found.end() :])
        for count in (4, 3, 2, 1):
            label = " ".join(words[:count]).rstrip(".")
            # A bare figure may be an amount, as in "capped at 50000".
            if label.isdigit() and (found[0] == "at" or len(label) == 5):
                continue
            (period,) = parse_periods([label])
            (day,) = parse_days([label])
            if period and day and day.day == 1 and day.month % 3 == 1:
                # As at 1 January is the close of 31 December.
                return Period(period.start - 1, 1)
            if period and period.length:
                return period
    return None


def origin_length(periods: Sequence[Period]) -> int:
    """The months in an origin: as the labels say or, for dates, as they are spaced. 0 for bare ordinals."""
    longest = max((period.length for period in periods), default=0)
    if longest != 1:
        return longest
    spacing = math.gcd(*(int(period.start - periods[0].start) for period in periods))
    return next((months for months in (12, 6, 3) if spacing and spacing % months == 0), 1)


def origin_starts(periods: Sequence[Period]) -> Array:
    """When each origin begins. A month that closes a year or quarter stands for all of it."""
    starts = np.array([period.start for period in periods], float)
    if all(period.length == 1 and period.end % 3 == 0 for period in periods):
        return np.asarray(starts + 1 - origin_length(periods))
    return starts


def _plain(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).lower().replace("\u2019", "'")
    text = " ".join(re.sub("[\u2010-\u2015]", "-", text).split())
    # Without any mark of a footnote.
    return re.sub(r" ?\([a-z1-9]\)$", "", text).rstrip("*† ")


def _core(word: str) -> str:
    """Without the words around the period, and without what a number format added to it."""
    text = _AND_PRIOR.sub("", word)
    for lead in (_BEFORE, _PREFIX):
        if found := lead.match(text):
            text = text[found.end() :]
    if re.fullmatch(r"\d{1,8}\.0+|\d\.\d+e\+?0?[3-7]|[3-6]\d{4}\.\d+", text):
        return str(math.floor(float(text)))
    if re.fullmatch(r"[12][,.' ][09]\d\d|(?:19|20)\d?(?:[,.' ]\d{3}){1,2}|[3-6]\d[,' ]\d{3}", text):
        return re.sub(r"\D", "", text)
    return text


def _closing_years(cores: list[str]) -> list[str] | None:
    """With 2024/25 as 2025, if the column holds such years. 2010/11 is November among 2010/10 and 2010/12."""
    splits = [None if re.search(r"\d[-/]\d+[-/]\d", core) else _SPLIT_YEAR.search(core) for core in cores]
    found = [split for split in splits if split]
    if not found or any((int(split[1]) + 1) % 100 != int(split[2]) % 100 for split in found):
        return None
    return [
        core.replace(split[0], str(full_year(int(split[1])) + 1)) if split else core
        for core, split in zip(cores, splits, strict=True)
    ]


def _are_short_years(words: list[str], cores: list[str]) -> bool:
    """AY19 and '19 are years, as are 98, 99, 0, 1. AY 1 to AY 12 only count the origins."""
    short = [(word, core) for word, core in zip(words, cores, strict=True) if re.fullmatch(r"'?\d\d?", core)]
    numbers = {int(core.lstrip("'")) for _, core in short}
    if {99, 0} <= numbers and 50 not in numbers:
        return True
    return bool(short) and all(re.match(rf"(?:{_YEAR_WORDS})[ _.:-]*\d\d|.*'\d\d", word) for word, _ in short)


def _days(cores: list[str], order: str | None) -> list[date | None]:
    compact = [core for core in cores if re.fullmatch(r"\d{7,8}", core)]
    year_first = all(re.fullmatch(rf"{_YEAR}[01]\d[0-3]\d", core) for core in compact)
    spelled = [_as_date(core, year_first) for core in cores]
    # The date reader is slow to start, and a date has a day and a year.
    if not any(re.search(r"\d\D+\d.*\d", text) and not re.fullmatch(r"\d+\W\d+", text) for text in spelled):
        return [None] * len(cores)
    words = texts(spelled).combine_chunks()
    order = order or proved_order(words)
    if order is None:
        # Periods start on the first of a month, which settles 01/04/2020.
        order = "mdy" if all(day.day == 1 for day in _dates(words, "mdy") if day) else "dmy"
    return _dates(words, order)


def _dates(words: object, order: str) -> list[date | None]:
    days = parse_dates(words, order).astype("datetime64[D]").tolist()
    return [day if isinstance(day, date) and 1900 <= day.year <= 2100 else None for day in days]


def _as_date(core: str, year_first: bool) -> str:
    """A day count or a date without separators, in a form that the date reader knows."""
    if re.fullmatch(r"\d{5}", core) and int(core) in DAY_COUNTS:
        return str(DAY_ZERO + timedelta(int(core)))
    if re.fullmatch(r"\d{7,8}", core):
        digits = core.zfill(8)
        if year_first:
            return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
        return f"{digits[:2]}/{digits[2:4]}/{digits[4:]}"
    # 2025 Dec is a month, whatever the date reader would make of it.
    return "" if any(form.fullmatch(core) for form in _NAMED_MONTH) else core


def _month_of(day: date) -> Period:
    return Period(day.year * 12 + day.month - 1, 1)


def _numbered(cores: list[str]) -> list[Period | None]:
    """A year with a bare number, such as 202503 or 2025.3. The column shows whether that counts months or quarters."""
    by_form = [[form.fullmatch(core) for core in cores] for form in _NUMBERED]
    matches = max(by_form, key=lambda column: sum(found is not None for found in column))
    found = [match for match in matches if match]
    years = [full_year(int(match["year"])) for match in found]
    parts = [match["part"] for match in found]
    is_decimal = bool(found) and all(match["mark"] in (".", ",") and match.start("year") == 0 for match in found)
    if is_decimal and set(parts) <= {"25", "5", "50", "75"}:
        return _fractions_of_years(cores, 3 if {"25", "75"} & set(parts) else 6)
    if is_decimal and any(part.startswith("0") for part in parts):
        # As a number, October 2025 has lost the last digit of 2025.10.
        parts = [part.ljust(2, "0") for part in parts]
    numbers = [int(part) for part in parts]
    length = _part_length(found, years, numbers)
    # With no leading zeros either, nothing tells that October from January.
    unclear = is_decimal and "1" in parts and "11" in parts and "10" not in parts
    periods = {
        match.string: Period(year * 12 + (number - 1) * length, length)
        for match, year, number in zip(found, years, numbers, strict=True)
        if 1 <= number <= 12 // length and not (unclear and number == 1)
    }
    return [periods.get(core) for core in cores]


def _part_length(found: list[re.Match[str]], years: list[int], numbers: list[int]) -> int:
    """Numbers that run to 4, or 2, and start again with the next year count quarters, or half years."""
    padded = [match for match in found if len(match["part"]) > 1]
    if any(match["mark"] for match in padded):
        return 1
    pairs = set(zip(years, numbers, strict=True))
    most = max(numbers, default=0)
    starts_again = any(number == most and (year + 1, 1) in pairs for year, number in pairs)
    if starts_again and most == 4 and (not padded or set(numbers) == {1, 2, 3, 4}):
        return 3
    if starts_again and most == 2 and not padded:
        return 6
    # 20254 and 2025.4 are how quarters are written as numbers.
    as_numbers = all(match["mark"] in ("", ".", ",") and match.start("year") == 0 for match in found)
    return 3 if as_numbers and most <= 4 and not padded else 1


def _fractions_of_years(cores: list[str], length: int) -> list[Period | None]:
    """2025.25 is the quarter that begins a quarter of the way through 2025."""
    return [
        Period(float(core.replace(",", ".")) * 12, length)
        if re.fullmatch(rf"{_YEAR}(?:[.,](?:25|50?|75))?", core)
        else None
        for core in cores
    ]


def _spelled_out(core: str, order: str | None) -> Period | None:
    """The spellings that mean the same in any column."""
    if re.fullmatch(_YEAR, core):
        return Period(int(core) * 12, 12)
    if re.fullmatch(r"\d{1,3}", core):
        return Period(int(core))
    for form in _LETTERED:
        if found := form.fullmatch(core):
            length = _UNIT_MONTHS[found["unit"][0]]
            month = (int(found["part"]) - 1) * length
            return Period(full_year(int(found["year"])) * 12 + month, length) if 0 <= month < 12 else None
    for form in _NAMED_MONTH:
        if found := form.fullmatch(core):
            last = _month_number(found["month"])
            first = _month_number(found["first"] or found["month"])
            if first and last:
                length = (last - first) % 12 + 1
                return Period(full_year(int(found["year"])) * 12 + last - length, length)
    return _span(core, order)


def _month_number(word: str) -> int | None:
    return next((number for number, name in enumerate(MONTH_NAMES, 1) if name.startswith(word)), None)


def _span(core: str, order: str | None) -> Period | None:
    """Jul 2024 - Jun 2025, or the like in dates."""
    ends = re.split(r" (?:-|to) ", core)
    if len(ends) != 2:
        return None
    first, last = parse_periods(ends, order=order)
    if first and last and first.length == last.length == 1 and last.end - first.start in (1, 3, 6, 12):
        return Period(first.start, int(last.end - first.start))
    return None


def _with_prior(words: list[str], periods: list[Period | None]) -> list[Period | None]:
    """A row named Before 2015, or named Prior above 2015, stands in the place of 2014."""
    known = [period for period in periods if period]
    step = origin_length(known) or 1
    earliest = min(known, key=lambda period: period.start, default=None)
    placed = []
    for word, period in zip(words, periods, strict=True):
        following = None
        if _PRIOR.fullmatch(word):
            following = earliest
        elif _BEFORE.match(word):
            following = period
        placed.append(replace(following, start=following.start - step) if following else period)
    return placed
