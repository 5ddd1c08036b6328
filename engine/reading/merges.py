"""Merged cells in a table. A label covers its rows, and an amount is counted once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Note, info, warning
from engine.reading.names import is_amount, is_count, is_id, says
from engine.reading.numbers import is_number
from engine.reading.sheet import Cells, Sheet, Span

_LABEL = r"\b(year|yr|[acu]w?y|origin|date|month|quarter|period|age|lag|dev\w*|code|class|group|band|zone|area)\b"


@dataclass
class Covered:
    sheet: Sheet
    notes: list[Note] = field(default_factory=list)
    # By the position of the column.
    doubts: dict[int, str] = field(default_factory=dict)


def filled_when_covered(sheet: Sheet, filled: Array) -> Array:
    """Which cells look filled, by column and row, as merged cells reach down."""
    if not sheet.merges:
        return filled
    covered = filled.copy()
    for span in sheet.merges:
        covered[span.left, span.top : span.bottom + 1] |= filled[span.left, span.top]
    return covered


def header_end(sheet: Sheet, header: int) -> int:
    """The last row of a header whose cells are merged downwards, with only subheadings between them."""
    spans = [span for span in sheet.merges if span.top == header]
    bottom = max((span.bottom for span in spans), default=header)
    grouped = {at for span in spans if span.left < span.right for at in range(span.left, span.right + 1)}
    for at, cells in enumerate(sheet.columns):
        if bottom > header and at not in grouped and cells.text_at(header) and cells.text_at(bottom):
            # A remark is merged down beside the data.
            return header
    return bottom


def merged_titles(sheet: Sheet, header: int) -> list[str]:
    """The names in a header row. A heading merged above those that repeat tells them apart: Fire Paid, Theft Paid."""
    titles = sheet.row(header)
    for span in sheet.merges:
        if span.top < header <= span.bottom:
            titles[span.left] = sheet.columns[span.left].text_at(span.top)
    copies = Counter(titles)
    for span in sheet.merges:
        below = titles[span.left : span.right + 1]
        if span.bottom == header - 1 and len(below) < len(titles) and any(copies[name] > 1 for name in below if name):
            heading = sheet.columns[span.left].text_at(span.top)
            titles[span.left : span.right + 1] = [f"{heading} {name}".strip() if name else "" for name in below]
    return titles


def heading_rows(sheet: Sheet, filled: Array, titles: list[str]) -> list[int]:
    """Rows that hold nothing but words merged across several of the table's columns."""
    return [
        span.top
        for span in sheet.merges
        if sum(map(bool, titles[span.left : span.right + 1])) > 1
        and filled[span.left, span.top]
        and filled[:, span.top].sum() == 1
    ]


def cover_rows(sheet: Sheet, header: int, titles: list[str]) -> Covered:
    """The sheet with each label under the header repeated down the rows that it is merged over."""
    by_column: dict[int, list[Span]] = defaultdict(list)
    for span in sheet.merges:
        if header < span.top < span.bottom and sheet.columns[span.left].text_at(span.top):
            by_column[span.left].append(span)
    columns = list(sheet.columns)
    covered = Covered(replace(sheet, columns=columns))
    for at, spans in by_column.items():
        name = titles[at]
        where = listing([sheet.range_of(span) for span in spans], 3)
        are_numbers = bool(is_number([columns[at].text_at(span.top) for span in spans]).any())
        may_be_amounts = are_numbers and not is_id(name) and not says(name, _LABEL)
        if may_be_amounts and says(name, "premium"):
            # It belongs to the origin or policy, whichever of its rows holds it.
            covered.notes.append(info(f"In column '{name}', each merged amount is counted once: {where}."))
        elif may_be_amounts and (is_amount(name) or is_count(name) or says(name, "expos|reported|reserve|outstanding")):
            covered.doubts[at] = (
                f"In column '{name}', one amount is merged over several rows: {where}. "
                "Unmerge those cells, and give each row its own amount."
            )
        else:
            columns[at] = _repeated(columns[at], spans)
            text = f"In column '{name}', each merged cell is read on every row that it covers: {where}."
            if may_be_amounts and name:
                covered.notes.append(warning(f"{text} If they are amounts, unmerge them so that each counts once."))
            elif name:
                covered.notes.append(info(text))
    return covered


def _repeated(cells: Cells, spans: list[Span]) -> Cells:
    rows = np.arange(len(cells.codes))
    taken_from = rows.copy()
    for span in spans:
        taken_from[span.top : span.bottom + 1] = span.top
    # A value that was kept under the merge stands.
    return cells.take(np.where(cells.filled(), rows, taken_from))
