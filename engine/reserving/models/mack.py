"""The chain ladder with Mack's standard errors."""

from collections.abc import Iterator
from math import isnan

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, column, warning
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.mack import (
    MackErrors,
    SigmaRule,
    estimate_sigma_squared,
    mack_errors,
    obstacle,
    one_year_errors,
)
from engine.reserving.pages.factors import chain_ladder
from engine.reserving.pages.mack import error_findings, one_year_findings
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection


class Mack(PatternedModel):
    """The chain ladder with Mack's standard errors to ultimate, and Merz and Wüthrich's over one year.

    Use it for the chain ladder's own sampling error. It leaves out the risk that the pattern changes.

    The bars in Reserves carry one standard error each way. One year shows how much of that may emerge in the next
    twelve months.
    """

    title = "Mack chain ladder"

    last_sigma: SigmaRule = option(
        "mack", "Last sigma", "How to estimate the variance where one ratio is all there is."
    )
    tail_sigma: float | None = option(None, "Tail sigma", "Automatic is that of a factor of the tail's size.", ge=0)
    tail_se: float | None = option(
        None, "Tail standard error", "Automatic is that of a factor of the tail's size.", ge=0
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(triangle)
        sigma_squared = estimate_sigma_squared(development, self.last_sigma)
        errors = mack_errors(development, sigma_squared, self.tail_sigma, self.tail_se)
        return self._projection(development, sigma_squared, errors)

    def project_together(self, triangles: list[Triangle]) -> Iterator[tuple[int, Projection]]:
        for stack in self.stacks(triangles):
            sigma_squared = estimate_sigma_squared(stack.development, self.last_sigma)
            errors = mack_errors(stack.development, sigma_squared, self.tail_sigma, self.tail_se)
            for layer, position in stack.positions.items():
                development = stack.development.layer(layer, triangles[position])
                yield position, self._projection(development, sigma_squared[:, layer], errors.layer(layer))

    def _projection(self, development: Development, sigma_squared: Array, errors: MackErrors) -> Projection:
        if isnan(errors.total):
            projection = chain_ladder(development, describe=lambda: self.pattern_findings(development))
            cause = obstacle(development, sigma_squared)
            projection.notes.append(warning(f"The reserves stand, but have no standard error. {cause}"))
            return projection

        def describe() -> Findings:
            triangle = development.triangle
            sigma = column("sigma", "Sigma", "number", sigma_squared**0.5)
            findings = self.pattern_findings(development, sigma) + error_findings(errors)
            # The next diagonal is a year's development only in an annual triangle.
            if triangle.months_per_age == 12 and triangle.origin_months == 12:
                findings += one_year_findings(triangle, one_year_errors(development, sigma_squared), errors)
            return findings

        return chain_ladder(development, describe=describe, errors=errors.by_origin, total_error=float(errors.total))
