"""Spreadsheet files to sheets of cells."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from engine.core.arrays import Array
from engine.core.errors import InputError, listing, unknown
from engine.core.progress import Progress
from engine.core.results import info
from engine.reading.ods_xml import ods_markup
from engine.reading.sheet import DAY_ZERO, LONG_NUMBER, UNCALCULATED, Cells, Sheet, Span, column_letters, spans_within
from engine.reading.sheet_xml import Markup, Place, SheetXml

MOST_UNPACKED_BYTES = 2 << 30
MOST_CELLS = 100_000_000
CELLS_AT_A_TIME = 20_000
DAY_ZERO_1904 = np.datetime64("1904-01-01")
# How each format says that it counts days from 1904: an attribute, or a flag in the record BrtWbProp or Date1904.
_SAYS_1904 = {
    "xl/workbook.xml": rb'date1904="(1|true)"',
    "xl/workbook.bin": rb"(?s)\x99\x01.[\x01\x21].\x01\x00",
    "content.xml": rb'null-date [^>]*"1904-01-01',
}
_XLS_SAYS_1904 = b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    KeyError,
    ValueError,
    EOFError,
    NotImplementedError,
)


@dataclass(frozen=True)
class _Workbook:
    cells: CalamineWorkbook
    # Every format but .xls is a zip.
    package: zipfile.ZipFile | None
    day_zero: np.datetime64


def read_workbook(content: bytes, file: str, wanted: str | None, progress: Progress) -> list[Sheet]:
    """The sheet that is wanted, or else every visible one."""
    try:
        package = _package(content, file)
        cells = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in cells.sheet_names:
            raise unknown("sheet", wanted, cells.sheet_names, "sheet")
        shown = [
            sheet.name
            for sheet in cells.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        book = _Workbook(cells, package, DAY_ZERO_1904 if _counts_from_1904(content, package) else DAY_ZERO)
        return [_sheet(book, name, progress) for name in ([wanted] if wanted else shown)]
    except _DAMAGE as error:
        raise InputError(
            f"{file} cannot be read as a workbook ({error}). It may be damaged or have a password. "
            "Open it in Excel and save a copy as .xlsx without one."
        ) from None


def _package(content: bytes, file: str) -> zipfile.ZipFile | None:
    if not content.startswith(b"PK"):
        return None
    package = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in package.infolist()) > MOST_UNPACKED_BYTES:
        raise InputError(f"{file} unpacks to over 2 GB. Save the data as CSV or Parquet.")
    if not _SAYS_1904.keys() & package.namelist():
        raise InputError(f"{file} is a zip archive, not a workbook. Unpack it, and open the data file in it.")
    return package


def _counts_from_1904(content: bytes, package: zipfile.ZipFile | None) -> bool:
    if package is None:
        return _XLS_SAYS_1904 in content
    part = next(name for name in _SAYS_1904 if name in package.namelist())
    with package.open(part) as stream:
        return re.search(_SAYS_1904[part], stream.read(1 << 20)) is not None


def _sheet(book: _Workbook, name: str, progress: Progress) -> Sheet:
    progress.report(f"Reading sheet {name}")
    strays: list[Place] = []
    xml = None
    if book.package and "xl/workbook.xml" in book.package.namelist():
        xml = SheetXml(book.package, name)
        strays = _strays(xml, name)
        cells = CalamineWorkbook.from_filelike(io.BytesIO(xml.workbook_without(strays))) if strays else book.cells
        stored, markup = progress.together(lambda: cells.get_sheet_by_name(name, load_merged_cells=False), xml.markup)
    elif book.package and "content.xml" in book.package.namelist():
        stored = book.cells.get_sheet_by_name(name, load_merged_cells=False)
        markup = ods_markup(book.package.read("content.xml"), name)
    else:
        stored = book.cells.get_sheet_by_name(name, load_merged_cells=True)
        markup = Markup(merges=[Span(*first, *last) for first, last in stored.merged_cell_ranges])
    replaced = {place: UNCALCULATED for place in markup.uncalculated if place not in strays}
    columns = _columns(stored, replaced, progress)
    ids = _unrounded(xml.long_numbers()) if xml and any(map(_has_long_numbers, columns)) else {}
    if ids:
        columns = _columns(stored, replaced | {place: ids[place] for place in ids if place not in strays}, progress)
    height = len(columns[0].codes) if columns else 0
    addresses = [f"{column_letters(column)}{row + 1}" for row, column in strays]
    return Sheet(
        name,
        columns,
        siblings=tuple(book.cells.sheet_names),
        merges=spans_within(markup.merges, Span(top=0, left=0, bottom=height - 1, right=len(columns) - 1)),
        hidden_rows=tuple(markup.hidden_rows),
        hidden_columns=tuple(markup.hidden_columns),
        day_zero=book.day_zero,
        notes=(info(f"Not read, as stray cells far from the data: {listing(addresses)}."),) if strays else (),
    )


def _strays(xml: SheetXml, name: str) -> list[Place]:
    """calamine makes room for every cell up to the last, so one stray value far away would exhaust the memory."""
    stated = xml.stated_cells()
    if stated is not None and stated <= MOST_CELLS:
        return []
    extent = xml.extent()
    if extent.height * extent.width > MOST_CELLS:
        raise InputError(f"Sheet {name} spans over {MOST_CELLS:,} cells. Clear any stray cells far from the data.")
    return extent.strays


def _has_long_numbers(cells: Cells) -> bool:
    return cells.numbers is not None and bool((np.abs(cells.numbers) >= LONG_NUMBER).any())


def _unrounded(long_numbers: dict[Place, str]) -> dict[Place, str]:
    """Those in columns that kept their digits. Excel itself puts zeros for all after the 15th."""
    intact = {column for (_, column), digits in long_numbers.items() if int(digits.lstrip("-")[15:])}
    return {(row, column): digits for (row, column), digits in long_numbers.items() if column in intact}


def _columns(sheet: CalamineSheet, replaced: dict[Place, str], progress: Progress) -> list[Cells]:
    """The sheet's cells, with texts in place of some."""
    by_row: dict[int, dict[int, str]] = {}
    for (row, column), text in replaced.items():
        by_row.setdefault(row, {})[column] = text
    corners = [*replaced, sheet.end] if sheet.end else list(replaced)
    height = max((row + 1 for row, _ in corners), default=0)
    width = max((column + 1 for _, column in corners), default=0)
    parts: list[list[tuple[Any, Array]]] = [[] for _ in range(width)]
    rows = _rows(sheet, by_row, height, width)
    done = 0
    # A few rows at a time, so that the window gets its turn.
    while batch := list(islice(rows, CELLS_AT_A_TIME // max(width, 1) + 1)):
        for part, values in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(_texts_and_numbers(values))
        done += len(batch)
        progress.report(f"Reading sheet {sheet.name}", done / height)
    return [
        Cells.of(pa.chunked_array([text for text, _ in part]), np.concatenate([number for _, number in part]))
        for part in parts
    ]


def _rows(sheet: CalamineSheet, replaced: dict[int, dict[int, str]], height: int, width: int) -> Iterator[Any]:
    # The library keeps empty rows above the data, but not empty columns to its left.
    stored = sheet.iter_rows(preserve_errors=True) if sheet.end else iter(())
    margin: list[Any] = [""] * (sheet.start[1] if sheet.start else 0)
    for number in range(height):
        row: list[Any] = next(stored, [])
        if len(row) != width:
            row = (margin + row + [""] * width)[:width]
        if number in replaced:
            row = [replaced[number].get(position, value) for position, value in enumerate(row)]
        yield row


def _texts_and_numbers(values: tuple[Any, ...]) -> tuple[Any, Array]:
    kinds = set(map(type, values))
    if kinds <= {float, int}:
        return pa.repeat("", len(values)), np.array(values, float)
    if kinds == {str}:
        return pa.array(values, pa.string()), np.full(len(values), np.nan)
    numbers = [value if type(value) in (float, int) else np.nan for value in values]
    return pa.array([_text(value) for value in values], pa.string()), np.array(numbers, float)


def _text(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if isinstance(value, float | int) else str(value)
