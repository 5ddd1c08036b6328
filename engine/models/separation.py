import numpy as np

from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import ReservingModel, option
from engine.progress import Progress
from engine.reserving.development import develop
from engine.reserving.projection import Projection, with_increments
from engine.reserving.regression import alternate, check_every_age
from engine.results import Chart, Findings, Mark, Page, Table, column, info, metric


class Separation(ReservingModel):
    """Taylor's method: payments per claim are a share for each age times an index for each calendar period.

    Use it when inflation has moved whole diagonals, and you want to set its future rate.

    Index shows the cost level of each past calendar period, and its projection at the chosen rate.
    """

    title = "Separation method"

    inflation: float | None = option(
        None,
        "Future inflation",
        "A year: 0.05 is 5%. Automatic continues the index's past trend.",
        advanced=False,
        gt=-1,
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        check_every_age(triangle)
        counts = triangle.companions.get("count")
        sizes = (
            develop(counts).ultimates
            if counts
            else np.ones(len(triangle.origins))
            if triangle.premium is None
            else triangle.premium
        )
        per = (
            "ultimate claim"
            if counts
            else "origin, all taken as equal in size"
            if triangle.premium is None
            else "unit of premium"
        )
        for row in np.flatnonzero(~(sizes > 0))[:1]:
            raise InputError(
                f"Origin {triangle.origins[row]} has no claim count or premium above zero to divide by. Correct it."
            )
        rows, ages = np.nonzero(~np.isnan(triangle.increments))
        shares, index = alternate(
            triangle.increments[rows, ages] / sizes[rows], ages, triangle.diagonals[rows, ages], False, progress
        )
        if not (index[-1] * shares.sum() > 0):
            raise InputError(
                "The latest diagonal totals zero or less, so it gives no index to project. Use the chain ladder."
            )
        shares, index, years = shares / shares.sum(), index * shares.sum(), triangle.months_per_age / 12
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

        return Projection(triangle, completed, completed[:, -1], describe)
