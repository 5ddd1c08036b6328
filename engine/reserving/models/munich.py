"""The Munich chain ladder."""

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.mack import SigmaRule
from engine.reserving.methods.munich import munich_chain_ladder
from engine.reserving.model import ReservingModel
from engine.reserving.pages.munich import munich_findings
from engine.reserving.projection import Projection


class Munich(ReservingModel):
    """Projects paid and reported together, so that each corrects the other (Quarg and Mack).

    Use it when the paid and the reported chain ladder give ultimates far apart.

    Paid and reported sets the two projections side by side. Their ratio should end near 1 for every origin.
    """

    title = "Munich chain ladder"

    last_sigma: SigmaRule = option(
        "mack", "Last sigma", "How to estimate the variance where one ratio is all there is."
    )
    sigma: float | None = option(None, "Or typed sigma", "For the last age of both triangles.", ge=0)

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        fit = munich_chain_ladder(triangle.need("paid"), triangle.need("reported"), self.last_sigma, self.sigma)
        completed = fit.reported if triangle.basis == "reported" else fit.paid
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=completed[:, -1],
            describe=lambda: munich_findings(triangle.origins, fit),
            follows_latest=True,
        )
