"""All the candidate terms fitted together, with each one's prior tuned between the steps of the fit.

It is the performance iteration of Gu (1992). At the present fit the loss is close to a quadratic, b'Gb / 2 - t'b with
G = X'WX. The priors are tuned on that quadratic, which needs no pass over the rows, and then the fit is renewed.
"""

import numpy as np

from engine.core.arrays import Array, tally
from engine.pricing.glm import quadratic
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.problem import Problem, lay_out
from engine.pricing.glm.solver import Solver
from engine.pricing.tariff.automatic.effects import Effect
from engine.pricing.tariff.automatic.evidence import Likelihood
from engine.pricing.tariff.automatic.many_levels import ManyLevels

# The root-mean-square error left in the linear predictor.
TOLERANCE = 2e-3
# A ridge worth this many claims keeps every column finite, even one of the user's that has no penalty.
SLIGHT_RIDGE = 0.02
# The standard deviation of a term's effects on the link scale, before it is tuned.
FIRST_SPREAD = 0.3


class Joint:
    """The fit so far. `effects` has an entry for each of the problem's terms, and `policies` one for each row."""

    def __init__(self, problem: Problem, effects: list[Effect], many: list[ManyLevels], policies: Array) -> None:
        self.problem = problem
        self.effects = effects
        self.many = many
        self.policies = policies
        self.beta = problem.solver().start() + np.nan_to_num(problem.fixed())
        self.point = self._solver().at(self.beta)
        self.gram = np.empty((0, 0))
        self.target = np.empty(0)
        portfolio = problem.cells.portfolio
        # What counts as an effect of 1. Under the identity link that depends on the units of the response.
        self.unit = 1.0
        if problem.family.link == "identity":
            self.unit = float(np.std(problem.family.observed(portfolio)[0])) or 1.0
        self.dispersion = self._dispersion(rank=1)
        for effect in effects:
            if not effect.is_given:
                effect.strength = self.dispersion / (FIRST_SPREAD * self.unit) ** 2

    def _solver(self) -> Solver:
        solver = self.problem.solver()
        for factor in self.many:
            solver.offset = factor.by_cell() if solver.offset is None else solver.offset + factor.by_cell()
        return solver

    def columns(self, effects: list[Effect]) -> Array:
        """The positions of the intercept's column and then of some effects' that are not fixed, in their order."""
        is_free = np.isnan(self.problem.fixed())
        positions = np.arange(self.problem.design.width)
        chosen = np.concatenate([[0], *(positions[self.span(effect)] for effect in effects)])
        return np.asarray(chosen[is_free[chosen]])

    def span(self, effect: Effect) -> slice:
        """An effect's columns."""
        return next(
            span for other, span in zip(self.effects, self.problem.design.spans, strict=True) if other is effect
        )

    def coefficients(self, effect: Effect) -> Array:
        """An effect's, for its columns as they are before standardising."""
        span = self.span(effect)
        return np.asarray(self.beta[span] / self.problem.design.scale[span])

    @property
    def active(self) -> list[Effect]:
        """The effects that are in the model."""
        return [effect for effect in self.effects if effect.is_active]

    def penalty(self) -> Array:
        """S, for the standardised columns."""
        design = self.problem.design
        penalty = np.zeros((design.width, design.width))
        for effect, span in zip(self.effects, design.spans, strict=True):
            scale = design.scale[span]
            ridge = SLIGHT_RIDGE * self.dispersion / self.unit**2 * np.eye(len(scale))
            penalty[span, span] = effect.strength * effect.penalty / np.outer(scale, scale) + ridge
        return penalty

    def refit(self) -> None:
        """Solve under the present priors, and take the quadratic there."""
        design = self.problem.design
        is_fixed = ~np.isnan(self.problem.fixed())
        is_free = np.zeros(design.width, bool)
        is_free[self.columns(self.active)] = True
        penalty = self.penalty()
        solver = self._solver()
        solver.smoothing = Gram.of(penalty, design.wide)
        if len(self.gram) == design.width:
            solver.gram = Gram.of(self.gram + penalty, design.wide)
        self.beta = solver.solve(np.where(is_free | is_fixed, self.beta, 0), is_free, tolerance=TOLERANCE).beta
        self.point = solver.at(self.beta)
        self.gram = design.gram(self.point.fisher).whole()
        self.target = design.transposed_times(self.point.residual) + self.gram @ np.where(is_fixed, 0, self.beta)
        rank = self.freedoms().sum()
        for factor in self.many:
            if factor.is_active:
                rank += (factor.information / (factor.information + factor.strength)).sum()
        self.dispersion = self._dispersion(rank)

    def freedoms(self) -> Array:
        """Each column's effective degrees of freedom: the diagonal of (G + S)^-1 G."""
        used = self.columns(self.active)
        gram = self.gram[np.ix_(used, used)]
        freedoms = np.zeros(len(self.beta))
        freedoms[used] = quadratic.solve(quadratic.cholesky(gram + self.penalty()[np.ix_(used, used)]), gram).diagonal()
        return freedoms

    def _dispersion(self, rank: float) -> float:
        """The variance of the policies' scores over their information.

        Unlike Pearson's estimate, it is not swayed by a claim on a tiny exposure, and it allows for a policy's
        rows being alike. Counts and yes/no are never taken to vary less than their family says.
        """
        family = self.problem.family
        cells = self.problem.cells
        point = self.point
        y, weight = family.observed(cells.portfolio)
        gain = np.sqrt(point.fisher / self.problem.load.weight / family.variance(family.valid(point.mean)))
        scores = weight * (y - point.mean.take(cells.of_row)) * gain.take(cells.of_row)
        by_policy = tally(self.policies, scores, int(self.policies.max()) + 1)
        correction = len(y) / max(len(y) - rank, 1)
        estimate = float(by_policy @ by_policy / point.fisher.sum() * correction)
        if not family.has_dispersion:
            return max(estimate, 1.0)
        # A response with no noise at all must still leave the penalties some size.
        return max(estimate, 1e-10 * self.unit**2 * float(point.fisher.mean()))

    def likelihood(self, effect: Effect) -> Likelihood:
        """An effect's, with the other active ones integrated out: a Schur complement of G + S."""
        span = self.span(effect)
        others = self.columns([other for other in self.active if other is not effect])
        factor = quadratic.cholesky((self.gram + self.penalty())[others].take(others, axis=1))
        shared = self.gram[others, span]
        explained = quadratic.solve(factor, shared)
        information = self.gram[span, span] - shared.T @ explained
        score = self.target[span] - self.target[others] @ explained
        scale = self.problem.design.scale[span]
        return Likelihood(
            information=information * np.outer(scale, scale) / self.dispersion, score=score * scale / self.dispersion
        )

    def wald(self, effect: Effect) -> float:
        """About how much the penalised deviance would rise without an effect."""
        coefficients = self.coefficients(effect)
        return max(float(coefficients @ self.likelihood(effect).score) * self.dispersion, 0.0)

    def tune(self, effects: list[Effect], with_shape: bool) -> None:
        """Tune some effects' priors in turn, each given all the others."""
        for effect in effects:
            self.problem.progress.check()
            if not effect.is_given:
                effect.tune(self.likelihood(effect), self.dispersion, with_shape)

    def tune_many(self, raked_away: float) -> None:
        """Fit each factor of very many levels to what the rest leave."""
        for factor in self.many:
            factor.update(self.point.residual, self.point.fisher, self.dispersion * (1 - raked_away), self.unit)
            self.point = self._solver().at(self.beta)

    def add(self, effects: list[Effect]) -> None:
        """Widen the model by some more terms, which start at zero."""
        old = self.problem
        self.effects = [*self.effects, *effects]
        self.problem = lay_out(old.cells, old.load, [effect.part for effect in self.effects], old.progress)
        self.beta = np.pad(self.beta, (0, self.problem.design.width - len(self.beta)))
