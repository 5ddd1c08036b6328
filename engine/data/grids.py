"""Reading a triangle found on a sheet into a grid of origins by ages."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.grid_finder import Grid, find_grids
from engine.data.names import says
from engine.data.numbers import DASH, Spelling, file_mark
from engine.data.periods import origin_starts
from engine.data.sheet import ERROR_CELL, Sheet, matches, number_label, texts
from engine.recipe import Source
from engine.results import Note, info, warning

SEGMENT = "Segment"
ORIGIN = "Origin"
PREMIUM = "Premium"
NEIGHBOURS = r"prem|^n?[eg]p$|expos|total|sum|av(era)?ge?|mean|select|ult|latest|tail|factor|ldf|cdf|weighted|volume"
RATIOS = r"link|ratio|factor|age.to.age|\bldf|\bata\b"


def read_grids(sheet: Sheet, source: Source) -> list[Dataset]:
    grids = find_grids(sheet)
    datasets = [_dataset(sheet, grid, source, several=len(grids) > 1) for grid in grids]
    amounts = [dataset for dataset in datasets if not _holds_ratios(dataset)]
    return amounts or datasets


def _holds_ratios(dataset: Dataset) -> bool:
    cells = dataset.frame.drop(columns=[ORIGIN, PREMIUM], errors="ignore").to_numpy()
    known = cells[~np.isnan(cells)]
    near_one = len(known) > 0 and 0.9 < np.median(known) < 2.5 and bool((known % 1).any())
    return near_one and (bool(re.search(RATIOS, dataset.title, re.IGNORECASE)) or np.nanmax(cells[:, -1]) < 1.2)


def _title(sheet: Sheet, grid: Grid) -> str:
    """The lines of words just above the block, and any in its corner."""
    (top, left), (_, right) = grid.corners()
    lines: list[str] = []
    for row in range(top - 1, max(top - 5, -1), -1):
        line = [cell for cell in sheet.row(row)[max(left - 1, 0) : right + 1] if cell]
        if len(set(line)) > 2 or (not line and lines):
            break
        lines += [cell for cell in dict.fromkeys(line) if not re.match(r"(?i)dev|age\b|months", cell)][::-1]
    corner = grid.text[grid.header, grid.labels]
    named = re.search(r"(?i)paid|incurred|reported|count|cumul|increm", corner)
    return ", ".join([*reversed(lines), *([corner] if named else [])])


def _dataset(sheet: Sheet, grid: Grid, source: Source, several: bool) -> Dataset:
    first, last = grid.corners()
    block = f"{sheet.address(*first)}:{sheet.address(*last)}"
    starts = origin_starts(grid.origins)
    order = np.argsort(starts)
    rows = [grid.rows[at] for at in order]
    positions = grid.columns + ([] if grid.premium is None else [grid.premium])
    notes: list[Note] = []
    doubts: dict[str, str] = {}
    values, text, mark = _amounts(sheet, grid, rows, positions, source, notes, doubts)
    addresses = np.array([[sheet.address(*grid.on_sheet(row, at)) for at in positions] for row in rows])
    width = len(grid.columns)
    cells, words, places = values[:, :width], text[:, :width], addresses[:, :width]
    ages = grid.ages
    if grid.valuations:
        elapsed = np.array([valuation.end for valuation in grid.valuations]) - starts[order][:, None]
        ages = np.unique(elapsed[elapsed > 0]).tolist()
        cells, words, places = (_by_age(part, elapsed, ages) for part in (cells, words, places))
    assert ages is not None
    # A dash is an accountant's zero.
    cells = np.where(_flags(words, DASH), 0.0, cells)
    _check_cells(cells, words, places, doubts)
    cells = _without_future(cells, notes)
    if not source.block:
        _check_edges(sheet, grid, doubts)
    labels = [grid.text[row, grid.labels] for row in rows]
    if len(set(np.diff(starts[order][1:]))) > 1:
        gaps = [
            f"{a} and {b}"
            for (a, b), gap in zip(pairwise(labels), np.diff(starts[order]), strict=True)
            if gap > np.diff(starts[order]).min()
        ]
        notes.append(warning(f"No origin lies between {'; '.join(gaps)}. Check that no row is missing."))
    frame = pd.DataFrame(
        {ORIGIN: pd.Categorical(labels, labels)} | dict(zip(map(number_label, ages), cells.T, strict=True))
    )
    if grid.premium is not None:
        frame[PREMIUM] = values[:, -1]
    return Dataset(
        source.but(block=source.block or block) if several else source,
        frame,
        np.array(rows) + sheet.top + 1,
        source.but(block=block, separator=sheet.separator, encoding=sheet.encoding, decimal=mark),
        title=_title(sheet, grid),
        is_grid=True,
        notes=notes,
        doubts=doubts,
    )


def _amounts(
    sheet: Sheet,
    grid: Grid,
    rows: list[int],
    positions: list[int],
    source: Source,
    notes: list[Note],
    doubts: dict[str, str],
) -> tuple[Array, Array, str]:
    """The block's numbers, and the text of the cells that are not stored as numbers."""
    spots = [grid.on_sheet(row, at) for row in rows for at in positions]
    stored = [sheet.columns[position].at(row) for row, position in spots]
    words = [cell if isinstance(cell, str) else "" for cell in stored]
    spelling = Spelling.of(texts(words).combine_chunks())
    mark = source.decimal or file_mark([spelling], sheet.separator)
    if mark is None and len(doubtful := spelling.doubtful()):
        example = doubtful[0].as_py()
        # Amounts seldom have exactly three decimals throughout, but a semicolon file's comma may be one.
        mark = "." if "," in example else ","
        if sheet.separator == ";" and mark == ".":
            doubts[ORIGIN] = (
                f"{example} could have a decimal mark or a thousands mark. "
                'Set the decimal mark (`decimal = "."` or `","` under [data]).'
            )
        notes.append(info(f"The mark in {example} is read as grouping thousands. If not, set the decimal mark."))
    numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in stored])
    values = np.where(np.isnan(numbers), spelling.values(mark or "."), numbers)
    return values.reshape(len(rows), -1), np.array(words, object).reshape(len(rows), -1), mark or "."


def _by_age(part: Array, elapsed: Array, ages: list[float]) -> Array:
    shifted = np.full((len(part), len(ages)), np.nan if part.dtype.kind == "f" else "", part.dtype)
    rows, positions = np.nonzero(elapsed > 0)
    shifted[rows, np.searchsorted(ages, elapsed[rows, positions])] = part[rows, positions]
    return shifted


def _flags(words: Array, pattern: str) -> Array:
    return matches(texts(list(words.flat)), pattern).reshape(words.shape)


def known_region(seen: Array) -> Array:
    """The smallest staircase that covers the cells seen: all that lies on or before the latest diagonal."""
    rows, positions = np.arange(len(seen))[:, None], np.arange(seen.shape[1])
    diagonals: list[Array] = [rows * slope + positions for slope in (1, 2, 3, 4, 12)]
    stairs = [each <= max(each[seen].max(initial=0), each[-1, 0]) for each in diagonals]
    return np.asarray(min(stairs, key=np.count_nonzero))


def _without_future(cells: Array, notes: list[Note]) -> Array:
    if cells[-1, -1] != 0:
        return cells
    future = ~known_region(np.nan_to_num(cells) != 0)
    if (cells[future] == 0).any():
        notes.append(info("The zeros or dashes beyond the latest diagonal are read as not yet known."))
    return np.where(future, np.nan, cells)


def _check_cells(cells: Array, words: Array, places: Array, doubts: dict[str, str]) -> None:
    unread = np.isnan(cells) & (words != "")
    blank = _flags(words, r"^(na|n/a|nan|null|none|\.)$")
    future = ~known_region(~np.isnan(cells))
    faulty = unread & ~blank & ~(future & _flags(words, ERROR_CELL))
    if faulty.any():
        doubts[ORIGIN] = (
            f"Cell {places[faulty][0]} holds '{words[faulty][0]}', which is not an amount. Correct it, or empty "
            "it if the amount is unknown. If it is a formula, open the file in Excel and save it again."
        )


def _check_edges(sheet: Sheet, grid: Grid, doubts: dict[str, str]) -> None:
    """Figures that carry on the staircase beyond the block mean that a label could not be read."""
    text, rows, columns = grid.text, grid.rows, grid.columns

    def figures(cells: Array) -> Array:
        return np.array([bool(re.fullmatch(r"[^a-zA-Z]*[1-9][^a-zA-Z]*", cell)) for cell in cells])

    counts = [figures(text[rows, at]).sum() for at in columns]
    suspects = [(grid.header, at) for at in range(grid.labels + 1, columns[0]) if figures(text[rows, at]).any()]
    if columns[-1] + 1 < text.shape[1] and 0 < figures(text[rows, columns[-1] + 1]).sum() <= counts[-1] < len(rows):
        suspects.append((grid.header, columns[-1] + 1))
    if rows[-1] + 1 < len(text):
        below, last = (figures(text[row, columns]).sum() for row in (rows[-1] + 1, rows[-1]))
        newest_first = grid.origins[0].start > grid.origins[-1].start
        if last < below if newest_first else 0 < below < last:
            suspects.append((rows[-1] + 1, grid.labels))
    for row, position in suspects:
        if not says(text[row, position], NEIGHBOURS):
            doubts[ORIGIN] = (
                f"Cell {sheet.address(*grid.on_sheet(row, position))} holds '{text[row, position]}', which is not the "
                "next origin or age, yet figures go with it. Correct it, or name the triangle's cells as the `block`."
            )


def headings(dataset: Dataset) -> list[str]:
    """The columns of a grid that hold its figures."""
    return [name for name in dataset.names if name not in (SEGMENT, ORIGIN, PREMIUM)]
