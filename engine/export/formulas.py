"""Turning the references in a result's formulas into cell addresses."""

import re
from dataclasses import dataclass
from functools import cached_property

from xlsxwriter.utility import quote_sheetname, xl_range_abs

from engine.core.results import PART, REFERENCE, Table


@dataclass(frozen=True)
class Placed:
    """A table whose header is at row `top` of a worksheet, starting in its first column."""

    table: Table
    sheet: str
    top: int

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.key: position for position, column in enumerate(self.table.columns)}

    def position(self, key: str) -> int:
        """The worksheet column that holds a column of the table."""
        return self._positions[key]

    def address(self, first_row: int, left: int, last_row: int, right: int, seen_from: str = "") -> str:
        """Of some rows of the table, with the sheet's name unless it is `seen_from` that sheet."""
        cells = xl_range_abs(self.top + 1 + first_row, left, self.top + 1 + last_row, right)
        return cells if seen_from == self.sheet else f"{quote_sheetname(self.sheet)}!{cells}"

    def range(self, first_row: int, left: int, last_row: int, right: int) -> str:
        """The same address, as a chart takes it."""
        return f"={self.address(first_row, left, last_row, right)}"

    def header(self, key: str) -> list[object]:
        """The cell of a column's title, as a chart takes it."""
        return [self.sheet, self.top, self.position(key)]

    def cells(self, key: str) -> str:
        """A column's values, as a chart takes them."""
        return self.range(0, self.position(key), self.table.rows - 1, self.position(key))


def resolved(formula: str, places: dict[str, Placed], sheet: str) -> str:
    """The formula as Excel reads it in a cell of `sheet`. `places` says where each table stands, by its key."""

    def address(reference: re.Match[str]) -> str:
        table, column, first, last = reference[1].split(PART)
        placed = places[table]
        position = placed.position(column)
        if first == "None":
            return placed.address(0, position, placed.table.rows - 1, position, sheet)
        if last == "None":
            last = first
        return placed.address(int(first), position, int(last), position, sheet)

    return "=" + re.sub(f"{REFERENCE}(.*?){REFERENCE}", address, formula)
