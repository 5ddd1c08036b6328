"""The menu entry for the log-normal regression."""

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.log_normal import Correction, fit_log_normal
from engine.reserving.model import ReservingModel
from engine.reserving.pages.regression import log_normal_findings
from engine.reserving.projection import Projection


class LogNormal(ReservingModel):
    """Least squares on the logs of the increments, by origin and age. Every increment must be above zero.

    Use it for a paid triangle whose increments vary in proportion to their size.

    The bars in Reserves show each origin's reserve. The Summary says which bias correction is in it.
    """

    title = "Log-normal regression"

    correction: Correction = option(
        "christofides", "Bias correction", "How a log is turned back into an amount.", advanced=False
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        fit = fit_log_normal(triangle, self.correction, progress)
        completed = with_increments(triangle, fit.increments)
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=completed[:, -1],
            errors=fit.errors,
            total_error=fit.total_error,
            follows_latest=True,
            describe=lambda: log_normal_findings(fit, self.correction),
        )
