"""The elastic-net path and its cross-validation, as in glmnet (Friedman, Hastie and Tibshirani 2010).

At each lambda it minimises

    deviance / (2 N) + lambda * sum over j of (alpha |s_j beta_j| + (1 - alpha) (s_j beta_j)^2 / 2)

where N is the total volume, and s_j is the weighted standard deviation of column j. The intercept is not penalised.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from engine.core.arrays import Array, tally
from engine.pricing.glm.cells import Load
from engine.pricing.glm.elastic_net import ElasticNet
from engine.pricing.glm.problem import HeldOut, Problem
from engine.pricing.glm.shape_parameters import best_theta
from engine.pricing.glm.solver import FAR_MOVE, Solution

PATH_TOLERANCE = 1e-8
# A fold gives only a deviance, which errs far less than its coefficients do.
FOLD_TOLERANCE = 1e-5
# An L1 weight that no coefficient can overcome.
BARRED = 1e300
# No penalty zeroes a ridge's coefficients, so its path starts where it would for this alpha.
LEAST_ALPHA = 1e-3
# Each solution is foreseen from this many before it.
FORESEEN_FROM = 3


@dataclass(frozen=True)
class _Reached:
    """The solution at one lambda, and the score there."""

    strength: float
    beta: Array
    score: Array


class Path:
    """Solutions for some of the rows, standardised on those rows."""

    def __init__(self, problem: Problem, alpha: float, load: Load) -> None:
        self.solver = problem.solver(load)
        self.alpha = alpha
        self.total = load.volume.sum()
        self.deviations = problem.design.deviations(load.volume)
        self.null = self.solver.solve(self.solver.start(), problem.intercept_only()).beta

    def largest_lambda(self) -> float:
        """The least penalty that keeps every coefficient at zero; for ridge, nearly so."""
        score = self.solver.survey(self.null).score
        varies = self.deviations > 0
        steepest = np.abs(score[varies] / self.deviations[varies]).max(initial=0)
        return float(steepest / self.total / max(self.alpha, LEAST_ALPHA)) * (1 + 1e-10) or 1.0

    def _penalty(self, strength: float, barred: Array | None = None) -> ElasticNet:
        l1 = np.where(self.deviations > 0, self.total * strength * self.alpha * self.deviations, BARRED)
        if barred is not None:
            l1[barred] = BARRED
        l1[0] = 0
        return ElasticNet(l1=l1, l2=self.total * strength * (1 - self.alpha) * self.deviations**2)

    def solve(self, strength: float, start: Array, tolerance: float, barred: Array | None = None) -> Solution:
        """The solution where lambda is `strength`, with any `barred` columns held at zero."""
        return self.solver.solve(start, penalty=self._penalty(strength, barred), tolerance=tolerance)

    def follow(self, lambdas: Array, tolerance: float) -> Iterator[Solution]:
        """The solution at each of some falling lambdas, each started from those before it."""
        last = self.null
        recent: list[_Reached] = []
        for strength in lambdas:
            start = last
            # Without a link, a guess could leave the valid range.
            if len(recent) > 1 and self.solver.family.link != "identity":
                start = np.clip(self._foreseen(recent, strength, tolerance), last - FAR_MOVE, last + FAR_MOVE)
            solution = self.solve(strength, start, tolerance)
            if not solution.converged and start is not last:
                self.solver.forget()
                solution = self.solve(strength, last, tolerance)
            last = solution.beta
            if solution.score is None:
                recent = []
            else:
                recent = [*recent, _Reached(strength, solution.beta, solution.score)][-FORESEEN_FROM:]
            yield solution

    def _foreseen(self, recent: list[_Reached], strength: float, tolerance: float) -> Array:
        """Coefficients and score are carried on along a polynomial in lambda, and a step from there finds any turn."""
        strengths = [float(earlier.strength) for earlier in recent]
        # No further than the last stride.
        reached = max(float(strength), 2 * strengths[-1] - strengths[-2])
        # Lagrange's weights.
        weights = np.array(
            [prod((reached - other) / (known - other) for other in strengths if other != known) for known in strengths]
        )
        beta = weights @ np.array([earlier.beta for earlier in recent])
        score = weights @ np.array([earlier.score for earlier in recent])
        return self.solver.foreseen(beta, score, self._penalty(strength), tolerance)


@dataclass(frozen=True)
class PathFit:
    """The path on all rows, with a row of `betas` for each lambda, and its cross-validation."""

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
        full_loss = path.solver.survey(self.betas[at]).loss
        rises = {}
        for name in self.problem.cells.predictors:
            barred = self.problem.columns_of({name})
            beta = np.where(barred, 0, self.betas[at])
            if self.betas[at][barred].any():
                start = beta if np.isfinite(path.solver.survey(beta).loss) else path.null
                beta = path.solve(self.lambdas[at], start, 1e-4, barred).beta
            rises[name] = 2 * (path.solver.survey(beta).loss - full_loss)
        return rises


def held_out_deviances(
    problem: Problem,
    training: Array,
    follow: Callable[[Problem, Load], Iterable[Array]],
    pose_fold: Callable[[Array], Problem] | None,
) -> Array:
    """The deviance of the other rows, under each of the coefficients that `follow` fits to the `training` ones.

    Predictors that a step learned are learned again from the training rows, by `pose_fold`.
    """
    if pose_fold is not None:
        problem = replace(pose_fold(training), family=problem.family)
    deviance = HeldOut(problem, ~training)
    return np.array([deviance(beta) for beta in follow(problem, problem.cells.load(training))])


def _with_theta(problem: Problem, alpha: float) -> Problem:
    """Theta comes from a lightly penalised Poisson fit, and stays fixed so that deviances compare."""
    poisson = Path(problem, alpha, problem.load)
    beta = poisson.solve(poisson.largest_lambda() * 1e-2, poisson.null, FOLD_TOLERANCE).beta
    return problem.with_family(theta=best_theta(problem, poisson.solver.at(beta).mean).estimate)


def fit_path(
    problem: Problem,
    alpha: float,
    lambdas: int | tuple[float, ...],
    folds: Array,
    reach: float = 1e-4,
    pose_fold: Callable[[Array], Problem] | None = None,
) -> PathFit:
    """Follow the path on all rows, and without each fold. `folds` gives each row's fold.

    `lambdas` is a list, or how many to space from the largest down to `reach` times that.
    """
    if problem.family.name == "negative_binomial":
        problem = _with_theta(problem, alpha)
    path = Path(problem, alpha, problem.load)
    if isinstance(lambdas, int):
        if len(folds) <= problem.design.width:
            # With no more rows than columns the far end fits perfectly, so glmnet too stops here.
            reach = 1e-2
        grid = path.largest_lambda() * np.geomspace(1, reach, lambdas)
    else:
        grid = np.unique(lambdas)[::-1]
    solutions: list[Solution] = []

    def follow_fold(in_fold: Problem, load: Load) -> Iterator[Array]:
        return (solution.beta for solution in Path(in_fold, alpha, load).follow(grid, FOLD_TOLERANCE))

    def fit_without(fold: int | None) -> Array | None:
        if fold is None:
            solutions.extend(path.follow(grid, PATH_TOLERANCE))
            return None
        return held_out_deviances(problem, folds != fold, follow_fold, pose_fold)

    fold_count = int(folds.max()) + 1
    _, *deviances = problem.progress.map(fit_without, [None, *range(fold_count)], "Path")
    return PathFit(
        problem=problem,
        path=path,
        lambdas=grid,
        betas=np.array([solution.beta for solution in solutions]),
        converged=np.array([solution.converged for solution in solutions]),
        fold_deviances=np.array(deviances),
        fold_volumes=tally(folds, problem.cells.portfolio.volume, fold_count),
    )
