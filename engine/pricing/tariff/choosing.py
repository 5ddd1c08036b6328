"""Which predictors belong in a GLM: drop-one and add-one tests, and stepwise choice.

These are R's `drop1`, `add1` and `step` (Venables and Ripley 2002, Modern Applied Statistics with S, chapter 7).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from engine.core.errors import InputError
from engine.data.predictors import Predictor
from engine.pricing.glm.plain import ROUGH, GlmFit, fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.structure import Structure
from engine.pricing.tariff.nearby_fits import NearbyFits

SIGNIFICANCE = 0.05
# What each coefficient adds to AIC.
AIC_PRICE = 2
# With more than this, most terms matter too little to need a refit of their own.
MANY_TERMS = 30


@dataclass(frozen=True)
class Comparison:
    """Two nested fits: the `rise` in deviance to the smaller, and the degrees of `freedom` between them."""

    larger: GlmFit
    rise: float
    freedom: float

    @classmethod
    def between(cls, larger: GlmFit, smaller: GlmFit) -> "Comparison":
        """Of two fits to the same rows."""
        rise = max(2 * (smaller.point.loss - larger.point.loss), 0)
        return cls(larger, rise=rise, freedom=larger.rank - smaller.rank)

    @property
    def p_value(self) -> float:
        """Of the rise as chi-square, or where dispersion is estimated, of F = rise / freedom / phi."""
        if self.freedom < 1e-3:
            return 1.0
        if not self.larger.problem.family.has_dispersion:
            return float(chdtrc(self.freedom, self.rise))
        f_statistic = self.rise / self.freedom / max(self.larger.dispersion, 1e-300)
        return float(fdtrc(self.freedom, self.larger.df_residual, f_statistic))

    def criterion(self, price: float) -> float:
        """How much AIC, or BIC, is higher in the smaller model, at this `price` for each coefficient.

        With an estimated dispersion, -2 log L rises by n log(1 + rise / deviance).
        """
        family = self.larger.problem.family
        portfolio = self.larger.problem.cells.portfolio
        if not family.has_likelihood:
            return np.nan
        misfit = self.rise
        if family.has_dispersion:
            count = len(portfolio) if family.name == "gaussian" else family.observed(portfolio)[1].sum()
            misfit = count * np.log1p(self.rise / max(self.larger.deviance, 1e-300))
        return float(misfit - price * self.freedom)


class DropOne:
    """A fit against its refits without one predictor or term at a time."""

    def __init__(self, fit: GlmFit) -> None:
        self.fit = fit
        self._nearby = NearbyFits(fit) if len(fit.problem.parts) > MANY_TERMS else None

    def _without(self, name: str) -> Comparison:
        dropped = self.fit.problem.columns_of({name})
        rise = self._nearby.rise_without(dropped) if self._nearby else None
        if rise is None:
            return Comparison.between(self.fit, self.fit.without(dropped))
        return Comparison(self.fit, rise=rise, freedom=float(dropped.sum()))

    def of(self, names: list[str]) -> list[Comparison]:
        """The tests of some predictors or terms."""
        return self.fit.problem.progress.map(self._without, names, "Test")

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """The test of every predictor and term, by its name."""
        problem = self.fit.problem
        terms = [part.term.name for part in problem.parts]
        names = list(dict.fromkeys([*problem.cells.predictors, *terms]))
        return dict(zip(names, self.of(names), strict=True))

    def by_predictor(self) -> dict[str, float]:
        """The rise in deviance without each."""
        return {name: comparison.rise for name, comparison in self.comparisons.items()}


def add_one(fit: GlmFit, structure: Structure, candidates: list[Predictor]) -> dict[str, Comparison]:
    """The test of adding each candidate to the fit, by its name."""
    problem = fit.problem
    portfolio = problem.cells.portfolio

    def with_candidate(candidate: Predictor) -> Comparison:
        wider = replace(portfolio, predictors=[*portfolio.predictors, candidate])
        larger = fit_plain(pose(wider, problem.family, structure, problem.progress), tolerance=ROUGH)
        return Comparison.between(larger, fit)

    comparisons = problem.progress.map(with_candidate, candidates, "Other column")
    return {candidate.name: comparison for candidate, comparison in zip(candidates, comparisons, strict=True)}


@dataclass(frozen=True)
class Move:
    """One predictor dropped or returned, with the deviance after it."""

    predictor: str
    is_return: bool
    deviance: float
    p_value: float


@dataclass(frozen=True)
class Stepwise:
    """The moves made from the full model, and the predictors that they leave out."""

    full_deviance: float
    moves: list[Move]
    dropped: frozenset[str]


@dataclass(frozen=True)
class _Trial:
    predictor: str
    fit: GlmFit
    comparison: Comparison
    gain: float


def stepwise(full: GlmFit, measure: Literal["aic", "bic", "f_test"]) -> Stepwise:
    """From the full model, make the best single drop or return until none helps."""
    problem = full.problem
    if measure != "f_test" and not problem.family.has_likelihood:
        raise InputError("This family has no likelihood, so no AIC or BIC. Choose the F-test.", "stepwise")
    price = AIC_PRICE if measure == "aic" else np.log(len(problem.cells.portfolio))
    current = full
    dropped: frozenset[str] = frozenset()
    visited = {dropped}
    moves = []

    def try_move(name: str) -> _Trial:
        is_return = name in dropped
        fit = full.without(problem.columns_of(set(dropped ^ {name})))
        comparison = Comparison.between(fit, current) if is_return else Comparison.between(current, fit)
        # What it is worth to have the predictor in the model.
        worth = SIGNIFICANCE - comparison.p_value if measure == "f_test" else comparison.criterion(price)
        return _Trial(predictor=name, fit=fit, comparison=comparison, gain=worth if is_return else -worth)

    while True:
        candidates = [name for name in problem.cells.predictors if dropped ^ {name} not in visited]
        if not candidates:
            break
        best = max(problem.progress.map(try_move, candidates, "Stepwise trial"), key=lambda trial: trial.gain)
        if not best.gain > 0:
            break
        is_return = best.predictor in dropped
        moves.append(
            Move(best.predictor, is_return=is_return, deviance=best.fit.deviance, p_value=best.comparison.p_value)
        )
        dropped ^= {best.predictor}
        current = best.fit
        visited.add(dropped)
    return Stepwise(full_deviance=full.deviance, moves=moves, dropped=dropped)
