"""All the rows under one header: segments one below another or in turns, and measures such as paid and reported."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from engine.reading.grids.grid import Grid
from engine.reading.grids.labels import is_figure, is_nonzero, is_wording
from engine.reading.names import says
from engine.reading.periods import Period, parse_periods

# Rows and columns that sum up a triangle, or go with it, and are not part of it.
NEIGHBOURS = r"prem|^n?[eg]p$|expos|total|sum|av(era)?ge?|mean|select|ult|latest|tail|factor|ldf|cdf|weighted|volume"
TOTAL = r"\b(sub)?totals?\b|^(all|sum|combined)( (lines|segments|classes))?$"
# Blocks with these names describe the same claims again, so they must not be added up as segments.
MEASURES = (
    r"\b(paid|payments?|incurred|reported|case|outstanding|os|o s|reserves?|ibnr|counts?|numbers?|closed|open"
    r"|cum\w*|incr\w*|ratios?|factors?|ldfs?|ata|link|age to age|projected|completed|fitted|expected|actual"
    r"|gross|net|ceded|average|severity|premiums?|ultimates?)\b"
)
NAME_COLUMNS = 3


@dataclass(frozen=True)
class Line:
    """A row with an origin."""

    row: int
    origin: str
    start: float
    # The caption above it, then what stands in each column beside its origin.
    names: tuple[str, ...]


def parts_under(grid: Grid, end: int) -> list[Grid]:
    """The triangles between the header of `grid` and the row `end`. Segments of one measure stay together."""
    lines, others = _lines(grid, end)
    if len({line.start for line in lines}) < len(lines):
        parts = _parts(_named(lines))
    else:
        parts = [[replace(line, names=()) for line in lines]]
    parts = [parts[0], *(part for part in parts[1:] if _is_triangle(grid, part))]
    rows = {line.row for part in parts for line in part}
    strays = sorted([*others, *(line.row for line in lines if line.row not in rows)])
    grids: list[Grid] = []
    for group in _by_measure(parts):
        members = sorted((line for part in group for line in part), key=lambda line: line.row)
        # With one triangle, a row straight above the first origin is no segment's heading.
        reach = 1 if len(parts) == 1 else 0
        inside = [row for row in strays if any(part[0].row - reach <= row <= part[-1].row + 1 for part in group)]
        grids.append(
            replace(
                grid,
                rows=[line.row for line in members],
                origins=[line.origin for line in members],
                segments=[_segment(line) for line in members] if len(group) > 1 else None,
                caption=_measure(members[0]) if len(group) > 1 else " ".join(filter(None, members[0].names)),
                shares_header=bool(grids),
                stray_row=next((row for row in inside if _is_lost(grid, row, members)), None),
            )
        )
    return grids


def _lines(grid: Grid, end: int) -> tuple[list[Line], list[int]]:
    """The rows that have an origin, and the other rows that have figures."""
    assert grid.header is not None and grid.labels is not None
    text = grid.text
    beside = range(max(grid.labels - NAME_COLUMNS, 0), grid.columns[0])
    name_columns = [position for position in beside if position not in (grid.labels, grid.premium)]
    # Words among the figures of another triangle to the left are not names.
    name_columns = [position for position in name_columns if _may_hold_names(grid, position)]
    periods = _periods(grid, end)
    lines: list[Line] = []
    others: list[int] = []
    caption = ""
    for row in range(grid.header + 1, end):
        label = text[row, grid.labels]
        cells = text[row, grid.columns]
        names = tuple(text[row, name_columns])
        follows = bool(lines) and lines[-1].row == row - 1
        has_figures = any(is_figure(cell) or is_nonzero(cell) for cell in cells)
        if not label and follows and any(names) and has_figures:
            # Its origin is merged with the one above.
            label = lines[-1].origin
        period = periods.get(label)
        if period and (has_figures or follows or row <= grid.rows[-1] or any(names)):
            lines.append(Line(row, label, period.start, (caption, *names)))
        elif has_figures:
            others.append(row)
            # As in a pivot table, where each segment's name heads it with its totals.
            if others[0] == grid.header + 1 and is_wording(label) and not re.search(r"\d", label):
                caption = label
        elif words := [cell for cell in dict.fromkeys([*names, label, *cells]) if is_wording(cell)]:
            if lines and len(words) > 1 and any(map(is_wording, cells)):
                # The header of some other table.
                break
            caption = " ".join(words)
    return lines, others


def _may_hold_names(grid: Grid, position: int) -> bool:
    assert grid.header is not None
    if says(grid.text[grid.header, position], r"line|lob|segment|company|class|product|region|code|group"):
        return True
    return not any(map(is_figure, grid.text[[grid.header, *grid.rows], position]))


def _periods(grid: Grid, end: int) -> dict[str, Period]:
    """The labels below the header that are periods of the same kind as the first origins."""
    below = [label for label in grid.text[grid.rows[-1] : end, grid.labels] if label]
    labels = list(dict.fromkeys([*grid.origins, *below]))
    periods = parse_periods(labels)
    lengths = {period.length for period in periods[: len(grid.origins)] if period}
    if None in periods[: len(grid.origins)]:
        # Something further down has changed how the column reads.
        return {
            label: period for label, period in zip(grid.origins, parse_periods(grid.origins), strict=True) if period
        }
    return {label: period for label, period in zip(labels, periods, strict=True) if period and period.length in lengths}


def _runs(lines: list[Line]) -> list[list[Line]]:
    """Cut wherever an origin comes round again."""
    runs: list[list[Line]] = [[]]
    for line in lines:
        if any(line.start == earlier.start for earlier in runs[-1]):
            runs.append([])
        runs[-1].append(line)
    return runs


def _named(lines: list[Line]) -> list[Line]:
    """With every name filled in. A name covers the rows below it, or its whole block if it is written mid-way down."""
    is_centred = not any(lines[0].names[1:])
    blocks = _runs(lines) if is_centred else [[line] for line in lines]
    named = []
    names = lines[0].names
    for block in blocks:
        written = [next(filter(None, column), "") for column in zip(*(line.names for line in block), strict=True)]
        names = tuple(new or old for new, old in zip(written, names, strict=True))
        named += [replace(line, names=(line.names[0], *names[1:])) for line in block]
    return named


def _parts(lines: list[Line]) -> list[list[Line]]:
    """One list for each triangle, in the order that they begin."""
    by_name = groupby(sorted(lines, key=lambda line: line.names), key=lambda line: line.names)
    return sorted((run for _, named in by_name for run in _runs(list(named))), key=lambda part: part[0].row)


def _is_triangle(grid: Grid, part: list[Line]) -> bool:
    """A lone row without a name is not, and nor is one column of figures by origin, such as premium."""
    if any(part[0].names[1:]):
        return True
    if len(part) == 1:
        return any(part[0].names)
    cells = grid.text[[line.row for line in part]][:, grid.columns]
    return int((cells != "").any(axis=0).sum()) > 1


def _measure(line: Line) -> str:
    return " ".join(name for name in line.names if says(name, MEASURES) or says(name, TOTAL))


def _segment(line: Line) -> str:
    return " ".join(name for name in line.names if name and not says(name, MEASURES))


def _by_measure(parts: list[list[Line]]) -> list[list[list[Line]]]:
    """Parts are segments of one triangle if they have the same measure and each a name of its own."""
    groups: list[list[list[Line]]] = []
    for part in parts:
        first = part[0]
        for group in groups:
            segments = {_segment(other[0]) for other in group}
            is_new_name = _segment(first) not in {"", *segments} and "" not in segments
            if is_new_name and _measure(group[0][0]) == _measure(first):
                group.append(part)
                break
        else:
            groups.append([part])
    return groups


def _is_lost(grid: Grid, row: int, members: list[Line]) -> bool:
    """Whether a row's figures seem to be an origin's: among the origins, or the next step of their staircase."""
    if any(says(cell, NEIGHBOURS) for cell in grid.text[row, : grid.columns[0]] if is_wording(cell)):
        return False
    if row < members[0].row:
        return True
    above = max((line for line in members if line.row < row), key=lambda line: line.row)
    if any(line.row == row + 1 and line.names == above.names for line in members):
        return True
    count = sum(map(is_nonzero, grid.text[row, grid.columns]))
    count_above = sum(map(is_nonzero, grid.text[above.row, grid.columns]))
    newest_first = members[0].start > above.start
    return count > count_above if newest_first else 0 < count < count_above
