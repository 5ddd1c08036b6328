"""The model matrix, never built: products with it are look-ups and cross-tabs over level codes.

It has three parts. Predictors with few values are held as `slots`, numbers with many distinct values stay dense, and
one factor with very many levels is kept apart. The cells are visited a stretch at a time, which stays in the cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.progress import THREADS, Progress
from engine.pricing.glm import kernels
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.slots import Slots

# The most cells in a stretch, and about the most entries of the dense block.
STRETCH_CELLS = 1 << 17
STRETCH_ENTRIES = 1 << 19
# How many of the dense block's entries are weighted at a time, if it is narrow enough to keep so few in the cache.
DENSE_ENTRIES = 1 << 16
FEWEST_DENSE_CELLS = 2048


@dataclass(frozen=True)
class Design:
    """Column 0 is the intercept. Numeric columns are centred and scaled, which `unscale` undoes."""

    # Each term's columns.
    spans: list[slice]
    slots: Slots
    # A row for each of the `dense_columns`, and a column for each cell.
    dense: Array
    dense_columns: Array
    # The columns of one factor with very many levels, and each cell's place among them (the last for none).
    wide: Array
    wide_codes: Array | None
    centre: Array
    scale: Array

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.centre)

    @property
    def size(self) -> int:
        """The number of cells."""
        return int(self.dense.shape[1])

    @cached_property
    def _wide_count(self) -> int:
        return int(self.wide.sum())

    @cached_property
    def _stretches(self) -> list[slice]:
        """Their number does not depend on the threads, and so neither do the sums."""
        # A stretch of the dense block is read twice in a sweep, the second time from the cache.
        longest = min(STRETCH_CELLS, max(STRETCH_ENTRIES // (len(self.dense) or 1), 4 * FEWEST_DENSE_CELLS))
        # Each stretch has its own sums, which must not outnumber its cells.
        longest = max(longest, self.slots.count + self._wide_count)
        count = -(-self.size // longest) or 1
        return [slice(self.size * at // count, self.size * (at + 1) // count) for at in range(count)]

    def take(self, cells: Array) -> "Design":
        """The design of some of the cells."""
        return replace(
            self,
            slots=self.slots.take(cells),
            dense=self.dense.take(cells, axis=1),
            wide_codes=None if self.wide_codes is None else self.wide_codes.take(cells),
        )

    def _predictor(self, beta: Array) -> Callable[[slice], Array]:
        """What gives X beta for a stretch of the cells."""
        effects = self.slots.expansion @ beta[~self.wide]
        dense_beta = beta[self.dense_columns]
        uses_dense = np.count_nonzero(dense_beta) > 0
        wide_beta = np.zeros(self._wide_count + 1)
        wide_beta[:-1] = beta[self.wide]

        def eta_of(cells: slice) -> Array:
            eta = self.slots.look_up(effects, cells)
            if uses_dense:
                eta += dense_beta @ self.dense[:, cells]
            if self.wide_codes is not None:
                eta += wide_beta.take(self.wide_codes[cells], mode="wrap")
            return eta

        return eta_of

    def times(self, beta: Array) -> Array:
        """X beta: each cell's linear predictor, before any offset."""
        eta_of = self._predictor(beta)
        if len(self._stretches) == 1:
            return eta_of(self._stretches[0])
        eta = np.empty(self.size)

        @np.errstate(all="ignore")
        def fill(cells: slice) -> None:
            eta[cells] = eta_of(cells)

        Progress().in_parts(fill, self._stretches, self.size)
        return eta

    def _margins(self, amounts: Array, cells: slice) -> Array:
        """A stretch's sums of `amounts`: in each slot, times each dense column, and in each of the wide levels."""
        sums = [self.slots.margins(amounts, cells), self.dense[:, cells] @ amounts]
        if self.wide_codes is not None:
            sums.append(kernels.totals_of(self.wide_codes[cells], amounts, self._wide_count + 1)[:-1])
        return np.concatenate(sums)

    def _by_column(self, margins: Array) -> Array:
        dense_end = self.slots.count + len(self.dense)
        sums = np.empty((self.width, *margins.shape[1:]))
        sums[~self.wide] = self.slots.contraction @ margins[: self.slots.count]
        sums[self.dense_columns] = margins[self.slots.count : dense_end]
        sums[self.wide] = margins[dense_end:]
        return sums

    def transposed_times(self, amounts: Array) -> Array:
        """X'a, where `amounts` has one value for each cell."""
        margins = Progress().in_parts(lambda cells: self._margins(amounts[cells], cells), self._stretches, self.size)
        return self._by_column(np.sum(margins, axis=0))

    def sweep(
        self, beta: Array, respond: Callable[[slice, Array], tuple[float, Array]], progress: Progress
    ) -> tuple[float, Array]:
        """The total loss and X' residual, in one visit. `respond` turns a stretch's X beta into these two."""
        eta_of = self._predictor(beta)

        # A wild step may overflow, which leaves the loss infinite.
        @np.errstate(all="ignore")
        def visit(cells: slice) -> tuple[float, Array]:
            loss, residual = respond(cells, eta_of(cells))
            return loss, self._margins(residual, cells)

        losses, margins = zip(*progress.in_parts(visit, self._stretches, self.size), strict=True)
        with np.errstate(all="ignore"):
            return sum(losses), self._by_column(np.sum(margins, axis=0))

    def deviations(self, weight: Array) -> Array:
        """Each column's weighted standard deviation, exactly 0 where it is constant."""
        sums = self.transposed_times(weight)
        # The wide factor's columns are their own squares.
        squares = sums.copy()
        squares[~self.wide] = self.slots.contraction.power(2) @ self.slots.margins(weight, slice(0, self.size))
        squares[self.dense_columns] = np.einsum("ij,ij,j->i", self.dense, self.dense, weight)
        variance = squares / weight.sum() - (sums / weight.sum()) ** 2
        return np.sqrt(np.where(variance > 1e-12 * squares / weight.sum(), variance, 0))

    def gram(self, weight: Array, progress: Progress | None = None) -> Gram:
        """X'WX, where W is the diagonal of the cells' `weight`."""
        progress = progress or Progress()
        core = self.slots.gram(weight, progress)
        cross = np.zeros((0, len(core)))
        if self.wide_codes is not None:
            cross = self.slots.by_level(self.wide_codes, self._wide_count + 1, weight, progress)[:-1]
        if len(self.dense):
            with_dense = self._dense_products(weight, progress)
            dense_at = (np.cumsum(~self.wide) - 1)[self.dense_columns]
            core[:, dense_at] = with_dense[~self.wide]
            core[dense_at] = with_dense[~self.wide].T
            cross[:, dense_at] = with_dense[self.wide]
        # A level's product with itself is its product with the intercept.
        return Gram(wide=self.wide, core=core, cross=cross, diagonal=cross[:, 0].copy())

    def _dense_products(self, weight: Array, progress: Progress) -> Array:
        """The columns of X'WX that belong to the dense block."""
        count = len(self.dense)
        slot_count = self.slots.count
        piece = max(DENSE_ENTRIES // count, FEWEST_DENSE_CELLS)

        def visit(stretch: slice) -> Array:
            sums = np.zeros((slot_count + count + self._wide_count + 1, count))
            for start in range(stretch.start, stretch.stop, piece):
                progress.check()
                cells = slice(start, min(start + piece, stretch.stop))
                roots = np.sqrt(weight[cells])
                weighted = self.dense[:, cells] * roots
                sums[slot_count : slot_count + count] += weighted @ weighted.T
                weighted *= roots
                for codes, first in zip(self.slots.codes, self.slots.starts, strict=False):
                    kernels.add_dense_margins(sums[first:], codes[cells].astype(np.uint32), weighted)
                if self.wide_codes is not None:
                    kernels.add_dense_margins(sums[slot_count + count :], self.wide_codes[cells], weighted)
            return sums[:-1]

        margins = np.zeros((slot_count + count + self._wide_count, count))
        # A few stretches at a time, as each one's sums are large where there are many levels.
        for batch in chunks(len(self._stretches), 3 * THREADS):
            for sums in progress.in_parts(visit, self._stretches[batch], self.size):
                margins += sums
        return self._by_column(margins)

    def unscale(self, beta: Array) -> Array:
        """Coefficients for the columns as the user knows them."""
        plain: Array = beta / self.scale
        plain[0] -= self.centre @ plain
        return plain
