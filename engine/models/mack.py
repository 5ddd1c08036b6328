from dataclasses import replace

from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import option
from engine.models.patterned import PatternedModel
from engine.progress import Progress
from engine.reserving.factor_pages import chain_ladder
from engine.reserving.mack import SigmaRule, mack_errors, one_year_errors, variances
from engine.reserving.projection import Projection
from engine.results import Findings, Page, Table, column, metric, warning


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
        plain, squared = chain_ladder(development), variances(development, self.last_sigma)
        try:
            errors = mack_errors(development, squared, self.tail_sigma, self.tail_se)
        except InputError as error:
            notes = [*plain.notes, warning(f"The reserves stand, but have no standard error. {error}")]
            return replace(plain, describe=lambda: self.pattern_findings(development), notes=notes)

        def describe() -> Findings:
            findings = self.pattern_findings(development, column("sigma", "Sigma", "number", errors.sigmas)) + Findings(
                metrics=[
                    metric("process_se", "Process error", "money", errors.process.sum() ** 0.5),
                    metric("parameter_se", "Parameter error", "money", errors.total_parameter**0.5),
                ]
            )
            if triangle.months_per_age != 12 or triangle.ages_per_origin != 1:
                return findings
            by_origin, total = one_year_errors(development, squared)
            columns = [
                column("origin", "Origin", "text", triangle.origins),
                column("one_year_se", "Over one year", "money", by_origin, total),
                column("reserve_se", "To ultimate", "money", errors.by_origin, errors.total),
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

        return replace(plain, describe=describe, errors=errors.by_origin, total_error=errors.total)
