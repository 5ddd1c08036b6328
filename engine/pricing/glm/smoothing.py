"""The quadratic penalties of smooth and credible terms, and the solver that carries them.

The penalty is the sum over terms of strength * beta' S beta / 2. `strengths` are keyed by the term's position.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.cells import Load
from engine.pricing.glm.gram import Gram, Inverse
from engine.pricing.glm.problem import Problem
from engine.pricing.glm.solver import Solver

# The most that a strength is multiplied or divided by between refits.
LARGEST_UPDATE = 100
# Strengths have settled when an update moves no term's degrees of freedom by more than this.
STEADY_DF = 2e-4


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


def smoothing_of(problem: Problem, strengths: dict[int, float]) -> Gram:
    """The whole penalty matrix S at these strengths."""
    smoothing = Gram.zero(problem.design.wide)
    for at, strength in strengths.items():
        smoothing.add_block(problem.design.spans[at], strength * term_penalty(problem, at))
    return smoothing


def smoothed_solver(problem: Problem, load: Load, strengths: dict[int, float]) -> Solver:
    """A solver with the problem's constraints, and its penalties at these strengths."""
    solver = problem.solver(load)
    solver.constraints = problem.constraints()
    solver.directions = problem.directions
    if strengths:
        solver.smoothing = smoothing_of(problem, strengths)
    return solver


def first_strengths(problem: Problem, beta: Array) -> dict[int, float]:
    """Those given, and light ones to start from: a hundredth of the information in each of a term's columns."""
    information = cache(lambda: problem.solver().at(beta).fisher.sum())
    strengths = {}
    for at, part in enumerate(problem.parts):
        if part.penalty is None:
            continue
        size = np.abs(term_penalty(problem, at)).max(initial=0)
        if size and part.strength:
            strengths[at] = part.strength
        elif size:
            strengths[at] = information() / 100 / len(part.penalty) / size
    return strengths


def df_taken(inverse: Inverse, span: slice, penalty: Array, strength: float) -> float:
    """The degrees of freedom that a term's penalty takes: trace((X'WX + S)^-1 S), over its columns."""
    variances = inverse.diagonal[span] if penalty.ndim == 1 else inverse.block(span)
    return strength * float((variances * penalty).sum())


def next_strength(strength: float, penalty: Array, beta: Array, df_left: float, dispersion: float) -> float:
    """One Fellner-Schall update of a term's strength towards its REML value (Wood and Fasiolo 2017):

        strength = phi * df_left / (beta' S beta)

    where `df_left` is the rank of S, less the degrees of freedom that the penalty takes at present.
    """
    roughness = penalty @ beta**2 if penalty.ndim == 1 else beta @ penalty @ beta
    wanted = dispersion * df_left / max(float(roughness), 1e-300)
    # A term that is all but shrunk away is left there, before rounding swamps it.
    if (df_left < 1e-3 and wanted > strength) or wanted <= 0:
        return strength
    return wanted


@dataclass(frozen=True)
class WorkingModel:
    """The loss taken as quadratic about a fit, so that strengths can be tried with no pass over the cells.

    This is performance iteration (Gu 1992), as in mgcv's bam. Refitting between its rounds leads to the same strengths
    as refitting after every update.
    """

    problem: Problem
    beta: Array
    free: Array
    # X'WX and the score at `beta`, both without the penalty.
    information: Gram
    score: Array
    dispersion: float

    def settled(self, strengths: dict[int, float], most_updates: int) -> dict[int, float]:
        """Update those that are not given, until the degrees of freedom are steady."""
        problem = self.problem
        spans = problem.design.spans
        penalties = {at: term_penalty(problem, at) for at in strengths if not problem.parts[at].strength}
        ranks = {at: _rank(penalty) for at, penalty in penalties.items()}
        dispersion = 1.0 if np.isnan(self.dispersion) else self.dispersion
        updated = dict(strengths)
        beta = self.beta
        last_taken: dict[int, float] = {}
        for update in range(most_updates):
            problem.progress.check()
            smoothing = smoothing_of(problem, updated)
            inverse = Inverse(self.information + smoothing, self.free)
            if update:
                beta = self.beta + inverse.times(self.score - smoothing.times(self.beta))
            taken = {at: df_taken(inverse, spans[at], penalty, updated[at]) for at, penalty in penalties.items()}
            if update and all(abs(taken[at] - last_taken[at]) <= STEADY_DF for at in taken):
                break
            last_taken = taken
            for at, penalty in penalties.items():
                wanted = next_strength(updated[at], penalty, beta[spans[at]], ranks[at] - taken[at], dispersion)
                updated[at] = min(max(wanted, strengths[at] / LARGEST_UPDATE), strengths[at] * LARGEST_UPDATE)
        return updated


def _rank(penalty: Array) -> int:
    if penalty.ndim == 1:
        return int(np.count_nonzero(penalty))
    return int(np.linalg.matrix_rank(penalty, hermitian=True))
