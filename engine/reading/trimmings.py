"""What stands in and around a table and is not data: units, totals, headings, footnotes and stray cells."""

import re

import numpy as np
import pyarrow.compute as pc

from engine.core.arrays import Array, looked_up
from engine.core.errors import listing
from engine.core.results import Note, info
from engine.reading.columns import ColumnReader
from engine.reading.merges import heading_rows
from engine.reading.numbers import DASH, MISSING, THOUSANDS, is_number
from engine.reading.sheet import ERROR_CELL, Sheet, matches, texts

TOTAL = r"^(grand |sub-?)?(totals?|totale|totaal|totalt|sum|summe|summa|gesamt)\b[^\d]{0,20}$"
SAMPLE_ROWS = 200
_UNIT = (
    rf"{THOUSANDS}|^[(\[].*[)\]]$|[$€£¥₹%]|"
    r"\b(years?|yrs?|months?|mths?|quarters?|days|thousands?|millions?|[km]?(eur|usd|gbp|chf|sek|nok|dkk|cad|aud))\b"
)
MOST_STRAYS_IN_A_COLUMN = 3


def stray_columns(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> list[int]:
    """Columns without a name, outside the table, that hold only a few remarks or sums."""
    named = [at for at, title in enumerate(titles) if title]
    if not named:
        return []
    strays = []
    for at in [*range(named[0]), *range(named[-1] + 1, len(titles))]:
        written = rows[filled[at, rows]]
        # A remark may be merged down several rows.
        if not 0 < sheet.columns[at].filled()[written].sum() <= MOST_STRAYS_IN_A_COLUMN:
            continue
        is_beside_data = filled[named][:, written].any()
        between = slice(at + 1, named[0]) if at < named[0] else slice(named[-1] + 1, at)
        is_set_apart = not filled[between, written].any(axis=1).all()
        # In a text file, a value just past the last name may be half of a split cell.
        may_be_split = sheet.separator is not None and at > named[-1]
        is_sparse = len(rows) > 3 * len(written)
        if not is_beside_data or (is_set_apart and len(written) < len(rows)) or (is_sparse and not may_be_split):
            strays.append(at)
    return strays


def without_strays(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> tuple[Array, list[Note]]:
    """The rows that hold more than stray cells. Those cells are cleared in `filled`."""
    addresses = []
    for at in stray_columns(sheet, filled, rows, titles):
        addresses += [sheet.address(int(row), at) for row in rows[sheet.columns[at].filled()[rows]]]
        filled[at, rows] = False
    if not addresses:
        return rows, []
    note = info(f"Not read, as stray cells outside the table: {listing(addresses)}.")
    return rows[filled[:, rows].any(axis=0)], [note]


def without_trimmings(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> tuple[Array, list[Note]]:
    """The rows that are data, and a note that names the others."""
    dropped = {row: "a heading" for row in heading_rows(sheet, filled, titles) if row >= rows[0]}
    dropped |= dict.fromkeys(_repeated_headers(sheet, rows, titles), "a repeated header")
    if len(rows) > 2 and holds_units(sheet.row(rows[0]), sheet.row(rows[1])):
        dropped[int(rows[0])] = f"units: {listing(dict.fromkeys(filter(None, sheet.row(rows[0]))))}"
    width = sum(map(bool, titles))
    last_rows = rows[:-7:-1].tolist()
    for row in last_rows:
        written = [sheet.columns[at].text_at(row) for at in np.flatnonzero(filled[:, row])]
        if _is_total(sheet, filled, row, rows):
            dropped[row] = "a total"
        elif len(written) == 1 < width and re.search(r"^[#*]|[a-z]{2}.* .*\w|\d rows|^\W+$", written[0]):
            dropped[row] = "a footnote"
        elif len(written) == 1 and width > 2 and _stands_apart(row, rows):
            dropped[row] = "a stray cell"
        elif row not in dropped:
            break
    dropped |= dict.fromkeys(_subtotals(sheet, filled, rows), "a total")
    if not dropped:
        return rows, []
    reasons = listing(f"row {row + sheet.top + 1} ({why})" for row, why in sorted(dropped.items()))
    return rows[~np.isin(rows, list(dropped))], [info(f"Not read as data: {reasons}.")]


def _repeated_headers(sheet: Sheet, rows: Array, titles: list[str]) -> list[int]:
    named = [at for at, title in enumerate(titles) if title]
    if len(named) < 2:
        return []
    repeats = rows
    for at in sorted(named, key=lambda at: len(sheet.columns[at].words)):
        cells = sheet.columns[at]
        same = pc.equal(cells.words, titles[at]).to_numpy(zero_copy_only=False)
        repeats = repeats[looked_up(same, looked_up(cells.codes, repeats))]
        if not len(repeats):
            break
    return list(repeats.tolist())


def _stands_apart(row: int, rows: Array) -> bool:
    """Whether it lies under a gap, where the table's own rows have none."""
    above = rows[rows < row]
    return len(above) > 2 and row - above[-1] > np.median(np.diff(above))


def _subtotals(sheet: Sheet, filled: Array, rows: Array) -> list[int]:
    """They stand anywhere. Unlike a level named Total they leave other cells blank, or add up a merged label's rows."""
    has_gaps = not filled[:, rows[0] : rows[-1] + 1].all()
    if not has_gaps and not sheet.merges:
        return []
    found: list[int] = []
    for cells in sheet.columns[:3]:
        labelled = rows[matches(cells.words, TOTAL + r"|^.{1,30} total$")[cells.codes[rows]]]
        if not len(labelled):
            continue
        always = filled[:, np.setdiff1d(rows[:SAMPLE_ROWS], labelled)].all(axis=1)
        found += labelled[~filled[always][:, labelled].all(axis=0)].tolist()
        ends = set(labelled.tolist())
        for span in sheet.merges:
            if span.bottom in ends and span.top < span.bottom:
                group = np.arange(span.top, span.bottom + 1)
                if _last_is_sum(sheet, filled, group, fewest_terms=1):
                    found.append(span.bottom)
    return found


def holds_units(line: list[str], below: list[str]) -> bool:
    """Whether a row has words, such as months or EUR, or only dashes, where the next has numbers."""
    if is_number(below).sum() > 1 and matches(texts(line), f"^$|{DASH}").all():
        return True
    over_numbers = is_number(below) & ~matches(texts(line), f"{MISSING}|{ERROR_CELL}")
    if is_number(line).any() or not over_numbers.any():
        return False
    return bool(is_number(below).sum() > 1 or matches(texts(line), _UNIT)[over_numbers].all())


def _is_total(sheet: Sheet, filled: Array, row: int, rows: Array) -> bool:
    line = sheet.row(row)
    if all(line) and not re.match(TOTAL, line[0], re.IGNORECASE):
        return False
    above = rows[rows < row]
    first = int(filled[:, row].argmax())
    leaves_blanks = not filled[filled[:, above].all(axis=1), row].all()
    if re.match(TOTAL, line[first], re.IGNORECASE):
        labels = sheet.columns[first].codes
        return leaves_blanks or not (labels[above] == labels[row]).any()
    # Without a label, it is blank where all other rows are filled, and its numbers are their sums.
    if len(above) < 3 or not leaves_blanks or not is_number(line)[filled[:, row]].all():
        return False
    if _last_is_sum(sheet, filled, np.append(above, row), fewest_terms=2):
        return True
    # Under a filter, Excel's total row adds up only the rows that are shown.
    shown = above[~np.isin(above + sheet.top, sheet.hidden_rows)]
    return len(shown) < len(above) and _last_is_sum(sheet, filled, np.append(shown, row), fewest_terms=1)


def _last_is_sum(sheet: Sheet, filled: Array, rows: Array, fewest_terms: int) -> bool:
    """Whether, in any column, the last of some rows is the sum of the others."""
    for at in np.flatnonzero(filled[:, rows[-1]]):
        reader = ColumnReader("", sheet.columns[at].take(rows), str)
        values = reader.read(None, reader.spelling.mark() or ".", None, keep_apart=True)
        several = values.dtype.kind in "fi" and np.count_nonzero(values) > fewest_terms
        if several and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4):
            return True
    return False
