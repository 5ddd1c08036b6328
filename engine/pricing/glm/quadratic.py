"""The small dense problems inside each Newton step."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import kernels

# A column is aliased if earlier ones leave less than this share of its sum of squares.
ALIASED = 1e-10
MOST_TURNS = 500


@dataclass(frozen=True)
class ElasticNet:
    """The penalty sum over j of l1_j |beta_j| + l2_j beta_j^2 / 2 (Zou and Hastie 2005)."""

    l1: Array
    l2: Array

    def at(self, beta: Array) -> float:
        """Its value. A barred coefficient has a huge L1 weight, so zeros are left out."""
        active = beta != 0
        return float(self.l1[active] @ np.abs(beta[active]) + self.l2 @ beta**2 / 2)


def cholesky(gram: Array) -> Array:
    """The lower factor. Where rounding has made the matrix singular, a slight ridge mends it."""
    for ridge in (0, 1e-12, 1e-8, 1e-4, 1):
        damped = gram + np.diag(ridge * gram.diagonal() + 1e-300) if ridge else gram
        # numpy's frees the interpreter for the other folds, and scipy's does not.
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(damped)
    return np.full(gram.shape, np.nan)


def solve(factor: Array, right: Array) -> Array:
    """The x with L L' x = `right`, where L is the lower Cholesky `factor`."""
    return np.asarray(lapack.dpotrs(factor.T, right)[0]) if len(right) else right


def aliased_columns(gram: Array, sizes: Array, progress: Progress) -> Array:
    """The columns that earlier ones already span, as R finds them. `sizes` are their sums of squares."""
    aliased = np.zeros(len(gram), bool)
    rest = gram
    start = 0
    while len(rest):
        progress.check()
        factor, failed = lapack.dpotrf(rest, lower=1)
        weak = np.abs(factor.diagonal()) <= np.sqrt(ALIASED * sizes[start:])
        if failed:
            weak[failed - 1 :] = True
        if not weak.any():
            break
        first = int(weak.argmax())
        aliased[start + first] = True
        after = rest[first + 1 :, first + 1 :]
        if first and len(after):
            shared = solve_triangular(cholesky(rest[:first, :first]), rest[:first, first + 1 :], lower=True)
            after = after - shared.T @ shared
        rest = after
        start += first + 1
    return aliased


def pushback(shortfalls: Array, coupling: Array) -> Array:
    """The multipliers that make every constraint hold: the dual of a quadratic programme, by NNLS."""
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(coupling)
    kept = values > 1e-13 * values[-1]
    roots = np.sqrt(values[kept])
    vectors = vectors[:, kept]
    return np.asarray(nnls((vectors * roots).T, shortfalls @ vectors / roots, maxiter=100 * len(values))[0])


class Penalised:
    """Minimises a quadratic plus an elastic-net penalty, with the intercept profiled out."""

    def __init__(self, gram: Array) -> None:
        self.total = gram[0, 0]
        self.means = gram[0, 1:] / self.total
        self.centred = np.ascontiguousarray(gram[1:, 1:] - np.outer(gram[0, 1:], self.means))
        # The last Cholesky factor, and the active set and ridge that it is for.
        self._factor = self.centred
        self._factor_key = b""

    def step(self, score: Array, beta: Array, penalty: ElasticNet, tolerance: float, progress: Progress) -> Array:
        """The step d that minimises d'Gd / 2 - score'd + penalty(beta + d)."""
        l1 = penalty.l1[1:]
        l2 = penalty.l2[1:]
        slope = score[1:] - self.means * score[0]
        moved = beta[1:].copy()
        for turn in range(MOST_TURNS):
            sweeps = 2 + min(turn, 30)
            if kernels.descend(self.centred, slope, moved, l1, l2, tolerance, sweeps):
                break
            progress.check()
            self._leap(slope, moved, l1, l2)
        change = moved - beta[1:]
        intercept_change = score[0] / self.total - self.means @ change
        return np.concatenate([[intercept_change], change])

    def _leap(self, slope: Array, beta: Array, l1: Array, l2: Array) -> None:
        """Descent crawls along correlated columns, so solve for the active ones, as far as no sign flips."""
        active = np.flatnonzero(beta)
        current = beta[active]
        key = active.tobytes() + l2.tobytes()
        if key != self._factor_key:
            block = self.centred[active].take(active, axis=1)
            block.flat[:: len(active) + 1] += l2[active] + 1e-12 * block.diagonal()
            self._factor = cholesky(block)
            self._factor_key = key
        change = solve(self._factor, slope[active] - l1[active] * np.sign(current) - l2[active] * current)
        flips = (np.sign(current + change) != np.sign(current)) & (l1[active] > 0)
        change *= (-current[flips] / change[flips]).min(initial=1)
        moved = np.zeros(len(beta))
        moved[active] = change
        beta += moved
        slope -= moved @ self.centred
