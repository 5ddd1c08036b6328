"""Delimited text to a sheet of cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from engine.data.sheet import MOST_COLUMNS, Cells, Sheet, matches
from engine.errors import InputError
from engine.progress import Progress
from engine.recipe import Source

HEAD_CHARACTERS = 1 << 18


def read_delimited(content: bytes, name: str, source: Source, progress: Progress) -> Sheet:
    text, encoding = _decoded(content, name, source.encoding)
    stated = re.match(r'"?sep=([,;|\t])"?[,;|\t]*(?=[\r\n])', text, re.IGNORECASE)
    if stated:
        text = text[stated.end() :]
    head = text[:HEAD_CHARACTERS]
    try:
        separator = source.separator or (stated[1] if stated else _separator(head))
        widths = Counter(len(row) for row in _rows(head, separator) if row)
        if not widths:
            raise InputError(f"{name} is empty. Choose a file that holds data.")
        if max(widths) > MOST_COLUMNS:
            raise InputError(f"{name} has over {MOST_COLUMNS:,} columns. Remove those you do not need.")
        columns = _split(text, separator, widths.most_common(1)[0][0], len(widths) == 1 and len(text) > len(head))
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{name} cannot be split into columns. Look for a quotation mark that is never closed."
        ) from None
    sheet = Sheet("", progress.map(Cells.of, columns), separator, encoding)
    if '"' in text:
        _check_quotes(sheet, name)
    return sheet


def _check_quotes(sheet: Sheet, name: str) -> None:
    """A quotation mark left open swallows the lines after it into one cell."""
    mark = re.escape(sheet.separator or "")
    whole_line = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(len(sheet.columns) - 1, 999)}}}"
    for cells in sheet.columns:
        if (swallowed := matches(cells.words, whole_line)).any():
            row = swallowed[cells.codes].argmax() + 1
            raise InputError(f"Row {row:,} of {name} opens a quotation mark and does not close it. Correct that row.")


def _decoded(content: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    # Unrestricted, the library takes French and Spanish Windows files for other code pages.
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=10).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its `encoding`, "
            "or save it as CSV UTF-8 or as an Excel workbook.",
            "encoding",
        )
    return str(match).removeprefix("\ufeff"), match.encoding


def _rows(text: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), 200))


def _separator(head: str) -> str:
    """The one that splits most lines. csv.Sniffer wants even rows, which triangles and titles are not."""
    return max("\t;|,", key=lambda separator: sum(len(row) > 1 for row in _rows(head, separator)))


def _split(text: str, separator: str, width: int, is_even: bool) -> list[Any]:
    """Every line becomes a row, so that row numbers are the ones Excel shows."""
    uneven: dict[int, list[str]] = {}

    names, content = [str(position) for position in range(width)], pa.py_buffer(text.encode())

    def set_aside(line: Any) -> str:
        uneven[(line.number or 1) - 1] = _rows(line.text, separator)[0]
        return "skip"

    def read(threads: bool) -> Any:
        uneven.clear()
        return pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    table = read(threads=is_even)
    if uneven and is_even:
        # Only a single thread can say which lines they were.
        table = read(threads=False)
    if not uneven:
        return list(table.columns)
    set_apart = np.zeros(table.num_rows + len(uneven), bool)
    set_apart[list(uneven)] = True
    order = np.where(set_apart, table.num_rows + np.cumsum(set_apart), np.cumsum(~set_apart)) - 1
    columns = []
    for position in range(max(width, *map(len, uneven.values()))):
        even = table.column(position).chunks if position < width else [pa.repeat("", table.num_rows)]
        rest = [row[position] if position < len(row) else "" for row in uneven.values()]
        columns.append(pa.chunked_array([*even, pa.array(rest, pa.string())]).take(order))
    return columns
