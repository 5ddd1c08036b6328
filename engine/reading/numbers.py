"""Numbers as people write them. The decimal mark is decided for a column or a file, never for a cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Array
from engine.reading.sheet import ERROR_CELL, matches

DASH = r"^[$€£]? ?[-\x{2013}\x{2014}]+ ?€?$"
MISSING = r"^(|na|n/a|n\.a\.?|nan|null|none|missing|\\N|\.|\?)$|" + DASH
# Thousands as accountants write them in a heading, which would otherwise read as the number 0.
THOUSANDS = r"^\(?(in )?([$€£¥₹]|[a-z]{3})? ?['\x{2019}]?000['\x{2019}]?s?\)?$"
_PLAIN = r"^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_GAP = r"[ '\x{2019}]"
_CURRENCY_CODES = "EUR|USD|GBP|CHF|SEK|NOK|DKK|CAD|AUD"
_CURRENCY = rf"[$€£¥₹]|\b(?:{_CURRENCY_CODES}|kr\.?)(?:\b|$)"
# A point that three digits follow may group thousands instead.
_PLAIN_DECIMAL = r"^-?\d*\.(\d\d?|\d{4,})$"
# A number starts with no letter but a currency's.
_MAY_BE_NUMBER = rf"^([^a-z]|{_CURRENCY_CODES}|kr)"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(({grouping}|{_GAP})\d{{3}})+|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}}"
    return rf"^-?(({whole})({decimal}\d*)?|{decimal}\d+)(e[+-]?\d+)?$"


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}


def _matches_among(among: Array, words: Any, pattern: str) -> Array:
    """Only the flagged words are looked at."""
    found = np.zeros(len(words), bool)
    if among.any():
        found[among] = matches(words if among.all() else words.filter(among), pattern)
    return found


def _without_signs(words: Any) -> Any:
    """Currencies and percent signs are dropped, and each way to write a negative amount becomes a leading hyphen."""
    bare = pc.utf8_normalize(words, "NFKC")
    for pattern, replacement in (
        (rf"{_GAP}*(?:{_CURRENCY}|%){_GAP}*", ""),
        (r"\x{2212}", "-"),
        (r"^\+", ""),
        (r"^\( *(.*\d) *\)$|^([\d.,]+)-$", r"-\1\2"),
    ):
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    return bare


@dataclass(frozen=True)
class Spelling:
    """Some distinct texts, and which of them are numbers under each decimal mark."""

    bare: Any
    percent: Array
    fits: dict[str, Array]
    missing: Array
    # Texts of nothing but digits, which need no closer look.
    digits: Array
    # Those written as a program writes a number.
    plain: Array

    @classmethod
    def of(cls, words: Any) -> "Spelling":
        """Each test is put only to the texts that the quicker ones before it have left open."""
        if isinstance(words, pa.ChunkedArray):
            words = words.combine_chunks()
        digits = pc.ascii_is_decimal(words).to_numpy(zero_copy_only=False)
        settled = digits | _matches_among(~digits, words, _PLAIN_DECIMAL)
        unsettled = _matches_among(~settled, words, _MAY_BE_NUMBER)
        plain = settled | _matches_among(unsettled, words, _PLAIN)
        signed = unsettled & ~plain
        bare = words
        if signed.any():
            bare = pc.replace_with_mask(words, signed, _without_signs(words.filter(signed)))
        return cls(
            bare=bare,
            percent=_matches_among(signed, words, "%"),
            fits={
                ".": plain | _matches_among(signed, bare, _PATTERNS["."]),
                ",": digits | _matches_among(unsettled, bare, _PATTERNS[","]),
            },
            missing=_matches_among(~plain, words, f"{MISSING}|{ERROR_CELL}"),
            digits=digits,
            plain=plain,
        )

    def mark(self) -> str | None:
        """The decimal mark that the texts themselves prove, if any."""
        point = self.fits["."]
        comma = self.fits[","]
        only_point = np.count_nonzero(point & ~comma)
        only_comma = np.count_nonzero(comma & ~point)
        if only_point or only_comma:
            return "." if only_point >= only_comma else ","
        if self.digits.all():
            return None
        # A fixed format writes 950.000 and a free one writes 1.25 now and then. With neither, it groups.
        doubtful = self.doubtful()
        if len(doubtful) >= 20 and (point & matches(self.bare, r"^-?[1-9]\d{0,2}$")).any():
            return "." if "," in doubtful[0].as_py() else ","
        return None

    def doubtful(self) -> Any:
        """The texts, such as 1.234, that are different numbers under the two marks."""
        either = self.bare.filter(self.fits["."] & self.fits[","] & ~self.digits)
        return either.filter(matches(either, "[.,]"))

    def values(self, mark: str) -> Array:
        """Each text's number under a decimal mark, or NaN."""
        digits = self.bare
        fits = self.fits[mark]
        if (fits & ~(self.plain if mark == "." else self.digits)).any():
            digits = pc.replace_substring_regex(digits, rf"{_GAP}|[{',' if mark == '.' else '.'}]", "")
            digits = pc.replace_substring(digits, ",", ".")
        if not fits.all():
            digits = pc.if_else(fits, digits, None)
        values = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
        if self.percent.any():
            values = np.where(self.percent, values / 100, values)
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else np.asarray(values)


def is_number(row: list[str]) -> Array:
    """Which of some cells are numbers, under either decimal mark."""
    words = pa.array(row, pa.string())
    spelling = Spelling.of(words)
    return np.asarray((spelling.fits["."] | spelling.fits[","]) & ~matches(words, THOUSANDS))


def file_mark(spellings: list[Spelling], separator: str | None) -> str | None:
    """The mark for columns that prove none themselves."""
    proved = {spelling.mark() for spelling in spellings} - {None}
    if len(proved) == 1:
        return proved.pop()
    return "." if separator == "," else None
