"""One entry in a cell or a form, as people write it: 25%, 1,250, 1 250,5, (300), 1.2m, 31/12/2026."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from engine.core.errors import InputError
from engine.core.results import Cell, Input, Kind
from engine.reading.dates import parse_dates, proved_order
from engine.reading.numbers import Spelling

MULTIPLES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_MULTIPLE = re.compile(r"(?<=\d) ?(k|mn?|bn?)\b", re.IGNORECASE)
# A share with no % sign is a fraction below 1, and a percentage from this size. Between the two it could be either.
SURELY_PERCENT = 2
LONGEST_QUOTED = 30
Scale = Literal["fractions", "percentages", "mixed"]


@dataclass(frozen=True)
class Notation:
    """How the user writes. It settles only what the entry itself leaves open, such as 1,250 or 03/04/2026."""

    thousands: str = ","
    decimal: str = "."
    date_order: Literal["dmy", "mdy"] = "dmy"


USUAL = Notation()


def read_entry(text: str, kind: Kind, notation: Notation = USUAL, scale: Scale | None = None) -> Cell:
    """The value of an entry, or None if it is blank. An InputError says what to type instead.

    `scale` is what `scale_of` makes of the shares that were pasted along with this one.
    """
    text = text.strip()
    if not text:
        return None
    if kind == "text":
        # As in Excel, an apostrophe in front only says that text follows.
        return text.removeprefix("'")
    if kind == "date":
        return read_date(text, notation)
    if kind == "share":
        return read_share(text, notation, scale)
    return read_number(text, notation)


def read_number(text: str, notation: Notation = USUAL) -> float:
    """With any thousands marks, currency, % sign, brackets for a negative, and k, m or bn."""
    number = _number(text, notation)
    if number is None:
        example = f"1{notation.thousands}250{notation.decimal}5"
        raise InputError(f"{_quoted(text)} is not a number. Type one such as {example}, (300) or 2m.")
    return number


def read_share(text: str, notation: Notation = USUAL, scale: Scale | None = None) -> float:
    """As a fraction: 65%, 65 and 0.65 are all the same."""
    number = None if _MULTIPLE.search(text) else _number(text, notation)
    if number is None:
        raise InputError(f"{_quoted(text)} is not a percentage. Type one such as 65%.")
    if "%" in text or number == 0:
        return number
    scale = scale or _scale_of_size(abs(number))
    if scale == "fractions":
        return number
    if scale == "percentages":
        return _tidy(number / 100)
    readings = f"{number:g}% or {100 * number:g}%".replace(".", notation.decimal)
    raise InputError(f"{_quoted(text)} could mean {readings}. Write it with the % sign.")


def scale_of(shares: Iterable[str], notation: Notation = USUAL) -> Scale | None:
    """How a block of shares is written, where those without a % sign show it. All are then read alike."""
    numbers = [_number(text, notation) for text in shares if "%" not in text]
    scales = {_scale_of_size(abs(number)) for number in numbers if number} - {None}
    if len(scales) > 1:
        return "mixed"
    return next(iter(scales), None)


def read_date(text: str, notation: Notation = USUAL) -> str:
    """As 2026-12-31."""
    words = pa.array([text.strip()])
    (date,) = parse_dates(words, proved_order(words) or notation.date_order)
    if np.isnat(date):
        example = "31/12/2026" if notation.date_order == "dmy" else "12/31/2026"
        raise InputError(f"{_quoted(text)} is not a date. Type one such as {example} or 31 Dec 2026.")
    return str(date)


def as_entry(value: Cell, kind: Kind, notation: Notation = USUAL) -> str:
    """A value in full, written so that `read_entry` gives it back."""
    if value is None:
        return ""
    if isinstance(value, str):
        return f"'{value}" if value.startswith("'") else value
    written = f"{100 * value:.15g}%" if kind == "share" else f"{value:.15g}"
    return written.replace(".", notation.decimal)


def check_limits(value: Cell, field: Input, kind: Kind, notation: Notation = USUAL) -> None:
    """Refuse a number that the input does not allow."""
    if value is None or isinstance(value, str):
        return
    if field.above is not None and value <= field.above:
        rule = f"above {as_entry(field.above, kind, notation)}"
    elif field.at_least is not None and value < field.at_least:
        rule = f"at least {as_entry(field.at_least, kind, notation)}"
    elif field.at_most is not None and value > field.at_most:
        rule = f"at most {as_entry(field.at_most, kind, notation)}"
    else:
        return
    raise InputError(f"It must be {rule}, and {as_entry(value, kind, notation)} is not.")


def _number(text: str, notation: Notation) -> float | None:
    multiple = _MULTIPLE.search(text)
    if multiple and "%" in text:
        return None
    spelling = Spelling.of(pa.array([_MULTIPLE.sub("", text.strip(), count=1)]))
    marks = [mark for mark, fits in spelling.fits.items() if fits[0]]
    if not marks:
        return None
    if len(marks) > 1:
        # In 1,250 or 1.250 the mark is a decimal one, unless it is the user's own mark for thousands.
        written = "," if "," in text else "."
        marks = [mark for mark in marks if mark != written] if written == notation.thousands else [written]
    number = float(spelling.values(marks[0])[0])
    if multiple:
        number *= MULTIPLES[multiple[1].lower()]
    if not math.isfinite(number):
        return None
    return _tidy(number) if multiple or "%" in text else number


def _scale_of_size(size: float) -> Scale | None:
    if size < 1:
        return "fractions"
    return "percentages" if size >= SURELY_PERCENT else None


def _tidy(number: float) -> float:
    """Without the last-digit error of scaling: 1.1m is 1,100,000 exactly."""
    return float(f"{number:.15g}")


def _quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= LONGEST_QUOTED else f"'{text[:LONGEST_QUOTED]}…'"
