import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.development import develop
from engine.reserving.methods.mack import SigmaRule, variances
from engine.reserving.model import ReservingModel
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

    def _side(self, own: Triangle, other: Triangle) -> tuple[Array, Array, Array, float]:
        """Its factors, the usual ratio of the other to it, how a factor moves with that ratio, and lambda."""
        development = develop(own)
        sigmas, ours, known = (
            np.sqrt(variances(development, self.last_sigma)),
            own.cumulative[:, :-1],
            ~np.isnan(own.cumulative + other.cumulative)[:, :-1],
        )
        sigmas[-1] = sigmas[-1] if self.sigma is None else self.sigma
        usual = ratio(*(np.where(known, cells[:, :-1], 0).sum(axis=0) for cells in (other.cumulative, own.cumulative)))
        gaps = (other.cumulative[:, :-1] / ours - usual) * np.sqrt(ours)
        spreads = np.sqrt(ratio(np.nansum(gaps**2, axis=0), known.sum(axis=0) - 1))
        x = ratio(gaps, spreads)
        y = ratio((development.ratios.values - development.factors) * np.sqrt(ours), sigmas)
        paired = ~np.isnan(x + y) & (development.used.sum(axis=0) > 1)
        slope = float(x[paired] @ y[paired] / (x[paired] @ x[paired])) if x[paired].any() else 0.0
        return development.factors, usual, slope * np.nan_to_num(ratio(sigmas, spreads)), slope

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        pair = triangle.need("paid"), triangle.need("reported")
        for own in pair:
            for row, age in np.argwhere(own.cumulative <= 0)[:1]:
                raise InputError(
                    f"{(own.basis or '').capitalize()} is zero or less for origin {own.origins[row]} "
                    f"at age {own.ages[age]:g}, so it has no ratio. Use the chain ladder."
                )
        if not np.array_equal(pair[0].latest_age, pair[1].latest_age):
            raise InputError("The paid and reported triangles end on different diagonals. Bring them to the same date.")
        sides, cells = (self._side(*pair), self._side(*pair[::-1])), [own.cumulative.copy() for own in pair]
        for age in range(len(triangle.ages) - 1):
            rows = triangle.latest_age <= age
            for ours, theirs, (factors, usual, moves, _) in zip(cells, cells[::-1], sides, strict=True):
                ours[rows, age + 1] = ours[rows, age] * factors[age] + moves[age] * (
                    theirs[rows, age] - usual[age] * ours[rows, age]
                )
        paid, reported = (own[:, -1] for own in cells)

        def describe() -> Findings:
            columns = [
                column("origin", "Origin", "text", triangle.origins),
                column("paid", "Paid ultimate", "money", paid, paid.sum()),
                column("reported", "Reported ultimate", "money", reported, reported.sum()),
                column("munich", "Munich", "percent", ratio(paid, reported)),
                column(
                    "separate", "Separate chain ladders", "percent", ratio(*(develop(own).ultimates for own in pair))
                ),
            ]
            marks = [Mark(kind="line", y="munich"), Mark(kind="dashed", y="separate")]
            chart = Chart(title="Paid over reported at ultimate", x="origin", y_title="Paid / reported", marks=marks)
            metrics = [
                metric(f"lambda_{own.basis}", f"Correlation, {own.basis}", "factor", side[3])
                for own, side in zip(pair, sides, strict=True)
            ]
            return Findings(
                metrics=metrics,
                pages=[
                    Page(
                        tab="Paid and reported",
                        chart=chart,
                        tables=[Table(key="munich", title=chart.title, columns=columns)],
                    )
                ],
            )

        completed = cells[triangle is pair[1]]
        return Projection(triangle, completed, completed[:, -1], describe, follows_latest=True)
