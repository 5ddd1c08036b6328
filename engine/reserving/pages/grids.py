"""Tables with origins down and ages across, and the workbook's references to their cells."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Column, Meaning, column, ref
from engine.data.triangle import Triangle
from engine.reading.sheet import number_label

# Keeps an age whose cells are all alike from a division by zero.
LEAST_GAP = 1e-12


def cell_ref(triangle: Triangle, row: int, age: int, last_row: int | None = None) -> str:
    """A cell of the cumulative triangle, or the cells of one age down to `last_row`."""
    return ref(f"cumulative{triangle.tag}", number_label(triangle.ages[age]), row, last_row)


def total_of(key: str, table: str = "origins") -> str:
    """The formula for the sum of a table's column."""
    return f"SUM({ref(table, key)})"


def grid_columns(triangle: Triangle, cells: Array, meaning: Meaning, titles: list[str] | None = None) -> list[Column]:
    """The origins, then a column for each age."""
    titles = titles or [number_label(age) for age in triangle.ages]
    by_age = [column(title, title, meaning, values) for title, values in zip(titles, cells.T, strict=True)]
    return [column("origin", "Origin", "text", triangle.origins), *by_age]


def heat_by_age(cells: Array) -> Array:
    """The shading of a grid's columns: from -1 to 1, how far each cell lies from the mean of its age."""
    known = ~np.isnan(cells)
    means = ratio(np.nansum(cells, axis=0), known.sum(axis=0))
    gaps = np.where(known, cells - means, 0)
    heat = gaps / np.maximum(np.abs(gaps).max(axis=0), LEAST_GAP)
    # The column of origins is not shaded.
    return np.pad(heat, ((0, 0), (1, 0))).round(2)


def with_formulas(columns: list[Column], where: Array, formula: Callable[[int, int], str]) -> list[Column]:
    """A grid's columns, with `formula(row, age)` in the cells that `where` marks."""
    origins, *by_age = columns
    marked = where.T.tolist()
    live_columns = [origins]
    for age, amounts in enumerate(by_age):
        formulas = [formula(row, age) if is_live else None for row, is_live in enumerate(marked[age])]
        live_columns.append(amounts.live(formulas))
    return live_columns
