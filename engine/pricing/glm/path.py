"""The elastic-net path and its cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, tally
from engine.pricing.glm.cells import Load
from engine.pricing.glm.problem import HeldOut, Problem
from engine.pricing.glm.shape_parameters import best_theta
from engine.pricing.glm.solver import Solution

PATH_TOLERANCE = 1e-8
# A fold gives only a deviance, which errs far less than its coefficients do.
FOLD_TOLERANCE = 1e-5


class Path:
    """Solutions for some of the rows, standardised on those rows."""

    def __init__(self, problem: Problem, alpha: float, load: Load) -> None:
        self.solver, self.alpha = problem.solver(load), alpha
        self.total = load.volume.sum()
        self.deviations = problem.design.deviations(load.volume)
        self.null = self.solver.solve(self.solver.start(), problem.intercept_only()).beta

    def largest_lambda(self) -> float:
        """The least penalty that keeps every coefficient at zero; for ridge, nearly so."""
        score = self.solver.design.transposed_times(self.solver.at(self.null).residual)
        varies = self.deviations > 0
        steepest = np.abs(score[varies] / self.deviations[varies]).max(initial=0)
        return float(steepest / self.total / max(self.alpha, 1e-3)) * (1 + 1e-10) or 1.0

    def _penalty(self, strength: float, barred: Array | slice = slice(0)) -> tuple[Array, Array]:
        l1 = np.where(self.deviations > 0, self.total * strength * self.alpha * self.deviations, 1e300)
        l1[barred], l1[0] = 1e300, 0
        return l1, self.total * strength * (1 - self.alpha) * self.deviations**2

    def solve(self, strength: float, start: Array, tolerance: float, barred: Array | slice = slice(0)) -> Solution:
        return self.solver.solve(start, penalty=self._penalty(strength, barred), tolerance=tolerance)

    def follow(self, lambdas: Array, tolerance: float) -> Iterator[Solution]:
        before = last = Solution(self.null, True, np.zeros(len(self.null), bool))
        for at, strength in enumerate(lambdas):
            start = last.beta
            # Without a link, a guess could leave the valid range.
            if before.score is not None and last.score is not None and self.solver.family.link != "identity":
                # Coefficients and score run nearly straight in lambda, and a step from there finds any turn.
                stride = min((lambdas[at - 1] - strength) / (lambdas[at - 2] - lambdas[at - 1]), 1)
                beta, score = (
                    last.beta + stride * (last.beta - before.beta),
                    last.score + stride * (last.score - before.score),
                )
                start = self.solver.foreseen(beta, score, self._penalty(strength), tolerance)
            solution = self.solve(strength, start, tolerance)
            if not solution.converged and start is not last.beta:
                solution = self.solve(strength, last.beta, tolerance)
            before, last = last, solution
            yield solution


@dataclass(frozen=True)
class PathFit:
    problem: Problem
    path: Path
    lambdas: Array
    betas: Array
    converged: Array
    # The held-out deviance of each fold at each lambda, and the fold's volume.
    fold_deviances: Array
    fold_volumes: Array

    def losses_without_predictors(self, at: int) -> dict[str, float]:
        """How much the deviance rises at one lambda when each predictor in turn is barred."""
        path = Path(self.problem, self.path.alpha, self.problem.load)
        whole, rises = path.solver.at(self.betas[at]).loss, {}
        for name in self.problem.cells.predictors:
            barred = self.problem.columns_of({name})
            beta = np.where(barred, 0, self.betas[at])
            if self.betas[at][barred].any():
                start = beta if np.isfinite(path.solver.at(beta).loss) else path.null
                beta = path.solve(self.lambdas[at], start, 1e-4, barred).beta
            rises[name] = 2 * (path.solver.at(beta).loss - whole)
        return rises


def fit_path(
    problem: Problem,
    alpha: float,
    lambdas: int | tuple[float, ...],
    folds: Array,
    reach: float = 1e-4,
    pose_fold: Callable[[Array], Problem] | None = None,
) -> PathFit:
    if problem.family.name == "negative_binomial":
        # Theta comes from a lightly penalised Poisson fit, and stays fixed so that deviances compare.
        trial = Path(problem, alpha, problem.load)
        beta = trial.solve(trial.largest_lambda() * 1e-2, trial.null, FOLD_TOLERANCE).beta
        problem = problem.with_family(theta=best_theta(problem, trial.solver.at(beta).mean)[0])
    path = Path(problem, alpha, problem.load)
    if isinstance(lambdas, int):
        reach = reach if len(folds) > problem.design.width else 1e-2
        grid = path.largest_lambda() * np.geomspace(1, reach, lambdas)
    else:
        grid = np.unique(lambdas)[::-1]
    solutions: list[Solution] = []

    def task(fold: int) -> Array:
        if fold >= 0:
            training = folds != fold
            # Predictors that a step learned are learned again from the fold's training rows.
            in_fold = replace(pose_fold(training), family=problem.family) if pose_fold else problem
            deviance = HeldOut(in_fold, ~training)
            fold_path = Path(in_fold, alpha, in_fold.cells.load(training))
            return np.array([deviance(solution.beta) for solution in fold_path.follow(grid, FOLD_TOLERANCE)])
        solutions.extend(path.follow(grid, PATH_TOLERANCE))
        return grid

    deviances = problem.progress.map(task, range(-1, int(folds.max()) + 1), "Path")[1:]
    return PathFit(
        problem,
        path,
        grid,
        np.array([solution.beta for solution in solutions]),
        np.array([solution.converged for solution in solutions]),
        np.array(deviances),
        tally(folds, problem.cells.portfolio.volume, int(folds.max()) + 1),
    )
