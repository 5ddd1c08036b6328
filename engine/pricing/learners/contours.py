"""Contours of a function of two numbers, from its values on a grid."""

import numpy as np

from engine.core.arrays import Array


def grid_over(points: Array, size: int) -> Array:
    """A square grid that spans the points, by row, column and coordinate."""
    across, up = (np.linspace(values.min(), values.max(), size) for values in points.T)
    return np.stack(np.meshgrid(across, up), axis=-1)


def contour(grid: Array, values: Array, *levels: float) -> Array:
    """The points between neighbours on the grid where the values cross a level."""
    crossings = []
    for level in levels:
        gaps = values.reshape(grid.shape[:2]) - level
        crossings.append(_crossings(grid, gaps))
        crossings.append(_crossings(grid.swapaxes(0, 1), gaps.T))
    return np.concatenate(crossings)


def _crossings(grid: Array, gaps: Array) -> Array:
    """Where the gap passes zero from one row to the next, by linear interpolation."""
    crosses = (gaps[:-1] > 0) != (gaps[1:] > 0)
    before = gaps[:-1][crosses]
    after = gaps[1:][crosses]
    share = (before / (before - after))[:, None]
    return np.asarray(grid[:-1][crosses] * (1 - share) + grid[1:][crosses] * share)
