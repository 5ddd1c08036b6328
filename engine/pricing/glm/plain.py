"""The GLM: estimates and their errors, smoothing where a term asks for it, and what cannot be estimated."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.cells import Load
from engine.pricing.glm.gram import Gram, Inverse
from engine.pricing.glm.problem import HeldOut, Problem
from engine.pricing.glm.shape_parameters import best_power, best_theta
from engine.pricing.glm.solver import EXACT, Point, Solution, Solver

# Where a level with no claims is held: far enough that it no longer moves any other estimate.
BOUNDARY = {"log": 30.0, "logit": 30.0, "probit": 9.0, "cloglog": 30.0}
ROUGH = 1e-5
MOST_REFITS = 12


@dataclass(frozen=True)
class GlmFit:
    problem: Problem
    solver: Solver
    solution: Solution
    aliased: Array
    extreme: Array
    fixed: Array
    # The weight of each penalised term's penalty, by the term's position.
    strengths: dict[int, float]
    theta_error: float = np.nan

    @property
    def free(self) -> Array:
        return np.asarray(~self.aliased & ~self.extreme & ~self.fixed)

    @cached_property
    def point(self) -> Point:
        return self.solver.at(self.solution.beta)

    @cached_property
    def inverse(self) -> Inverse:
        gram = self.problem.design.gram(self.point.fisher)
        return Inverse(gram + self.solver.smoothing if self.solver.smoothing else gram, self.free)

    def shrinkage(self, at: int) -> float:
        """How many of a term's degrees of freedom its penalty takes."""
        span, penalty = self.problem.design.spans[at], _penalty(self.problem, at)
        variances = self.inverse.diagonal[span] if penalty.ndim == 1 else self.inverse.block(span)
        return self.strengths[at] * float((variances * penalty).sum())

    @cached_property
    def freedoms(self) -> list[float]:
        """Each term's effective degrees of freedom. A binding constraint takes one."""
        freedoms, constraints = [], self.solver.constraints
        for at, span in enumerate(self.problem.design.spans):
            freedom = float((~self.aliased & ~self.fixed)[span].sum())
            if at in self.strengths:
                freedom -= self.shrinkage(at)
            elif constraints is not None and constraints[:, span].any():
                binding = constraints[np.abs(constraints @ self.solution.beta) < 1e-8, span]
                freedom -= np.linalg.matrix_rank(binding) if len(binding) else 0
            freedoms.append(freedom)
        return freedoms

    @property
    def rank(self) -> float:
        return 1 + sum(self.freedoms)

    @cached_property
    def pearson(self) -> float:
        """Pearson's statistic over the residual degrees of freedom."""
        family, cells = self.problem.family, self.problem.cells
        mean = family.valid(self.point.mean)

        def squares(part: Portfolio, rows: slice) -> float:
            (y, weight), own = family.observed(part), mean.take(cells.of_row[rows])
            return float(weight @ ((y - own) ** 2 / family.variance(own)))

        spare = len(cells.portfolio) - self.rank
        return cells.portfolio.total(squares) / spare if spare > 1e-6 else np.nan

    @property
    def dispersion(self) -> float:
        return self.pearson if self.problem.family.has_dispersion else 1.0

    @cached_property
    def errors(self) -> Array:
        design = self.problem.design
        variances = self.inverse.diagonal / design.scale**2
        intercept = self.problem.intercept_only() - design.centre / design.scale
        variances[0] = intercept @ self.inverse.times(intercept)
        return np.asarray(np.sqrt(np.abs(variances) * self.dispersion))

    def covariance(self, span: slice) -> Array:
        scale = self.problem.design.scale[span]
        return np.asarray(self.inverse.block(span) / np.outer(scale, scale) * self.dispersion)

    def aliases_of(self, aliased: Array) -> Array:
        """The columns that together repeat some aliased ones."""
        gram = self.problem.design.gram(self.problem.load.weight)
        mix = aliased * np.random.default_rng(0).uniform(1, 2, len(aliased))
        return np.asarray(np.abs(Inverse(gram, self.free).times(gram.times(mix))) > 1e-6)

    def without(self, dropped: Array) -> "GlmFit":
        """Refitted with some columns at zero, closely enough to compare deviances."""
        beta, solver = (
            np.where(dropped, 0, self.solution.beta),
            _solver(self.problem, self.problem.load, self.strengths),
        )
        fit = replace(self, solver=solver, fixed=self.fixed | dropped, extreme=self.extreme & ~dropped)
        if self.aliased.any():
            # What a dropped term repeated may now be needed.
            fit = replace(
                fit, aliased=Inverse(_information(solver, beta), ~fit.fixed & ~fit.extreme).aliased(solver.progress)
            )
        flat = np.where(fit.free, solver.start(), beta)
        if solver.at(beta).loss <= solver.at(flat).loss:
            solver.gram = self.solver.gram
        else:
            beta = flat
        return replace(fit, solution=solver.solve(beta, fit.free, tolerance=10 * ROUGH))

    def on(self, load: Load) -> "GlmFit":
        """Refitted to some of the rows. What they cannot estimate stays at base."""
        solver = _solver(self.problem, load, self.strengths)
        # Coefficients that ran away, or never settled, are no place to start from.
        settled = self.solution.converged and not self.solution.runaway.any()
        beta = self.solution.beta if settled else np.where(self.fixed, self.solution.beta, solver.start())
        beta = np.where(self.extreme, 0, beta)
        unknown = (self.problem.extremes(load) != 0) & ~_held_in(self.problem) & ~self.fixed
        aliased = Inverse(_information(solver, np.where(unknown, 0, beta)), ~self.fixed & ~unknown).aliased(
            solver.progress
        )
        fit = replace(self, solver=solver, aliased=aliased | unknown, extreme=np.zeros(len(beta), bool))
        return replace(fit, solution=solver.solve(np.where(fit.aliased, 0, beta), fit.free, tolerance=ROUGH))

    def _vanishes(self, beta: Array) -> bool:
        return self.problem.prices_vanish(np.where(self.extreme, 0, beta))

    @cached_property
    def is_separated(self) -> bool:
        """Whether terms separate the outcomes, completely or so nearly that prices vanish."""
        if self.problem.family.link == "identity":
            return False
        return bool(self.solution.runaway.any()) or self._vanishes(self.solution.beta)

    def finite_beta(self) -> Array:
        """The estimates, or where terms separate the outcomes, a refit with a ridge of one claim on those terms."""
        problem, solution = self.problem, self.solution
        if not self.is_separated:
            return solution.beta
        claims = np.zeros(problem.design.width)
        # Holding some terms in can set others running, and one claim may not be enough.
        for _ in range(MOST_REFITS):
            running = solution.runaway & ~problem.intercept_only() & (claims == 0)
            if running.any():
                claims[running] = 1
            elif self._vanishes(solution.beta):
                claims = np.maximum(4 * claims, 1)
            else:
                break
            solver = _solver(problem, self.solver.load, self.strengths)
            prior = problem.prior(claims)
            solver.smoothing = prior + solver.smoothing if solver.smoothing else prior
            solution = solver.solve(np.where(self.free, solver.start(), self.solution.beta), self.free)
        return solution.beta

    def cross_validated(self, folds: Array) -> Array:
        """Each fold's deviance under a fit to the others."""

        def held_out(fold: int) -> float:
            return HeldOut(self.problem, folds == fold)(self.on(self.problem.cells.load(folds != fold)).finite_beta())

        return np.array(self.problem.progress.map(held_out, range(folds.max() + 1), "Fold"))


def _penalty(problem: Problem, at: int) -> Array:
    penalty, scale = problem.parts[at].penalty, problem.design.scale[problem.design.spans[at]]
    assert penalty is not None
    return np.asarray(penalty / (scale**2 if penalty.ndim == 1 else np.outer(scale, scale)))


def _held_in(problem: Problem) -> Array:
    """The columns that a penalty or a constraint keeps from running away."""
    held = np.zeros(problem.design.width, bool)
    for part, span in zip(problem.parts, problem.design.spans, strict=True):
        held[span] = part.penalty is not None or part.constraints is not None
    return held


def _solver(problem: Problem, load: Load, strengths: dict[int, float]) -> Solver:
    solver = problem.solver(load)
    solver.constraints = problem.constraints()
    if strengths:
        solver.smoothing = Gram.zero(problem.design.wide)
        for at, strength in strengths.items():
            solver.smoothing.add_block(problem.design.spans[at], strength * _penalty(problem, at))
    return solver


def _information(solver: Solver, beta: Array) -> Gram:
    point = solver.at(beta)
    return solver.refresh(point if point.is_valid else solver.at(solver.start()))


def fit_plain(problem: Problem, estimate_power: bool = False, tolerance: float = EXACT) -> GlmFit:
    given = problem.fixed()
    fixed, first = ~np.isnan(given), problem.solver()
    signs = np.where(fixed | _held_in(problem), 0, problem.extremes(problem.load))
    beta = first.start() + signs * BOUNDARY.get(problem.family.link, 0) + np.nan_to_num(given)
    strengths = {}
    for at, part in enumerate(problem.parts):
        if part.penalty is not None and (size := np.abs(_penalty(problem, at)).max(initial=0)):
            strengths[at] = first.at(beta).fisher.sum() / 100 / len(part.penalty) / size
    solver = _solver(problem, problem.load, strengths)
    aliased = Inverse(_information(solver, beta), (signs == 0) & ~fixed).aliased(solver.progress)
    free = (signs == 0) & ~fixed & ~aliased
    fit = GlmFit(problem, solver, solver.solve(beta, free, tolerance=tolerance), aliased, signs != 0, fixed, strengths)

    def refit(problem: Problem, strengths: dict[int, float], tolerance: float = tolerance) -> GlmFit:
        solver = _solver(problem, problem.load, strengths)
        # Terms that have run away stay where they are: each refit would push them on until rounding broke it.
        runaway = fit.solution.runaway
        solution = solver.solve(fit.solution.beta, free & (~runaway | problem.intercept_only()), tolerance=tolerance)
        solution = replace(solution, runaway=solution.runaway | runaway)
        return replace(fit, problem=problem, solver=solver, solution=solution, strengths=strengths)

    if estimate_power:
        power = best_power(problem, lambda power: refit(problem.with_family(power=power), strengths, ROUGH).point.loss)
        fit = refit(problem.with_family(power=power), strengths)
    for _ in range(100 if strengths or problem.family.name == "negative_binomial" else 0):
        before, problem = fit, fit.problem
        if problem.family.name == "negative_binomial":
            theta, error = best_theta(problem, fit.point.mean)
            problem, fit = problem.with_family(theta=theta), replace(fit, theta_error=error)
        fit = refit(problem, _restrengthened(before), ROUGH / 100 if strengths else tolerance)
        steady = np.isclose(before.problem.family.theta or 0, problem.family.theta or 0, rtol=1e-9)
        if steady and np.allclose(before.freedoms, fit.freedoms, atol=2e-4, rtol=1e-4):
            return refit(problem, fit.strengths) if strengths else fit
    return fit


def _restrengthened(fit: GlmFit) -> dict[int, float]:
    """One step of Wood and Fasiolo's Fellner-Schall update towards the REML strengths."""
    strengths = {}
    for at, strength in fit.strengths.items():
        penalty, beta = _penalty(fit.problem, at), fit.solution.beta[fit.problem.design.spans[at]]
        rank = np.count_nonzero(penalty) if penalty.ndim == 1 else np.linalg.matrix_rank(penalty, hermitian=True)
        roughness = penalty @ beta**2 if penalty.ndim == 1 else beta @ penalty @ beta
        spare = rank - fit.shrinkage(at)
        wanted = np.nan_to_num(fit.dispersion, nan=1) * spare / max(roughness, 1e-300)
        # A term that is all but shrunk away is left there, before rounding swamps it.
        strengths[at] = (
            strength
            if (spare < 1e-3 and wanted > strength) or wanted <= 0
            else float(np.clip(wanted, strength / 100, strength * 100))
        )
    return strengths
