"""What calamine does not report about an .xlsx sheet, found by a scan of its XML. openpyxl sees it too, but slowly."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath
from xml.etree import ElementTree

from engine.reading.sheet import Span, column_position

_PREFIX = rb"(?:\w+:)?"
# A formula that no value follows. Excel writes all but the first of a filled range as an empty <f/> and then the value.
_BARE_FORMULA = rb"<%bf\b[^>]*+(?:(?<=/)>|(?<!/)>[^<]*+<[^>]*+>)\s*+(?!<%b(?:v\b[^>]*+(?<!/)>[^<]|is>))"
_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,7})["']""")
_FILLED_CELL = re.compile(
    rb'<%bc\s(?:[^>]*?\s)?r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>\s*+(?!</).*?</%bc>' % (_PREFIX, _PREFIX), re.DOTALL
)
_LONG_NUMBER = re.compile(rb"v>(-?\d{16,40})(?:\.0*)?</")
_HIDDEN = re.compile(rb'hidden="(?:1|true)"')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3}[1-9]\d{0,6}:[A-Z]{1,3}[1-9]\d{0,6})"')
LAST_COLUMN = 16_384
# Up to this many cells, beyond so many empty rows or columns, are strays.
MOST_STRAYS = 20
ROW_GAP = 1_000
COLUMN_GAP = 500

Place = tuple[int, int]


@dataclass
class Markup:
    """Rows and columns count from 0."""

    uncalculated: list[Place] = field(default_factory=list)
    merges: list[Span] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Extent:
    """The cells up to the last that holds anything, apart from a few strays far from all the rest."""

    height: int
    width: int
    strays: list[Place]


class SheetXml:
    def __init__(self, package: zipfile.ZipFile, sheet: str) -> None:
        self._package = package
        sheets = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        entry = {element.get("name"): element for element in sheets}[sheet]
        link = {key.rpartition("}")[2]: value for key, value in entry.attrib.items()}["id"]
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        target = {element.get("Id"): element for element in links}[link].attrib["Target"]
        self._part = str(PurePosixPath("/xl") / target).lstrip("/")

    def _pieces(self) -> Iterator[bytes]:
        """Some whole rows at a time."""
        with self._package.open(self._part) as stream:
            rest = b""
            while piece := stream.read(1 << 20):
                rows, end, rest = (rest + piece).rpartition(b"row>")
                if end:
                    yield rows + end
            yield rest

    def markup(self) -> Markup:
        found = Markup()
        root = re.search(rb"<(\w+:)?worksheet\b", next(self._pieces()))
        prefix = (root and root[1]) or b""
        bare_formula = re.compile(_BARE_FORMULA % (prefix, prefix))
        for xml in self._pieces():
            for formula in bare_formula.finditer(xml):
                cell = _tag_before(xml, formula.start())
                # A formula whose result is "" has an empty value.
                if b't="str"' not in cell and (place := _place(cell)):
                    found.uncalculated.append(place)
            for mark in _HIDDEN.finditer(xml):
                tag = _tag_before(xml, mark.start())
                numbers = {name: int(number) for name, number in re.findall(rb'\s(r|min|max)="(\d{1,7})"', tag)}
                if b"r" in numbers:
                    found.hidden_rows.append(numbers[b"r"] - 1)
                elif b"min" in numbers and b"max" in numbers:
                    found.hidden_columns += range(numbers[b"min"] - 1, min(numbers[b"max"], LAST_COLUMN))
            found.merges += [Span.of(cells.decode()) for cells in _MERGE.findall(xml)]
        return found

    def long_numbers(self) -> dict[Place, str]:
        """Whole numbers that are written out with more digits than a float holds."""
        found = {}
        for xml in self._pieces():
            for number in _LONG_NUMBER.finditer(xml):
                if place := _place(_tag_before(xml, xml.rfind(b"<", 0, number.start()))):
                    found[place] = number[1].decode()
        return found

    def stated_cells(self) -> int | None:
        """The size that the sheet claims, unless it is far more than its XML could fill."""
        stated = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', next(self._pieces()))
        if not stated:
            return None
        cells = int(stated[2]) * (column_position(stated[1].decode()) + 1)
        return cells if cells <= self._package.getinfo(self._part).file_size / 4 else None

    def _filled(self) -> Iterator[list[tuple[bytes, bytes]]]:
        return map(_FILLED_CELL.findall, self._pieces())

    def extent(self) -> Extent:
        by_row: Counter[bytes] = Counter()
        by_column: Counter[bytes] = Counter()
        for cells in self._filled():
            by_column.update(letters for letters, _ in cells)
            by_row.update(row for _, row in cells)
        rows = {int(row) - 1: count for row, count in by_row.items()}
        columns = {column_position(letters.decode()): count for letters, count in by_column.items()}
        height = _end_of_data(rows, ROW_GAP)
        width = _end_of_data(columns, COLUMN_GAP)
        strays = []
        if max(rows, default=-1) >= height or max(columns, default=-1) >= width:
            places = (_position(*cell) for cells in self._filled() for cell in cells)
            strays = [(row, column) for row, column in places if row >= height or column >= width]
        return Extent(height=height, width=width, strays=strays)

    def workbook_without(self, strays: list[Place]) -> bytes:
        """A copy of the workbook in which those cells of this sheet are empty."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
            for name in dict.fromkeys(self._package.namelist()):
                if name != self._part:
                    package.writestr(name, self._package.read(name))
            with package.open(self._part, "w") as stream:
                for xml in self._pieces():
                    stream.write(_FILLED_CELL.sub(lambda c: b"" if _position(c[1], c[2]) in strays else c[0], xml))
        return copy.getvalue()


def _tag_before(xml: bytes, at: int) -> bytes:
    """The last tag that opens before a position."""
    start = xml.rfind(b"<", 0, at)
    return xml[start : xml.find(b">", start)]


def _position(letters: bytes, row: bytes) -> Place:
    return int(row) - 1, column_position(letters.decode())


def _place(cell_tag: bytes) -> Place | None:
    address = _ADDRESS.search(cell_tag)
    return _position(address[1], address[2]) if address else None


def _end_of_data(cells_by_line: dict[int, int], gap: int) -> int:
    """How many rows, or columns, come before the first wide gap that has only a few cells beyond it."""
    lines = sorted(cells_by_line)
    before = 0
    beyond = sum(cells_by_line.values())
    for line, following in pairwise(lines):
        before += cells_by_line[line]
        beyond -= cells_by_line[line]
        if following - line > gap and beyond <= MOST_STRAYS and beyond < before:
            return line + 1
    return max(lines, default=-1) + 1
