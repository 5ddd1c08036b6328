"""The Cholesky factor of the LASSO's active columns, kept up to date as they enter and leave.

Each change costs the square of their number, where a new factor costs the cube (Golub and Van Loan 2013, Matrix
Computations, section 6.5).
"""

import numpy as np

from engine.core.arrays import Array, kernel
from engine.pricing.glm.quadratic import cholesky

# This share of its diagonal is added to each column, so that columns which repeat each other can still be solved for.
SLIGHT_RIDGE = 1e-12
# With more columns than this entering or leaving, the factor is quicker made afresh.
MOST_CHANGES = 16


class ActiveFactor:
    """R'R = G + diag(ridge) over the `columns`, in the order in which they entered. R is upper triangular."""

    def __init__(self, gram: Array) -> None:
        self._gram = gram
        self._ridge = np.zeros(len(gram))
        self._upper = np.empty(gram.shape)
        # The first `_count` of these are the columns held.
        self._order = np.empty(len(gram), np.intp)
        self._count = 0

    @property
    def columns(self) -> Array:
        """The columns that it is the factor of."""
        return self._order[: self._count]

    def hold(self, active: Array, ridge: Array) -> None:
        """Make it the factor of the columns flagged as `active`."""
        if _is_near(self.columns, active, self._ridge, ridge):
            self._count = _update(self._upper, self._order, self._count, active, self._gram, ridge)
        else:
            self._start_afresh(np.flatnonzero(active), ridge)

    def _start_afresh(self, columns: Array, ridge: Array) -> None:
        count = len(columns)
        block = self._gram[columns].take(columns, axis=1)
        block.flat[:: count + 1] += ridge[columns] + SLIGHT_RIDGE * block.diagonal()
        self._upper[:count, :count] = cholesky(block).T
        self._ridge = ridge
        self._order[:count] = columns
        self._count = count

    def solve(self, right: Array) -> Array:
        """The x with R'R x = `right`, both in the order of the `columns`."""
        return _backward(self._upper, _forward(self._upper, right))


@kernel
def _forward(upper: Array, right: Array) -> Array:
    """The y with R'y = `right`."""
    count = len(right)
    solved = right.copy()
    for i in range(count):
        value = solved[i] / upper[i, i]
        solved[i] = value
        row = upper[i, i + 1 : count]
        later = solved[i + 1 :]
        for k in range(len(later)):
            later[k] -= value * row[k]
    return solved


@kernel
def _backward(upper: Array, right: Array) -> Array:
    """The x with R x = `right`."""
    count = len(right)
    solved = right.copy()
    for i in range(count - 1, -1, -1):
        solved[i] = (solved[i] - np.dot(upper[i, i + 1 : count], solved[i + 1 :])) / upper[i, i]
    return solved


@kernel
def _append(upper: Array, products: Array, diagonal: float) -> None:
    """Add a last column, given its `products` with the others and with itself."""
    count = len(products)
    column = _forward(upper, products)
    for i in range(count):
        upper[i, count] = column[i]
    upper[count, count] = np.sqrt(max(diagonal - np.dot(column, column), SLIGHT_RIDGE * diagonal, 1e-300))


@kernel
def _remove(upper: Array, count: int, place: int) -> None:
    """Close the gap that a column leaves, and restore the triangle by Givens rotations."""
    for i in range(count):
        row = upper[i, max(place, i - 1) : count]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, count - 1):
        above = upper[i, i : count - 1]
        below = upper[i + 1, i : count - 1]
        length = np.hypot(above[0], below[0])
        cosine = above[0] / length
        sine = below[0] / length
        for k in range(len(above)):
            rotated = cosine * above[k] + sine * below[k]
            below[k] = cosine * below[k] - sine * above[k]
            above[k] = rotated


@kernel
def _is_near(columns: Array, active: Array, old_ridge: Array, ridge: Array) -> bool:
    """Whether the ridge is the same, and few columns enter or leave."""
    changes = len(columns)
    for column in range(len(active)):
        if ridge[column] != old_ridge[column]:
            return False
        changes += active[column]
    for column in columns:
        changes -= 2 * active[column]
    return changes <= MOST_CHANGES


@kernel
def _update(upper: Array, order: Array, count: int, active: Array, gram: Array, ridge: Array) -> int:
    """Remove the columns that have left and append those that have entered. It returns their new number."""
    entering = active.copy()
    for place in range(count - 1, -1, -1):
        entering[order[place]] = False
        if not active[order[place]]:
            _remove(upper, count, place)
            count -= 1
            for later in range(place, count):
                order[later] = order[later + 1]
    for column in range(len(active)):
        if entering[column]:
            products = np.empty(count)
            for place in range(count):
                products[place] = gram[column, order[place]]
            _append(upper, products, gram[column, column] * (1 + SLIGHT_RIDGE) + ridge[column])
            order[count] = column
            count += 1
    return count
