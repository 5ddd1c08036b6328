"""A triangle that lacks its ages, its origins or both, as programs write one and as a block is pasted."""

from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.reading.ages import parse_ages
from engine.reading.grids.grid import Grid
from engine.reading.grids.labels import cells_where, is_figure, is_nonzero, is_unknown
from engine.reading.periods import parse_periods

MOST_ROWS = 600


def bare_grid(text: Array) -> Grid | None:
    """A staircase of figures with nothing else on the sheet but a title."""
    if len(text) > MOST_ROWS:
        return None
    written = ~cells_where(is_unknown, text)
    rows = [row for row in range(len(text)) if written[row].sum() > 1 or any(map(is_figure, text[row]))]
    if len(rows) < 3:
        return None
    columns = np.flatnonzero(written[rows].any(axis=0)).tolist()
    has_header = _are_ages(list(text[rows[0], columns]))
    has_labels = _are_origins(list(text[rows[1:] if has_header else rows, columns[0]]))
    has_corner = not has_header and _are_ages(list(text[rows[0], columns[1:]]))
    if has_corner or (has_header and has_labels):
        return None
    header = rows.pop(0) if has_header else None
    labels = columns.pop(0) if has_labels else None
    if len(columns) < 3 or not _is_staircase(text[np.ix_(rows, columns)]):
        return None
    return Grid(
        text=text,
        turned=False,
        header=header,
        labels=labels,
        rows=rows,
        columns=columns,
        origins=_counted_from_one(rows) if labels is None else list(text[rows, labels]),
        headings=_counted_from_one(columns) if header is None else list(text[header, columns]),
    )


def _counted_from_one(positions: list[int]) -> list[str]:
    return [str(number + 1) for number in range(len(positions))]


def _are_ages(cells: list[str]) -> bool:
    """From the first age, in even steps but for the last."""
    ages = np.array(parse_ages(cells), float)
    steps = np.diff(ages)
    if len(steps) < 2 or steps[0] not in (1, 3, 6, 12):
        return False
    return bool(ages[0] <= steps[0] and (steps[:-1] == steps[0]).all() and 0 < steps[-1] <= steps[0])


def _are_origins(cells: list[str]) -> bool:
    periods = [period for period in parse_periods(cells) if period]
    if len(periods) < len(cells):
        return False
    if not all(map(is_figure, cells)):
        return True
    steps = {abs(later.start - earlier.start) for earlier, later in pairwise(periods)}
    if periods[0].length:
        return steps <= {1, 3, 6, 12, 24}
    return steps == {1} and min(period.start for period in periods) <= 1


def _is_staircase(cells: Array) -> bool:
    """After any rows of full length, each is shorter than the one above by the same number of cells."""
    figures = cells_where(is_figure, cells)
    blanks = cells_where(lambda cell: is_unknown(cell) or cell == "-", cells)
    if not (figures | blanks).all():
        return False
    width = cells.shape[1]
    # The future is blank, or else filled with zeros.
    for known in (figures, cells_where(is_nonzero, cells)):
        lengths = width - known[:, ::-1].argmax(axis=1)
        if lengths[0] < lengths[-1]:
            lengths = lengths[::-1]
        drops = -np.diff(lengths[max(int((lengths == width).sum()) - 1, 0) :])
        if known.any(axis=1).all() and len(drops) >= 2 and drops[0] > 0 and (drops[1:] == drops[-1]).all():
            return bool(drops[0] <= drops[-1])
    return False
