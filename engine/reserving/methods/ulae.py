"""Unallocated loss adjustment expenses, by the paid-to-paid methods (Friedland, 2010, chapter 22).

Half of a claim's expense is spent when it is opened, and half when it is closed.
"""

from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.data.triangle import Triangle

UlaeMethod = Literal["classical", "kittel"]
SPENT_AT_CLOSING = 0.5


def claims_basis(method: UlaeMethod, paid: Array, incurred: Array) -> Array:
    """What a year's paid ULAE is divided by: paid claims, or after Kittel (1981) the mean of paid and incurred."""
    if method == "kittel":
        return np.asarray((paid + incurred) / 2)
    return paid


def unpaid_ulae(ratio: Array, case: Array, ibnr: Array, known_share: Array) -> Array:
    """unpaid ULAE = ratio * (IBNR on unreported claims + 0.5 * (case + IBNR on known claims))"""
    on_known_claims = known_share * ibnr
    on_unreported_claims = ibnr - on_known_claims
    return np.asarray(ratio * (on_unreported_claims + SPENT_AT_CLOSING * (case + on_known_claims)))


def has_year_ends(triangle: Triangle) -> bool:
    """Whether every origin is valued at each 31 December that it has passed."""
    step = triangle.months_per_age
    return bool(12 % step == 0 and not (triangle.cell_valuations[:, 0] % step).any())


def calendar_years(triangle: Triangle) -> dict[int, float]:
    """What was paid or reported in each year. A year end between two diagonals is placed in a straight line."""
    known = ~np.isnan(triangle.increments)
    valuations, positions = np.unique(triangle.cell_valuations[known], return_inverse=True)
    to_date = np.bincount(positions, triangle.increments[known]).cumsum()
    months = np.concatenate([[triangle.starts.min()], valuations])
    amounts = np.concatenate([[0], to_date])
    years = np.arange(months[0] // 12, (months[-1] - 1) // 12 + 1).astype(int)
    in_year = np.interp(12 * (years + 1), months, amounts) - np.interp(12 * years, months, amounts)
    return dict(zip(years.tolist(), in_year.tolist(), strict=True))
