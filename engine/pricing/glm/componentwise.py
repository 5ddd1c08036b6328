"""Componentwise boosting (Buhlmann and Hothorn 2007, Boosting Algorithms, Statistical Science 22).

With g the score and H the information, both with the intercept profiled out, each step takes the column j with the
largest g_j^2 / H_jj, and adds learning_rate * g_j / H_jj to its coefficient.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.cells import Load
from engine.pricing.glm.path import FOLD_TOLERANCE, Path, held_out_deviances
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.quadratic import ALIASED
from engine.pricing.glm.solver import Solver
from engine.pricing.glm.step_control import downhill_share

CHECKPOINTS = 40
LASSO_POINTS = 30


@dataclass(frozen=True)
class BoostingPath:
    """The coefficients after each number of `steps`, and each fold's held-out deviance there."""

    problem: Problem
    steps: Array
    betas: Array
    fold_deviances: Array

    def beside_lasso(self) -> tuple[Array, Array]:
        """This path's standardised coefficients, and those of the LASSO's path."""
        lasso = Path(self.problem, 1.0, self.problem.load)
        lambdas = lasso.largest_lambda() * np.geomspace(1, 1e-3, LASSO_POINTS)
        lasso_betas = np.array([solution.beta for solution in lasso.follow(lambdas, FOLD_TOLERANCE)])
        return self.betas * lasso.deviations, lasso_betas * lasso.deviations


def boost(
    problem: Problem,
    most_steps: int,
    learning_rate: float,
    folds: Array | None,
    pose_fold: Callable[[Array], Problem] | None,
) -> BoostingPath:
    """Boost on all rows, and without each fold. `folds` gives each row's fold, if there are any."""
    steps = np.unique(np.append(np.geomspace(1, most_steps, CHECKPOINTS).round().astype(int), 0))

    def follow(posed: Problem, load: Load) -> Array:
        solver = posed.solver(load)
        beta = solver.solve(solver.start(), posed.intercept_only()).beta
        betas = []
        for count in np.diff(steps, prepend=0):
            beta = _after_steps(solver, beta, count, learning_rate)
            betas.append(beta)
        return np.array(betas)

    def fit_without(fold: int | None) -> Array:
        if fold is None:
            return follow(problem, problem.load)
        return held_out_deviances(problem, np.asarray(folds != fold), follow, pose_fold)

    fold_count = 0 if folds is None else int(folds.max()) + 1
    betas, *deviances = problem.progress.map(fit_without, [None, *range(fold_count)], "Path")
    return BoostingPath(problem=problem, steps=steps, betas=betas, fold_deviances=np.array(deviances))


def _after_steps(solver: Solver, beta: Array, count: int, learning_rate: float) -> Array:
    """Between checkpoints the loss is taken as quadratic, so a step costs no pass over the data."""
    point = solver.at(beta)
    score = solver.design.transposed_times(point.residual)
    gram = solver.design.gram(point.fisher, solver.progress)
    sums = gram.column(0)
    means = sums / gram.total
    squares = gram.whole_diagonal()
    centred_squares = squares - sums * means
    slope = score - means * score[0]
    # A constant column is never picked.
    curvature = np.where(centred_squares > ALIASED * squares, centred_squares, np.inf)
    move = np.zeros(len(beta))
    for _ in range(count):
        solver.progress.check()
        best = int(np.argmax(slope**2 / curvature))
        change = learning_rate * slope[best] / curvature[best]
        move[best] += change
        slope -= change * (gram.column(best) - sums[best] * means)
    move[0] = score[0] / gram.total - means[1:] @ move[1:]
    share = downhill_share(lambda share: solver.survey(beta + share * move).loss, point.loss, solver.progress)
    return beta + share * move if share else beta
