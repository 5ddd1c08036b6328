"""A portfolio made ready for the solver: merged into cells, with a term for each predictor."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Array
from engine.data.portfolio import Portfolio
from engine.glm.cells import Cells, Load, merge
from engine.glm.design import Design, build_design
from engine.glm.families import Family
from engine.glm.solver import Solver
from engine.glm.terms import learn_term
from engine.progress import Progress

LARGEST_THETA = 1e6


@dataclass(frozen=True)
class Problem:
    cells: Cells
    load: Load
    design: Design
    family: Family
    progress: Progress
    # For each predictor's levels: -1 where nothing was claimed, 1 where every answer was yes, else 0.
    extremes: list[Array]

    def solver(self, load: Load | None = None) -> Solver:
        return Solver(self.design, self.family, load or self.load, self.cells.offset, self.progress)

    def intercept_only(self) -> Array:
        return np.asarray(np.arange(self.design.width) == 0)

    def with_theta(self, mean: Array) -> tuple["Problem", float]:
        """With the negative binomial's theta at its maximum likelihood given the cells' means, and its error."""
        from scipy.optimize import brentq
        from scipy.special import digamma, polygamma

        portfolio, weight, actual = self.cells.portfolio, self.load.weight, self.load.actual
        claimed = portfolio.response > 0
        counts, positions = np.unique(portfolio.response[claimed], return_inverse=True)
        rows = np.bincount(positions, portfolio.prior[claimed])

        def score(log_theta: float) -> float:
            theta = np.exp(log_theta)
            shared = (weight * mean - actual) / (theta + mean) - weight * np.log1p(mean / theta)
            return float(rows @ (digamma(counts + theta) - digamma(theta)) + shared.sum())

        ends = np.log([1e-8, LARGEST_THETA])
        theta = LARGEST_THETA if score(ends[1]) >= 0 else float(np.exp(brentq(score, *ends, xtol=1e-13)))
        shared = weight * (2 / (theta + mean) - 1 / theta) - (actual + weight * theta) / (theta + mean) ** 2
        information = rows @ (polygamma(1, theta) - polygamma(1, counts + theta)) + shared.sum()
        error = information**-0.5 if information > 0 and theta < LARGEST_THETA else np.nan
        return replace(self, family=replace(self.family, theta=theta)), error


def pose(portfolio: Portfolio, family: Family, base_levels: dict[str, str], progress: Progress) -> Problem:
    cells = merge(portfolio, family)
    load = cells.load()
    terms, extremes = [], []
    for predictor in cells.predictors:
        volume, actual = predictor.totals(load.volume), predictor.totals(load.actual)
        extreme = np.zeros(predictor.size, int)
        if family.link != "identity" and predictor.values is None:
            extreme[(actual == 0) & (volume > 0)] = -1
            if family.is_binary:
                extreme[(actual >= predictor.totals(load.weight)) & (volume > 0)] = 1
        terms.append(learn_term(predictor, volume, extreme == 0, base_levels.get(predictor.name)))
        extremes.append(extreme)
    return Problem(cells, load, build_design(terms, cells.predictors, load.volume), family, progress, extremes)
