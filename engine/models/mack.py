from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import ReservingModel, option
from engine.progress import Progress
from engine.reserving.development import develop
from engine.reserving.mack import SigmaRule, mack_errors
from engine.reserving.projection import Projection, cautions, factor_pages
from engine.results import Findings, column, metric, warning


class Mack(ReservingModel):
    """The chain ladder with Mack's standard error of each origin's reserve and of the total."""

    title = "Mack chain ladder"

    last_sigma: SigmaRule = option(
        "mack", "Last sigma", "How to estimate the variance where one ratio is all there is.", advanced=False
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = develop(triangle)
        notes = cautions(development)
        try:
            errors = mack_errors(development, self.last_sigma)
        except InputError as error:
            notes.append(warning(f"The reserves stand, but have no standard error. {error}"))
            return Projection(
                triangle, development.completed, lambda: Findings(pages=factor_pages(development)), notes=notes
            )

        def describe() -> Findings:
            return Findings(
                metrics=[
                    metric("process_se", "Process error", "money", errors.process.sum() ** 0.5),
                    metric("parameter_se", "Parameter error", "money", errors.total_parameter**0.5),
                ],
                pages=factor_pages(development, column("sigma", "Sigma", "number", errors.sigmas)),
            )

        return Projection(triangle, development.completed, describe, errors.by_origin, errors.total, notes)
