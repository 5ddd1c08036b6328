"""Delimited text to a sheet of cells. It is read a block at a time, so the text is never held whole."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from engine.core.errors import InputError
from engine.core.memory import release_memory, require_memory
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.core.results import info
from engine.reading.file_kinds import kind_of
from engine.reading.names import is_id
from engine.reading.sheet import MOST_COLUMNS, Cells, Sheet, matches

HEAD_BYTES = 1 << 18
BLOCK_BYTES = 1 << 22
BLOCKS_BETWEEN_RELEASES = 16
MOST_BYTES = 16 << 30
ROW_NAMES = "Row"


@dataclass(frozen=True)
class Survey:
    size: int
    has_quotes: bool
    # Where its encoding shows: the first stretch that is not ASCII, or else its head.
    sample: bytes


def _opened(path: Path) -> Any:
    return pa.input_stream(str(path), "gzip" if kind_of(path) == "gzip" else None)


def _survey(path: Path, progress: Progress) -> Survey:
    size = 0
    has_quotes = False
    head = b""
    sample = b""
    with _opened(path) as stream:
        for block in iter(partial(stream.read, HEAD_BYTES), b""):
            progress.check()
            size += len(block)
            has_quotes = has_quotes or b'"' in block
            head = head or block
            if len(sample) < BLOCK_BYTES and (sample or not block.isascii()):
                sample += block
            if size > MOST_BYTES:
                raise InputError(f"{path.name} holds over 16 GB of text. Split it, or keep only the columns you need.")
    if len(sample) >= BLOCK_BYTES:
        # A sample that was cut short may end in half a character.
        sample = sample.rstrip(bytes(range(128, 256)))
    return Survey(size=size, has_quotes=has_quotes, sample=sample or head)


def read_delimited(path: Path, source: Source, progress: Progress) -> Sheet:
    """A text file's cells, with its encoding and separator worked out unless the source gives them."""
    survey = _survey(path, progress)
    name = path.name
    # Unrestricted, the library takes French and Spanish Windows files for other code pages.
    candidates = [source.encoding] if source.encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(survey.sample, cp_isolation=candidates, threshold=10).best()
    not_text = InputError(
        f"{name} is not text in {source.encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its `encoding`, "
        "or save it as CSV UTF-8 or as an Excel workbook.",
        "encoding",
    )
    if match is None or "\0" in str(match):
        raise not_text

    def as_utf8() -> Any:
        return pa.transcoding_input_stream(_opened(path), match.encoding, "utf-8")

    try:
        with as_utf8() as stream:
            head = stream.read(HEAD_BYTES).decode(errors="ignore")
        opening = re.match(r'(?i)\ufeff?("?sep=([,;|\t])"?[,;|\t]*(?=[\r\n]))?', head)
        assert opening is not None
        head = head[opening.end() :]
        separator = source.separator or opening[2] or _separator(head)
        widths = Counter(len(row) for row in _rows(head, separator) if row)
        if not widths:
            raise InputError(f"{name} is empty. Choose a file that holds data.")
        if max(widths) > MOST_COLUMNS:
            raise InputError(f"{name} has over {MOST_COLUMNS:,} columns. Remove those you do not need.")
        with as_utf8() as stream:
            stream.read(len(opening[0].encode()))
            columns = _split(stream, separator, widths.most_common(1)[0][0], survey, name, progress)
    except (csv.Error, pa.ArrowInvalid, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise not_text from None
        raise InputError(
            f"{name} cannot be split into columns. Look for a quotation mark that is never closed."
        ) from None
    sheet = Sheet("", columns, separator, match.encoding)
    if survey.has_quotes:
        _check_quotes(sheet, name)
    return _with_row_names(sheet) if _has_row_names(sheet, head) else sheet


def _has_row_names(sheet: Sheet, head: str) -> bool:
    """R's write.table starts each row with its name, and leaves that column out of the header."""
    assert sheet.separator is not None
    header, *rows = _rows(head, sheet.separator)[:-1] or [[]]
    if not header or not rows or len(sheet.columns) != len(header) + 1:
        return False
    if any(len(row) != len(header) + 1 for row in rows if row) or not sheet.columns[-1].filled().any():
        return False
    # Otherwise the first name belongs to the first column, and a cell has been split on every row.
    names = sheet.columns[0].take(slice(1, None))
    names = names.take(np.flatnonzero(names.filled()))
    if len(names.words) < len(names.codes):
        return False
    quoted = head.startswith('"') and re.match(r'[^\n]*\n"', head) is not None
    return quoted or (not is_id(header[0]) and bool(matches(names.words, r"^\d+$").all()))


def _with_row_names(sheet: Sheet) -> Sheet:
    titles = [ROW_NAMES, *sheet.row(0)[:-1]]
    columns = [
        Cells.joined([Cells.of(pa.array([title], cells.words.type)), cells.take(slice(1, None))])
        for title, cells in zip(titles, sheet.columns, strict=True)
    ]
    note = info(f"The header has one name fewer than the rows, as R writes it. The first column is called {ROW_NAMES}.")
    return replace(sheet, columns=columns, notes=(note,))


def _check_quotes(sheet: Sheet, name: str) -> None:
    """A quotation mark left open swallows the lines after it into one cell."""
    mark = re.escape(sheet.separator or "")
    whole_line = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(len(sheet.columns) - 1, 999)}}}"
    for cells in sheet.columns:
        swallowed = matches(cells.words, whole_line)
        if swallowed.any():
            row = swallowed[cells.codes].argmax() + 1
            raise InputError(f"Row {row:,} of {name} opens a quotation mark and does not close it. Correct that row.")


def _rows(text: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), 200))


def _separator(head: str) -> str:
    """The one that splits most lines. csv.Sniffer wants even rows, which triangles and titles are not."""
    if re.match(r'"[^"\r\n]*"( "[^"\r\n]*")+\r?\n', head):
        # R's write.table, with its defaults.
        return " "
    return max("\t;|,", key=lambda separator: sum(len(row) > 1 for row in _rows(head, separator)))


def _require_room(first_block: list[Cells], block_count: float, name: str) -> None:
    """The first block shows how much memory the whole file will take."""
    held = sum(cells.words.nbytes + cells.codes.nbytes for cells in first_block)
    rows = len(first_block[0].codes)
    needed = block_count * (2 * held + rows * (24 + 2 * len(first_block)))
    require_memory(needed, f"Opening {name}", round(block_count * rows), "Keep fewer rows or columns in the file")


def _split(stream: Any, separator: str, width: int, survey: Survey, name: str, progress: Progress) -> list[Cells]:
    """Every line becomes a row, so that row numbers are the ones Excel shows."""
    uneven: dict[int, list[str]] = {}
    names = [str(position) for position in range(width)]

    def set_aside(line: Any) -> str:
        uneven[line.number - 1] = _rows(line.text, separator)[0]
        return "skip"

    def batches() -> Iterator[Any]:
        # Only a single thread can say which lines were uneven. The others code what it has split.
        reader = pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=survey.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=not survey.sample.isascii()
            ),
        )
        for at, batch in enumerate(reader):
            progress.report(f"Reading {name}", min(at * BLOCK_BYTES / survey.size, 1))
            yield batch

    blocks: list[list[Cells]] = []
    for block in progress.stream(lambda batch: [Cells.of(texts) for texts in batch.columns], batches()):
        if not blocks and survey.size > BLOCK_BYTES:
            _require_room(block, survey.size / BLOCK_BYTES, name)
        blocks.append(block)
        if not len(blocks) % BLOCKS_BETWEEN_RELEASES:
            release_memory()
    parts = {at: [block[at] for block in blocks] for at in range(width)}
    blocks.clear()
    columns = progress.map(lambda at: Cells.joined(parts.pop(at)), range(width))
    if survey.size > BLOCKS_BETWEEN_RELEASES * BLOCK_BYTES:
        release_memory()
    if not uneven:
        return columns
    columns += [Cells.blank(len(columns[0].codes))] * (max(map(len, uneven.values())) - width)
    return [
        cells.with_rows(list(uneven), [row[at] if at < len(row) else "" for row in uneven.values()])
        for at, cells in enumerate(columns)
    ]
