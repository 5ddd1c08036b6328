"""Prices for the coefficients whose maximum likelihood estimate is infinite.

A level with no claims would be priced at zero. Its coefficient b is instead the mode of

    log likelihood - (b - a)^2 / 2

where a is the average of its factor's other levels, and the likelihood is in units of claims. That is a normal prior
worth one claim. All other coefficients stay at their estimates. A term that separates the outcomes is refitted under
the same prior about zero.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.cells import Load
from engine.pricing.glm.links import WILD_RATE
from engine.pricing.glm.plain import GlmFit
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.solver import Solver

# While the expected total is within this share of the actual, the base rate stays as it was estimated.
MOST_OFF_BALANCE = 0.05
TOLERANCE = 1e-9
# The furthest that the intercept is moved to balance.
MOST_SHIFT = 40


@dataclass(frozen=True)
class Shrunk:
    """Coefficients that are fit to price with."""

    beta: Array
    # Expected over actual, where that was far enough from 1 for the base rate to be moved.
    off_balance: float | None = None


def shrink(fit: GlmFit) -> Shrunk:
    """The coefficients to price with. They are the estimates wherever all of those are finite."""
    if not fit.is_separated and not fit.extreme.any():
        return Shrunk(fit.solution.beta)
    return balanced(fit.problem, shrink_levels(fit.problem, fit.finite_beta(), fit.extreme))


def balanced(problem: Problem, beta: Array) -> Shrunk:
    """With the base rate moved to give the actual total, if it is far from doing so."""
    from scipy.optimize import brentq

    if problem.family.link == "identity":
        return Shrunk(beta)
    load = _priced_load(problem, beta)
    solver = problem.solver(load)

    def excess(shift: float) -> float:
        expected = load.weight @ solver.means(beta + shift * problem.intercept_only())
        return float(expected / problem.load.actual.sum() - 1)

    if abs(excess(0)) <= MOST_OFF_BALANCE or not excess(-MOST_SHIFT) < 0 < excess(MOST_SHIFT):
        return Shrunk(beta)
    return Shrunk(beta + brentq(excess, -MOST_SHIFT, MOST_SHIFT) * problem.intercept_only(), off_balance=1 + excess(0))


def _priced_load(problem: Problem, beta: Array) -> Load:
    """Without the claim-free outliers whose rate is wild. They are left unpriced, and must not set others' prices."""
    load = problem.load
    if problem.family.link != "log":
        return load
    eta = problem.design.times(beta)
    wild = (load.actual == 0) & (eta > eta[load.actual != 0].max() + np.log(WILD_RATE))
    return replace(load, weight=np.where(wild, 0, load.weight)) if wild.any() else load


def shrink_levels(problem: Problem, beta: Array, extreme: Array) -> Array:
    """Bring the `extreme` columns, which are levels with no claims or only yes answers, back from infinity."""
    if not extreme.any():
        return beta
    design = problem.design
    volume = problem.load.volume * (design.times(extreme.astype(float)) == 0)
    effects = np.where(extreme, 0, beta * design.transposed_times(volume)) / (volume.sum() or 1)
    averaged = beta.copy()
    for span in design.spans:
        averaged[span] = np.where(extreme[span], effects[span].sum(), beta[span])

    # With the rest as an offset, the solver's coefficients are the moves away from the average.
    offset = design.times(averaged)
    if problem.cells.offset is not None:
        offset += problem.cells.offset
    solver = Solver(design, problem.family, _priced_load(problem, averaged), offset, problem.progress)
    solver.smoothing = problem.prior(extreme.astype(float))
    return np.asarray(averaged + solver.solve(np.zeros(len(beta)), extreme, tolerance=TOLERANCE).beta)
