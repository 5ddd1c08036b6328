"""The cells of a worksheet or text file, before anything is made of them."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.errors import InputError

# Stands in a formula cell that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"
ERROR_CELL = r"^#(N/A|NV|[A-Z/0]+[!?])$"
MOST_COLUMNS = 5_000
ID_SAMPLE = 20_000


def matches(words: Any, pattern: str) -> Array:
    found = pc.match_substring_regex(words, pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def number_label(value: float) -> str:
    return f"{value:.15g}"


@dataclass(frozen=True)
class Cells:
    """One column: each row's position among the texts, and any numbers stored as numbers."""

    words: Any
    codes: Array
    numbers: Array | None = None
    in_order: bool = False

    @classmethod
    def of(cls, texts: Any, numbers: Array | None = None) -> "Cells":
        if len(texts) > 2 * ID_SAMPLE and len(pc.unique(texts[:ID_SAMPLE])) == ID_SAMPLE:
            # Looking for repeats among ids takes ten times as long as in any other column, and finds few.
            words = pc.utf8_trim_whitespace(texts.combine_chunks())
            return cls(words, np.arange(len(texts), dtype=np.int32), numbers, in_order=True)
        coded = pc.dictionary_encode(texts).combine_chunks()
        return cls(pc.utf8_trim_whitespace(coded.dictionary), coded.indices.to_numpy(), numbers, in_order=True)

    def filled(self) -> Array:
        blanks = np.flatnonzero(pc.binary_length(self.words).to_numpy() == 0)
        written = ~np.isin(self.codes, blanks) if len(blanks) > 1 else self.codes != blanks.max(initial=-1)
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
        codes = self.codes[rows]
        numbers = None if self.numbers is None else self.numbers[rows]
        # Texts are numbered as they first appear, so dropping a header mostly drops the first few.
        first = int(codes.min(initial=len(self.words)))
        if self.in_order and isinstance(rows, slice) and first == self.codes[: rows.start].max(initial=-1) + 1:
            return Cells(self.words[first : codes.max(initial=-1) + 1], codes - first, numbers, in_order=True)
        used = np.zeros(len(self.words), bool)
        used[codes] = True
        return Cells(self.words.filter(used), (np.cumsum(used, dtype=np.int32) - 1).take(codes), numbers)


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: list[Cells]
    separator: str | None = None
    encoding: str | None = None
    # Its first row is a header, and all the rest is data.
    is_typed: bool = False
    siblings: tuple[str, ...] = ()
    top: int = 0
    left: int = 0

    @property
    def height(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    def row(self, row: int) -> list[str]:
        return [cells.text_at(row) for cells in self.columns]

    def address(self, row: int, position: int) -> str:
        return f"{column_letters(self.left + position)}{self.top + row + 1}"

    def within(self, block: str) -> "Sheet":
        corners = re.fullmatch(r"([A-Z]+)([1-9]\d*):([A-Z]+)([1-9]\d*)", block.replace("$", "").upper())
        if not corners:
            raise InputError(f"'{block}' is not a range of cells. Write the block like C5:M15.", "block")
        left, right = column_position(corners[1]), column_position(corners[3])
        top, bottom = int(corners[2]) - 1, int(corners[4])
        columns = [cells.take(slice(top, bottom)) for cells in self.columns[left : right + 1]]
        return replace(self, columns=columns, top=top, left=left)


def column_letters(position: int) -> str:
    before, last = divmod(position, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def column_position(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def texts(values: list[str]) -> Any:
    return pa.chunked_array([values], pa.string())
