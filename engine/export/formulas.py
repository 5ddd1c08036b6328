"""Turning the references in a result's formulas into cell addresses."""

import re
from dataclasses import dataclass

from xlsxwriter.utility import quote_sheetname, xl_range_abs

from engine.core.results import PART, REFERENCE, Table


@dataclass(frozen=True)
class Placed:
    """A table whose header is at row `top` of a worksheet, starting in its first column."""

    table: Table
    sheet: str
    top: int

    def position(self, key: str) -> int:
        return [column.key for column in self.table.columns].index(key)

    def address(self, first_row: int, left: int, last_row: int, right: int, seen_from: str = "") -> str:
        cells = xl_range_abs(self.top + 1 + first_row, left, self.top + 1 + last_row, right)
        return cells if seen_from == self.sheet else f"{quote_sheetname(self.sheet)}!{cells}"

    def range(self, first_row: int, left: int, last_row: int, right: int) -> str:
        return f"={self.address(first_row, left, last_row, right)}"

    def header(self, key: str) -> list[object]:
        return [self.sheet, self.top, self.position(key)]

    def cells(self, key: str) -> str:
        return self.range(0, self.position(key), self.table.rows - 1, self.position(key))


def resolved(formula: str, places: dict[str, Placed], sheet: str) -> str:
    def address(found: re.Match[str]) -> str:
        table, column, first, last = found[1].split(PART)
        placed, at = places[table], places[table].position(column)
        rows = (0, placed.table.rows - 1) if first == "None" else (int(first), int(first if last == "None" else last))
        return placed.address(rows[0], at, rows[1], at, sheet)

    return "=" + re.sub(f"{REFERENCE}(.*?){REFERENCE}", address, formula)
