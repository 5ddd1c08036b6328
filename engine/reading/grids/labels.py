"""What the cells of a sheet could be, before it is known where its triangles lie."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta

import numpy as np

from engine.core.arrays import Array
from engine.reading.periods import DAY_COUNTS, DAY_ZERO, MONTH_NAMES, parse_periods

_FIGURE = re.compile(r"[-+(\u2212]?[$€£]? ?\d[\d.,' \u00a0\u202f]*(?:[eE][-+]?\d+)?\)?")
_DATED_FIGURE = re.compile(
    r"(?:19|20)\d\d(?:\d{1,4}|\.\d\d?)?(?:\.0+)?|[01]?\d\.?(?:19|20)\d\d|2,0\d\d|1,99\d|\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d\.\d\d"
)
_PART_OF_YEAR = re.compile(rf"(?i)q[1-4]|h[12]|{'|'.join(f'{name}|{name[:3]}' for name in MONTH_NAMES)}")
_PART_HEADING = re.compile(r"(?i)(?:(?:accident|origin|underwriting|loss)[ _]?)?(quarter|qtr|month)")


def is_figure(cell: str) -> bool:
    """Whether it is written as a number, in any convention."""
    return _FIGURE.fullmatch(cell) is not None


def is_nonzero(cell: str) -> bool:
    """Whether it is an amount other than zero."""
    return (
        re.fullmatch(r"[^a-zA-Z#]*[1-9][^a-zA-Z]*(?:[eE][-+]?\d+)?(?: ?[A-Z]{3})?|[A-Z]{3} ?[\d.,]+", cell) is not None
    )


def is_unknown(cell: str) -> bool:
    """Blank, or what is written in place of a blank."""
    return re.fullmatch(r"(?i)|na|n/a|n\.a\.?|nan|null|none|\.|x{3,}|#n/a|#nv", cell) is not None


def is_wording(cell: str) -> bool:
    """Whether it holds words, and is no figure, blank or error."""
    return re.search(r"[^\W\d_]", cell) is not None and not (is_figure(cell) or is_unknown(cell) or cell[0] == "#")


def cells_where(test: Callable[[str], bool], cells: Array) -> Array:
    """Which cells pass a test."""
    return np.asarray(np.vectorize(test, otypes=[bool])(cells))


def likely_ends(labels: Iterable[str]) -> dict[str, float]:
    """The end of each label that could head a column of valuations. Those of one shape are read as one column."""
    by_shape: dict[str, list[str]] = defaultdict(list)
    for label in filter(may_be_dated, labels):
        shape = str(len(label)) if label.isdigit() else re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", label))
        by_shape[shape].append(label)
    return {
        label: period.end
        for column in by_shape.values()
        for label, period in zip(column, parse_periods(column), strict=True)
        if period and period.length
    }


def may_be_dated(label: str) -> bool:
    """Whether it is more likely a period than an amount, if it reads as both."""
    if not is_figure(label):
        return len(label) <= 40 and re.search(r"\d\d", label) is not None
    if len(label) == 5 and label.isdecimal() and int(label) in DAY_COUNTS:
        # Any amount of five digits is some day's count, but few are the first or last of a month.
        day = DAY_ZERO + timedelta(int(label))
        return day.day == 1 or (day + timedelta(1)).day == 1
    return _DATED_FIGURE.fullmatch(label) is not None


def with_years_joined(text: Array) -> Array:
    """With 2024 | Q3 as one label. The year is often merged over its quarters, or written only beside the first."""
    joined = text.copy()
    for position in range(1, text.shape[1]):
        year = unit = ""
        for row, (left, cell) in enumerate(text[:, position - 1 : position + 1].tolist()):
            if left:
                year = left if re.fullmatch(r"(?:19|20)\d\d", left) else ""
            if not year:
                heading = _PART_HEADING.fullmatch(cell)
                unit = heading[1][0].upper() if heading else ""
            elif _PART_OF_YEAR.fullmatch(cell):
                joined[row, position - 1 : position + 1] = "", f"{year} {cell}"
            elif unit and cell.isdigit():
                joined[row, position - 1 : position + 1] = "", f"{year} {unit}{cell}"
    return joined
