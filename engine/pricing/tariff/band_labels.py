"""Bands of a number as people write them, and the edges that a list of them comes to."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.reading.entries import USUAL, Notation, read_number

# Whether a band holds its end. In 25-30 that depends on how its neighbours are written.
End = Literal["in", "out", "unsaid"]

_NUMBER = r"-?(?:\d{1,3}(?: \d{3})+|\d*(?:[.,']\d+)+|\d+)(?:e[+-]?\d+|[km]\b)?"
_LOW = rf"(?P<low>{_NUMBER})"
_HIGH = rf"(?P<high>{_NUMBER})"
_UNITS = r"[£$€%]|(?<![a-z])(years?|yrs?|months?|old|aged?|cc|kw|km|hp|miles|eur|gbp|usd|chf)\b"
_SIGNS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "…": "..", "\N{EN DASH}": "-", "—": "-", "\N{MINUS SIGN}": "-"}
# Each form, and whether the band then holds its lower and its upper end.
_FORMS: tuple[tuple[str, End, End], ...] = (
    (rf"(<|under|below|less than) ?{_HIGH}", "out", "out"),
    (rf"(<=|at most|up to and including) ?{_HIGH}", "out", "in"),
    (rf"{_HIGH} (or|and|&) (less|under|below|younger|fewer|lower)", "out", "in"),
    (rf"(up to|to) {_HIGH}", "out", "unsaid"),
    (rf"(>|over|above|more than) ?{_LOW}", "out", "out"),
    (rf"(>=|at least|from) ?{_LOW}", "in", "out"),
    (rf"{_LOW} ?(\+|-|plus|(or|and|&) (more|over|above|older|up|higher))", "in", "out"),
    (rf"(from |>= ?)?{_LOW} ?(to|-|and|,)? ?(<|under|below) ?{_HIGH}", "in", "out"),
    (rf"(>|over|above) ?{_LOW} ?(to|-|and|,)? ?(<=|up to)? ?(?<![\d.,]){_HIGH}", "out", "in"),
    (rf"{_LOW} ?<= ?[a-z ]+ ?< ?{_HIGH}", "in", "out"),
    (rf"{_LOW} ?< ?[a-z ]+ ?<= ?{_HIGH}", "out", "in"),
    (rf"(from )?{_LOW} ?(to|-|\.\.) ?{_HIGH}", "unsaid", "unsaid"),
    (r"all|any", "out", "out"),
)
_INTERVAL = re.compile(rf"([\[(\]]) ?(-inf|{_NUMBER}) ?[,;] ?(\+?inf|{_NUMBER}) ?([\])\[])")


@dataclass(frozen=True)
class Band:
    """A range of a number. A single value is one whose ends meet."""

    low: float
    high: float
    low_end: End
    high_end: End

    @property
    def is_value(self) -> bool:
        """Whether it is a single value."""
        return self.low == self.high


def band_of(label: str, notation: Notation = USUAL) -> Band | None:
    """The range that a label such as `< 25`, `25 to < 30`, `25-29`, `(25, 30]` or `60+` stands for, if any."""
    text = label.casefold()
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    text = " ".join(re.sub(_UNITS, " ", text).split())
    try:
        return _band(text, notation)
    except InputError:
        return None


def _band(text: str, notation: Notation) -> Band | None:
    def number(written: str) -> float:
        # A plain number is much the commonest, and the quickest to read.
        if "inf" in written or re.fullmatch(r"-?\d+(\.\d{1,2}|\.\d{4,})?", written):
            return float(written)
        return read_number(written, notation)

    if re.fullmatch(_NUMBER, text):
        return Band(number(text), number(text), "in", "in")
    if interval := _INTERVAL.fullmatch(text):
        opening, low, high, closing = interval.groups()
        return Band(number(low), number(high), "in" if opening == "[" else "out", "in" if closing == "]" else "out")
    for form, low_end, high_end in _FORMS:
        if found := re.fullmatch(form, text):
            ends = found.groupdict()
            return Band(number(ends.get("low", "-inf")), number(ends.get("high", "inf")), low_end, high_end)
    return None


@dataclass(frozen=True)
class Written:
    """A band, with its label and its cell for messages."""

    band: Band
    label: str
    cell: str

    def __str__(self) -> str:
        return f"'{self.label}' ({self.cell})"


def edges_between(name: str, bands: Sequence[Written], values: Array) -> list[float]:
    """Where each of some ordered bands but the first begins. None of the book's `values` may lie between two.

    Bands that share every end, as 20-30 and 30-40 do, hold their lower end, unless a band such as `<= 20` or `> 40`
    shows otherwise.
    """
    for written in bands:
        if written.band.low > written.band.high:
            raise InputError(f"The band {written} of {name} ends before it begins. Correct it.")
    pairs = list(pairwise(bands))
    all_share_ends = all(below.band.high == above.band.low for below, above in pairs)
    hold_upper_ends = any(below.band.high_end == "in" or above.band.low_end == "out" for below, above in pairs)
    is_whole = len(values) > 0 and bool((values == np.round(values)).all())

    edges = []
    for below, above in pairs:
        high = below.band.high
        low = above.band.low
        holds_high = below.band.high_end != "out"
        holds_low = above.band.low_end != "out"
        if all_share_ends and below.band.high_end == "unsaid":
            holds_high = hold_upper_ends
        if all_share_ends and above.band.low_end == "unsaid":
            holds_low = not holds_high
        if high > low or (high == low and holds_high and holds_low):
            raise InputError(f"The bands {below} and {above} of {name} overlap. Correct one of them.")
        edge = low if holds_low else _just_above(low, is_whole)
        # 25-29 runs up to 30, as an age last birthday does.
        follows_on = holds_high and holds_low and low - high <= _last_place(high, low) * (1 + 1e-9)
        left_out = values[((values > high) if holds_high else (values >= high)) & (values < edge)]
        if len(left_out) and not follows_on:
            raise InputError(
                f"There is a gap between {below} and {above} of {name}, and the book has "
                f"{_listed(left_out)}. Widen one of them, or add a row."
            )
        edges.append(edge)
    return edges


def beyond_ends(bands: Sequence[Band], values: Array) -> Array:
    """Which values lie outside the lowest and highest bands. 60-64 runs up to 65, as an age last birthday does."""
    last = max(bands, key=lambda band: (band.high, band.low))
    top = last.high
    if last.high_end != "out" and math.isfinite(top):
        top += _last_place(top)
    return np.asarray((values < min(band.low for band in bands)) | (values >= top))


def _listed(values: Array) -> str:
    return listing((f"{value:.10g}" for value in values), 3)


def _just_above(end: float, is_whole: bool) -> float:
    """The next whole number, or the least that a label's ten digits can show."""
    if is_whole:
        return math.floor(end) + 1.0
    return float(f"{end + 10.0 ** (math.floor(math.log10(abs(end) or 1)) - 8):.10g}")


def _last_place(*ends: float) -> float:
    """1 for whole numbers, 0.1 for those with one decimal, and so on."""
    return 10.0 ** -max(len(f"{end:.8f}".rstrip("0").partition(".")[2]) for end in ends)
