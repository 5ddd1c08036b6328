"""The workbook's formulas for `methods.run_off`."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.core.results import ref
from engine.data.triangle import Triangle
from engine.reserving.methods.run_off import RunOff, mean_ages
from engine.reserving.pages.formulas import latest_ref, to_ultimate_ref


def run_off_formula(triangle: Triangle, cover: Array) -> Callable[[int, int], str]:
    """A function that gives a future cell of `run_off`, by row and age."""
    points = RunOff.of(triangle.months, np.zeros(len(triangle.months)), triangle.origin_months)
    earlier, weights = points.bracket(mean_ages(triangle, cover))

    def remaining(row: int, age: int) -> str:
        weight = float(weights[row, age])
        before = _remaining_at_point(triangle, earlier[row, age])
        if weight == 0:
            return before
        after = _remaining_at_point(triangle, earlier[row, age] + 1)
        geometric = f"{before}^{1 - weight!r}*{after}^{weight!r}"
        straight = f"{before}*{1 - weight!r}+{after}*{weight!r}"
        return f"IF(AND({before}>0,{after}>0),{geometric},{straight})"

    def cell(row: int, age: int) -> str:
        ultimate = ref("origins", "ultimate", row)
        now = remaining(row, triangle.latest_age[row])
        return f"{ultimate}-({ultimate}-{latest_ref(triangle, row)})*IF({now}>0,{remaining(row, age)}/{now},0)"

    return cell


def _remaining_at_point(triangle: Triangle, point: int) -> str:
    """The first point is age 0, and the last lies a period after the triangle's ages."""
    if point == 0:
        return "1"
    if point > len(triangle.months):
        return "0"
    age = point - 1
    occurred = min(float(triangle.months[age]) / triangle.origin_months, 1)
    scale = "1" if occurred == 1 else repr(1 / occurred)
    return f"(1-IFERROR({scale}/{to_ultimate_ref(triangle, age)},0))"
