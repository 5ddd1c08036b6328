"""The menu entry for the case outstanding method."""

from typing import Literal

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.case_outstanding import CaseRunOff, case_run_off
from engine.reserving.model import ReservingModel
from engine.reserving.pages.case_outstanding import run_off_findings
from engine.reserving.projection import Projection


class CaseOutstanding(ReservingModel):
    """Runs the case reserves down, paying at each age the share of them that earlier origins paid.

    Use it where nearly all claims are known early, as in claims-made cover or report years. It needs paid and reported.

    Run-off shows the two ratios at each age, and the case reserves that they leave.
    """

    title = "Case outstanding"

    average: Literal["volume", "simple"] = option(
        "volume", "Average", "Volume weights each ratio by its case reserves.", advanced=False
    )
    last: int | None = option(None, "Last n only", "Average only the latest ratios.", advanced=False, ge=1)
    paid_on_last_case: float = option(
        1.0,
        "Paid on the last case",
        "1.1 pays 110% of the case reserves left at the last age.",
        advanced=False,
        ge=0,
        le=10,
    )

    def fit(self, triangle: Triangle) -> CaseRunOff:
        """The ratios, and both triangles completed."""
        return case_run_off(triangle.need("paid"), triangle.need("reported"), self.average == "simple", self.last)

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        fit = self.fit(triangle)
        return Projection(
            triangle=triangle,
            completed=fit.paid + fit.case if triangle.basis == "reported" else fit.paid,
            ultimates=fit.paid[:, -1] + self.paid_on_last_case * fit.case[:, -1],
            describe=lambda: run_off_findings(triangle, fit),
            follows_latest=True,
        )
