"""The chain ladder on a triangle that is restated as Berquist and Sherman do."""

from dataclasses import replace
from typing import Literal

from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Page, info
from engine.data.triangle import Triangle
from engine.reserving.methods.restating import Interpolation, at_todays_adequacy, at_todays_speed
from engine.reserving.pages.factors import chain_ladder
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection
from engine.reserving.shares import Rate


class BerquistSherman(PatternedModel):
    """Restates history to today's speed of settlement, or strength of case reserves, before the chain ladder.

    Use it when claims close faster or slower than they did, or case reserves have been strengthened. It needs open
    counts for case reserves, and any two of reported, closed and open counts for settlement.

    Triangle and Development show the restated history, whose ratios should no longer trend down each column.
    """

    title = "Berquist-Sherman"

    adjust: Literal["settlement", "case_reserves"] = option(
        "settlement", "Adjust for", "Settlement restates paid, and case reserves restate reported.", advanced=False
    )
    trend: Rate = option(0.05, "Severity trend", "A year, for case reserves. 0.05 is 5%.", advanced=False)
    interpolation: Interpolation = option(
        "exponential", "Interpolation", "For settlement: how paid grows with the number of claims closed."
    )

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        to_restate = triangle.need("reported" if self.adjust == "case_reserves" else "paid")
        return [replace(to_restate, paired="", companions={})]

    def _restated(self, triangle: Triangle) -> Triangle:
        if self.adjust == "case_reserves":
            cells = at_todays_adequacy(triangle, self.trend)
        else:
            cells = at_todays_speed(triangle, self.interpolation)
        return replace(self.patterns(triangle)[0], cumulative=cells)

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return super().first_pages(self._restated(triangle))

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(self._restated(triangle))
        projection = chain_ladder(development, describe=lambda: self.pattern_findings(development))
        basis = development.triangle.basis
        projection.notes.append(info(f"The {basis} triangle is shown as restated. Its latest diagonal is unchanged."))
        return projection
