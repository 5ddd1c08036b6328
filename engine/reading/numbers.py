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
_CURRENCY = r"[$€£¥₹]|\b(?:EUR|USD|GBP|CHF|SEK|NOK|DKK|CAD|AUD|kr\.?)(?:\b|$)"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(({grouping}|{_GAP})\d{{3}})+|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}}"
    return rf"^-?(({whole})({decimal}\d*)?|{decimal}\d+)(e[+-]?\d+)?$"


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}


def _also(known: Array, words: Any, pattern: str) -> Array:
    if known.all():
        return known
    found = known.copy()
    found[~known] = matches(words.filter(~known), pattern)
    return found


@dataclass(frozen=True)
class Spelling:
    """Some distinct texts, and which of them are numbers under each decimal mark."""

    bare: Any
    percent: Array
    fits: dict[str, Array]
    missing: Array
    # Texts of nothing but digits, which need no closer look.
    digits: Array
    plain: bool

    @classmethod
    def of(cls, words: Any) -> "Spelling":
        digits = pc.ascii_is_decimal(words).to_numpy(zero_copy_only=False)
        plain = _also(digits, words, _PLAIN)
        if plain.all():
            none = np.zeros(len(words), bool)
            fits = {".": plain, ",": _also(digits, words, _PATTERNS[","])}
            return cls(bare=words, percent=none, fits=fits, missing=none, digits=digits, plain=True)
        bare = pc.utf8_normalize(words, "NFKC")
        for pattern, replacement in (
            (rf"{_GAP}*(?:{_CURRENCY}|%){_GAP}*", ""),
            (r"\x{2212}", "-"),
            (r"^\+", ""),
            (r"^\( *(.*\d) *\)$|^([\d.,]+)-$", r"-\1\2"),
        ):
            bare = pc.replace_substring_regex(bare, pattern, replacement)
        fits = {mark: matches(bare, pattern) for mark, pattern in _PATTERNS.items()}
        missing = matches(words, f"{MISSING}|{ERROR_CELL}")
        return cls(bare=bare, percent=matches(words, "%"), fits=fits, missing=missing, digits=digits, plain=False)

    def mark(self) -> str | None:
        """The decimal mark that the texts themselves prove, if any."""
        point = self.fits["."]
        comma = self.fits[","]
        only_point = int((point & ~comma).sum())
        only_comma = int((comma & ~point).sum())
        if only_point or only_comma:
            return "." if only_point >= only_comma else ","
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
        if mark == "," or not self.plain:
            digits = pc.replace_substring_regex(digits, rf"{_GAP}|[{',' if mark == '.' else '.'}]", "")
            digits = pc.if_else(self.fits[mark], pc.replace_substring(digits, ",", "."), None)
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
