"""Finding triangles where they lie on a sheet: a run of ages with a run of origins beside it."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.reading.ages import parse_age
from engine.reading.grids.bare import bare_grid
from engine.reading.grids.grid import Grid
from engine.reading.grids.labels import (
    cells_where,
    is_figure,
    is_nonzero,
    is_wording,
    likely_ends,
    may_be_dated,
    with_years_joined,
)
from engine.reading.grids.parts import parts_under
from engine.reading.names import says
from engine.reading.periods import Period, origin_starts, parse_periods
from engine.reading.sheet import Sheet

# Larger sheets are policy files and long tables.
MOST_CELLS = 400_000
MOST_ROWS = 5_000
MOST_ORIGINS = 1_000
MOST_COMPARED = 200
MOST_TITLE_ROWS = 10
PREMIUM = r"prem|\bn?[eg]p\b|exposure"
AGES = r"^(dev|age|lag|dy\b|maturity|delay)"
AGE_STEPS = (0.25, 0.5, 1, 2, 3, 4, 6, 9, 12, 24)


@dataclass(frozen=True)
class Header:
    """A run of ages or valuation dates along one row."""

    row: int
    columns: list[int]
    by_valuation: bool


def find_grids(sheet: Sheet) -> list[Grid]:
    """Every triangle on the sheet, from the top."""
    if not 1 < sheet.height <= MOST_ROWS or not 1 < len(sheet.columns) <= MOST_CELLS / sheet.height:
        return []
    if _is_plain_table(sheet):
        return []
    text = np.array([cells.all_text() for cells in sheet.columns], object).T
    if bare := bare_grid(text):
        return [bare]
    text = with_years_joined(with_years_joined(text).T).T
    labels = sorted(set(text.flat))
    ages = {label: age for label, age in zip(labels, map(parse_age, labels), strict=True) if age is not None}
    ends = likely_ends(labels)
    headers = {False: _headers(text, ages, ends), True: _headers(text.T, ages, ends)}
    candidates: list[Grid] = []
    for turned, found in headers.items():
        cells = text.T if turned else text
        candidates += filter(None, [_beside(cells, turned, header) for header in found])
    grids: list[Grid] = []
    for candidate in sorted(candidates, key=_plausibility, reverse=True):
        if not any(map(candidate.overlaps, grids)):
            grids += parts_under(candidate, _next_header(candidate, headers[candidate.turned]))
    for grid in list(grids):
        grids += _sharing_origins(grid, headers[grid.turned], grids)
    return sorted(grids, key=lambda grid: (grid.span.top, grid.span.left))


def _is_plain_table(sheet: Sheet) -> bool:
    """A name over every column, and few gaps below. Any run of ages in such a table is there by chance."""
    filled = np.array([cells.filled() for cells in sheet.columns]).T
    filled = filled[:, filled.any(axis=0)]
    full_rows = np.flatnonzero(filled[:MOST_TITLE_ROWS].all(axis=1))
    if not len(full_rows) or not filled.size or filled[full_rows[0] :].mean() < 0.8:
        return False
    names = [name for name in sheet.row(int(full_rows[0])) if name]
    is_name = [is_wording(name) and parse_age(name) is None and not _names_period(name) for name in names]
    return len(set(names)) == len(names) and all(this or following for this, following in pairwise(is_name))


def _plausibility(grid: Grid) -> tuple[bool, bool, int, bool]:
    """Each triangle can be read both ways round. Calendar labels and the corner's words say which."""
    dated = any(period and period.length for period in parse_periods(grid.origins))
    ages_down = says(grid.corner, AGES) and not re.search(r"[/\\]", grid.corner)
    return dated, ages_down == grid.turned or dated, len(grid.rows) * len(grid.columns), not grid.turned


def _next_header(grid: Grid, headers: list[Header]) -> int:
    """The row at which another triangle begins below this one, or else the end of the sheet."""
    below = [
        header.row
        for header in headers
        if header.row > grid.rows[-1]
        and len(set(header.columns) & set(grid.columns)) * 2 > len(grid.columns)
        and not _names_period(str(grid.text[header.row, grid.labels]))
    ]
    return min(below, default=len(grid.text))


def _sharing_origins(grid: Grid, headers: list[Header], taken: list[Grid]) -> list[Grid]:
    """Triangles to its right that have their own ages, and no origins but its."""
    beside = [
        replace(
            grid,
            columns=header.columns,
            headings=list(grid.text[header.row, header.columns]),
            by_valuation=header.by_valuation,
            premium=None,
            shares_labels=True,
        )
        for header in headers
        if header.row == grid.header and header.columns[0] > grid.columns[-1]
    ]
    separate = [other for other in taken if not (other.shares_labels and other.header == grid.header)]
    return [
        other
        for other in beside
        if cells_where(is_nonzero, other.cells).any() and not any(map(other.overlaps, separate))
    ]


def _headers(text: Array, ages: dict[str, float], ends: dict[str, float]) -> list[Header]:
    # Empty columns may space the ages out.
    used = np.flatnonzero((text != "").any(axis=0))
    lines = text[:, used].tolist()
    age_values = np.array([[ages.get(label, np.nan) for label in line] for line in lines])
    date_values = np.array([[ends.get(label, np.nan) for label in line] for line in lines])
    headers = []
    # Valuation dates may run from the newest back.
    for values, dated in ((age_values, False), (date_values, True), (-date_values, True)):
        rising = np.diff(values, axis=1) > 0
        for row in np.flatnonzero(rising[:-1, 1:].any(axis=1)).tolist():
            headers += [Header(row, used[run].tolist(), dated) for run in _even_runs(values[row], dated)]
    return headers


def _even_runs(values: Array, dated: bool) -> list[list[int]]:
    """Runs that climb by a period's length. The first and last steps may be part periods."""
    runs: list[list[int]] = []
    for position in (np.flatnonzero(~np.isnan(values[1:])) + 1).tolist():
        step = values[position] - values[position - 1]
        follows = bool(runs) and runs[-1][-1] == position - 1
        if follows and (step in AGE_STEPS or ((dated or len(runs[-1]) > 2) and step in range(1, 12))):
            runs[-1].append(position)
        else:
            runs.append([position])

    def is_even(run: list[int]) -> bool:
        steps = np.diff(values[run])
        return len(set(steps[1:-1])) <= 2 and (dated or values[run[0]] <= 4 * steps.max())

    return [run for run in runs if len(run) > 1 and is_even(run)]


def _beside(text: Array, turned: bool, header: Header) -> Grid | None:
    """The triangle under a header, as far as its origins run without a break."""
    columns = header.columns
    above = text[header.row - 1, columns]
    # Under a full row of other cells, it is more likely a chance run of numbers in a policy file.
    buried = header.row > 0 and all(above) and (len(set(above)) > 1 or is_figure(above[0]))
    if buried and len(columns) <= 2:
        return None
    for labels in range(columns[0] - 1, max(columns[0] - 4, -1), -1):
        if says(text[header.row, labels], PREMIUM):
            continue
        rows, origins = _origins(text, header, labels, buried)
        if len(rows) < 2:
            continue
        cells = text[np.ix_(rows, columns)]
        if not _is_triangular(cells, origins, buried):
            continue
        if _are_chance_figures(list(text[rows, labels]), origins, text[header.row, labels], cells):
            continue
        skips = not origins[0].length and any(abs(a.start - b.start) != 1 for a, b in pairwise(origins))
        if (skips or _seems_part_of_a_table(text, header.row, labels, rows, columns)) and not _is_staircase(cells):
            continue
        headings = list(text[header.row, columns])
        if header.by_valuation and not _leans_right(cells, origins, headings):
            continue
        touching = [*range(labels + 1, columns[0]), *range(columns[-1] + 1, min(columns[-1] + 4, text.shape[1]))]
        return Grid(
            text=text,
            turned=turned,
            header=header.row,
            labels=labels,
            rows=rows,
            columns=columns,
            origins=list(text[rows, labels]),
            headings=headings,
            by_valuation=header.by_valuation,
            premium=next((position for position in touching if says(text[header.row, position], PREMIUM)), None),
        )
    return None


@lru_cache(10_000)
def _names_period(label: str) -> bool:
    return parse_periods([label]) != [None]


def _origins(text: Array, header: Header, labels: int, buried: bool) -> tuple[list[int], list[Period]]:
    """The first rows below the header whose labels are different periods."""
    rows: list[int] = []
    seen: set[str] = set()
    for row in range(header.row + 1, len(text)):
        label = text[row, labels]
        has_figures = any(text[row, header.columns])
        if not label and not has_figures:
            continue
        # Paid and reported, or several segments, may take turns under each origin.
        takes_turn = rows and label in ("", text[rows[-1], labels]) and not buried
        if takes_turn and any(map(is_wording, text[row, max(labels - 2, 0) : header.columns[0]])):
            if row - rows[-1] > MOST_COMPARED:
                break
            continue
        if not re.search(r"\d|prior", label, re.IGNORECASE):
            # A pivot table names its first segment, with that segment's totals, straight under the header.
            names_segment = row == header.row + 1 and is_wording(label) and not buried
            if rows or (has_figures and not names_segment):
                break
            continue
        if label in seen or (len(rows) > 3 and not _names_period(label)):
            break
        seen.add(label)
        rows.append(row)
        if len(rows) > MOST_ORIGINS:
            return [], []
    origins = _leading_run(parse_periods([text[row, labels] for row in rows]), buried) if len(rows) > 1 else []
    return rows[: len(origins)], origins


def _leading_run(periods: list[Period | None], buried: bool) -> list[Period]:
    """Under a clear header, calendar periods may come in any order, and ordinals may skip one."""
    run: list[Period] = []
    for period in periods:
        if period is None or (run and bool(period.length) != bool(run[0].length)):
            break
        step = period.start - run[-1].start if run else 1
        turns_back = len(run) > 1 and step * (run[1].start - run[0].start) < 0
        if step == 0 or (turns_back and (buried or not period.length)):
            break
        if not period.length and abs(step) > (1 if buried else 2):
            return []
        run.append(period)
    return run


def _is_triangular(cells: Array, origins: list[Period], buried: bool) -> bool:
    written = [cell for cell in cells.flat if cell]
    if sum(not is_wording(cell) or is_nonzero(cell) for cell in written) * 2 <= len(written):
        return False
    unknown_future = not all(map(is_nonzero, (cells[0, -1], cells[-1, -1], cells[-1, 0])))
    return not buried or (unknown_future and origins[0].length > 0)


def _are_chance_figures(labels: list[str], origins: list[Period], corner: str, cells: Array) -> bool:
    """Amounts in a table can read as years or day counts. But they seldom lie a period apart."""
    if _is_staircase(cells):
        return False
    if not all(map(is_figure, labels)):
        return is_figure(corner) and len({origin.length for origin in origins}) > 1
    if is_figure(corner) and cells_where(is_nonzero, cells).all():
        return True
    gaps = np.diff(sorted(origin.start for origin in origins))
    return origins[0].length > 0 and (bool(gaps.min() > 12) or not all(map(may_be_dated, labels)))


def _follows_figures(text: Array, line: int) -> bool:
    """Whether the two lines before hold about as many numbers as it does, as the rows of a table do."""
    counts = [sum(map(is_figure, cells[:MOST_COMPARED])) for cells in text[max(line - 2, 0) : line + 1]]
    return len(counts) == 3 and min(counts[:2]) > 0 and sum(counts[:2]) >= max(counts[2], 3)


def _seems_part_of_a_table(text: Array, header: int, labels: int, rows: list[int], columns: list[int]) -> bool:
    below = text[rows[-1] + 1 : rows[-1] + 4][:, [labels, *columns]]
    ends_in_figure = is_figure(text[rows[-1], columns[-1]])
    # Where the last origin stops short under the sheet's first row, the figures below are another segment's.
    is_stacked = not ends_in_figure and not any(map(is_figure, text[:header, columns].flat))
    goes_on = len(below) == 3 and cells_where(is_figure, below).mean() > 0.6 and not is_stacked
    # R names ages X12, but X1 and Q1 are as often predictors.
    lettered = re.fullmatch(r"(?i)[xqtphdmyv]\d+", text[header, columns[0]]) and ends_in_figure
    return bool(goes_on or lettered or _follows_figures(text, header) or _follows_figures(text.T, labels))


def _is_staircase(cells: Array) -> bool:
    """Rows of amounts that steadily shorten or lengthen over at least four steps, which chance hardly ever gives."""
    known = cells_where(is_nonzero, cells)
    lengths = known.sum(axis=1)
    sizes = [len(cell) for cell in cells[known]]
    steps = np.diff(lengths)
    return (
        len(set(lengths) - {0}) >= 4
        and min((steps < 0).mean(), (steps > 0).mean()) <= 0.1
        and sum(sizes) > 1.5 * len(sizes)
    )


def _leans_right(cells: Array, origins: list[Period], headings: list[str]) -> bool:
    """Nothing is known of an origin before it begins."""
    valuations = [period for period in parse_periods(headings) if period]
    if len(valuations) < len(headings) or not all(origin.length for origin in origins):
        return False
    # A financial year may begin at any time in the calendar year before it ends.
    starts = origin_starts(origins) - [11 if origin.fiscal else 0 for origin in origins]
    early = np.array([valuation.end for valuation in valuations]) <= starts[:, None]
    known = cells_where(is_nonzero, cells)
    return bool(known.any() and not known[early].any())
