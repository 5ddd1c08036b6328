"""The default range of a reserve."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings
from engine.data.triangle import Triangle
from engine.reserving.close.range_options import systemic_option
from engine.reserving.methods.completing import spread
from engine.reserving.methods.development import Development
from engine.reserving.methods.reserve_range import DECAY, estimate_range, outstanding
from engine.reserving.methods.skewed import lognormal_outcomes
from engine.reserving.pages.factors import cautions, factor_pages
from engine.reserving.pages.reserve_range import range_findings, range_notes
from engine.reserving.part_premium import PartPremium, part_premium_option, premium_cover
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection
from engine.reserving.shares import Share


class ReserveRange(PatternedModel):
    """The default range: paid and reported estimates blended, with Mack's error and error that no triangle shows.

    Use it when you must state a range. Mack's and the bootstrap's are too narrow in back-tests. It needs only one
    triangle, and is narrower with reported claims and premium beside the paid.

    Range shows the distribution of the reserve with its percentiles, a fan for each origin, and the estimates that
    its centre is made of.
    """

    title = "Reserve range"

    systemic: Share | None = systemic_option()
    decay: Share = option(
        DECAY,
        "Cape Cod decay",
        "With premium, the weight that an origin gives the next one's loss ratio. 0 is the chain ladder.",
        ge=0,
        le=1,
    )
    paired_weight: Share | None = option(
        None,
        "Paired triangle's weight",
        "That of reported beside paid, or of paid beside reported. Automatic favours the steadier of the two.",
        ge=0,
        le=1,
    )
    part_premium: PartPremium = part_premium_option()

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        paired = [companion for role, companion in triangle.companions.items() if role in ("paid", "reported")]
        return [triangle, *paired]

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        developments = self._developments(triangle)
        main = developments[0]
        cover = premium_cover(triangle, self.part_premium)
        earned_premium = None if triangle.premium is None else triangle.premium * triangle.elapsed / cover.shares
        estimate = estimate_range(developments, earned_premium, self.decay, self.paired_weight)
        ultimates = estimate.ultimates
        errors = estimate.errors_about(ultimates, self.systemic)

        def describe() -> Findings:
            patterns = self.pattern_findings(main)
            for paired in developments[1 : len(estimate.measures)]:
                patterns += Findings(pages=factor_pages(paired))
            # The centre is not the plain chain ladder, so the workbook cannot recalculate it from the factors.
            return range_findings(estimate, errors) + patterns.without_formulas()

        developed = np.nan_to_num(ratio(1, main.to_ultimate))
        if estimate.is_chain_ladder:
            completed = estimate.measures[0].drifted.completed
        else:
            completed = spread(triangle, ultimates, developed)
        reserve = (ultimates - triangle.latest).sum()
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=ultimates,
            describe=describe,
            errors=errors.by_origin,
            total_error=errors.parts.total,
            notes=[*cautions(main), *range_notes(estimate, self.decay), *cover.notes],
            outcomes=lognormal_outcomes(reserve, errors.parts.total, outstanding(triangle, ultimates).sum()),
            follows_latest=True,
            covered=triangle.elapsed,
            premium=earned_premium,
            developed=developed,
        )

    def _developments(self, triangle: Triangle) -> list[Development]:
        """The main one first. The tail in the form is its alone."""
        main, *paired = self.patterns(triangle)
        without_tail = self.model_copy(update={"tail": "none", "tail_factor": None})
        return [self.develop(main, strict=False), *(without_tail.develop(other, strict=False) for other in paired)]
