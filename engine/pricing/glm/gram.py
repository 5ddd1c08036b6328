"""X'WX, with the diagonal block of one factor of very many levels kept apart and eliminated first.

With the narrow columns first, and D diagonal:

    X'WX = | A  C' |      S = A - C' D^-1 C  (the Schur complement)
           | C  D  |

Only S is factorised, so the cost hardly grows with the wide factor's levels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import quadratic


@dataclass(frozen=True)
class Gram:
    """A is `core`, C is `cross`, and D is `diagonal`."""

    # Which columns belong to the wide factor. Most models have none.
    wide: Array
    core: Array
    cross: Array
    diagonal: Array

    @classmethod
    def zero(cls, wide: Array) -> "Gram":
        """All zeros, to which penalties are then added."""
        wide_count = int(wide.sum())
        narrow_count = len(wide) - wide_count
        return cls(
            wide=wide,
            core=np.zeros((narrow_count, narrow_count)),
            cross=np.zeros((wide_count, narrow_count)),
            diagonal=np.zeros(wide_count),
        )

    @classmethod
    def of(cls, matrix: Array, wide: Array) -> "Gram":
        """From one matrix, whose block for the wide factor is diagonal."""
        return cls(
            wide=wide,
            core=matrix[np.ix_(~wide, ~wide)],
            cross=matrix[np.ix_(wide, ~wide)],
            diagonal=matrix.diagonal()[wide],
        )

    @property
    def total(self) -> float:
        """The sum of the weights, which is the intercept's entry."""
        return float(self.core[0, 0])

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.wide, self.core + other.core, self.cross + other.cross, self.diagonal + other.diagonal)

    def add_block(self, span: slice, block: Array) -> None:
        """Add to one term's rows and columns, in place. `block` is a matrix, or just its diagonal."""
        if self.wide[span].any():
            self.diagonal[:] += block
            return
        wide_before = int(self.wide[: span.start].sum())
        in_core = slice(span.start - wide_before, span.stop - wide_before)
        self.core[in_core, in_core] += block if block.ndim == 2 else np.diag(block)

    def times(self, beta: Array) -> Array:
        """X'WX beta."""
        if not len(self.diagonal):
            return np.asarray(self.core @ beta)
        narrow_beta = beta[~self.wide]
        wide_beta = beta[self.wide]
        product = np.empty(len(beta))
        product[~self.wide] = self.core @ narrow_beta + wide_beta @ self.cross
        product[self.wide] = self.cross @ narrow_beta + self.diagonal * wide_beta
        return product

    def column(self, at: int) -> Array:
        """One of its columns, in the design's order."""
        if not len(self.diagonal):
            return np.asarray(self.core[at])
        place = np.count_nonzero(self.wide[:at] == self.wide[at])
        column = np.zeros(len(self.wide))
        if self.wide[at]:
            column[~self.wide] = self.cross[place]
            column[at] = self.diagonal[place]
        else:
            column[~self.wide] = self.core[place]
            column[self.wide] = self.cross[:, place]
        return column

    def whole_diagonal(self) -> Array:
        """Its diagonal, in the design's order."""
        diagonal = np.empty(len(self.wide))
        diagonal[~self.wide] = self.core.diagonal()
        diagonal[self.wide] = self.diagonal
        return diagonal

    def whole(self) -> Array:
        """As one matrix, in the design's order of columns."""
        if not len(self.diagonal):
            return self.core
        narrow = np.flatnonzero(~self.wide)
        wide = np.flatnonzero(self.wide)
        matrix = np.zeros((len(self.wide), len(self.wide)))
        matrix[np.ix_(narrow, narrow)] = self.core
        matrix[wide, wide] = self.diagonal
        matrix[np.ix_(wide, narrow)] = self.cross
        matrix[np.ix_(narrow, wide)] = self.cross.T
        return matrix


class Inverse:
    """The inverse of the rows and columns of X'WX that are `free`, with zeros for the others."""

    def __init__(self, gram: Gram, free: Array) -> None:
        self.free = free
        self._narrow = np.flatnonzero(free & ~gram.wide)
        self._wide = np.flatnonzero(free & gram.wide)
        free_narrow = free[~gram.wide]
        free_wide = free[gram.wide]
        cross = gram.cross[np.ix_(free_wide, free_narrow)]
        self._wide_diagonal = np.maximum(gram.diagonal[free_wide], 1e-300)
        # D^-1 C
        self._loadings = cross / self._wide_diagonal[:, None]
        self._sums_of_squares = gram.core.diagonal()[free_narrow]
        self._schur = gram.core[np.ix_(free_narrow, free_narrow)] - cross.T @ self._loadings

    @cached_property
    def _factor(self) -> Array:
        return quadratic.cholesky(self._schur)

    def aliased(self, progress: Progress) -> Array:
        """Flags the free columns that the wide factor and earlier columns already span."""
        aliased = np.zeros(len(self.free), bool)
        aliased[self._narrow] = quadratic.aliased_columns(self._schur, self._sums_of_squares, progress)
        return aliased

    def times(self, right: Array) -> Array:
        """The inverse times `right`, which is a vector or a matrix of them."""
        narrow = quadratic.solve(self._factor, right[self._narrow] - self._loadings.T @ right[self._wide])
        solved = np.zeros(right.shape)
        solved[self._narrow] = narrow
        solved[self._wide] = (right[self._wide].T / self._wide_diagonal).T - self._loadings @ narrow
        return solved

    @cached_property
    def _schur_inverse(self) -> Array:
        return quadratic.solve(self._factor, np.eye(len(self._narrow)))

    @cached_property
    def diagonal(self) -> Array:
        """That of S^-1 for the narrow columns, and of D^-1 + D^-1 C S^-1 C' D^-1 for the wide."""
        through_narrow = (self._loadings @ self._schur_inverse * self._loadings).sum(axis=1)
        diagonal = np.zeros(len(self.free))
        diagonal[self._narrow] = self._schur_inverse.diagonal()
        diagonal[self._wide] = 1 / self._wide_diagonal + through_narrow
        return diagonal

    def block(self, span: slice) -> Array:
        """The rows and columns of a term other than the wide factor."""
        inside = (self._narrow >= span.start) & (self._narrow < span.stop)
        free = self.free[span]
        block = np.zeros((len(free), len(free)))
        block[np.ix_(free, free)] = self._schur_inverse[np.ix_(inside, inside)]
        return block
