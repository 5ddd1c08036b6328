"""Prices for the coefficients whose maximum likelihood estimate is infinite.

A level with no claims would be priced at zero. Its coefficient b is instead the mode of

    log likelihood - (b - a)^2 / 2

where a is the average of its factor's other levels, and the likelihood is in units of claims. That is a normal prior
worth one claim. All other coefficients stay at their estimates. A term that separates the outcomes is refitted under
the same prior about zero.
"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.glm.plain import PlainFit
from engine.glm.problem import Problem
from engine.glm.solver import Solver

# Up to this share of the total, what shrinkage adds is left in, so that the base rate stays the estimate.
MOST_OFF_BALANCE = 0.05
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Shrunk:
    beta: Array
    # The share that shrinking the levels added to the expected total, and whether the base rate took it back.
    added: float = 0.0
    rebalanced: bool = False


def shrink(fit: PlainFit) -> Shrunk:
    """The coefficients to price with. They are the estimates wherever all of those are finite."""
    return shrink_levels(fit.problem, fit.finite_beta(), fit.extreme)


def shrink_levels(problem: Problem, beta: Array, extreme: Array) -> Shrunk:
    """Bring the `extreme` columns, which are levels with no claims or only yes answers, back from infinity."""
    if not extreme.any():
        return Shrunk(beta)
    design = problem.design
    volume = problem.load.volume * (design.times(extreme * 1.0) == 0)
    effects = np.where(extreme, 0, beta * design.transposed_times(volume)) / (volume.sum() or 1)
    averaged = beta.copy()
    for span in design.spans:
        averaged[span] = np.where(extreme[span], effects[span].sum(), beta[span])

    # With the rest as an offset, the solver's coefficients are the moves away from the average.
    offset = design.times(averaged)
    if problem.cells.offset is not None:
        offset += problem.cells.offset
    solver = Solver(design, problem.family, problem.load, offset, problem.progress)
    solver.smoothing = problem.prior_of_one_claim(extreme)
    shrunk = averaged + solver.solve(np.zeros(len(beta)), extreme, tolerance=TOLERANCE).beta

    plain = problem.solver()
    before = problem.load.weight @ plain.at(beta).mean
    added = float(problem.load.weight @ plain.at(shrunk).mean / before - 1)
    if abs(added) <= MOST_OFF_BALANCE:
        return Shrunk(shrunk, added)
    if problem.family.link == "log":
        shrunk[0] -= np.log1p(added)
    else:
        shrunk = plain.solve(shrunk, problem.intercept_only(), tolerance=TOLERANCE).beta
    return Shrunk(shrunk, added, rebalanced=True)
