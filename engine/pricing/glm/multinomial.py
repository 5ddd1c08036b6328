"""The multinomial logit by Newton's method (Agresti, Categorical Data Analysis, chapter 8).

With n the count of class k in a cell, and the first class's coefficients at zero:

    p_k  = exp(x b_k) / sum over j of exp(x b_j)
    loss = -sum over cells and classes of n * log(p_k)

It shares the GLM's design, X'WX, Cholesky solve and step halving. Its loop is its own, because a cell has a linear
predictor for each class, where `Solver` has one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import quadratic
from engine.pricing.glm.gram import Inverse
from engine.pricing.glm.matrix import Design
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.solver import RUNAWAY_MOVE
from engine.pricing.glm.step_control import downhill_share

MOST_STEPS = 100
# Separated classes have no best fit, and where Newton's method gave up would depend on the processor's rounding.
# A ridge too slight to move a finite estimate gives them one. What moves between the two ridges is infinite.
RIDGES = (1e-6, 1e-8)


@dataclass(frozen=True)
class MultinomialFit:
    """Coefficients, as the user knows them, run through the columns for the second class, then the third, and so on."""

    coefficients: Array
    std_errors: Array
    free: Array
    runaway: Array
    converged: bool
    log_likelihood: float


def fit_classes(problem: Problem, class_of_row: Array, class_count: int) -> MultinomialFit:
    """Fit the problem's terms to each row's class, numbered from 0."""
    design = problem.design
    prior = problem.cells.portfolio.prior
    counts = np.array([problem.cells.total(np.where(class_of_row == at, prior, 0)) for at in range(class_count)])
    aliased = Inverse(design.gram(problem.load.weight), np.ones(design.width, bool)).aliased(problem.progress)
    free = np.tile(~aliased, class_count - 1)
    return Multinomial(design, counts, free, problem.progress).fit(float(prior.mean()))


@dataclass(frozen=True)
class Multinomial:
    """The likelihood of some counts, and its maximum over the `free` coefficients."""

    design: Design
    # A row for each class, and a column for each cell.
    counts: Array
    free: Array
    progress: Progress

    def fit(self, row_weight: float) -> MultinomialFit:
        """`row_weight` is that of an average row, which sets the scale of the ridges."""
        firmer, slighter = (ridge * row_weight for ridge in RIDGES)
        start, _ = self._solve(np.zeros(len(self.free)), firmer)
        beta, converged = self._solve(start, slighter)
        factor = self._information_factor(np.exp(self._log_chances(beta)), slighter)
        covariance = np.zeros((len(beta), len(beta)))
        covariance[np.ix_(self.free, self.free)] = quadratic.solve(factor, np.eye(len(factor)))
        unscale_class = np.column_stack([self.design.unscale(unit) for unit in np.eye(self.design.width)])
        unscale = np.kron(np.eye(len(self.counts) - 1), unscale_class)
        return MultinomialFit(
            coefficients=unscale @ beta,
            std_errors=np.sqrt(np.abs((unscale @ covariance * unscale).sum(axis=1))),
            free=self.free,
            runaway=np.abs(beta - start) > RUNAWAY_MOVE,
            converged=converged,
            log_likelihood=-self._loss(beta, 0),
        )

    def _log_chances(self, beta: Array) -> Array:
        scores = [self.design.times(coefficients) for coefficients in beta.reshape(-1, self.design.width)]
        return np.asarray(log_softmax([np.zeros(self.counts.shape[1]), *scores], axis=0))

    def _loss(self, beta: Array, ridge: float) -> float:
        return float(ridge * beta @ beta / 2 - (self.counts * self._log_chances(beta)).sum())

    def _information_factor(self, chances: Array, ridge: float) -> Array:
        """The Cholesky factor of the information, whose block (j, k) is X' diag(n p_j (1[j = k] - p_k)) X."""
        weight = self.counts.sum(axis=0)
        width = self.design.width
        others = chances[1:]
        blocks = np.zeros((len(others), width, len(others), width))
        for j, chance in enumerate(others):
            blocks[j, :, j] = self.design.gram(weight * chance * (1 - chance)).whole()
            for k in range(j):
                self.progress.check()
                # The sign stays outside, as X'WX takes the roots of its weights.
                blocks[j, :, k] = blocks[k, :, j] = -self.design.gram(weight * chance * others[k]).whole()
        information = blocks.reshape(len(self.free), -1)[np.ix_(self.free, self.free)]
        return quadratic.cholesky(information + ridge * np.eye(len(information)))

    def _solve(self, beta: Array, ridge: float) -> tuple[Array, bool]:
        """The coefficients, and whether they converged."""
        weight = self.counts.sum(axis=0)
        for _ in range(MOST_STEPS):
            self.progress.check()
            chances = np.exp(self._log_chances(beta))
            residuals = self.counts[1:] - weight * chances[1:]
            score = np.concatenate([self.design.transposed_times(residual) for residual in residuals]) - ridge * beta
            step = np.zeros(len(beta))
            step[self.free] = quadratic.solve(self._information_factor(chances, ridge), score[self.free])
            if step @ score < 1e-5 * ridge:
                return beta + step, True
            share = self._share(beta, step, ridge)
            if not share:
                break
            beta = beta + share * step
        return beta, False

    def _share(self, beta: Array, step: Array, ridge: float) -> float:
        before = self._loss(beta, ridge)
        rounding = 1e-13 * (before + self.counts.sum())
        return downhill_share(lambda share: self._loss(beta + share * step, ridge), before + rounding, self.progress)
