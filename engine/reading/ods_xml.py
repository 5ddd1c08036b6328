"""The merged and hidden cells of an OpenDocument sheet, which calamine does not report."""

import re
from xml.etree import ElementTree

from engine.reading.sheet import Span
from engine.reading.sheet_xml import Markup

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
LAST_ROW = 1 << 20


def ods_markup(content: bytes, sheet: str) -> Markup:
    """`content` is the workbook's content.xml."""
    found = Markup()
    if not re.search(rb'-spanned=|:visibility="(collapse|filter)', content):
        return found
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = {element.get(f"{_TABLE}name"): element for element in tables}[sheet]
    found.hidden_columns = _hidden(table, "column")
    found.hidden_rows = _hidden(table, "row")
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height = _count(cell, "rows-spanned")
            width = _count(cell, "columns-spanned")
            if height > 1 or width > 1:
                found.merges.append(Span(top=top, left=left, bottom=top + height - 1, right=left + width - 1))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return found


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _hidden(table: ElementTree.Element, line: str) -> list[int]:
    hidden: list[int] = []
    start = 0
    for element in table.iter(f"{_TABLE}table-{line}"):
        end = min(start + _count(element, f"{line}s-repeated"), LAST_ROW)
        if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
            hidden += range(start, end)
        start = end
    return hidden
