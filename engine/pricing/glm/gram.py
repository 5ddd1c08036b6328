"""X'WX, with the diagonal block of one factor of very many levels kept apart and eliminated first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import quadratic


@dataclass(frozen=True)
class Gram:
    # Which columns belong to the wide factor. Most models have none.
    wide: Array
    core: Array
    cross: Array
    diagonal: Array

    @classmethod
    def zero(cls, wide: Array) -> "Gram":
        many, few = int(wide.sum()), int((~wide).sum())
        return cls(wide, np.zeros((few, few)), np.zeros((many, few)), np.zeros(many))

    @property
    def total(self) -> float:
        return float(self.core[0, 0])

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.wide, self.core + other.core, self.cross + other.cross, self.diagonal + other.diagonal)

    def add_block(self, span: slice, block: Array) -> None:
        """`block` is a matrix, or just its diagonal."""
        if self.wide[span].any():
            self.diagonal[:] += block
        else:
            own = narrow_span(self.wide, span)
            self.core[own, own] += block if block.ndim == 2 else np.diag(block)

    def times(self, beta: Array) -> Array:
        if not len(self.diagonal):
            return np.asarray(self.core @ beta)
        product, few, many = np.empty(len(beta)), beta[~self.wide], beta[self.wide]
        product[~self.wide] = self.core @ few + many @ self.cross
        product[self.wide] = self.cross @ few + self.diagonal * many
        return product

    def whole(self) -> Array:
        if not len(self.diagonal):
            return self.core
        matrix, few, many = np.zeros((len(self.wide),) * 2), np.flatnonzero(~self.wide), np.flatnonzero(self.wide)
        matrix[np.ix_(few, few)], matrix[many, many] = self.core, self.diagonal
        matrix[np.ix_(many, few)], matrix[np.ix_(few, many)] = self.cross, self.cross.T
        return matrix


def narrow_span(wide: Array, span: slice) -> slice:
    before = int(wide[: span.start].sum())
    return slice(span.start - before, span.stop - before)


class Inverse:
    """Of the rows and columns that are `free`, with zeros for the others."""

    def __init__(self, gram: Gram, free: Array) -> None:
        self.wide, self.free = gram.wide, free
        self._few, self._many = np.flatnonzero(free & ~gram.wide), np.flatnonzero(free & gram.wide)
        few, many = free[~gram.wide], free[gram.wide]
        self._diagonal = np.maximum(gram.diagonal[many], 1e-300)
        cross = gram.cross[np.ix_(many, few)]
        self._loadings = cross / self._diagonal[:, None]
        self._sizes = gram.core.diagonal()[few]
        self._reduced = gram.core[np.ix_(few, few)] - cross.T @ self._loadings

    @cached_property
    def _factor(self) -> Array:
        return quadratic.cholesky(self._reduced)

    def aliased(self, progress: Progress) -> Array:
        aliased = np.zeros(len(self.free), bool)
        aliased[self._few] = quadratic.aliased_columns(self._reduced, self._sizes, progress)
        return aliased

    def times(self, right: Array) -> Array:
        """`right` is a vector, or a matrix of them."""
        solved = np.zeros(right.shape)
        few = solved[self._few] = quadratic.solve(self._factor, right[self._few] - self._loadings.T @ right[self._many])
        solved[self._many] = (right[self._many].T / self._diagonal).T - self._loadings @ few
        return solved

    @cached_property
    def _core(self) -> Array:
        return quadratic.solve(self._factor, np.eye(len(self._few)))

    @cached_property
    def diagonal(self) -> Array:
        diagonal = np.zeros(len(self.free))
        diagonal[self._few] = self._core.diagonal()
        diagonal[self._many] = 1 / self._diagonal + (self._loadings @ self._core * self._loadings).sum(axis=1)
        return diagonal

    def block(self, span: slice) -> Array:
        """Of a term other than the wide factor."""
        inside, free = (self._few >= span.start) & (self._few < span.stop), self.free[span]
        block = np.zeros((len(free),) * 2)
        block[np.ix_(free, free)] = self._core[np.ix_(inside, inside)]
        return block
