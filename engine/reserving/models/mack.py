from collections.abc import Iterator
from math import isnan

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, Page, Table, column, metric, warning
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.mack import MackErrors, SigmaRule, mack_errors, obstacle, one_year_errors, variances
from engine.reserving.pages.factors import chain_ladder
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
        squared = variances(development, self.last_sigma)
        return self._projection(development, squared, mack_errors(development, squared, self.tail_sigma, self.tail_se))

    def project_together(self, triangles: list[Triangle]) -> Iterator[tuple[int, Projection]]:
        for stack, members in self.stacks(triangles):
            squared = variances(stack, self.last_sigma)
            errors = list(
                zip(*(own.T for own in mack_errors(stack, squared, self.tail_sigma, self.tail_se)), strict=True)
            )
            for layer, at in members:
                development = stack.layer(layer, triangles[at])
                yield at, self._projection(development, squared[:, layer], MackErrors(*errors[layer]))

    def _projection(self, development: Development, squared: Array, errors: MackErrors) -> Projection:
        triangle = development.triangle
        if isnan(errors.total):
            plain = chain_ladder(development, describe=lambda: self.pattern_findings(development))
            plain.notes.append(
                warning(f"The reserves stand, but have no standard error. {obstacle(development, squared)}")
            )
            return plain

        def describe() -> Findings:
            findings = self.pattern_findings(development, column("sigma", "Sigma", "number", squared**0.5)) + Findings(
                metrics=[
                    metric("process_se", "Process error", "money", float(errors.process)),
                    metric("parameter_se", "Parameter error", "money", float(errors.parameter)),
                ]
            )
            if triangle.months_per_age != 12 or triangle.origin_months != 12:
                return findings
            by_origin, total = one_year_errors(development, squared)
            columns = [
                column("origin", "Origin", "text", triangle.origins),
                column("one_year_se", "Over one year", "money", by_origin, total),
                column("reserve_se", "To ultimate", "money", errors.by_origin, float(errors.total)),
            ]
            page = Page(
                tab="One year",
                tables=[
                    Table(
                        key="one_year", title="Standard errors. The one-year error leaves out any tail", columns=columns
                    )
                ],
            )
            return findings + Findings(
                metrics=[metric("one_year_se", "One-year standard error", "money", total)], pages=[page]
            )

        return chain_ladder(development, describe=describe, errors=errors.by_origin, total_error=float(errors.total))
