"""Spreadsheet files to sheets of cells."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from engine.arrays import Array
from engine.data.sheet import UNCALCULATED, Cells, Sheet, column_position
from engine.errors import InputError, unknown
from engine.progress import Progress

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MOST_UNPACKED_BYTES = 2 << 30
MOST_CELLS = 100_000_000
_BARE_FORMULA = re.compile(
    rb'c r="([A-Z]+)(\d+)"([^>/]*)><(?:\w+:)?f(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)(?!<(?:\w+:)?v>[^<])'
)
CELLS_AT_A_TIME = 20_000


def read_workbook(content: bytes, file: str, wanted: str | None, progress: Progress) -> list[Sheet]:
    try:
        package = _package(content, file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names, "sheet")
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        return [_sheet(book, package, name, progress) for name in ([wanted] if wanted else shown)]
    except (CalamineError, zipfile.BadZipFile, KeyError, ElementTree.ParseError) as error:
        raise InputError(
            f"{file} cannot be read as a workbook ({error}). It may be damaged or have a password. "
            "Open it in Excel and save a copy as .xlsx without one."
        ) from None


def _package(content: bytes, file: str) -> zipfile.ZipFile | None:
    """Every format but .xls is a zip."""
    if not content.startswith(b"PK"):
        return None
    package = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in package.infolist()) > MOST_UNPACKED_BYTES:
        raise InputError(f"{file} unpacks to over 2 GB. Save the data as CSV or Parquet.")
    return package


def _sheet(book: CalamineWorkbook, package: zipfile.ZipFile | None, name: str, progress: Progress) -> Sheet:
    progress.report(f"Reading sheet {name}")
    _check_extent(package, name)
    sheet, faults = progress.together(
        lambda: book.get_sheet_by_name(name, load_merged_cells=False), lambda: _uncalculated(package, name)
    )
    height, width = (sheet.end[0] + 1, sheet.end[1] + 1) if sheet.end else (0, 0)
    height = max([height, *(row + 1 for row in faults)])
    width = max([width, *(max(cells) + 1 for cells in faults.values())])
    parts: list[list[tuple[Any, Array]]] = [[] for _ in range(width)]
    rows = _rows(sheet, faults, height, width)
    done = 0
    # A few rows at a time, so that the window gets its turn.
    while batch := list(islice(rows, CELLS_AT_A_TIME // max(width, 1) + 1)):
        for part, values in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(_texts_and_numbers(values))
        done += len(batch)
        progress.report(f"Reading sheet {name}", done / height)
    columns = [
        Cells.of(pa.chunked_array([text for text, _ in part]), np.concatenate([number for _, number in part]))
        for part in parts
    ]
    return Sheet(name, columns, siblings=tuple(book.sheet_names))


def _rows(sheet: CalamineSheet, faults: dict[int, dict[int, str]], height: int, width: int) -> Iterator[Any]:
    # The library keeps empty rows above the data, but not empty columns to its left.
    stored = sheet.iter_rows(preserve_errors=True) if sheet.end else iter(())
    margin: list[Any] = [""] * (sheet.start[1] if sheet.start else 0)
    for number in range(height):
        row: list[Any] = next(stored, [])
        if len(row) != width:
            row = (margin + row + [""] * width)[:width]
        if number in faults:
            row = [faults[number].get(position, value) for position, value in enumerate(row)]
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


def _uncalculated(package: zipfile.ZipFile | None, name: str) -> dict[int, dict[int, str]]:
    """Formulas saved without a result, which calamine reports as blank. openpyxl sees them, but slowly."""
    faults: dict[int, dict[int, str]] = {}
    for xml in _xml_pieces(package, name):
        if b"<f" in xml or b":f" in xml:
            for letters, row, rest_of_tag in _BARE_FORMULA.findall(xml):
                if b't="str"' not in rest_of_tag:
                    faults.setdefault(int(row) - 1, {})[column_position(letters.decode())] = UNCALCULATED
    return faults


def _check_extent(package: zipfile.ZipFile | None, name: str) -> None:
    """calamine makes room for every cell up to the last, so one stray value far away exhausts the memory."""

    def cells(rows: Iterable[bytes], columns: Iterable[bytes]) -> int:
        return max(map(int, rows), default=0) * max((column_position(own.decode()) + 1 for own in columns), default=0)

    stated = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', next(_xml_pieces(package, name), b""))
    if stated and cells([stated[2]], [stated[1]]) <= MOST_CELLS:
        return
    rows, columns = set(), set()
    for xml in _xml_pieces(package, name):
        written = re.findall(rb'c r="([A-Z]+)(\d+)"[^>/]*>', xml)
        rows |= {row for _, row in written[-1:]}
        columns |= {letters for letters, _ in written}
    if cells(rows, columns) > MOST_CELLS:
        raise InputError(f"Sheet {name} spans over {MOST_CELLS:,} cells. Clear any stray cells far from the data.")


def _xml_pieces(package: zipfile.ZipFile | None, name: str) -> Iterator[bytes]:
    """An .xlsx sheet, some whole rows at a time."""
    if package is not None and "xl/workbook.xml" in package.namelist():
        with package.open(_part_name(package, name)) as stream:
            rest = b""
            while piece := stream.read(1 << 20):
                xml, _, rest = (rest + piece).rpartition(b"row>")
                yield xml


def _part_name(package: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    return str(PurePosixPath("/xl") / target).lstrip("/")
