"""Finding triangles where they lie on a sheet: a run of ages with a run of origins beside it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from engine.arrays import Array
from engine.data.names import says
from engine.data.periods import Period, parse_age, parse_periods
from engine.data.sheet import Sheet

# Larger sheets are policy files and long tables.
MOST_CELLS = 400_000
MOST_ROWS = 5_000
MOST_COMPARED = 200
PREMIUM = r"prem|\bn?[eg]p\b|exposure"
AGES = r"^(dev|age|lag|dy\b|maturity|delay)"


@dataclass(frozen=True)
class Grid:
    """Positions in `text`, which is the sheet turned over when the origins run across the top."""

    text: Array
    turned: bool
    header: int
    labels: int
    rows: list[int]
    columns: list[int]
    origins: list[Period]
    # Ages, or valuation dates where the triangle leans right.
    ages: list[float] | None
    valuations: list[Period] | None
    premium: int | None

    def on_sheet(self, row: int, position: int) -> tuple[int, int]:
        return (position, row) if self.turned else (row, position)

    def corners(self) -> tuple[tuple[int, int], tuple[int, int]]:
        right = max(self.columns[-1], self.premium or 0)
        return self.on_sheet(self.header, self.labels), self.on_sheet(self.rows[-1], right)

    def overlaps(self, other: "Grid") -> bool:
        (top, left), (bottom, right) = self.corners()
        (other_top, other_left), (other_bottom, other_right) = other.corners()
        return top <= other_bottom and other_top <= bottom and left <= other_right and other_left <= right

    def plausibility(self) -> tuple[bool, bool, int, bool]:
        """Each triangle can be read both ways round. Calendar labels and the corner's words say which."""
        corner = self.text[self.header, self.labels]
        dated = sum(origin.length > 0 for origin in self.origins) * 2 > len(self.origins)
        ages_down = says(corner, AGES) and not re.search(r"[/\\]", corner)
        return dated, ages_down == self.turned or dated, len(self.rows) * len(self.columns), not self.turned


def find_grids(sheet: Sheet) -> list[Grid]:
    if not 1 < sheet.height <= MOST_ROWS or not 1 < len(sheet.columns) <= MOST_CELLS / sheet.height:
        return []
    text = np.array([cells.all_text() for cells in sheet.columns], object).T
    labels = sorted(set(text.flat))
    ages = {label: parse_age(label) for label in labels}
    periods = dict(zip(labels, parse_periods(labels), strict=True))
    found = [grid for turned in (False, True) for grid in _scan(text.T if turned else text, turned, ages, periods)]
    grids: list[Grid] = []
    for grid in sorted(found, key=Grid.plausibility, reverse=True):
        if not any(grid.overlaps(other) for other in grids):
            grids.append(grid)
    return sorted(grids, key=Grid.corners)


def _scan(text: Array, turned: bool, ages: dict[str, float | None], periods: dict[str, Period | None]) -> list[Grid]:
    grids = []
    age_values = np.array([[ages[label] for label in row] for row in text], float)
    dates = {label: period.start for label, period in periods.items() if period and period.length}
    date_values = np.array([[dates.get(label, np.nan) for label in row] for row in text])
    # Empty columns may space the ages out.
    used = np.flatnonzero((text != "").any(axis=0))
    for values, dated in ((age_values, False), (date_values, True)):
        rising = np.diff(values[:, used], axis=1) > 0
        for header in np.flatnonzero(rising[:-1, 1:].any(axis=1)).tolist():
            for run in _even_runs(values[header, used], dated):
                if grid := _beside(text, turned, header, used[run].tolist(), values[header, used[run]], dated):
                    grids.append(grid)
    return grids


def _even_runs(values: Array, dated: bool) -> list[list[int]]:
    """Runs that climb by a period's length. The first and last steps may be part periods."""
    runs: list[list[int]] = []
    for position in np.flatnonzero(~np.isnan(values[1:])) + 1:
        step = values[position] - values[position - 1]
        if runs and runs[-1][-1] == position - 1 and step in (0.25, 0.5, 1, 2, 3, 4, 6, 9, 12, 24):
            runs[-1].append(int(position))
        else:
            runs.append([int(position)])

    def even(run: list[int]) -> bool:
        steps = np.diff(values[run])
        return len(set(steps[1:-1])) <= 2 and (dated or values[run[0]] <= 4 * steps.max())

    return [run for run in runs if len(run) > 1 and even(run)]


def _beside(text: Array, turned: bool, header: int, columns: list[int], ages: Array, dated: bool) -> Grid | None:
    above = text[header - 1, columns]
    # Under a full row of other cells, it is more likely a chance run of numbers in a policy file.
    buried = header > 0 and all(above) and (len(set(above)) > 1 or _is_figure(above[0]))
    if buried and len(columns) <= 2:
        return None
    for labels in range(columns[0] - 1, max(columns[0] - 4, -1), -1):
        if says(text[header, labels], PREMIUM):
            continue
        rows, origins = _origins(text, header, labels, columns)
        if len(rows) < 2 or not _is_triangular(text[np.ix_(rows, columns)], origins, buried):
            continue
        if _seems_part_of_a_table(text, header, labels, rows, columns) and not _is_staircase(
            text[np.ix_(rows, columns)]
        ):
            continue
        valuations = [period for period in parse_periods(list(text[header, columns])) if period] if dated else None
        if valuations and not _leans_right(text[np.ix_(rows, columns)], origins, valuations):
            continue
        touching = [*range(labels + 1, columns[0]), *range(columns[-1] + 1, min(columns[-1] + 4, text.shape[1]))]
        premium = next((at for at in touching if says(text[header, at], PREMIUM)), None)
        return Grid(
            text, turned, header, labels, rows, columns, origins, None if dated else ages.tolist(), valuations, premium
        )
    return None


@lru_cache(10_000)
def _names_period(label: str) -> bool:
    return parse_periods([label]) != [None]


def _origins(text: Array, header: int, labels: int, columns: list[int]) -> tuple[list[int], list[Period]]:
    """The rows below the header whose labels keep climbing, or keep falling."""
    rows, seen = list[int](), set[str]()
    for row in range(header + 1, len(text)):
        if text[row, labels] or any(text[row, columns]):
            if not re.search(r"\d|prior", text[row, labels], re.IGNORECASE):
                if rows or any(text[row, columns]):
                    break
                continue
            if text[row, labels] in seen or (len(rows) > 3 and not _names_period(text[row, labels])):
                break
            seen.add(text[row, labels])
            rows.append(row)
            if len(rows) > 1_000:
                return [], []
    parsed = parse_periods([text[row, labels] for row in rows])
    if len(parsed) > 2 and text[rows[0], labels].lower().startswith("prior") and parsed[1] and parsed[2]:
        parsed[0] = parsed[0] or Period(2 * parsed[1].start - parsed[2].start, parsed[1].length)
    origins: list[Period] = []
    for period in parsed:
        if period is None or (origins and bool(period.length) != bool(origins[0].length)):
            break
        step = period.start - origins[-1].start if origins else 1
        if step == 0 or (len(origins) > 1 and step * (origins[1].start - origins[0].start) < 0):
            break
        origins.append(period)
    if origins and not origins[0].length and any(abs(a.start - b.start) != 1 for a, b in pairwise(origins)):
        return [], []
    return rows[: len(origins)], origins


def _is_triangular(cells: Array, origins: list[Period], buried: bool) -> bool:
    written = [cell for cell in cells.flat if cell]
    if sum(bool(re.search(r"\d|^#|^-$", cell)) for cell in written) * 2 <= len(written):
        return False
    unknown_future = any(not re.search(r"[1-9]", cell) for cell in (cells[0, -1], cells[-1, -1], cells[-1, 0]))
    return not buried or (unknown_future and origins[0].length > 0)


def _is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"[-(]?[\d.,]+\)?", cell))


def _follows_figures(text: Array, line: int) -> bool:
    """Whether the two lines before hold about as many numbers as it does, as the rows of a table do."""
    counts = [sum(map(_is_figure, own[:MOST_COMPARED])) for own in text[max(line - 2, 0) : line + 1]]
    return len(counts) == 3 and min(counts[:2]) > 0 and sum(counts[:2]) >= max(counts[2], 3)


def _seems_part_of_a_table(text: Array, header: int, labels: int, rows: list[int], columns: list[int]) -> bool:
    below = text[rows[-1] + 1 : rows[-1] + 4][:, [labels, *columns]]
    goes_on = len(below) == 3 and np.mean([_is_figure(cell) for cell in below.flat]) > 0.6
    # R names ages X12, but X1 and Q1 are as often predictors.
    lettered = re.fullmatch(r"(?i)[xq]\d+", text[header, columns[0]]) and _is_figure(text[rows[-1], columns[-1]])
    return bool(goes_on or lettered or _follows_figures(text, header) or _follows_figures(text.T, labels))


def _is_staircase(cells: Array) -> bool:
    """Rows of amounts that steadily shorten or lengthen over at least four steps, which chance hardly ever gives."""
    known = np.array([[bool(re.search("[1-9]", cell)) for cell in row] for row in cells])
    lengths, sizes = known.sum(axis=1), [len(cell) for cell in cells[known]]
    steps = np.diff(lengths)
    return (
        len(set(lengths) - {0}) >= 4
        and min((steps < 0).mean(), (steps > 0).mean()) <= 0.1
        and sum(sizes) > 1.5 * len(sizes)
    )


def _leans_right(cells: Array, origins: list[Period], valuations: list[Period]) -> bool:
    """Nothing is known of an origin before it begins."""
    early = np.array([[valuation.end <= origin.start for valuation in valuations] for origin in origins])
    dated = all(origin.length for origin in origins)
    return dated and not early.all() and not any(re.search(r"[1-9]", cell) for cell in cells[early])
