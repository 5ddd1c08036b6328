"""The default range of a reserve."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings
from engine.data.triangle import Triangle
from engine.reserving.methods.reserve_range import estimate_range, lognormal_outcomes
from engine.reserving.pages.factors import cautions
from engine.reserving.pages.reserve_range import range_findings, range_notes
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection
from engine.reserving.shares import Share


class ReserveRange(PatternedModel):
    """The default range: Mack's error, a drift in the speed of settlement, and error that no triangle shows.

    Use it when you must state a range. Mack's and the bootstrap's are too narrow in back-tests.

    Range shows the distribution of the reserve with its percentiles, and a fan for each origin.
    """

    title = "Reserve range"

    systemic: Share = option(
        0.22, "Systemic error", "A share of the reserve, common to all origins. 0.22 is 22%.", ge=0, le=2
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(triangle, strict=False)
        estimate = estimate_range(development, self.systemic)

        def describe() -> Findings:
            # The centre is not the plain chain ladder, so the workbook cannot recalculate it from the factors.
            return range_findings(development, estimate) + self.pattern_findings(development).without_formulas()

        return Projection(
            triangle=triangle,
            completed=estimate.completed,
            ultimates=estimate.reserves + triangle.latest,
            describe=describe,
            errors=estimate.se_by_origin,
            total_error=estimate.total_se,
            notes=cautions(development) + range_notes(estimate),
            outcomes=lognormal_outcomes(np.array(estimate.reserves.sum()), np.array(estimate.total_se)),
            follows_latest=True,
            covered=triangle.elapsed,
            developed=np.nan_to_num(ratio(1, development.to_ultimate)),
        )
