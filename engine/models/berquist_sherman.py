from dataclasses import replace
from typing import Literal

import numpy as np

from engine.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import option
from engine.models.patterned import PatternedModel
from engine.progress import Progress
from engine.reserving.development import develop
from engine.reserving.factor_pages import chain_ladder
from engine.reserving.projection import Projection
from engine.results import Page, info


def _at_latest(triangle: Triangle, values: Array) -> tuple[Array, Array]:
    """For each age, the value of the newest origin that has reached it, and that origin's row."""
    rows = len(values) - 1 - np.argmax(~triangle.future[::-1], axis=0)
    return values[rows, np.arange(values.shape[1])], rows


class BerquistSherman(PatternedModel):
    """Restates history to today's speed of settlement, or strength of case reserves, before the chain ladder.

    Use it when claims close faster or slower than they did, or case reserves have been strengthened. It needs claim
    counts.

    Triangle and Link ratios show the restated history, whose ratios should no longer trend down each column.
    """

    title = "Berquist-Sherman"

    adjust: Literal["settlement", "case_reserves"] = option(
        "settlement", "Adjust for", "Settlement restates paid, and case reserves restate reported.", advanced=False
    )
    trend: float = option(0.05, "Severity trend", "A year, for case reserves. 0.05 is 5%.", advanced=False, gt=-1)

    def _adjusted(self, triangle: Triangle) -> Triangle:
        paid, counts, closed = (triangle.need(name) for name in ("paid", "count", "closed"))
        if self.adjust == "case_reserves":
            restated, open_ = triangle.need("reported"), counts.cumulative - closed.cumulative
            averages, rows = _at_latest(triangle, np.nan_to_num(ratio(restated.cumulative - paid.cumulative, open_)))
            years = (rows - np.arange(len(open_))[:, None]) * triangle.ages_per_origin * triangle.months_per_age / 12
            cells = paid.cumulative + open_ * averages / (1 + self.trend) ** years
        else:
            restated, ultimates = paid, develop(counts).ultimates[:, None]
            wanted = _at_latest(triangle, ratio(closed.cumulative, ultimates))[0] * ultimates
            cells = np.full(wanted.shape, np.nan)
            for row, known in enumerate(~np.isnan(paid.cumulative + closed.cumulative)):
                x, y = np.append(0, closed.cumulative[row, known]), np.append(0, paid.cumulative[row, known])
                if (np.diff(x) < 0).any() or not x[-1] > 0:
                    raise InputError(
                        f"The closed counts of origin {triangle.origins[row]} fall, or are all zero. Correct them."
                    )
                # Past the last closure seen, each further one costs the average so far.
                cells[row, known] = np.interp(wanted[row, known], [*x, 10 * x[-1]], [*y, 10 * y[-1]])
        rows = np.arange(len(cells))
        cells[rows, restated.latest_age] = restated.latest
        return replace(restated, cumulative=np.where(restated.future, np.nan, cells), paired="", companions={})

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return super().first_pages(self._adjusted(triangle))

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(self._adjusted(triangle))
        plain = chain_ladder(development)
        notes = [
            *plain.notes,
            info(f"The {development.triangle.basis} triangle is shown as restated. Its latest diagonal is unchanged."),
        ]
        return replace(plain, describe=lambda: self.pattern_findings(development), notes=notes)
