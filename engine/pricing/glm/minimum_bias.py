"""Minimum bias (Bailey and Simon 1960; Bailey 1963): each factor in turn is reset, with the others held still.

With w a cell's weight, A its actual total and E its expected total, and sums over the cells of one level:

    multiplicative   multiply its relativity by  sum(A) / sum(E)
    chi-square       multiply it by the root of  sum(A^2 / E) / sum(E)
    additive         add to its effect           sum(A - E) / sum(w)
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.plain import BOUNDARY, GlmFit, fit_plain
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.shrinkage import Shrunk, balanced, shrink, shrink_levels

Method = Literal["multiplicative", "additive", "chi_square"]
MOST_ROUNDS = 20_000
TOLERANCE = 1e-12


@dataclass(frozen=True)
class MinimumBiasFit:
    """The coefficients to price with, the rounds that they took, and the GLM of the same factors."""

    priced: Shrunk
    rounds: int
    glm: GlmFit

    @property
    def converged(self) -> bool:
        """Whether the factors settled before the limit on rounds."""
        return self.rounds < MOST_ROUNDS


def fit_minimum_bias(problem: Problem, method: Method) -> MinimumBiasFit:
    """For a problem whose terms are all factors: Gaussian for the additive method, and otherwise Poisson."""
    glm = fit_plain(problem)
    if glm.is_separated:
        # Where the factors together separate claims from none, balancing never ends, and prices fall towards zero.
        return MinimumBiasFit(priced=shrink(glm), rounds=0, glm=glm)
    coefficients, rounds = _iterate(problem, method)
    priced = Shrunk(coefficients)
    if glm.extreme.any():
        priced = balanced(problem, shrink_levels(problem, coefficients, glm.extreme))
    return MinimumBiasFit(priced=priced, rounds=rounds, glm=glm)


def _iterate(problem: Problem, method: Method) -> tuple[Array, int]:
    """The coefficients against each factor's base, on the scale of the link, and the number of rounds."""
    weight = problem.load.weight
    actual = problem.load.actual
    # Level 0 is each factor's base.
    levels = [factor.columns.take(factor.codes) + 1 for factor in problem.placed if factor.columns is not None]
    effects = [np.zeros(factor.width + 1) for factor in problem.placed]
    if method == "additive":
        overall = actual.sum() / weight.sum()
        tolerance = TOLERANCE * (np.abs(actual).sum() / weight.sum())
    else:
        overall = np.log(actual.sum() / weight.sum())
        tolerance = TOLERANCE
    eta = np.full(len(weight), overall)
    rounds = 0
    while rounds < MOST_ROUNDS:
        rounds += 1
        problem.progress.check()
        largest_move = 0.0
        for level_of_cell, effect in zip(levels, effects, strict=True):
            move = _move(method, level_of_cell, len(effect), weight, actual, eta)
            if method != "additive":
                # A level with no claims would fall for ever.
                move = np.maximum(move, -BOUNDARY["log"] - effect)
            effect += move
            eta += move[level_of_cell]
            largest_move = max(largest_move, np.abs(move).max())
        if largest_move < tolerance:
            break
    intercept = overall + sum(effect[0] for effect in effects)
    against_base = [effect[1:] - effect[0] for effect in effects]
    return np.concatenate([[intercept], *against_base]), rounds


def _move(method: Method, level_of_cell: Array, levels: int, weight: Array, actual: Array, eta: Array) -> Array:
    """What to add to each level's effect, on the scale of the link."""

    def by_level(amounts: Array) -> Array:
        return np.bincount(level_of_cell, amounts, levels)

    if method == "additive":
        return np.asarray(by_level(actual - weight * eta) / by_level(weight))
    expected = weight * np.exp(eta)
    if method == "multiplicative":
        return np.asarray(np.log(np.maximum(by_level(actual) / by_level(expected), 1e-300)))
    return np.asarray(np.log(np.maximum(by_level(actual**2 / expected) / by_level(expected), 1e-300)) / 2)
