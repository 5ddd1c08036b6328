"""The quadratic penalties of smooth and credible terms, and the solver that carries them.

The penalty is the sum over terms of strength * beta' S beta / 2. `strengths` are keyed by the term's position.
"""

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.cells import Load
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.solver import Solver

# The most that a strength is multiplied or divided by in one update.
LARGEST_UPDATE = 100


def term_penalty(problem: Problem, at: int) -> Array:
    """A term's S, or just its diagonal, for the standardised columns."""
    penalty = problem.parts[at].penalty
    scale = problem.design.scale[problem.design.spans[at]]
    assert penalty is not None
    if penalty.ndim == 1:
        return np.asarray(penalty / scale**2)
    return np.asarray(penalty / np.outer(scale, scale))


def held_in(problem: Problem) -> Array:
    """Flags the columns that a penalty or a constraint keeps from running away."""
    held = np.zeros(problem.design.width, bool)
    for part, span in zip(problem.parts, problem.design.spans, strict=True):
        held[span] = part.penalty is not None or part.constraints is not None
    return held


def smoothed_solver(problem: Problem, load: Load, strengths: dict[int, float]) -> Solver:
    """A solver with the problem's constraints, and its penalties at these strengths."""
    solver = problem.solver(load)
    solver.constraints = problem.constraints()
    solver.directions = problem.directions
    if strengths:
        solver.smoothing = Gram.zero(problem.design.wide)
        for at, strength in strengths.items():
            solver.smoothing.add_block(problem.design.spans[at], strength * term_penalty(problem, at))
    return solver


def first_strengths(problem: Problem, beta: Array) -> dict[int, float]:
    """Those given, and light ones to start from: a hundredth of the information in each of a term's columns."""
    strengths = {}
    for at, part in enumerate(problem.parts):
        if part.penalty is None:
            continue
        size = np.abs(term_penalty(problem, at)).max(initial=0)
        if size and part.strength:
            strengths[at] = part.strength
        elif size:
            strengths[at] = problem.solver().at(beta).fisher.sum() / 100 / len(part.penalty) / size
    return strengths


def next_strength(strength: float, penalty: Array, beta: Array, df_taken: float, dispersion: float) -> float:
    """One Fellner-Schall update of a term's strength towards its REML value (Wood and Fasiolo 2017):

        strength = phi * (rank(S) - df_taken) / (beta' S beta)

    where `df_taken` is the degrees of freedom that the penalty takes at present.
    """
    if penalty.ndim == 1:
        rank = int(np.count_nonzero(penalty))
        roughness = penalty @ beta**2
    else:
        rank = int(np.linalg.matrix_rank(penalty, hermitian=True))
        roughness = beta @ penalty @ beta
    df_left = rank - df_taken
    wanted = np.nan_to_num(dispersion, nan=1) * df_left / max(roughness, 1e-300)
    # A term that is all but shrunk away is left there, before rounding swamps it.
    if (df_left < 1e-3 and wanted > strength) or wanted <= 0:
        return strength
    return float(np.clip(wanted, strength / LARGEST_UPDATE, strength * LARGEST_UPDATE))
