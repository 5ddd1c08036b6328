"""The model matrix, never built: products with it are look-ups and cross-tabs over level codes.

It has three parts. Predictors with few values are held as `slots`, numbers with many distinct values stay dense, and
one factor with very many levels is kept apart. The cells are visited a stretch at a time, which stays in the cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from engine.core.arrays import Array, chunks, looked_up, smallest, tally
from engine.core.errors import InputError, listing
from engine.core.memory import require_memory
from engine.core.progress import THREADS, Progress
from engine.pricing.glm import kernels
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.parts import Part
from engine.pricing.glm.slots import MOST_SLOTS, Coded, Slots, slots_of
from engine.pricing.glm.terms import Placed

# A number with no more values than this is always held as slots.
FEW_VALUES = 160
NARROWEST_CODED = 4
LARGEST_TABLE = (1 << 24) - 1
WIDE_FROM = 300
MOST_COLUMNS = 4_000
# The solver's arrays for each cell, with a refit going on in every thread.
CELL_BYTES = 60 + 70 * THREADS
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
        wide_beta = np.append(beta[self.wide], 0)

        def eta_of(cells: slice) -> Array:
            eta = self.slots.look_up(effects, cells)
            if dense_beta.any():
                eta += dense_beta @ self.dense[:, cells]
            if self.wide_codes is not None:
                eta += wide_beta.take(self.wide_codes[cells], mode="wrap")
            return eta

        return eta_of

    def times(self, beta: Array) -> Array:
        """X beta: each cell's linear predictor, before any offset."""
        eta_of = self._predictor(beta)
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


def build_design(parts: list[Part], placed: list[Placed], volume: Array, progress: Progress) -> Design:
    """Lay out the intercept and the `placed` terms, over cells of this `volume`."""
    edges = list(accumulate((term.width for term in placed), initial=1))
    spans = [slice(start, stop) for start, stop in pairwise(edges)]
    width = edges[-1]
    wide_factors = [term for term in placed if term.columns is not None and term.width >= WIDE_FROM]
    widest = max(wide_factors, key=lambda term: term.width, default=None)
    dense_terms = _dense_terms(placed, len(volume))
    dense_width = sum(placed[at].width for at in dense_terms)
    _check_width(parts, placed, width, widest)
    require_memory(
        len(volume) * (CELL_BYTES + 8 * dense_width + 2 * len(placed)),
        "A model of these predictors",
        len(volume),
        "Band the numbers or use fewer predictors, so that more rows are alike",
        "predictors",
    )

    wide = np.zeros(width, bool)
    wide_codes = None
    dense = np.empty((dense_width, len(volume)))
    dense_columns: list[int] = []
    coded: list[Coded] = []
    numeric: list[_Numeric] = []
    for at, (term, span) in enumerate(zip(placed, spans, strict=True)):
        if term.columns is None:
            dense_rows = None
            if at in dense_terms:
                dense_rows = dense[len(dense_columns) : len(dense_columns) + term.width]
                dense_columns.extend(range(span.start, span.stop))
            numeric.append(_Numeric(term=term, span=span, dense_rows=dense_rows))
        elif term is widest:
            wide[span] = True
            wide_codes = (term.columns % (term.width + 1)).astype(np.uint32).take(term.codes)
        else:
            coded.append(_coded_factor(term.codes, term.columns, span))

    centre = np.zeros(width)
    scale = np.ones(width)
    shares = volume / volume.sum()
    standardised = progress.over_rows(lambda curve: curve.standardise(shares, centre, scale), numeric, len(volume))
    coded.extend(curve for curve in standardised if curve is not None)
    intercept = Coded(codes=np.zeros(len(volume), np.uint8), columns=np.zeros((1, 1), int), values=np.ones((1, 1)))
    return Design(
        spans=spans,
        slots=slots_of([*coded, intercept], ~wide),
        dense=dense,
        dense_columns=np.array(dense_columns, int),
        wide=wide,
        wide_codes=wide_codes,
        centre=centre,
        scale=scale,
    )


def _dense_terms(placed: list[Placed], cells: int) -> set[int]:
    """The positions of the numeric terms that are quicker held cell by cell than as slots.

    A dense term costs its width in every cell. As slots, it costs its two-way tables with the other groups.
    """
    many_valued = [at for at, term in enumerate(placed) if term.columns is None and term.size > FEW_VALUES]
    dense = set()
    other_slots = MOST_SLOTS
    for at in sorted(many_valued, key=lambda at: -placed[at].width):
        term = placed[at]
        if term.width >= NARROWEST_CODED and term.size * other_slots <= min(cells * term.width / 2, LARGEST_TABLE):
            other_slots += term.size
        else:
            dense.add(at)
    return dense


def _check_width(parts: list[Part], placed: list[Placed], width: int, widest: Placed | None) -> None:
    narrow_width = width if widest is None else width - widest.width
    if narrow_width > MOST_COLUMNS:
        names = listing(part.term.name for part, term in zip(parts, placed, strict=True) if term.width >= WIDE_FROM)
        raise InputError(
            f"The model would have {width:,} coefficients, and the limit is {MOST_COLUMNS:,} beside its largest "
            f"factor. Group levels, or leave out some predictors. The largest are: {names or 'none in particular'}.",
            "predictors",
        )


def _coded_factor(codes: Array, column_of_code: Array, span: slice) -> Coded:
    # A banded number has many codes for each column.
    columns, places = np.unique(column_of_code, return_inverse=True)
    return Coded(
        codes=looked_up(smallest(places, len(columns)), codes),
        columns=np.maximum(columns, 0)[:, None] + span.start,
        values=(columns[:, None] >= 0).astype(float),
    )


@dataclass(frozen=True)
class _Numeric:
    """A term with a numeric basis. If it is dense, `dense_rows` is its part of the design's dense block."""

    term: Placed
    span: slice
    dense_rows: Array | None

    def standardise(self, cell_shares: Array, centre: Array, scale: Array) -> Coded | None:
        """Write its columns' `centre` and `scale`. Its basis is then written to the dense block, or returned."""
        term = self.term
        span = self.span
        if self.dense_rows is None:
            basis = term.basis().copy()
            shares = tally(term.codes, cell_shares, term.size)
        else:
            # Many distinct values are spread over the cells first, so that every later pass runs in order.
            basis = self.dense_rows.T
            by_code = np.ascontiguousarray(term.basis())
            for cells in chunks(len(basis), DENSE_ENTRIES // term.width + 1):
                basis[cells] = by_code.take(term.codes[cells], axis=0)
            shares = cell_shares
        centre[span] = shares @ basis
        basis -= centre[span]
        deviation = np.sqrt(np.einsum("i,ij,ij->j", shares, basis, basis))
        varies = deviation > 1e-13 * np.abs(centre[span])
        scale[span] = np.where(varies, deviation, 1)
        basis *= varies / scale[span]
        if self.dense_rows is not None:
            return None
        columns = np.broadcast_to(np.arange(span.start, span.stop), basis.shape)
        return Coded(codes=term.codes, columns=columns, values=basis)
