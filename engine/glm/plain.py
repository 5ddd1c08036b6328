"""The GLM without a penalty: estimates, their covariance, and the terms that cannot be estimated."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.errors import InputError
from engine.glm import quadratic
from engine.glm.problem import Problem
from engine.glm.solver import Solution, Solver
from engine.glm.terms import Levels

# Where a level with no claims is held: far enough that it no longer moves any other estimate.
BOUNDARY = {"log": 30.0, "logit": 30.0, "probit": 9.0, "cloglog": 30.0}


@dataclass(frozen=True)
class PlainFit:
    problem: Problem
    solver: Solver
    solution: Solution
    aliased: Array
    extreme: Array
    covariance: Array
    dispersion: float
    theta_error: float

    @property
    def free(self) -> Array:
        return np.asarray(~self.aliased & ~self.extreme)

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    def aliases_of(self, aliased: Array) -> Array:
        """The columns that together repeat some aliased ones."""
        gram = self.problem.design.gram(self.problem.load.weight)
        loadings = np.zeros(len(gram))
        factor = quadratic.cholesky(gram[np.ix_(self.free, self.free)])
        loadings[self.free] = np.abs(quadratic.solve(factor, gram[np.ix_(self.free, aliased)])).max(axis=1)
        return loadings > 1e-6

    def loss_without(self, span: slice) -> float:
        """How much the deviance rises when some columns are dropped and the rest refitted."""
        beta, free = self.solution.beta.copy(), self.free
        if not beta[span].any():
            return 0.0
        beta[span], free[span] = 0, False
        solver = self.problem.solver()
        if solver.at(beta).loss <= solver.at(solver.start()).loss:
            solver.gram = self.solver.gram
        else:
            beta = np.where(self.extreme, beta, solver.start())
        refitted = solver.solve(beta, free, tolerance=1e-4).beta
        return max(2 * (solver.at(refitted).loss - solver.at(self.solution.beta).loss), 0.0)


def _extreme_columns(problem: Problem) -> Array:
    signs = np.zeros(problem.design.width)
    parts = zip(problem.design.terms, problem.design.spans, problem.cells.predictors, problem.extremes, strict=True)
    for term, span, predictor, extreme in parts:
        if isinstance(term, Levels) and not extreme[predictor.levels.index(term.base)]:
            signs[span.start + term.columns_of(predictor)[extreme != 0]] = extreme[extreme != 0]
        elif isinstance(term, Levels) and not extreme[term.columns_of(predictor) >= 0].all():
            raise InputError(
                f"Level {term.base} of '{term.predictor}' has no claims or only one outcome, so nothing can be "
                "measured against it. Choose another base level.",
                "predictors",
            )
    return np.minimum(signs, 0) if problem.family.link == "log" else signs


def fit_plain(problem: Problem) -> PlainFit:
    solver, design = problem.solver(), problem.design
    signs = _extreme_columns(problem)
    extreme = signs != 0
    beta = solver.start() + signs * BOUNDARY.get(problem.family.link, 0)
    gram = solver.refresh(solver.at(beta))
    aliased = np.zeros(design.width, bool)
    aliased[~extreme] = quadratic.aliased_columns(gram[np.ix_(~extreme, ~extreme)])
    free = ~extreme & ~aliased
    solution, theta_error = solver.solve(beta, free), np.nan
    if problem.family.name == "negative_binomial":
        for _ in range(50):
            before = problem.family.theta or np.inf
            problem, theta_error = problem.with_theta(solver.at(solution.beta).mean)
            solver = problem.solver()
            solution = solver.solve(solution.beta, free)
            if np.isclose(before, problem.family.theta or 0, rtol=1e-9):
                break
    point = solver.at(solution.beta)
    dispersion = 1.0
    if problem.family.has_dispersion:
        y, weight = problem.family.observed(problem.cells.portfolio)
        of_row = problem.cells.of_row
        pearson = weight @ ((y - point.mean[of_row]) ** 2 / problem.family.variance(point.mean)[of_row])
        spare = len(y) - (~aliased).sum()
        dispersion = pearson / spare if spare > 0 else np.nan
    covariance = np.zeros((design.width, design.width))
    factor = quadratic.cholesky(design.gram(point.fisher)[np.ix_(free, free)])
    covariance[np.ix_(free, free)] = quadratic.solve(factor, np.eye(len(factor))) * dispersion
    covariance = design.unscale(design.unscale(covariance).T)
    return PlainFit(problem, solver, solution, aliased, extreme, covariance, dispersion, theta_error)
