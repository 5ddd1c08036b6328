"""A model's predictions on the fitted or the held-out rows, and the flat model that they are judged against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.structure import Structure
from engine.pricing.validation.ranking import Ranking

# Rows are ranked this many at a time, which bounds the memory.
RANKED_ROWS = 1 << 21


@dataclass(frozen=True)
class Scored:
    """The fitted or the held-out rows, with their predictions."""

    family: Family
    portfolio: Portfolio
    # The linear predictor of every row of the data set.
    every_eta: Callable[[], Array]
    held_out: bool

    @property
    def name(self) -> str:
        return "held-out rows" if self.held_out else "fitted rows"

    def _eta(self, rows: slice) -> Array:
        return self.every_eta().take(self.portfolio.rows[rows])

    @cached_property
    def expected(self) -> Array:
        """Each row's expected response, exposure included."""
        exposure = self.portfolio.exposure
        expected = np.empty(len(self.portfolio))
        for rows in chunks(len(expected)):
            expected[rows] = self.family.expected(self._eta(rows), None if exposure is None else exposure[rows])
        return expected

    @cached_property
    def expected_total(self) -> Array:
        """Each row's part of the expected total."""
        if self.portfolio.weight is None:
            return self.expected
        return np.asarray(self.expected * self.portfolio.weight)

    @property
    def volume(self) -> Array:
        """What its rates are weighted by. A probability is never weighted by exposure."""
        return self.portfolio.prior if self.family.is_binary else self.portfolio.volume

    @cached_property
    def ranking(self) -> Ranking:
        if self.family.link == "log" and not self.family.is_binary:
            return Ranking.of_prices(LINKS["log"].mean(self._eta(slice(None))), self.volume, self.portfolio.actual)
        return Ranking.pooled([self._ranking_of(rows) for rows in chunks(len(self.portfolio), RANKED_ROWS)])

    def _ranking_of(self, rows: slice) -> Ranking:
        part = self.portfolio.bare.at(rows)
        if self.family.is_binary:
            return Ranking.of(self.expected[rows], part.prior, part.actual)
        return Ranking.of(LINKS[self.family.link].mean(self._eta(rows)), part.volume, part.actual)

    def deviance(self) -> float:
        return self.family.deviance(self.portfolio, self.expected)

    def null_deviance(self, flat_eta: float) -> float:
        """The deviance of one rate for every row, beside any offset."""

        def deviances(part: Portfolio, _: slice) -> Array:
            offset = np.zeros(len(part)) if part.offset is None else part.offset
            return self.family.deviances(part, self.family.expected(flat_eta + offset, part.exposure))

        return self.portfolio.total(deviances)


def flat_linear_predictor(training: Portfolio, family: Family) -> float:
    """The model with no predictors: the link of total actual over total volume. With an offset it must be solved."""
    has_offset = training.offset is not None or (family.takes_offset and training.exposure is not None)
    if not has_offset:
        volume = training.prior if family.is_binary else training.volume
        return float(LINKS[family.link].linear(training.actual.sum() / volume.sum()))
    from engine.pricing.glm.problem import pose

    problem = pose(training.bare, family, Structure(), Progress())
    solver = problem.solver()
    return float(solver.solve(solver.start(), problem.intercept_only()).beta[0])
