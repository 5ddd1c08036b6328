"""The cells of a worksheet or text file, before anything is made of them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Array, looked_up, smallest
from engine.core.errors import InputError
from engine.core.results import Note

# Stands in a formula cell that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"
ERROR_CELL = r"^#(N/A|NV|[A-Z/0]+[!?])$"
MOST_COLUMNS = 5_000
ID_SAMPLE = 5_000
# Arrow's plain strings have 32-bit offsets.
MOST_STRING_BYTES = 2e9
# From here up a whole number has more digits than Excel keeps.
LONG_NUMBER = 1e15
DAY_ZERO = np.datetime64("1899-12-30")


def matches(words: Any, pattern: str) -> Array:
    """Which of some Arrow texts match a pattern, in any case."""
    found = pc.match_substring_regex(words, pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def _whole(values: Any) -> Any:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def number_label(value: float) -> str:
    """A number as Excel would show it in a wide cell."""
    return f"{value:.0f}" if LONG_NUMBER <= abs(value) < 1e21 else f"{value:.15g}"


@dataclass(frozen=True)
class Cells:
    """One column: each row's position among the texts, and any numbers stored as numbers."""

    words: Any
    codes: Array
    numbers: Array | None = None
    in_order: bool = False

    @classmethod
    def of(cls, texts: Any, numbers: Array | None = None) -> "Cells":
        if len(texts) > 2 * ID_SAMPLE and len(pc.unique(texts[:ID_SAMPLE])) > 0.95 * ID_SAMPLE:
            # Looking for repeats among ids takes ten times as long as in any other column, and finds few.
            words = texts
            codes = np.arange(len(texts), dtype=np.int32)
        else:
            coded = _whole(pc.dictionary_encode(texts))
            words = coded.dictionary
            codes = coded.indices.to_numpy()
        return cls(pc.utf8_trim_whitespace(_whole(words)), smallest(codes, len(words)), numbers, in_order=True)

    @classmethod
    def blank(cls, rows: int) -> "Cells":
        return cls(pa.array([""]), np.zeros(rows, np.uint8))

    @classmethod
    def joined(cls, parts: list["Cells"]) -> "Cells":
        """Blocks of text, one under another."""
        if len(parts) < 2:
            return parts[0] if parts else cls.blank(0)
        words = pa.chunked_array([part.words for part in parts])
        rows = sum(len(part.codes) for part in parts)
        if len(words) == rows:
            if words.nbytes > MOST_STRING_BYTES:
                words = words.cast(pa.large_string())
            return cls(_whole(words), np.arange(rows, dtype=np.int32), in_order=True)
        coded = _whole(pc.dictionary_encode(words))
        joint_codes = smallest(coded.indices.to_numpy(), len(coded.dictionary))
        by_part = np.split(joint_codes, np.cumsum([len(part.words) for part in parts[:-1]]))
        codes = np.concatenate([recoding.take(part.codes) for recoding, part in zip(by_part, parts, strict=True)])
        return cls(coded.dictionary, codes, in_order=True)

    def with_rows(self, rows: list[int], written: list[str]) -> "Cells":
        """With more texts put in, so that they stand at `rows`."""
        more = Cells.of(pa.array(written, self.words.type))
        known = pc.index_in(self.words, more.words).fill_null(-1).to_numpy()
        homes = np.full(len(more.words), -1)
        homes[known[known >= 0]] = np.flatnonzero(known >= 0)
        words = pa.concat_arrays([self.words, more.words.filter(homes < 0)])
        homes[homes < 0] = np.arange(len(self.words), len(words))
        places = np.array(rows) - np.arange(len(rows))
        return Cells(words, np.insert(smallest(self.codes, len(words)), places, homes[more.codes]))

    def filled(self) -> Array:
        """Which rows are not blank."""
        blanks = np.flatnonzero(pc.binary_length(self.words).to_numpy() == 0)
        written = ~np.isin(self.codes, blanks) if len(blanks) > 1 else self.codes != int(blanks.max(initial=-1))
        return np.asarray(written if self.numbers is None else written | ~np.isnan(self.numbers))

    def at(self, row: int) -> float | str:
        if self.numbers is not None and not np.isnan(self.numbers[row]):
            return float(self.numbers[row])
        return str(self.words[self.codes[row]].as_py())

    def text_at(self, row: int) -> str:
        value = self.at(row)
        return value if isinstance(value, str) else number_label(value)

    def all_text(self) -> list[str]:
        words = self.words.to_pylist()
        numbers = np.full(len(self.codes), np.nan) if self.numbers is None else self.numbers
        pairs = zip(self.codes.tolist(), numbers.tolist(), strict=True)
        return [words[code] if math.isnan(number) else number_label(number) for code, number in pairs]

    def take(self, rows: Array | slice) -> "Cells":
        """Some rows, with only the texts that they use."""
        codes = self.codes[rows]
        numbers = None if self.numbers is None else self.numbers[rows]
        # Texts are numbered as they first appear, so dropping a header mostly drops the first few.
        first = int(codes.min()) if len(codes) else -1
        if self.in_order and isinstance(rows, slice) and first == len(np.unique(self.codes[: rows.start])):
            return Cells(self.words[first : int(codes.max()) + 1], codes - first, numbers, in_order=True)
        used = np.zeros(len(self.words), bool)
        used[codes] = True
        renumbered = smallest(np.maximum(np.cumsum(used, dtype=np.int32) - 1, 0), len(used))
        return Cells(self.words.filter(used), looked_up(renumbered, codes), numbers)


@dataclass(frozen=True)
class Span:
    """A rectangle of cells, with its last row and column. They count from 0."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, block: str) -> "Span":
        corners = re.fullmatch(r"([A-Z]+)([1-9]\d*):([A-Z]+)([1-9]\d*)", block.replace("$", "").upper())
        if not corners:
            raise InputError(f"'{block}' is not a range of cells. Write the block like C5:M15.", "block")
        return cls(
            top=int(corners[2]) - 1,
            left=column_position(corners[1]),
            bottom=int(corners[4]) - 1,
            right=column_position(corners[3]),
        )


def spans_within(spans: Iterable[Span], area: Span) -> tuple[Span, ...]:
    """Those that start in an area, cut off at its edges and counted from its corner."""
    return tuple(
        Span(
            top=span.top - area.top,
            left=span.left - area.left,
            bottom=min(span.bottom, area.bottom) - area.top,
            right=min(span.right, area.right) - area.left,
        )
        for span in spans
        if area.top <= span.top <= area.bottom and area.left <= span.left <= area.right
    )


@dataclass(frozen=True)
class Sheet:
    """A worksheet, a block of one, or a whole text file."""

    name: str
    columns: list[Cells]
    separator: str | None = None
    encoding: str | None = None
    # Its first row is a header, and all the rest is data.
    is_typed: bool = False
    siblings: tuple[str, ...] = ()
    top: int = 0
    left: int = 0
    # Only the first cell of each holds its value.
    merges: tuple[Span, ...] = ()
    # These count from the corner of the whole sheet, not of a block.
    hidden_rows: tuple[int, ...] = ()
    hidden_columns: tuple[int, ...] = ()
    # The date that the workbook counts its days from.
    day_zero: np.datetime64 = DAY_ZERO
    notes: tuple[Note, ...] = ()

    @property
    def height(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    def row(self, row: int) -> list[str]:
        return [cells.text_at(row) for cells in self.columns]

    def address(self, row: int, position: int) -> str:
        """A cell's name on the whole sheet, such as C5."""
        return f"{column_letters(self.left + position)}{self.top + row + 1}"

    def range_of(self, span: Span) -> str:
        return f"{self.address(span.top, span.left)}:{self.address(span.bottom, span.right)}"

    def within(self, block: str) -> "Sheet":
        """The cells of a block such as C5:M15."""
        area = Span.of(block)
        area = replace(area, bottom=min(area.bottom, self.height - 1), right=min(area.right, len(self.columns) - 1))
        rows = slice(area.top, area.bottom + 1)
        columns = [cells.take(rows) for cells in self.columns[area.left : area.right + 1]]
        return replace(self, columns=columns, top=area.top, left=area.left, merges=spans_within(self.merges, area))


def column_letters(position: int) -> str:
    """0 is A, and 26 is AA."""
    before, last = divmod(position, 26)
    letter = chr(ord("A") + last)
    return column_letters(before - 1) + letter if before else letter


def column_position(letters: str) -> int:
    """A is 0, and AA is 26."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def texts(values: list[str]) -> Any:
    """As Arrow holds them."""
    return pa.chunked_array([values], pa.string())
