"""Filling the future cells of a triangle, and cutting ultimates to the losses that have occurred."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle


def with_increments(triangle: Triangle, increments: Array) -> Array:
    """The triangle completed by adding a method's future increments to each origin's latest amount."""
    future_increments = np.where(triangle.future, increments, 0)
    projected = triangle.latest[:, None] + future_increments.cumsum(axis=1)
    return np.where(triangle.future, projected, triangle.cumulative)


def spread(triangle: Triangle, ultimates: Array, developed: Array) -> Array:
    """The triangle completed by paying each reserve out along a pattern.

    With p_k the share developed at age k, and p the share at the origin's latest age:

    amount at age k = latest + reserve * (p_k - p) / (1 - p)

    Where the pattern has nothing left to develop, the whole reserve falls at the next age.
    """
    developed_so_far = developed[triangle.latest_age][:, None]
    share_of_reserve = np.nan_to_num(ratio(developed - developed_so_far, 1 - developed_so_far), nan=1)
    reserves = ultimates - triangle.latest
    projected = triangle.latest[:, None] + reserves[:, None] * share_of_reserve
    return np.where(triangle.future, projected, triangle.cumulative)


def occurred(triangle: Triangle, ultimates: Array) -> Array:
    """Whole periods' ultimates, cut to the losses up to the valuation date. Those are taken to occur evenly."""
    to_date = ultimates * triangle.elapsed
    if triangle.basis != "reported":
        # What has been paid has occurred. Reported amounts may truly fall.
        to_date = np.maximum(to_date, np.minimum(triangle.latest, ultimates))
    return np.where(triangle.elapsed < 1, to_date, ultimates)
