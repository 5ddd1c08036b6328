"""Finding the table on a sheet: its header, its rows, and the titles and totals around it."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.arrays import Array, looked_up
from engine.data.columns import ColumnReader
from engine.data.dataset import Dataset
from engine.data.merges import cover_rows, filled_when_covered, header_end, heading_rows, merged_titles
from engine.data.numbers import MISSING, Spelling, file_mark
from engine.data.sheet import ERROR_CELL, Sheet, column_letters, matches, texts
from engine.errors import InputError, listing
from engine.progress import Progress
from engine.recipe import Source
from engine.results import Note, info

TOTAL = r"^(grand |sub-?)?(totals?|totale|totaal|totalt|sum|summe|summa|gesamt)\b[^\d]{0,20}$"
SAMPLE_ROWS = 200


def read_table(sheet: Sheet, source: Source, progress: Progress) -> Dataset | None:
    if not sheet.height:
        return None
    filled = np.empty((len(sheet.columns), sheet.height), bool)
    for own, cells in zip(filled, sheet.columns, strict=True):
        own[:] = cells.filled()
    rows = np.arange(sheet.height, dtype=np.int32)[filled.any(axis=0)]
    if not len(rows):
        return None
    if sheet.is_typed:
        header = 0
    elif source.header_row is None:
        header = header_end(sheet, _header(sheet, filled_when_covered(sheet, filled), rows))
    else:
        header = header_end(sheet, source.header_row - 1 - sheet.top)
    if header >= sheet.height:
        return None
    rows = rows[np.searchsorted(rows, np.int32(max(header, -1)), "right") :]
    if not len(rows):
        return None
    titles = merged_titles(sheet, header) if header >= 0 else [""] * len(sheet.columns)
    covered = cover_rows(sheet, header, titles)
    sheet = covered.sheet
    filled = filled_when_covered(sheet, filled)
    rows, notes = (rows, []) if sheet.is_typed else _without_trimmings(sheet, filled, rows, titles)
    notes += covered.notes
    if not len(rows):
        return None
    if header < 0:
        notes.append(info("No row names the columns, so they are named by letter."))
    _check_overflow(sheet, filled, rows, titles)
    used = [at for at, title in enumerate(titles) if title or filled[at, rows].any()]
    names = _distinct(
        [" ".join(titles[at].split()) or f"Column {column_letters(sheet.left + at)}" for at in used], notes
    )
    for name in {*source.types, *source.keep_apart} - set(names):
        raise InputError(f"The import settings name a column '{name}' that is not among {listing(names, 20)}.")

    body = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows

    def address(position: int, row: int) -> str:
        return sheet.address(int(rows[row]), position)

    def survey(at: int) -> ColumnReader:
        reader = ColumnReader(names[used.index(at)], sheet.columns[at].take(body), partial(address, at))
        reader.order  # noqa: B018  (the costly look at its texts, done here on all cores)
        return reader

    del filled
    readers = progress.map(survey, used, "Reading column")
    mark = source.decimal or file_mark(
        [r.spelling for r in readers if r.is_numeric], "," if sheet.is_typed else sheet.separator
    )
    orders = {reader.order for reader in readers} - {None}
    order = source.date_order or (orders.pop() if len(orders) == 1 else None)

    def read(reader: ColumnReader) -> object:
        return reader.read(
            source.types.get(reader.name),
            source.decimal or reader.spelling.mark() or mark,
            source.date_order or reader.order or order,
            reader.name in source.keep_apart,
        )

    frame = pd.DataFrame(dict(zip(names, progress.map(read, readers), strict=True)), copy=False)
    found = {"separator": sheet.separator, "encoding": sheet.encoding, "decimal": mark, "date_order": order}
    return Dataset(
        source,
        frame,
        rows + sheet.top + 1,
        source.but(header_row=header + 1 + sheet.top if header >= 0 else 0, **found),
        notes=notes + [note for reader in readers for note in reader.notes],
        doubts={reader.name: reader.doubt for reader in readers if reader.doubt}
        | {name: covered.doubts[at] for at, name in zip(used, names, strict=True) if at in covered.doubts},
    )


def _is_number(row: list[str]) -> Array:
    spelling = Spelling.of(texts(row).combine_chunks())
    return np.asarray(spelling.fits["."] | spelling.fits[","])


def _header(sheet: Sheet, filled: Array, rows: Array) -> int:
    """The first row to name the columns that the data fills, or -1 if the data starts at once."""
    sample = rows[:SAMPLE_ROWS]
    counts = filled[:, sample].sum(axis=0)
    busy = filled[:, sample[counts >= 0.6 * np.quantile(counts, 0.75)]].mean(axis=1) > 0.5
    covered = filled[busy][:, sample].sum(axis=0)
    # R and pandas leave the name of their row numbers blank.
    spare = ~filled[busy.argmax(), sample] if busy.sum() > 2 else 0
    start = int(np.argmax(covered + spare >= 0.8 * busy.sum()))
    numeric = _is_number(sheet.row(sample[start]))
    if numeric.any():
        # A titled line such as "Year, 2026" can be as wide as a narrow table.
        for place in range(start + 1, min(start + 8, len(sample) - 1)):
            if covered[place] == busy.sum() and not _is_number(sheet.row(sample[place])).any():
                return int(sample[place])
        below = _is_number(sheet.row(sample[min(start + 1, len(sample) - 1)]))
        words = np.array(sheet.row(sample[start])) != ""
        if not (below & ~numeric & words).any() and numeric.sum() * 3 >= busy.sum():
            return -1 if start == 0 else int(sample[start - 1])
    # Lines of plain words above the header are titles, provided that numbers follow.
    for place in range(start + 1, min(start + 8, len(sample))):
        if _is_number(sheet.row(sample[place])).any():
            wide = [at for at in range(start, place) if covered[at] == covered[start:place].max()]
            after_gap = [at for at in wide[1:] if sample[at] > sample[at - 1] + 1]
            return int(sample[(after_gap or wide)[0]])
    return int(sample[start])


def _without_trimmings(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> tuple[Array, list[Note]]:
    named = [at for at, title in enumerate(titles) if title]
    dropped = {row: "a heading" for row in heading_rows(sheet, filled, titles) if row >= rows[0]}
    if len(named) > 1:
        repeats = rows
        for at in sorted(named, key=lambda at: len(sheet.columns[at].words)):
            cells = sheet.columns[at]
            same = pc.equal(cells.words, titles[at]).to_numpy(zero_copy_only=False)
            repeats = repeats[looked_up(same, looked_up(cells.codes, repeats))]
            if not len(repeats):
                break
        dropped |= dict.fromkeys(repeats.tolist(), "a repeated header")
    if len(rows) > 2 and _holds_units(sheet.row(rows[0]), sheet.row(rows[1])):
        dropped[int(rows[0])] = "units"
    for row in rows[:-7:-1].tolist():
        written = [text for text in sheet.row(row) if text]
        if _is_total(sheet, filled, row, rows):
            dropped[row] = "a total"
        elif len(written) == 1 < len(named) and re.search(r"^[#*]|[a-z]{2}.* .*\w|\d rows|^\W+$", written[0]):
            dropped[row] = "a footnote"
        elif row not in dropped:
            break
    # Subtotals stand anywhere, and unlike a level named Total they leave other cells blank.
    gappy = not filled[:, rows[0] : rows[-1] + 1].all()
    for cells in sheet.columns[:3]:
        if gappy and len(labelled := rows[matches(cells.words, TOTAL + r"|^.{1,30} total$")[cells.codes[rows]]]):
            always = filled[:, np.setdiff1d(rows[:SAMPLE_ROWS], labelled)].all(axis=1)
            dropped |= dict.fromkeys(labelled[~filled[always][:, labelled].all(axis=0)].tolist(), "a total")
    if not dropped:
        return rows, []
    reasons = listing(f"row {row + sheet.top + 1} ({why})" for row, why in sorted(dropped.items()))
    return rows[~np.isin(rows, list(dropped))], [info(f"Not read as data: {reasons}.")]


def _holds_units(line: list[str], below: list[str]) -> bool:
    numeric = _is_number(below)
    written = ~matches(texts(line), f"{MISSING}|{ERROR_CELL}")
    return bool(numeric.sum() > 1 and not _is_number(line).any() and (numeric & written).any())


def _is_total(sheet: Sheet, filled: Array, row: int, rows: Array) -> bool:
    line = sheet.row(row)
    if all(line) and not re.match(TOTAL, line[0], re.IGNORECASE):
        return False
    above = rows[rows < row]
    first = int(filled[:, row].argmax())
    if re.match(TOTAL, line[first], re.IGNORECASE):
        labels = sheet.columns[first].codes
        return not (labels[above] == labels[row]).any() or not filled[filled[:, above].all(axis=1), row].all()
    # Without a label, it is blank where all other rows are filled, and its numbers are their sums.
    if len(above) < 3 or filled[filled[:, above].all(axis=1), row].all() or not _is_number(line)[filled[:, row]].all():
        return False
    for at in np.flatnonzero(filled[:, row]):
        reader = ColumnReader("", sheet.columns[at].take(np.append(above, row)), str)
        values = reader.read(None, reader.spelling.mark() or ".", None, keep_apart=True)
        several = values.dtype.kind in "fi" and np.count_nonzero(values) > 2
        if several and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4):
            return True
    return False


def _check_overflow(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> None:
    """In a text file, a value past the last header means that a separator split a cell."""
    if sheet.separator is None or not any(titles):
        return
    last = max(at for at, title in enumerate(titles) if title)
    spilt = rows[filled[last + 1 :, rows].any(axis=0)] if last + 1 < len(titles) else rows[:0]
    if len(spilt):
        raise InputError(
            f"Row {spilt[0] + 1} has more values than the header has names, so its columns may have shifted. "
            f"Put quotation marks round any value that contains '{sheet.separator}', or name every column.",
            "separator",
        )


def _distinct(titles: list[str], notes: list[Note]) -> list[str]:
    names: dict[str, None] = {}
    for title in titles:
        name, copy = title, 1
        while name in names or (copy > 1 and name in titles):
            copy += 1
            name = f"{title} ({copy})"
        if copy > 1:
            notes.append(info(f"More than one column is named '{title}'. A later one is called '{name}'."))
        names[name] = None
    return list(names)
