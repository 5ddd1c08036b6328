"""The small dense problems inside each Newton step."""

from contextlib import suppress

import numpy as np
from scipy.linalg import lapack, solve_triangular

from engine.core.arrays import Array
from engine.core.progress import Progress

# A column is aliased if earlier ones leave less than this share of its sum of squares.
ALIASED = 1e-10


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
    """The multipliers that make every constraint hold: the dual of a quadratic programme, by NNLS.

    The steps between two fixed levels add up to a constant, so `coupling` is singular. The room that they share lies
    in its null space, which a slight ridge keeps. Without it they would all be made equal.
    """
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(coupling)
    if values[-1] <= 0:
        return np.zeros(len(values))
    roots = np.sqrt(np.maximum(values, 1e-13 * values[-1]))
    return np.asarray(nnls((vectors * roots).T, shortfalls @ vectors / roots, maxiter=100 * len(values))[0])
