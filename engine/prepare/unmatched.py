"""Claims of the period that are on no policy row.

One with an unknown id may belong to any row, so by default the rest carry it. One of a known policy, at a date for
which that has no row, lacks its exposure and premium too, so by default it is left out with them.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

# Beyond this share of the cost, the two files are taken to be of different books.
MOST_UNMATCHED = 1 / 3
# Below this share, they are too few to need a decision.
SLIGHT_UNMATCHED = 0.005
# The first year's unmatched share is out of line if it is over twice the later years', and this much more.
EARLY_MARGIN = 0.02


@dataclass(frozen=True)
class Unmatched:
    # Flags the claims to load for, and those that they are set against.
    lost: Array
    found: Array

    def share(self, amounts: Array) -> float:
        """Their part of the cost."""
        whole = amounts[self.lost | self.found].sum()
        return float(amounts[self.lost].sum() / whole) if whole > 0 else 0.0

    def among(self, claims: Array) -> "Unmatched":
        return Unmatched(lost=self.lost & claims, found=self.found & claims)

    def without(self, claims: Array) -> "Unmatched":
        """With some of the lost claims left out."""
        return Unmatched(lost=self.lost & ~claims, found=self.found)

    def after_first_year(self, is_early: Array) -> "Unmatched":
        """A file of the policies written since a date lacks those then in force, and their claims are no loss to it."""
        ones = np.ones(len(is_early))
        later = self.among(~is_early)
        if later.found.any() and self.among(is_early).share(ones) > 2 * later.share(ones) + EARLY_MARGIN:
            return later
        return self

    def loadings(self, amounts: Array, perils: Array, peril_count: int) -> Array:
        """Each peril's unmatched cost / its matched cost. One with none matched is spread over the others."""
        lost = np.bincount(perils[self.lost], amounts[self.lost], peril_count)
        found = np.bincount(perils[self.found], amounts[self.found], peril_count)
        carries = found > 0
        if not carries.any():
            return np.zeros(peril_count)
        spread = lost[~carries].sum() / found[carries].sum()
        loadings = np.divide(lost, found, np.zeros(peril_count), where=carries) + spread
        return np.asarray(np.maximum(loadings, 0))
