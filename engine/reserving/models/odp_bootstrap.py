"""The bootstrap of the over-dispersed Poisson chain ladder."""

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.bootstrap import Bootstrap
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.development import develop
from engine.reserving.model import ReservingModel
from engine.reserving.pages.bootstrap import bootstrap_findings, bootstrap_notes
from engine.reserving.pages.factors import cautions
from engine.reserving.projection import Projection


class OdpBootstrap(ReservingModel):
    """The chain ladder's distribution, by resampling its residuals and adding gamma process error.

    Use it for percentiles, VaR and TVaR that assume the chain ladder is right.

    Range shows the distribution of the reserve, and fans by origin and by period to come.
    """

    title = "ODP bootstrap"

    simulations: int = option(
        10_000, "Simulations", "More give steadier percentiles.", advanced=False, ge=100, le=1_000_000
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = develop(triangle)
        chain_ladder_reserve = (development.ultimates - triangle.latest).sum()
        bootstrap = Bootstrap(development)
        simulations = bootstrap.simulate(self.simulations, seed, progress)
        completed = with_increments(triangle, simulations.cell_totals / self.simulations)
        outcomes = simulations.by_origin.sum(axis=0)
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=completed[:, -1],
            describe=lambda: bootstrap_findings(bootstrap, simulations, chain_ladder_reserve),
            errors=simulations.by_origin.std(axis=1),
            total_error=float(outcomes.std()),
            notes=cautions(development) + bootstrap_notes(bootstrap, outcomes.mean(), chain_ladder_reserve),
            outcomes=outcomes,
            follows_latest=True,
        )
