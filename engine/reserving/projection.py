"""What every reserving method returns for a triangle."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Findings, Note
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import occurred, with_increments
from engine.reserving.pages.grids import cell_ref, grid_columns, heat_by_age, with_formulas

__all__ = [
    "Live",
    "Projection",
    "cell_ref",
    "grid_columns",
    "heat_by_age",
    "occurred",
    "with_formulas",
    "with_increments",
]


@dataclass(frozen=True)
class Live:
    """The workbook's formulas for an origin's ultimate, by row, and for a projected cell, by row and age."""

    ultimate: Callable[[int], str]
    cell: Callable[[int, int], str]


@dataclass(frozen=True)
class Projection:
    """A method's figures for one triangle."""

    triangle: Triangle
    # The cumulative triangle with its future cells filled in.
    completed: Array
    # Above the last column where there is a tail.
    ultimates: Array
    # The method's own pages, built only for a triangle that is looked at.
    describe: Callable[[], Findings] = Findings
    # The standard errors of each origin's reserve, and of their total.
    errors: Array | None = None
    total_error: float = np.nan
    notes: list[Note] = field(default_factory=list)
    # Equally likely outcomes of the total reserve, from a method with a distribution.
    outcomes: Array | None = None
    # Whether an origin's reserve grows in proportion to its latest amount, as the chain ladder's does.
    follows_latest: bool = False
    live: Live | None = None
    # The share of each origin period whose losses the ultimates are for, if not the whole.
    covered: Array | None = None
    # The premium for that same share.
    premium: Array | None = None
    # The share of a whole period's ultimate that is seen at each age, from a method with a pattern.
    developed: Array | None = None
    # Case reserves, IBNR and unpaid, from a method that books them.
    split: dict[str, Array] = field(default_factory=dict)

    @property
    def reserves(self) -> Array:
        """Ultimate less latest, by origin."""
        return np.asarray(self.ultimates - self.triangle.latest)

    @property
    def cover(self) -> Array:
        """The share of each origin period whose losses the ultimates are for."""
        return np.ones(len(self.ultimates)) if self.covered is None else self.covered
