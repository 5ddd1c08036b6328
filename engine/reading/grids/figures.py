"""Reading a triangle found on a sheet into a grid: origins down, and ages or valuation dates across."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.recipe import Source
from engine.core.results import Note, info
from engine.reading.ages import age_unit, parse_ages
from engine.reading.contents import Contents
from engine.reading.grids.finder import find_grids
from engine.reading.grids.future import future_by_age, future_by_valuation
from engine.reading.grids.grid import Grid
from engine.reading.grids.labels import cells_where, is_nonzero, is_unknown
from engine.reading.grids.parts import NEIGHBOURS
from engine.reading.grids.titles import title_of
from engine.reading.names import says
from engine.reading.numbers import DASH, Spelling, file_mark
from engine.reading.periods import DAY_COUNTS, Period, origin_length, origin_starts, parse_periods
from engine.reading.sheet import ERROR_CELL, Sheet, matches, number_label, texts

SEGMENT = "Segment"
ORIGIN = "Origin"
PREMIUM = "Premium"
RATIOS = r"link|ratio|factor|age.to.age|\bldf|\bata\b"
UNIT_NAMES = {1: "months", 3: "quarters", 6: "half years", 12: "years"}


@dataclass(frozen=True)
class Amounts:
    """A block's numbers, and the text of the cells that are not stored as numbers."""

    values: Array
    words: Array
    mark: str | None
    # A text such as 1.250, where nothing shows which mark it has.
    doubtful: str = ""


def headings(frame: pd.DataFrame) -> list[str]:
    """The columns of a grid that hold its figures."""
    return [name for name in frame.columns if name not in (SEGMENT, ORIGIN, PREMIUM)]


def read_grids(sheet: Sheet, source: Source) -> list[Contents]:
    """The triangles on a whole sheet, or those in the source's block."""
    on_sheet = find_grids(sheet)
    wanted = (source.block or "").replace("$", "").upper()
    named = [grid for grid in on_sheet if sheet.range_of(grid.span) == wanted]
    if not source.block:
        triangles = [_contents(sheet, grid, source) for grid in on_sheet]
        if len(triangles) > 1:
            triangles = [replace(triangle, source=source.but(block=triangle.reading.block)) for triangle in triangles]
    elif named:
        triangles = [_contents(sheet, named[0], source)]
    else:
        block = sheet.within(source.block)
        triangles = [_titled(_contents(block, grid, source), sheet, on_sheet) for grid in find_grids(block)]
    return [triangle for triangle in triangles if not _holds_ratios(triangle)] or triangles


def _titled(triangle: Contents, sheet: Sheet, on_sheet: list[Grid]) -> Contents:
    """A block leaves out the title above it, which says whether it is paid or reported."""
    corner = (triangle.reading.block or "").partition(":")[0]
    same = [grid for grid in on_sheet if sheet.address(grid.span.top, grid.span.left) == corner]
    return replace(triangle, title=title_of(same[0])) if same else triangle


def _holds_ratios(triangle: Contents) -> bool:
    cells = triangle.frame[headings(triangle.frame)].to_numpy()
    known = cells[~np.isnan(cells)]
    if not (len(known) and 0.9 < np.median(known) < 2.5 and (known % 1).any()):
        return False
    return bool(re.search(RATIOS, triangle.title, re.IGNORECASE) or np.nan_to_num(cells[:, -1]).max() < 1.2)


def _periods(labels: list[str], source: Source) -> list[Period]:
    """The finder has seen that each is a period, though perhaps in another date order than the user's."""
    periods = parse_periods(labels, order=source.date_order)
    return [period or Period(0) for period in (parse_periods(labels) if None in periods else periods)]


def _with_dates(labels: list[str], sheet: Sheet) -> list[str]:
    """Day counts as dates, by the workbook's own calendar."""
    if all(label.isdecimal() and int(label) in DAY_COUNTS for label in labels):
        return [str(sheet.day_zero + np.timedelta64(int(label), "D")) for label in labels]
    return labels


def _contents(sheet: Sheet, grid: Grid, source: Source) -> Contents:
    notes: list[Note] = []
    grid = replace(grid, origins=_with_dates(grid.origins, sheet), headings=_with_dates(grid.headings, sheet))
    periods = _periods(grid.origins, source)
    starts = origin_starts(periods)
    segments = pd.factorize(np.array(grid.segments or [""] * len(starts)))[0]
    amounts = _amounts(sheet, grid, source)
    width = len(grid.columns)
    words = amounts.words[:, :width]
    # A dash is an accountant's zero.
    cells = np.where(_flags(words, DASH), 0.0, amounts.values[:, :width])
    if grid.by_valuation:
        ends = np.array([period.end for period in _periods(grid.headings, source)])
        future = future_by_valuation(cells, ends)
        unknown = future | _before_origin(cells, ends, starts)
        has_filled_future = True
    else:
        counted = (starts - starts.min()) / (origin_length(periods) or 1)
        future = np.zeros(cells.shape, bool)
        for segment in range(segments.max() + 1):
            future[segments == segment] = future_by_age(cells[segments == segment], counted[segments == segment])
        unknown = future
        has_filled_future = (cells[future] == 0).sum() * 2 >= future.sum()
    doubt = _cell_doubt(sheet, grid, cells, words, unknown) or _mark_doubt(amounts)
    if not doubt and not source.block:
        doubt = _edge_doubt(sheet, grid)
    if has_filled_future:
        if (cells[future] == 0).any():
            notes.append(info("The zeros or dashes beyond the latest diagonal are read as not yet known."))
        cells = np.where(unknown, np.nan, cells)
    if grid.by_valuation:
        columns = {grid.headings[at]: cells[:, at] for at in np.argsort(ends) if not future[0, at]}
    else:
        columns = dict(zip(_age_names(grid.headings), _by_age(cells, starts, notes).T, strict=True))
    if grid.premium is not None:
        columns[PREMIUM] = amounts.values[:, -1]
    order = np.lexsort((starts, segments))
    rows = [grid.on_sheet(row, grid.columns[0])[0] for row in grid.rows]
    block = sheet.range_of(grid.span)
    return Contents(
        source=source,
        frame=pd.DataFrame(_label_columns(grid, starts) | columns).iloc[order].reset_index(drop=True),
        file_rows=np.array(rows)[order] + sheet.top + 1,
        reading=source.but(
            block=block, separator=sheet.separator, encoding=sheet.encoding, decimal=amounts.mark or "."
        ),
        title=title_of(grid),
        is_grid=True,
        notes=[*_layout_notes(grid), *notes],
        doubts={ORIGIN: doubt} if doubt else {},
        asks=("decimal",) if amounts.doubtful else (),
    )


def _label_columns(grid: Grid, starts: Array) -> dict[str, "pd.Categorical[str]"]:
    labels = {}
    if grid.segments:
        labels[SEGMENT] = pd.Categorical(grid.segments, list(dict.fromkeys(grid.segments)))
    oldest_first = list(dict.fromkeys(grid.origins[row] for row in np.argsort(starts)))
    labels[ORIGIN] = pd.Categorical(grid.origins, oldest_first)
    return labels


def _layout_notes(grid: Grid) -> list[Note]:
    notes = []
    if grid.labels is None:
        notes.append(info("The rows have no labels, so they are read as consecutive origins, numbered from 1."))
    if grid.header is None:
        notes.append(info("The columns have no headings, so they are read as consecutive ages."))
    if grid.turned:
        notes.append(info("The origins run across the top of the sheet, so the triangle is turned over."))
    return notes


def _age_names(written: list[str]) -> list[str]:
    """Each age as a number, with its unit if the headings give one."""
    numbers = [number_label(age or 0) for age in parse_ages(written)]
    unit = age_unit(written)
    return numbers if unit is None else [f"{number} {UNIT_NAMES[unit]}" for number in numbers]


def _before_origin(cells: Array, ends: Array, starts: Array) -> Array:
    return np.asarray((ends <= starts[:, None]) & (np.nan_to_num(cells) == 0))


def _by_age(cells: Array, starts: Array, notes: list[Note]) -> Array:
    """Numbered calendar periods look like ages. But then each origin begins a column later, and all reach the last."""
    seen = np.nan_to_num(cells) != 0
    first = seen.argmax(axis=1)
    begins_later = np.diff(first[np.argsort(starts)]) > 0
    if len(cells) < 3 or not seen.any(axis=1).all() or not begins_later.all() or np.isnan(cells[:, -1]).any():
        return cells
    notes.append(info("Each origin begins a column later than the last, so the columns are read as calendar periods."))
    shifted = np.full(cells.shape, np.nan)
    for row, position in enumerate(first):
        shifted[row, : cells.shape[1] - position] = cells[row, position:]
    return shifted


def _amounts(sheet: Sheet, grid: Grid, source: Source) -> Amounts:
    positions = grid.columns if grid.premium is None else [*grid.columns, grid.premium]
    spots = [grid.on_sheet(row, position) for row in grid.rows for position in positions]
    stored = [sheet.columns[position].at(row) for row, position in spots]
    words = [cell if isinstance(cell, str) else "" for cell in stored]
    spelling = Spelling.of(texts(words).combine_chunks())
    mark = source.decimal or file_mark([spelling], sheet.separator)
    doubtful = spelling.doubtful().to_pylist() if mark is None else []
    numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in stored])
    values = np.where(np.isnan(numbers), spelling.values(mark or "."), numbers)
    return Amounts(
        values=values.reshape(len(grid.rows), -1),
        words=np.array(words, object).reshape(len(grid.rows), -1),
        mark=mark,
        doubtful=doubtful[0] if doubtful else "",
    )


def _flags(words: Array, pattern: str) -> Array:
    return matches(texts(list(words.flat)), pattern).reshape(words.shape)


def _mark_doubt(amounts: Amounts) -> str:
    if not amounts.doubtful:
        return ""
    return (
        f"{amounts.doubtful} could have a decimal mark or a thousands mark. "
        'Set the decimal mark (`decimal = "."` or `","` under [data]).'
    )


def _cell_doubt(sheet: Sheet, grid: Grid, cells: Array, words: Array, unknown: Array) -> str:
    is_error = _flags(words, ERROR_CELL)
    is_blank = cells_where(is_unknown, words) & ~is_error
    faulty = np.argwhere(np.isnan(cells) & ~is_blank & ~(unknown & is_error))
    if not len(faulty):
        return ""
    row, position = faulty[0]
    return (
        f"Cell {sheet.address(*grid.on_sheet(grid.rows[row], grid.columns[position]))} holds "
        f"'{words[row, position]}', which is not an amount. Correct it, or empty it if the amount is unknown. "
        "If it is a formula, open the file in Excel and save it again."
    )


def _edge_doubt(sheet: Sheet, grid: Grid) -> str:
    """Figures that carry on the staircase beyond the block mean that a label could not be read."""
    if grid.header is None or grid.labels is None:
        return ""
    text = grid.text

    def figures_in(position: int) -> int:
        return sum(map(is_nonzero, text[grid.rows, position]))

    before = [] if grid.shares_labels else range(grid.labels + 1, grid.columns[0])
    columns = [position for position in before if figures_in(position)]
    after = grid.columns[-1] + 1
    if after < text.shape[1] and figures_in(after) and text[grid.header, after] != grid.headings[0]:
        last = figures_in(grid.columns[-1])
        carries_on = figures_in(after) <= last < len(grid.rows)
        if carries_on or (grid.by_valuation and figures_in(after) > last):
            columns.append(after)
    suspects = [(grid.header, position) for position in columns if not says(text[grid.header, position], NEIGHBOURS)]
    if grid.stray_row is not None:
        suspects.append((grid.stray_row, grid.labels))
    if not suspects:
        return ""
    row, position = suspects[0]
    return (
        f"Cell {sheet.address(*grid.on_sheet(row, position))} holds '{text[row, position]}', which is not the "
        "next origin or age, yet figures go with it. Correct it, or name the triangle's cells as the `block`."
    )
