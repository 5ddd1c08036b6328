"""The menu entry for Taylor's separation method."""

import numpy as np

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.development import develop
from engine.reserving.methods.regression import check_every_age
from engine.reserving.methods.separation import separate
from engine.reserving.model import ReservingModel
from engine.reserving.pages.separation import index_findings
from engine.reserving.part_premium import PartPremium, part_premium_option, premium_cover
from engine.reserving.projection import Projection
from engine.reserving.shares import Rate


class Separation(ReservingModel):
    """Taylor's method: payments per claim are a share for each age times an index for each calendar period.

    Use it when inflation has moved whole diagonals, and you want to set its future rate.

    Index shows the cost level of each past calendar period, and its projection at the chosen rate.
    """

    title = "Separation method"

    inflation: Rate | None = option(
        None, "Future inflation", "A year: 0.05 is 5%. Automatic continues the index's past trend.", advanced=False
    )
    part_premium: PartPremium = part_premium_option()

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """An origin's size is its ultimate claim count, or failing that its premium."""
        check_every_age(triangle)
        notes = []
        if "count" in triangle.companions:
            sizes = develop(triangle.companions["count"]).ultimates
            unit = "ultimate claim"
        elif triangle.premium is not None:
            cover = premium_cover(triangle, self.part_premium)
            sizes = triangle.premium / cover.shares
            unit = "unit of premium"
            notes = cover.notes
        else:
            sizes = np.ones(len(triangle.origins))
            unit = "origin, all taken as equal in size"
        fit = separate(triangle, sizes, self.inflation, progress)
        completed = with_increments(triangle, fit.increments)
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=completed[:, -1],
            describe=lambda: index_findings(triangle, fit, unit),
            notes=notes,
        )
