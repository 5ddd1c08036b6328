"""The GLM: estimates and their errors, smoothing where a term asks for it, and what cannot be estimated.

The estimates minimise deviance / 2 + beta' S beta / 2, where S is zero but for smooth and credible terms.
As in R's `glm` (McCullagh and Nelder 1989) and mgcv (Wood 2017):

    dispersion phi = sum over rows of w (y - mu)^2 / V(mu), over the residual degrees of freedom
    covariance     = phi (X'WX + S)^-1
    rank           = the number of coefficients, less trace((X'WX + S)^-1 S)
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.cells import Load
from engine.pricing.glm.gram import Gram, Inverse
from engine.pricing.glm.point import Point
from engine.pricing.glm.problem import HeldOut, Problem
from engine.pricing.glm.shape_parameters import best_power, best_theta
from engine.pricing.glm.smoothing import (
    STEADY_DF,
    WorkingModel,
    df_taken,
    first_strengths,
    held_in,
    smoothed_solver,
    term_penalty,
)
from engine.pricing.glm.solver import EXACT, Solution, Solver

# Where a level with no claims is held: far enough that it no longer moves any other estimate.
BOUNDARY = {"log": 30.0, "logit": 30.0, "probit": 9.0, "cloglog": 30.0}
# A tolerance that is close enough to compare deviances.
ROUGH = 1e-5
# And one for the fits on the way to the best strengths.
TUNING = 1e-7
MOST_REFITS = 12
MOST_TUNING_ROUNDS = 100


@dataclass(frozen=True)
class GlmFit:
    """A fitted GLM. What follows from its coefficients is worked out on request."""

    problem: Problem
    solver: Solver
    solution: Solution
    # Flags by column: it repeats earlier ones; its level has no claims or only yes answers; the user set it.
    aliased: Array
    extreme: Array
    fixed: Array
    # The weight of each penalised term's penalty, by the term's position.
    strengths: dict[int, float]
    theta_error: float = np.nan

    @property
    def free(self) -> Array:
        """Flags the columns that were estimated."""
        return np.asarray(~self.aliased & ~self.extreme & ~self.fixed)

    @cached_property
    def point(self) -> Point:
        """The means, loss and derivatives at the estimates."""
        return self.solver.at(self.solution.beta)

    @cached_property
    def information(self) -> Gram:
        """X'WX, with Fisher's weights."""
        return self.problem.design.gram(self.point.fisher, self.problem.progress)

    @cached_property
    def inverse(self) -> Inverse:
        """(X'WX + S)^-1."""
        smoothing = self.solver.smoothing
        return Inverse(self.information + smoothing if smoothing else self.information, self.free)

    def shrinkage(self, at: int) -> float:
        """How many of a term's degrees of freedom its penalty takes."""
        return df_taken(self.inverse, self.problem.design.spans[at], term_penalty(self.problem, at), self.strengths[at])

    @cached_property
    def freedoms(self) -> list[float]:
        """Each term's effective degrees of freedom. A binding constraint takes one."""
        freedoms = []
        constraints = self.solver.constraints
        for at, span in enumerate(self.problem.design.spans):
            freedom = float((~self.aliased & ~self.fixed)[span].sum())
            if at in self.strengths:
                freedom -= self.shrinkage(at)
            elif constraints is not None and constraints[:, span].any():
                binding = constraints[np.abs(constraints @ self.solution.beta) < 1e-8, span]
                if len(binding):
                    freedom -= np.linalg.matrix_rank(binding)
            freedoms.append(freedom)
        return freedoms

    @property
    def rank(self) -> float:
        """The effective number of coefficients, with the intercept."""
        return 1 + sum(self.freedoms)

    @property
    def df_residual(self) -> float:
        """The number of rows, less the rank."""
        return len(self.problem.cells.portfolio) - self.rank

    @cached_property
    def deviance(self) -> float:
        """The deviance of the fitted rows."""
        family = self.problem.family
        constant = self.problem.cells.portfolio.total(lambda part, _: family.deviance_constant(*family.observed(part)))
        return 2 * self.point.loss + constant

    @cached_property
    def pearson(self) -> float:
        """Pearson's statistic over the residual degrees of freedom."""
        family = self.problem.family
        cells = self.problem.cells
        cell_means = family.valid(self.point.mean)

        def chi_square(part: Portfolio, rows: slice) -> float:
            y, weight = family.observed(part)
            mean = cell_means.take(cells.of_row[rows])
            return float(weight @ ((y - mean) ** 2 / family.variance(mean)))

        if not self.df_residual > 1e-6:
            return np.nan
        return cells.portfolio.total(chi_square) / self.df_residual

    @property
    def dispersion(self) -> float:
        """Phi: Pearson's estimate, or 1 where the family fixes it."""
        return self.pearson if self.problem.family.has_dispersion else 1.0

    @cached_property
    def errors(self) -> Array:
        """The standard errors of the coefficients as the user knows them."""
        design = self.problem.design
        variances = self.inverse.diagonal / design.scale**2
        intercept = self.problem.intercept_only() - design.centre / design.scale
        variances[0] = intercept @ self.inverse.times(intercept)
        return np.asarray(np.sqrt(np.abs(variances) * self.dispersion))

    def covariance(self, span: slice) -> Array:
        """Of one term's coefficients."""
        scale = self.problem.design.scale[span]
        return np.asarray(self.inverse.block(span) / np.outer(scale, scale) * self.dispersion)

    def contrast_errors(self, contrasts: Array) -> Array:
        """The standard error of c'beta for each row c. It is NaN where c takes in a level with no estimate."""
        scaled = contrasts / self.problem.design.scale
        used = np.flatnonzero(scaled.any(axis=0))
        if len(used) < len(scaled):
            # A curve's many points all rest on its few columns.
            units = np.zeros((scaled.shape[1], len(used)))
            units[used, np.arange(len(used))] = 1
            variances = (scaled[:, used] @ self.inverse.times(units)[used] * scaled[:, used]).sum(axis=1)
        else:
            variances = (scaled * self.inverse.times(scaled.T).T).sum(axis=1)
        errors = np.sqrt(np.abs(variances) * self.dispersion)
        return np.where(contrasts[:, self.extreme].any(axis=1), np.nan, errors)

    def aliases_of(self, aliased: Array) -> Array:
        """The columns that together repeat some aliased ones."""
        gram = self.problem.design.gram(self.problem.load.weight)
        mix = aliased * np.random.default_rng(0).uniform(1, 2, len(aliased))
        return np.asarray(np.abs(Inverse(gram, self.free).times(gram.times(mix))) > 1e-6)

    def without(self, dropped: Array) -> "GlmFit":
        """Refitted with some columns at zero, closely enough to compare deviances."""
        beta = np.where(dropped, 0, self.solution.beta)
        solver = smoothed_solver(self.problem, self.problem.load, self.strengths)
        fit = replace(self, solver=solver, fixed=self.fixed | dropped, extreme=self.extreme & ~dropped)
        if self.aliased.any():
            # What a dropped term repeated may now be needed.
            fit = replace(fit, aliased=_aliased(solver, beta, ~fit.fixed & ~fit.extreme))
        flat = np.where(fit.free, solver.start(), beta)
        if solver.survey(flat).loss >= solver.survey(beta).loss:
            solver.gram = self.solver.gram
        else:
            beta = flat
        return replace(fit, solution=solver.solve(beta, fit.free, tolerance=10 * ROUGH))

    def on(self, load: Load) -> "GlmFit":
        """Refitted to some of the rows. What they cannot estimate stays at base."""
        solver = smoothed_solver(self.problem, load, self.strengths)
        # Coefficients that ran away, or never settled, are no place to start from.
        settled = self.solution.converged and not self.solution.runaway.any()
        beta = self.solution.beta if settled else np.where(self.fixed, self.solution.beta, solver.start())
        beta = np.where(self.extreme, 0, beta)
        unknown = (self.problem.extremes(load) != 0) & ~held_in(self.problem) & ~self.fixed
        aliased = _aliased(solver, np.where(unknown, 0, beta), ~self.fixed & ~unknown)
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
        problem = self.problem
        solution = self.solution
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
            solver = smoothed_solver(problem, self.solver.load, self.strengths)
            prior = problem.prior(claims)
            solver.smoothing = prior + solver.smoothing if solver.smoothing else prior
            solution = solver.solve(np.where(self.free, solver.start(), self.solution.beta), self.free)
        return solution.beta

    def cross_validated(self, folds: Array, pose_fold: Callable[[Array], Problem] | None = None) -> Array:
        """Each fold's deviance under a fit to the others.

        `pose_fold` lays the model out from a fold's training rows, where its predictors are learned from them.
        """

        def held_out_deviance(fold: int) -> float:
            training = folds != fold
            fit = self if pose_fold is None else fit_plain(pose_fold(training), tolerance=ROUGH)
            beta = fit.on(fit.problem.cells.load(training)).finite_beta()
            return HeldOut(fit.problem, ~training)(beta)

        return np.array(self.problem.progress.map(held_out_deviance, range(folds.max() + 1), "Fold"))


def _aliased(solver: Solver, beta: Array, candidates: Array) -> Array:
    """Flags the `candidates` that earlier ones span. The solver keeps the X'WX that shows it."""
    survey = solver.survey(beta, with_curvature=True)
    if not survey.is_valid:
        survey = solver.survey(solver.start())
    return Inverse(solver.refresh(survey), candidates).aliased(solver.progress)


def fit_plain(problem: Problem, estimate_power: bool = False, tolerance: float = EXACT) -> GlmFit:
    """Fit by maximum likelihood, with any theta, smoothing strengths and, if asked, the Tweedie power."""
    given = problem.fixed()
    fixed = ~np.isnan(given)
    signs = np.where(fixed | held_in(problem), 0, problem.extremes(problem.load))
    extreme = signs != 0
    start = problem.solver().start() + signs * BOUNDARY.get(problem.family.link, 0) + np.nan_to_num(given)
    strengths = first_strengths(problem, start)
    solver = smoothed_solver(problem, problem.load, strengths)
    aliased = _aliased(solver, start, ~extreme & ~fixed)
    estimates_a_strength = any(problem.parts[at].strength is None for at in strengths)
    first_tolerance = max(tolerance, TUNING) if estimates_a_strength else tolerance
    solution = solver.solve(start, ~extreme & ~fixed & ~aliased, tolerance=first_tolerance)
    fit = GlmFit(
        problem=problem,
        solver=solver,
        solution=solution,
        aliased=aliased,
        extreme=extreme,
        fixed=fixed,
        strengths=strengths,
    )
    if estimate_power:
        fit = _with_best_power(fit, tolerance)
    if estimates_a_strength or problem.family.name == "negative_binomial":
        fit = _tuned(fit, tolerance)
    return fit


def _refit(fit: GlmFit, problem: Problem, strengths: dict[int, float], tolerance: float) -> GlmFit:
    """From a fit's coefficients, under another power, theta or strengths."""
    solver = smoothed_solver(problem, problem.load, strengths)
    if solver.smoothing and problem.family == fit.problem.family:
        solver.gram = fit.information + solver.smoothing
    # Terms that have run away stay where they are: each refit would push them on until rounding broke it.
    runaway = fit.solution.runaway
    solution = solver.solve(fit.solution.beta, fit.free & (~runaway | problem.intercept_only()), tolerance=tolerance)
    solution = replace(solution, runaway=solution.runaway | runaway)
    return replace(fit, problem=problem, solver=solver, solution=solution, strengths=strengths)


def _with_best_power(fit: GlmFit, tolerance: float) -> GlmFit:
    def loss_at(power: float) -> float:
        return _refit(fit, fit.problem.with_family(power=power), fit.strengths, ROUGH).point.loss

    power = best_power(fit.problem, loss_at)
    return _refit(fit, fit.problem.with_family(power=power), fit.strengths, tolerance)


def _tuned(fit: GlmFit, tolerance: float) -> GlmFit:
    """Update theta and the strengths, and refit, until neither moves."""
    for _ in range(MOST_TUNING_ROUNDS):
        before = fit
        problem = fit.problem
        if problem.family.name == "negative_binomial":
            theta = best_theta(problem, fit.point.mean)
            problem = problem.with_family(theta=theta.estimate)
            fit = replace(fit, theta_error=theta.std_error)
        strengths = _next_strengths(before)
        fit = _refit(fit, problem, strengths, TUNING if strengths else tolerance)
        theta_is_steady = np.isclose(before.problem.family.theta or 0, problem.family.theta or 0, rtol=1e-9)
        if theta_is_steady and np.allclose(before.freedoms, fit.freedoms, atol=STEADY_DF, rtol=1e-4):
            return _refit(fit, problem, strengths, tolerance) if strengths else fit
    return fit


def _next_strengths(fit: GlmFit) -> dict[int, float]:
    if not fit.strengths:
        return {}
    beta = fit.solution.beta
    working = WorkingModel(
        problem=fit.problem,
        beta=beta,
        free=fit.free,
        information=fit.information,
        score=fit.problem.design.transposed_times(fit.point.residual),
        dispersion=fit.dispersion,
    )
    # The working model knows nothing of constraints, or of coefficients on their way to infinity.
    is_faithful = fit.solver.constraints is None and fit.solution.converged and not fit.solution.runaway.any()
    return working.settled(fit.strengths, MOST_TUNING_ROUNDS if is_faithful else 1)
