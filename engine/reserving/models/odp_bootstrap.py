import numpy as np

from engine.core.errors import listing
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, info, metric, warning
from engine.data.triangle import Triangle
from engine.reserving.methods.bootstrap import Bootstrap
from engine.reserving.methods.development import develop
from engine.reserving.model import ReservingModel
from engine.reserving.pages.distribution import fan_page
from engine.reserving.pages.factors import cautions
from engine.reserving.projection import Projection, with_increments

CELLS_AT_A_TIME = 130_000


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
        bootstrap = Bootstrap(development)
        size = max(CELLS_AT_A_TIME // len(bootstrap.fitted), 50)
        batches = progress.map(
            lambda first: bootstrap.simulate(np.random.default_rng([seed, first]), min(size, self.simulations - first)),
            range(0, self.simulations, size),
        )
        by_origin = np.hstack([batch.by_origin for batch in batches])
        completed = with_increments(triangle, np.sum([batch.by_cell for batch in batches], axis=0) / self.simulations)
        outcomes = by_origin.sum(axis=0)
        expected = (development.ultimates - triangle.latest).sum()
        title = triangle.reserve_title
        notes = cautions(development)
        if bootstrap.thin.any():
            ages = listing(f"{age:g}" for age in triangle.ages[:-1][bootstrap.thin])
            text = f"At age {ages}, resampled totals come near zero, so their factors are resampled to first order."
            notes.append(info(text))
        if abs(outcomes.mean() - expected) > 0.25 * abs(expected):
            text = (
                f"The simulated mean is far from the chain ladder's {expected:,.0f}, which is small beside its error."
            )
            notes.append(warning(f"{text} Use more simulations, or the reserve range."))

        def describe() -> Findings:
            by_period = np.hstack([batch.by_period for batch in batches]).cumsum(axis=0)
            periods = [str(at + 1) for at in range(len(by_period))]
            negatives = sum(batch.negatives for batch in batches)
            rule = "They are kept as they are, and a future cell with a negative mean is drawn as minus a gamma."
            return Findings(
                metrics=[
                    metric("chain_ladder_reserve", f"{title} by the chain ladder", "money", expected),
                    metric("dispersion", "Dispersion", "number", bootstrap.dispersion),
                    metric("negative_simulations", "Simulations with a negative cell", "count", negatives),
                ],
                pages=[
                    fan_page(f"{title} by origin", "Origin", triangle.origins, by_origin),
                    fan_page("Development to come", "Periods ahead", periods, by_period),
                ],
                notes=[info(f"{negatives:,} of {self.simulations:,} simulations have a negative increment. {rule}")],
            )

        return Projection(
            triangle,
            completed,
            completed[:, -1],
            describe,
            errors=by_origin.std(axis=1),
            total_error=float(outcomes.std()),
            notes=notes,
            outcomes=outcomes,
            follows_latest=True,
        )
