"""Finding the table on a sheet: its header, its rows, and the titles and totals around it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.core.results import Note, info
from engine.reading.columns import ColumnReader
from engine.reading.contents import Contents
from engine.reading.merges import cover_rows, filled_when_covered, header_end, merged_titles
from engine.reading.numbers import file_mark, is_number
from engine.reading.sheet import Sheet, column_letters
from engine.reading.trimmings import SAMPLE_ROWS, without_strays, without_trimmings


@dataclass(frozen=True)
class Layout:
    """Where a table lies. `header` is -1 if it has none, and `columns` are positions on the sheet."""

    # With its merged labels repeated.
    sheet: Sheet
    header: int
    rows: Array
    columns: list[int]
    names: list[str]
    notes: list[Note]
    doubts: dict[str, str]


def read_table(sheet: Sheet, source: Source, progress: Progress) -> Contents | None:
    """The sheet's table, with each column read as numbers, dates or text."""
    layout = _layout(sheet, source)
    if layout is None:
        return None
    rows = layout.rows
    names = layout.names
    absent = {*source.types, *source.keep_apart, *source.unknown} - set(names)
    if absent:
        raise InputError(f"The import settings name a column '{min(absent)}' that is not among {listing(names, 20)}.")

    body = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows

    def address(position: int, row: int) -> str:
        return sheet.address(int(rows[row]), position)

    def survey(at: int) -> ColumnReader:
        name = names[layout.columns.index(at)]
        reader = ColumnReader(name, layout.sheet.columns[at].take(body), partial(address, at), sheet.day_zero)
        reader.order  # noqa: B018  (the costly look at its texts, done here on all cores)
        return reader

    readers = progress.map(survey, layout.columns, "Reading column")
    spellings = [reader.spelling for reader in readers if reader.is_numeric]
    mark = source.decimal or file_mark(spellings, "," if sheet.is_typed else sheet.separator)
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
    # Spaces are only ever found, as no setting names them.
    separator = None if sheet.separator == " " else sheet.separator
    header_row = layout.header + 1 + sheet.top if layout.header >= 0 else 0
    return Contents(
        source=source,
        frame=frame,
        file_rows=rows + sheet.top + 1,
        reading=source.but(
            header_row=header_row, separator=separator, encoding=sheet.encoding, decimal=mark, date_order=order
        ),
        notes=layout.notes + [note for reader in readers for note in reader.notes],
        doubts={reader.name: reader.doubt for reader in readers if reader.doubt} | layout.doubts,
        asks=tuple(dict.fromkeys(reader.asks for reader in readers if reader.asks)),
    )


def _layout(sheet: Sheet, source: Source) -> Layout | None:
    if not sheet.height:
        return None
    filled = np.empty((len(sheet.columns), sheet.height), bool)
    for at, cells in enumerate(sheet.columns):
        filled[at] = cells.filled()
    rows = np.arange(sheet.height, dtype=np.int32)[filled.any(axis=0)]
    if not len(rows):
        return None
    filled = filled_when_covered(sheet, filled)
    if sheet.is_typed:
        header = 0
    elif source.header_row is None:
        header = header_end(sheet, _header(sheet, filled, rows))
    else:
        header = header_end(sheet, max(source.header_row - 1 - sheet.top, -1))
    if header >= sheet.height:
        return None
    rows = rows[np.searchsorted(rows, np.int32(header), "right") :]
    titles = merged_titles(sheet, header) if header >= 0 else [""] * len(sheet.columns)
    notes: list[Note] = []
    if not sheet.is_typed:
        rows, notes = without_strays(sheet, filled, rows, titles)
    covered = cover_rows(sheet, header, titles)
    sheet = covered.sheet
    if len(rows) and not sheet.is_typed:
        rows, left_out = without_trimmings(sheet, filled, rows, titles)
        notes += left_out
    if not len(rows):
        return None
    if header < 0:
        notes.append(info("No row names the columns, so they are named by letter."))
    _check_overflow(sheet, filled, rows, titles)
    columns = [at for at, title in enumerate(titles) if title or filled[at, rows].any()]
    written = [" ".join(titles[at].split()) or f"Column {column_letters(sheet.left + at)}" for at in columns]
    names = _distinct(written, notes)
    doubts = {name: covered.doubts[at] for at, name in zip(columns, names, strict=True) if at in covered.doubts}
    return Layout(
        sheet=sheet, header=header, rows=rows, columns=columns, names=names, notes=notes + covered.notes, doubts=doubts
    )


def _header(sheet: Sheet, filled: Array, rows: Array) -> int:
    """The first row to name the columns that the data fills, or -1 if the data starts at once."""
    sample = rows[:SAMPLE_ROWS]
    counts = filled[:, sample].sum(axis=0)
    busy = filled[:, sample[counts >= 0.6 * np.quantile(counts, 0.75)]].mean(axis=1) > 0.5
    covered = filled[busy][:, sample].sum(axis=0)
    # R and pandas leave the name of their row numbers blank.
    unnamed = ~filled[busy.argmax(), sample] if busy.sum() > 2 else 0
    start = int(np.argmax(covered + unnamed >= 0.8 * busy.sum()))
    numeric = is_number(sheet.row(sample[start]))
    if numeric.any():
        # A titled line such as "Year, 2026" can be as wide as a narrow table.
        for place in range(start + 1, min(start + 8, len(sample) - 1)):
            if covered[place] == busy.sum() and not is_number(sheet.row(sample[place])).any():
                return int(sample[place])
        below = is_number(sheet.row(sample[min(start + 1, len(sample) - 1)]))
        words = np.array(sheet.row(sample[start])) != ""
        if not (below & ~numeric & words).any() and numeric.sum() * 3 >= busy.sum():
            return -1 if start == 0 else _header_above(sheet, filled, sample[:start])
    # Lines of plain words above the header are titles, provided that numbers follow.
    for place in range(start + 1, min(start + 8, len(sample))):
        if is_number(sheet.row(sample[place])).any():
            wide = [at for at in range(start, place) if covered[at] == covered[start:place].max()]
            after_gap = [at for at in wide[1:] if sample[at] > sample[at - 1] + 1]
            return int(sample[(after_gap or wide)[0]])
    return int(sample[start])


def _header_above(sheet: Sheet, filled: Array, above: Array) -> int:
    """The row over the first full one, unless it is data with gaps, under words that name each of its cells."""
    last = int(above[-1])
    for row in above[::-1].tolist():
        if not is_number(sheet.row(row)).any():
            return int(row) if filled[filled[:, last], row].all() else last
    return last


def _check_overflow(sheet: Sheet, filled: Array, rows: Array, titles: list[str]) -> None:
    """In a text file, a value past the last header means that a separator split a cell."""
    if sheet.separator is None or not any(titles):
        return
    last = max(at for at, title in enumerate(titles) if title)
    if last + 1 == len(titles):
        return
    spilt = rows[filled[last + 1 :, rows].any(axis=0)]
    if len(spilt):
        raise InputError(
            f"Row {spilt[0] + 1} has more values than the header has names, so its columns may have shifted. "
            f"Put quotation marks round any value that contains '{sheet.separator}', or name every column.",
            "separator",
        )


def _distinct(titles: list[str], notes: list[Note]) -> list[str]:
    names: dict[str, None] = {}
    for title in titles:
        name = title
        copy = 1
        while name in names or (copy > 1 and name in titles):
            copy += 1
            name = f"{title} ({copy})"
        if copy > 1:
            notes.append(info(f"More than one column is named '{title}'. A later one is called '{name}'."))
        names[name] = None
    return list(names)
