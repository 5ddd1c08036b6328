"""The step of a penalised fit: the d that minimises d'Gd / 2 - score'd + penalty(beta + d), where G is X'WX."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import kernels
from engine.pricing.glm.active_set import ActiveFactor
from engine.pricing.glm.gram import Gram

MOST_TURNS = 500
# The share of the wide factor's curvature that is not eliminated, lest a factor nested in it be left with none.
KEPT_CURVATURE = 1e-7
# The search along a move ends when it has been narrowed to this share of what is taken.
SEARCH_PRECISION = 1e-9


@dataclass(frozen=True)
class ElasticNet:
    """The penalty sum over j of l1_j |beta_j| + l2_j beta_j^2 / 2 (Zou and Hastie 2005)."""

    l1: Array
    l2: Array

    def at(self, beta: Array) -> float:
        """Its value."""
        return float(self.l1 @ np.abs(beta) + self.l2 @ beta**2 / 2)

    def of(self, columns: Array) -> "ElasticNet":
        """The penalty on some of the columns."""
        return ElasticNet(l1=self.l1[columns], l2=self.l2[columns])


class Penalised:
    """Steps by coordinate descent on one matrix G, with the intercept profiled out."""

    def __init__(self, gram: Array) -> None:
        self.total = gram[0, 0]
        self.means = gram[0, 1:] / self.total
        self.centred = np.ascontiguousarray(gram[1:, 1:] - np.outer(gram[0, 1:], self.means))
        self._factor = ActiveFactor(self.centred)

    def step(self, score: Array, beta: Array, penalty: ElasticNet, tolerance: float, progress: Progress) -> Array:
        """It ends when no coordinate can lower the objective by half the `tolerance`."""
        l1 = penalty.l1[1:]
        l2 = penalty.l2[1:]
        slope = score[1:] - self.means * score[0]
        moved = beta[1:].copy()
        for turn in range(MOST_TURNS):
            sweeps = 1 + min(turn, 30)
            if kernels.descend(self.centred, slope, moved, l1, l2, tolerance, sweeps):
                break
            progress.check()
            self._leap(slope, moved, l1, l2)
        change = moved - beta[1:]
        intercept_change = score[0] / self.total - self.means @ change
        return np.concatenate([[intercept_change], change])

    def _leap(self, slope: Array, beta: Array, l1: Array, l2: Array) -> None:
        """Descent crawls along correlated columns, so solve for the active ones, as far as no sign flips."""
        self._factor.hold(beta != 0, l2)
        active = self._factor.columns
        change = self._factor.solve((slope - l1 * np.sign(beta) - l2 * beta)[active])
        kernels.advance(self.centred, slope, beta, l1, active, change)


class WidePenalised:
    """Steps where one factor has very many levels, in time proportional to their number.

    In the terms of `gram`, the levels' block D is diagonal. So given the other coefficients, each level's is a soft
    threshold S of its own pull:

        u = S(score + D u_0 - C d, l1) / (D + l2)

    With these put in, the objective is piecewise quadratic in the other columns' step d, with the Hessian
    A - C' (D + l2)^-1 C over the levels that are not zero. Newton's method on it ends once no level changes its sign.
    """

    def __init__(self, gram: Gram, is_linear: bool) -> None:
        self._gram = gram
        self._is_linear = is_linear
        self._narrow = np.flatnonzero(~gram.wide)
        self._wide = np.flatnonzero(gram.wide)
        # The Hessian is A - C' diag(eliminated) C.
        self._eliminated = np.zeros(len(gram.diagonal))
        self._hessian = gram.core.copy()
        self._penalised: Penalised | None = None

    def step(self, score: Array, beta: Array, penalty: ElasticNet, tolerance: float, progress: Progress) -> Array:
        """It ends when Newton's method has settled to within the `tolerance`."""
        gram = self._gram
        start = beta[self._wide]
        level_penalty = penalty.of(self._wide)
        diagonal = gram.diagonal
        if not self._is_linear:
            diagonal = _steepened(diagonal, score[self._wide], start, level_penalty)
        levels = _Levels.of(diagonal, level_penalty)
        narrow_penalty = penalty.of(self._narrow)
        narrow = beta[self._narrow]
        pulls = score[self._wide] + diagonal * start
        # The narrow columns' slope, but for the levels' part in it.
        narrow_slope = score[self._narrow]
        best = levels.best(pulls)
        for _ in range(MOST_TURNS):
            progress.check()
            slope = narrow_slope - (best - start) @ gram.cross
            penalised = self._eliminating((1 - KEPT_CURVATURE) * levels.gains * (best != 0))
            move = penalised.step(slope, narrow, narrow_penalty, tolerance, progress)
            line = _Line(
                levels=levels,
                start=start,
                pulls=pulls,
                pull_change=gram.cross @ move,
                narrow=narrow,
                move=move,
                penalty=narrow_penalty,
                first_slope=float(narrow_slope @ move),
                curvature=float(move @ gram.core @ move),
            )
            signs = np.sign(best)
            best = levels.best(pulls - line.pull_change)
            keeps_signs = np.array_equal(signs, np.sign(best))
            share = 1.0
            if not keeps_signs:
                share = line.lowest()
                best = levels.best(pulls - share * line.pull_change)
            narrow = narrow + share * move
            pulls = pulls - share * line.pull_change
            narrow_slope = narrow_slope - share * (gram.core @ move)
            # With no change of sign, the slope that is left comes from the curvature that was kept.
            left = line.curvature * KEPT_CURVATURE**2 if keeps_signs else line.curvature
            if not (share and left > tolerance):
                break
        step = np.empty(len(beta))
        step[self._narrow] = narrow - beta[self._narrow]
        step[self._wide] = best - start
        return step

    def _eliminating(self, eliminated: Array) -> Penalised:
        """For the Hessian with these weights on the levels. Only those that have changed are worked through."""
        changed = np.flatnonzero(eliminated != self._eliminated)
        if len(changed) or self._penalised is None:
            cross = self._gram.cross[changed]
            self._hessian -= (cross.T * (eliminated[changed] - self._eliminated[changed])) @ cross
            self._eliminated = eliminated
            self._penalised = Penalised(self._hessian)
        return self._penalised


@dataclass(frozen=True)
class _Levels:
    """The wide factor's L1 weights, and 1 / (D + l2)."""

    l1: Array
    gains: Array

    @classmethod
    def of(cls, diagonal: Array, penalty: ElasticNet) -> "_Levels":
        """A level with no weight stays at zero."""
        curvature = diagonal + penalty.l2
        return cls(l1=penalty.l1, gains=1 / np.where(curvature > 0, curvature, np.inf))

    def best(self, pulls: Array) -> Array:
        """Each level's coefficient under its pull."""
        return kernels.thresholded(pulls, self.l1, self.gains)


def _steepened(diagonal: Array, score: Array, start: Array, penalty: ElasticNet) -> Array:
    """D, raised for the levels that Newton's method would move far.

    Where it would add d to a thin level's log mean, the mean is to be multiplied by 1 + d, which takes only log(1 + d).
    One such overshoot would have every other level's step halved with it.
    """
    distances = np.abs(_Levels.of(diagonal, penalty).best(score + diagonal * start) - start)
    far = np.flatnonzero(distances > 1)
    steepened = diagonal.copy()
    steepened[far] *= distances[far] / np.log1p(distances[far])
    return steepened


@dataclass(frozen=True)
class _Line:
    """The objective along a `move` of the narrow coefficients, with the levels always at their best."""

    levels: _Levels
    start: Array
    pulls: Array
    pull_change: Array
    narrow: Array
    move: Array
    penalty: ElasticNet
    # The fall at the outset and the curvature, both with the levels at their `start`.
    first_slope: float
    curvature: float

    def _derivative(self, share: float) -> float:
        moved = self.narrow + share * self.move
        signs = np.where(moved != 0, np.sign(moved), np.sign(self.narrow))
        of_penalty = (self.penalty.l1 * signs + self.penalty.l2 * moved) @ self.move
        of_levels = (self.levels.best(self.pulls - share * self.pull_change) - self.start) @ self.pull_change
        return float(share * self.curvature - self.first_slope + of_levels + of_penalty)

    def lowest(self) -> float:
        """The share of the move to take: all, if that is surely downhill, and otherwise up to the lowest point."""
        from scipy.optimize import brentq

        # The derivative only rises, so its mean along the move is at most that of these two.
        if self._derivative(0.5) + self._derivative(1) <= 0:
            return 1.0
        if not self._derivative(1e-15) < 0 < self._derivative(1):
            return 0.0
        return float(brentq(self._derivative, 1e-15, 1, xtol=1e-15, rtol=SEARCH_PRECISION, disp=False))


def penalised_steps(gram: Gram, is_linear: bool) -> Penalised | WidePenalised:
    """What takes penalised steps with this X'WX. The model `is_linear` under the identity link."""
    return WidePenalised(gram, is_linear) if len(gram.diagonal) else Penalised(gram.core)


def load() -> None:
    """Compile the kernels of a penalised step, or read them from the cache."""
    ones = np.ones(2)
    _Levels(l1=ones, gains=ones).best(ones)
    Penalised(np.eye(3)).step(np.full(3, 2.0), np.zeros(3), ElasticNet(np.ones(3), np.zeros(3)), 0.0, Progress())
