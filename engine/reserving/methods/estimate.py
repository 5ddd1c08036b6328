"""A method's best estimate for one triangle, apart from how it is shown."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from engine.core.arrays import Array
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import occurred


@dataclass(frozen=True)
class Estimate:
    """The ultimates, the way to them, and which losses they are for."""

    triangle: Triangle
    # The cumulative triangle with its future cells filled in.
    completed: Array
    # Above the last column where there is a tail.
    ultimates: Array
    _: KW_ONLY
    # Whether an origin's reserve grows in proportion to its latest amount, as the chain ladder's does.
    follows_latest: bool = False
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

    @property
    def whole_period_ultimates(self) -> Array:
        """With the losses that are still to occur, which are taken to occur evenly."""
        return np.asarray(self.ultimates / self.cover)

    @property
    def occurred_reserve(self) -> float:
        """The total reserve on the losses up to the valuation date."""
        return float((occurred(self.triangle, self.whole_period_ultimates) - self.triangle.latest).sum())
