import numpy as np

from engine.arrays import Array
from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import ReservingModel, option
from engine.progress import Progress
from engine.reserving.development import develop
from engine.reserving.distribution import fan_page
from engine.reserving.factor_pages import cautions
from engine.reserving.projection import Projection, with_increments
from engine.reserving.regression import spare_cells
from engine.results import Findings, info, metric, warning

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
        past, (count, width), latest_age = ~triangle.future, triangle.cumulative.shape, triangle.latest_age
        for row, age in np.argwhere(past & np.isnan(triangle.cumulative))[:1]:
            raise InputError(
                f"Origin {triangle.origins[row]} is blank at age {triangle.ages[age]:g}, so its "
                "increments cannot be resampled. Use Mack."
            )
        development = develop(triangle)
        developed = development.developed()
        fitted = np.diff(development.ultimates[:, None] * np.nan_to_num(developed), prepend=0)[past]
        scales, spare = np.sqrt(np.abs(fitted)), spare_cells(triangle, count + width - 1)
        if not scales.any():
            raise InputError("Every fitted increment is zero, so there is nothing to resample.")
        residuals = (triangle.increments[past] - fitted)[scales > 0] / scales[scales > 0]
        dispersion, pool = float(residuals @ residuals / spare), residuals * np.sqrt(len(fitted) / spare)
        starts = np.append(0, np.cumsum(latest_age + 1))
        # Each factor's two totals, and each origin's latest amount, are sums of resampled increments.
        rows, ages = np.nonzero(past)
        reaches = latest_age[rows] > np.arange(width - 1)[:, None]
        sums = (
            np.vstack([reaches & (ages <= np.arange(width - 1)[:, None]), ages == np.arange(1, width)[:, None]]) * 1.0
        )

        def simulate(batch: tuple[int, int]) -> tuple[Array, Array, Array, int]:
            random, size = np.random.default_rng([seed, batch[0]]), batch[1]
            pseudo = pool.take(random.integers(len(pool), size=(len(fitted), size), dtype=np.int32))
            pseudo *= scales[:, None]
            pseudo += fitted[:, None]
            earlier, moved = np.split(sums @ pseudo, 2)
            growth = np.divide(moved, earlier, out=np.zeros(moved.shape), where=earlier != 0)
            level = np.add.reduceat(pseudo, starts[:-1])
            by_origin, by_period, by_cell = (
                np.zeros((count, size)),
                np.zeros((width - 1, size)),
                np.zeros((count, width)),
            )
            for age in range(latest_age.min(), width - 1):
                own = np.flatnonzero(latest_age <= age)
                means = level[own] * growth[age]
                level[own] += means
                paid = (
                    np.copysign(random.standard_gamma(np.abs(means) / dispersion) * dispersion, means)
                    if dispersion
                    else means
                )
                by_origin[own] += paid
                by_cell[own, age + 1] = paid.sum(axis=1)
                for period, amounts in zip(age - latest_age[own], paid, strict=True):
                    by_period[period] += amounts
            return by_origin, by_period, by_cell, int((pseudo < 0).any(axis=0).sum())

        step = max(CELLS_AT_A_TIME // len(fitted), 50)
        batches = [(at, min(step, self.simulations - at)) for at in range(0, self.simulations, step)]
        origins, periods, cells, negatives = zip(*progress.map(simulate, batches), strict=True)
        by_origin, completed = np.hstack(origins), with_increments(triangle, np.sum(cells, axis=0) / self.simulations)
        outcomes, expected, title = (
            by_origin.sum(axis=0),
            (development.ultimates - triangle.latest).sum(),
            triangle.reserve_title,
        )
        notes = cautions(development)
        if abs(outcomes.mean() - expected) > 0.25 * abs(expected) + 0.03 * outcomes.std():
            notes.append(
                warning(
                    f"The simulated mean is far from the chain ladder's {expected:,.0f}, as resampled "
                    "totals come near zero. Use the reserve range."
                )
            )

        def describe() -> Findings:
            by_period = np.hstack(periods).cumsum(axis=0)
            rule = "They are kept as they are, and a future cell with a negative mean is drawn as minus a gamma."
            return Findings(
                metrics=[
                    metric("chain_ladder_reserve", f"{title} by the chain ladder", "money", expected),
                    metric("dispersion", "Dispersion", "number", dispersion),
                    metric("negative_simulations", "Simulations with a negative cell", "count", sum(negatives)),
                ],
                pages=[
                    fan_page(f"{title} by origin", "Origin", triangle.origins, by_origin),
                    fan_page(
                        "Development to come", "Periods ahead", [str(at + 1) for at in range(len(by_period))], by_period
                    ),
                ],
                notes=[
                    info(f"{sum(negatives):,} of {self.simulations:,} simulations have a negative increment. {rule}")
                ],
            )

        return Projection(
            triangle,
            completed,
            completed[:, -1],
            describe,
            by_origin.std(axis=1),
            float(outcomes.std()),
            notes,
            outcomes,
            follows_latest=True,
        )
