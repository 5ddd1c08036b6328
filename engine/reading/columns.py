"""Deciding whether a column of cells holds numbers, dates or text, and reading it so."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Array, looked_up, tally
from engine.core.errors import InputError, counted, listing
from engine.core.results import Note, info, warning
from engine.reading.dates import numbers_as_dates, parse_dates, proved_order
from engine.reading.names import is_amount, is_count, is_id, says
from engine.reading.numbers import DASH, Spelling
from engine.reading.sheet import DAY_ZERO, ERROR_CELL, LONG_NUMBER, UNCALCULATED, Cells, matches, number_label

# With more distinct numbers than this, a column with some text in it is faulty, not a set of codes.
MOST_CODES = 20
SHORT_CODE = 3
_NUMBER_IN_TEXT = re.compile(r"(\d+(?:\.\d+)?)")
_LONG_ID = r"^-?\d{16,}(\.0+)?$"
# How Excel writes to CSV a number of 12 digits or more: 1.23457E+11.
_SHORTENED_ID = r"^\d([.,]\d{1,5})?e\+?(1[1-9]|[23]\d)$|^\d[.,]\d+e\+?(1[6-9]|[23]\d)$"


@dataclass
class ColumnReader:
    """Reads one column, and gathers the notes and any doubt that arise."""

    name: str
    cells: Cells
    address: Callable[[int], str]
    day_zero: np.datetime64 = DAY_ZERO
    notes: list[Note] = field(default_factory=list)
    # Why the column is not the numbers or dates it resembles. It is raised only if the column is used so.
    doubt: str = ""
    # The import setting that would settle it.
    asks: str = ""

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self.cells.words)

    @cached_property
    def counts(self) -> Array:
        """Rows that hold each text."""
        return tally(self.cells.codes, None, len(self.cells.words))

    @cached_property
    def stored_numbers(self) -> Array:
        numbers = self.cells.numbers
        if numbers is None:
            return np.empty(0)
        blank = np.isnan(numbers)
        return numbers[~blank] if blank.any() else numbers

    def is_mostly(self, readable: Array, besides: int = 0) -> bool:
        """Whether the rows with a `readable` text, and `besides` more, are at least half of those filled."""
        if readable.all() or not (besides or readable.any()):
            return bool(readable.any())
        read = self.counts[readable].sum() + besides
        return bool(read > 0 and read >= self.counts[~readable & ~self.spelling.missing].sum())

    @cached_property
    def is_numeric(self) -> bool:
        return self.is_mostly(self.spelling.fits["."] | self.spelling.fits[","], len(self.stored_numbers))

    def read(self, wanted: str | None, mark: str | None, order: str | None, keep_apart: bool) -> Any:
        """As the `wanted` type, or else as what the cells hold. `mark` is the decimal mark, and `order` the dates'."""
        self._report_errors()
        if wanted is None and len(self.cells.words) < 2 and not self.cells.filled().any():
            return np.full(len(self.cells.codes), np.nan)
        values = None
        if wanted is None and self.is_numeric and self._holds_codes():
            self._check_ids()
        elif wanted == "number" or (wanted is None and self.is_numeric and not self._has_written_dates()):
            values = self._numbers(mark, insist=wanted is not None)
            if wanted is None and values is not None and self._is_named_as_date:
                values = self._dates_if_all_are(values)
        elif wanted in ("date", None):
            values = self._dates(order, insist=wanted is not None or self.is_numeric)
        if values is None and wanted in ("number", "date"):
            raise InputError(self.doubt, "types")
        return self._labels(keep_apart) if values is None else values

    def _holds_codes(self) -> bool:
        """Leading zeros and very long digit strings would not survive as numbers."""
        words = self.cells.words
        lengths = pc.binary_length(words).to_numpy()
        whole = self.spelling.digits & (lengths > 1)
        if whole.any() and (whole & pc.starts_with(words, "0").to_numpy(zero_copy_only=False)).any():
            return True
        if lengths.max(initial=0) > 15 and matches(words.filter(lengths > 15), _LONG_ID).any():
            return True
        return not is_amount(self.name) and (len(self._long_numbers) > 0 or bool(self._shortened_ids.any()))

    @cached_property
    def _long_numbers(self) -> Array:
        stored = self.stored_numbers
        if max(stored.max(initial=0), -stored.min(initial=0)) < LONG_NUMBER or (stored % 1).any():
            return np.empty(0)
        return np.abs(stored[np.abs(stored) >= LONG_NUMBER])

    @cached_property
    def _shortened_ids(self) -> Array:
        if self.spelling.digits.all() or not (is_id(self.name) or says(self.name, r"\b(no|nr|number)$")):
            return np.zeros(len(self.cells.words), bool)
        return matches(self.cells.words, _SHORTENED_ID)

    def _check_ids(self) -> None:
        """Ids that were rounded before they reached the file would match the wrong rows."""
        long = self._long_numbers
        # A float holds whole numbers up to 2^53, and Excel keeps 15 digits.
        if len(long) and (long.max() > 2**53 or not (long % 10).any()):
            example = number_label(long[0])
        elif self._shortened_ids.any():
            example = self._where(self._shortened_ids)
        else:
            return
        self.doubt = (
            f"Column '{self.name}' holds long numbers that lost their last digits before the file was saved: "
            f"{example}. Export the column again as text, or set its type to text if they are right."
        )

    @cached_property
    def _is_named_as_date(self) -> bool:
        is_running_total = says(self.name, r"(paid|incurred|reported|claims?|loss|losses|premium|earned|year) to date")
        return says(self.name, r"date\b|^(start|end|inception|expiry|effective)$") and not is_running_total

    def _has_written_dates(self) -> bool:
        """In a column of dates, most cells may have lost their format while a few have kept it."""
        return self._is_named_as_date and not np.isnat(parse_dates(self.cells.words, "dmy")).all()

    def _dates_if_all_are(self, numbers: Array) -> Array:
        dates = numbers_as_dates(numbers, self.day_zero)
        unread = np.isnat(dates)
        return numbers if unread.all() or (unread & ~np.isnan(numbers)).any() else dates.astype("datetime64[s]")

    def _dash_is_zero(self, values: Array) -> bool:
        """Accounting formats write no claim as a dash, and so never write 0."""
        claims = is_amount(self.name) or is_count(self.name)
        return claims and not (values == 0).any() and not (self.stored_numbers == 0).any()

    def _with_stand_ins(self, values: Array) -> Array:
        zeros = matches(self.cells.words, DASH) & self._dash_is_zero(values)
        spelt = self.spelling.missing & ~zeros & ~matches(self.cells.words, f"^$|{ERROR_CELL}")
        for words, meaning in ((zeros, "zero"), (spelt, "missing")):
            if words.any():
                self.notes.append(info(f"In column '{self.name}' these are read as {meaning}: {self._where(words)}."))
        return np.where(zeros, 0, values)

    def _where(self, among: Array) -> str:
        return self._cells_at(np.flatnonzero(among[self.cells.codes]))

    def _cells_at(self, rows: Array) -> str:
        shown = [f"{self.address(row)} ('{self.cells.text_at(row)[:40]}')" for row in rows[:5]]
        rest = f" and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
        return ", ".join(shown) + rest

    def _report_errors(self) -> None:
        if not self.spelling.missing.any():
            return
        errors = matches(self.cells.words, ERROR_CELL)
        if errors.any():
            cure = "Correct them in the file."
            if UNCALCULATED in self.cells.words.filter(errors).to_pylist():
                cure = "Formulas were saved without their results: open the file in Excel and save it again."
            text = f"Column '{self.name}' has error cells, read as missing: {self._where(errors)}. {cure}"
            self.notes.append(warning(text))

    def _numbers(self, mark: str | None, insist: bool) -> Array | None:
        spelling = self.spelling
        doubtful = spelling.doubtful() if mark is None else []
        if len(doubtful):
            self.doubt = (
                f"In column '{self.name}', {doubtful[0].as_py()} could have a decimal mark or a thousands "
                'mark. Set the decimal mark (`decimal = "."` or `","` under [data]).'
            )
            self.asks = "decimal"
            return None
        values = spelling.values(mark or ".")
        stray = np.isnan(values) & ~spelling.missing
        if stray.any():
            distinct = (~np.isnan(values)).sum() + len(np.unique(self.stored_numbers))
            either_mark = spelling.fits["."] | spelling.fits[","]
            fractions = (np.nan_to_num(values) % 1).any() or (self.stored_numbers % 1).any()
            if insist or distinct > MOST_CODES or fractions or either_mark[stray].any():
                self.doubt = (
                    f"Column '{self.name}' holds numbers, but not in {self._where(stray)}. Correct or "
                    "empty those cells, or mark the column as categories."
                )
            return None
        if spelling.missing.any():
            values = self._with_stand_ins(values)
        stored = self.cells.numbers
        if stored is None:
            return looked_up(compact(values), self.cells.codes)
        if np.isnan(values).all():
            return compact(stored)
        return compact(np.where(np.isnan(stored), values[self.cells.codes], stored))

    @cached_property
    def resembles_dates(self) -> bool:
        return self.is_mostly(matches(self.cells.words, r"\d.*[-/. a-z].*\d\d"))

    def _may_be_dates(self) -> bool:
        return self._is_named_as_date if self.is_numeric else self.resembles_dates

    @cached_property
    def order(self) -> str | None:
        """The order of day and month, if the dates prove one."""
        return proved_order(self.cells.words) if self._may_be_dates() else None

    def _dates(self, order: str | None, insist: bool) -> Array | None:
        if not insist and not self.resembles_dates:
            return None
        dates = parse_dates(self.cells.words, order or "dmy")
        read = ~np.isnat(dates)
        if not insist and not self.is_mostly(read):
            return None
        days = dates[self.cells.codes]
        written = ~self.spelling.missing[self.cells.codes]
        if self.spelling.digits.any():
            counts = numbers_as_dates(self.spelling.values("."), self.day_zero)
            days = np.where(np.isnat(days), counts[self.cells.codes], days)
        if self.cells.numbers is not None:
            days = np.where(np.isnat(days), numbers_as_dates(self.cells.numbers, self.day_zero), days)
            written |= ~np.isnan(self.cells.numbers)
        stray = np.flatnonzero(written & np.isnat(days))
        if len(stray):
            self.doubt = f"Column '{self.name}' holds dates, but not in {self._cells_at(stray)}. Correct those."
            return None
        if order is None:
            differ = read & (dates != parse_dates(self.cells.words, "mdy"))
            if differ.any():
                self.doubt = (
                    f"In column '{self.name}', {self.cells.words.filter(differ)[0].as_py()} could have the day "
                    'or the month first. Set the date order (`date_order = "dmy"` or `"mdy"` under [data]).'
                )
                self.asks = "date_order"
                return None
        return np.asarray(days.astype("datetime64[s]"))

    def _labels(self, keep_apart: bool) -> "pd.Categorical[str]":
        words = self.cells.words
        codes = self.cells.codes
        if len(self.stored_numbers):
            assert self.cells.numbers is not None
            distinct, positions = np.unique(self.stored_numbers, return_inverse=True)
            codes = codes.astype(np.int32)
            codes[~np.isnan(self.cells.numbers)] = positions + len(words)
            words = pa.concat_arrays([words, pa.array(map(number_label, distinct), pa.string())])
        if self.is_numeric:
            # An id that was exported as a decimal is the same id.
            words = pc.replace_substring_regex(words, r"^(-?\d{16,})\.0+$", r"\1")
        elif pc.any(pc.starts_with(words, "'")).as_py():
            # The apostrophe that keeps a spreadsheet from running or retyping a text is no part of it.
            words = pc.replace_substring_regex(words, r"^'([-=+@\d])", r"\1")
        if not keep_apart and not is_id(self.name):
            words = self._merged(words, codes)
        return _in_order(pc.if_else(matches(words, f"^$|{ERROR_CELL}"), None, words), codes)

    def _merged(self, words: Any, codes: Array) -> Any:
        """Give each word its commonest spelling. Short codes and anything with a digit keep their case."""
        spaced = pc.replace_substring_regex(pc.utf8_normalize(words, "NFKD"), r"\s+", " ")
        wordy = matches(spaced, rf"^\D{{{SHORT_CODE + 1},}}$|^(yes|no)$")
        keys = pc.dictionary_encode(pc.if_else(wordy, pc.utf8_rtrim(pc.utf8_lower(spaced), "."), spaced))
        if len(keys.dictionary) == len(words):
            return words
        groups = keys.indices.to_numpy()
        counts = np.bincount(codes, minlength=len(words))
        by_count = np.argsort(counts, kind="stable")
        commonest = np.empty(len(keys.dictionary), int)
        commonest[groups[by_count]] = by_count
        merged = words.take(commonest[groups])
        changed = np.asarray(pc.not_equal(merged, words).to_numpy(zero_copy_only=False))
        if changed.any():
            pairs = zip(words.filter(changed).to_pylist(), merged.filter(changed).to_pylist(), strict=True)
            self.notes.append(
                info(
                    f"In column '{self.name}', spellings that differ only by case or spaces count as one, on "
                    f"{counted(counts[changed].sum(), 'row')}: {listing(f'{old} as {new}' for old, new in pairs)}. "
                    "If they are different, keep its spellings apart in the import settings."
                )
            )
        return merged


def compact(values: Array) -> Array:
    """Whole numbers with none missing are kept in the fewest bytes. `Dataset.column` widens them again."""
    low = values.min(initial=0)
    high = values.max(initial=0)
    for kind in (np.int8, np.int16, np.int32):
        if np.iinfo(kind).min < low and high < np.iinfo(kind).max:
            whole = values.astype(kind)
            return whole if np.array_equal(whole, values) else values
    return values


def _in_order(words: Any, codes: Array) -> "pd.Categorical[str]":
    coded = pc.dictionary_encode(words)
    order = natural_order(coded.dictionary)
    levels = coded.dictionary.take(order)
    # The place after the last is for missing words.
    ranks = np.full(len(levels) + 1, -1, np.min_scalar_type(-len(levels) - 2))
    ranks[order] = np.arange(len(levels))
    positions = ranks[coded.indices.fill_null(len(levels)).to_numpy()]
    # The levels are distinct. To prove it, pandas' usual way would make and keep a Python string of every policy id.
    kind = pd.CategoricalDtype._from_fastpath(pd.Index(pd.array(levels, "str")), False)  # type: ignore[attr-defined]
    return pd.Categorical.from_codes(looked_up(positions, codes), dtype=kind, validate=False)


def categorical(texts: Array) -> "pd.Categorical[str]":
    """Texts as levels in natural order."""
    codes, words = pd.factorize(texts)
    return _in_order(pa.array([*words, None], pa.string()), codes)


def natural_order(levels: Any) -> Array:
    """B2 before B10, and <25 before 25-29 before >35. Long lists, such as ids, are sorted as plain text."""
    if len(levels) > 20_000:
        return np.asarray(pc.sort_indices(levels))

    def key(level: str) -> tuple[list[Any], int, str]:
        edge = -1 if level.startswith("<") else int(level.startswith(">"))
        parts = _NUMBER_IN_TEXT.split(level.lstrip("<>= [(").casefold())
        return ([float(part) if place % 2 else part for place, part in enumerate(parts[:2])], edge, parts_key(parts))

    def parts_key(parts: list[str]) -> str:
        return "".join(part.zfill(20) if place % 2 else part for place, part in enumerate(parts))

    names = levels.to_pylist()
    return np.array(sorted(range(len(names)), key=lambda at: (key(names[at]), names[at])), int)
