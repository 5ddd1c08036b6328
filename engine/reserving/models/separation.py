import numpy as np

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Mark, Note, Page, Table, column, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.development import develop
from engine.reserving.methods.regression import alternate, check_every_age
from engine.reserving.model import ReservingModel
from engine.reserving.premium_model import PartPremium, part_premium_option, premium_cover
from engine.reserving.projection import Projection, with_increments
from engine.reserving.shares import Rate


class Separation(ReservingModel):
    """Taylor's method: payments per claim are a share for each age times an index for each calendar period.

    Use it when inflation has moved whole diagonals, and you want to set its future rate.

    Index shows the cost level of each past calendar period, and its projection at the chosen rate.
    """

    title = "Separation method"

    inflation: Rate | None = option(
        None, "Future inflation", "A year: 0.05 is 5%. Automatic continues the index's past trend.", advanced=False
    )
    part_premium: PartPremium = part_premium_option()

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        check_every_age(triangle)
        notes: list[Note] = []
        if counts := triangle.companions.get("count"):
            sizes = develop(counts).ultimates
            per = "ultimate claim"
        elif triangle.premium is not None:
            covered, notes = premium_cover(triangle, self.part_premium)
            sizes = triangle.premium / covered
            per = "unit of premium"
        else:
            sizes = np.ones(len(triangle.origins))
            per = "origin, all taken as equal in size"
        if not (sizes > 0).all():
            origin = triangle.origins[int(np.argmin(sizes > 0))]
            raise InputError(f"Origin {origin} has no claim count or premium above zero to divide by. Correct it.")
        rows, ages = np.nonzero(~np.isnan(triangle.increments))
        shares, index = alternate(
            triangle.increments[rows, ages] / sizes[rows], ages, triangle.diagonals[rows, ages], False, progress
        )
        if not (index[-1] * shares.sum() > 0):
            raise InputError(
                "The latest diagonal totals zero or less, so it gives no index to project. Use the chain ladder."
            )
        index = index * shares.sum()
        shares = shares / shares.sum()
        years = min(triangle.months_per_age, triangle.origin_months) / 12
        seen = np.flatnonzero(index > 0)
        past = float(np.expm1(np.polyfit(seen * years, np.log(index[seen]), 1)[0])) if len(seen) > 1 else 0.0
        rate = past if self.inflation is None else self.inflation
        extended = np.append(
            index, index[-1] * (1 + rate) ** (years * np.arange(1, triangle.diagonals.max() + 2 - len(index)))
        )
        completed = with_increments(
            triangle,
            sizes[:, None] * np.pad(shares, (0, len(triangle.ages) - len(shares))) * extended[triangle.diagonals],
        )

        def describe() -> Findings:
            periods = np.arange(1, len(extended) + 1)
            columns = [
                column("period", "Calendar period", "count", periods),
                column("index", "Index", "number", np.where(periods <= len(index), extended, np.nan)),
                column("projected", "Projected", "number", np.where(periods >= len(index), extended, np.nan)),
            ]
            chart = Chart(
                title="Calendar index",
                x="period",
                y_title="Index",
                marks=[Mark(kind="line", y="index"), Mark(kind="dashed", y="projected")],
            )
            delays = Table(
                key="delays",
                title="Shares by age",
                columns=[
                    column("age", "Age", "number", triangle.ages[: len(shares)]),
                    column("share", "Share", "percent", shares),
                ],
            )
            metrics = [
                metric("past_inflation", "Past trend of the index", "percent", past),
                metric("inflation", "Future inflation", "percent", rate),
            ]
            page = Page(
                tab="Index", chart=chart, tables=[Table(key="index", title=chart.title, columns=columns), delays]
            )
            return Findings(metrics=metrics, pages=[page], notes=[info(f"Payments are measured per {per}.")])

        return Projection(triangle, completed, completed[:, -1], describe, notes=notes)
