"""The model matrix, never built: products with it are look-ups and cross-tabs over level codes.

Predictors with few levels are paired off into groups. Each combination of a group's levels is a slot,
and `expansion` holds the model columns of every slot. Numbers with many distinct values stay dense.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from engine.core.arrays import Array, chunks, looked_up, tally
from engine.core.errors import InputError, listing
from engine.core.memory import require_memory
from engine.core.progress import THREADS, Progress
from engine.pricing.glm import kernels
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.parts import Part
from engine.pricing.glm.terms import Placed

# Larger groups mean fewer passes over the cells, but cross-tabs that no longer fit in the cache.
GROUP_SLOTS = 160
WIDE_FROM = 300
MOST_COLUMNS = 4_000
# The solver's arrays for each cell, with a refit going on in every thread.
CELL_BYTES = 60 + 100 * THREADS


@dataclass(frozen=True)
class Design:
    """Column 0 is the intercept. Numeric columns are centred and scaled, which `unscale` undoes."""

    # Each term's columns.
    spans: list[slice]
    # A row for each group: each cell's slot in it.
    slots: Array
    # A sparse matrix, with a row for each slot.
    expansion: Any
    # A row for each of the `dense_columns`, and a column for each cell.
    dense: Array
    dense_columns: Array
    # The columns of one factor with very many levels, and each cell's place among them (the last for none).
    wide: Array
    wide_codes: Array
    centre: Array
    scale: Array

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.centre)

    @cached_property
    def _contraction(self) -> Any:
        return self.expansion.T.tocsr()

    def take(self, cells: Array) -> "Design":
        """The design of some of the cells."""
        return replace(
            self,
            slots=self.slots.take(cells, axis=1),
            dense=self.dense.take(cells, axis=1),
            wide_codes=self.wide_codes.take(cells, axis=1),
        )

    def times(self, beta: Array) -> Array:
        """X beta: each cell's linear predictor, before any offset."""
        eta = kernels.look_up(self.slots, self.expansion @ beta)
        if len(self.dense):
            eta += beta[self.dense_columns] @ self.dense
        if len(self.wide_codes):
            eta += kernels.look_up(self.wide_codes, np.append(beta[self.wide], 0))
        return eta

    def _margins(self, amounts: Array) -> Array:
        return kernels.margins(self.slots, amounts, self.expansion.shape[0])

    def _wide_margins(self, amounts: Array) -> Array:
        return kernels.margins(self.wide_codes, amounts, int(self.wide.sum()) + 1)[:-1]

    def transposed_times(self, amounts: Array) -> Array:
        """X'a, where `amounts` has one value for each cell."""
        sums: Array = self._contraction @ self._margins(amounts)
        if len(self.dense):
            sums[self.dense_columns] = self.dense @ amounts
        if len(self.wide_codes):
            sums[self.wide] = self._wide_margins(amounts)
        return sums

    def deviations(self, weight: Array) -> Array:
        """Each column's weighted standard deviation, exactly 0 where it is constant."""
        squares = self._contraction.power(2) @ self._margins(weight)
        squares[self.dense_columns] = np.einsum("ij,ij,j->i", self.dense, self.dense, weight)
        squares[self.wide] = self._wide_margins(weight)
        variance = squares / weight.sum() - (self.transposed_times(weight) / weight.sum()) ** 2
        return np.sqrt(np.where(variance > 1e-12 * squares / weight.sum(), variance, 0))

    @cached_property
    def _narrow(self) -> Any:
        return self._contraction[np.flatnonzero(~self.wide)]

    def gram(self, weight: Array) -> Gram:
        """X'WX, where W is the diagonal of the cells' `weight`. With E the expansion, it is E' (cross-tab) E."""
        slot_count = self.expansion.shape[0]
        wide_count = int(self.wide.sum())
        # The cross-tab is filled above its diagonal only, so half the diagonal goes into each triangle.
        table = kernels.cross_tabs(self.slots, weight, slot_count)
        np.fill_diagonal(table, self._margins(weight) / 2)
        half = self._narrow @ (self._narrow @ table).T
        core = half + half.T
        cross = np.zeros((wide_count, len(half)))
        if wide_count:
            wide_table = kernels.wide_tabs(self.wide_codes[0], self.slots, weight, wide_count + 1, slot_count)
            cross[:] = (self._narrow @ wide_table[:-1].T).T
        if len(self.dense):
            dense_at = (np.cumsum(~self.wide) - 1)[self.dense_columns]
            with_dense = self._narrow @ kernels.dense_margins(self.slots, self.dense, weight, slot_count).T
            with_dense[dense_at] = self._dense_gram(weight)
            core[:, dense_at] = with_dense
            core[dense_at] = with_dense.T
            cross[:, dense_at] = kernels.dense_margins(self.wide_codes, self.dense, weight, wide_count + 1)[:, :-1].T
        return Gram(wide=self.wide, core=core, cross=cross, diagonal=self._wide_margins(weight))

    def _dense_gram(self, weight: Array) -> Array:
        gram = np.zeros((len(self.dense), len(self.dense)))
        for cells in chunks(len(weight)):
            rooted = self.dense[:, cells] * np.sqrt(weight[cells])
            gram += rooted @ rooted.T
        return gram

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
    dense_width = sum(term.width for term in placed if _is_dense(term))
    _check_width(parts, placed, width, widest)
    require_memory(
        len(volume) * (CELL_BYTES + 8 * dense_width + 4 * len(placed)),
        "A model of these predictors",
        len(volume),
        "Band the numbers or use fewer predictors, so that more rows are alike",
        "predictors",
    )

    wide = np.zeros(width, bool)
    wide_codes = np.empty((0, len(volume)), np.uint32)
    dense = np.empty((dense_width, len(volume)))
    dense_columns: list[int] = []
    coded: list[_Coded] = []
    numeric: list[_Numeric] = []
    for term, span in zip(placed, spans, strict=True):
        if term.columns is None:
            dense_rows = None
            if _is_dense(term):
                dense_rows = dense[len(dense_columns) : len(dense_columns) + term.width]
                dense_columns.extend(range(span.start, span.stop))
            numeric.append(_Numeric(term=term, span=span, dense_rows=dense_rows))
        elif term is widest:
            wide[span] = True
            wide_codes = (term.columns % (term.width + 1)).astype(np.uint32).take(term.codes)[None]
        else:
            coded.append(_coded_factor(term.codes, term.columns, span))

    centre = np.zeros(width)
    scale = np.ones(width)
    shares = volume / volume.sum()
    standardised = progress.over_rows(lambda curve: curve.standardise(shares, centre, scale), numeric, len(volume))
    coded.extend(curve for curve in standardised if curve is not None)
    intercept = _Coded(codes=np.zeros(len(volume), np.uint8), columns=np.zeros((1, 1), int), values=np.ones((1, 1)))
    slots, expansion = _slots(_grouped([*coded, intercept]), width)
    return Design(
        spans=spans,
        slots=slots,
        expansion=expansion,
        dense=dense,
        dense_columns=np.array(dense_columns, int),
        wide=wide,
        wide_codes=wide_codes,
        centre=centre,
        scale=scale,
    )


def _is_dense(term: Placed) -> bool:
    return term.columns is None and term.size > GROUP_SLOTS


def _check_width(parts: list[Part], placed: list[Placed], width: int, widest: Placed | None) -> None:
    narrow_width = width if widest is None else width - widest.width
    if narrow_width > MOST_COLUMNS:
        names = listing(part.term.name for part, term in zip(parts, placed, strict=True) if term.width >= WIDE_FROM)
        raise InputError(
            f"The model would have {width:,} coefficients, and the limit is {MOST_COLUMNS:,} beside its largest "
            f"factor. Group levels, or leave out some predictors. The largest are: {names or 'none in particular'}.",
            "predictors",
        )


def _coded_factor(codes: Array, column_of_code: Array, span: slice) -> "_Coded":
    # A banded number has many codes for each column.
    columns, places = np.unique(column_of_code, return_inverse=True)
    return _Coded(
        codes=looked_up(places.astype(np.uint32), codes),
        columns=np.maximum(columns, 0)[:, None] + span.start,
        values=(columns[:, None] >= 0).astype(float),
    )


@dataclass(frozen=True)
class _Numeric:
    """A term with a numeric basis. If it is dense, `dense_rows` is its part of the design's dense block."""

    term: Placed
    span: slice
    dense_rows: Array | None

    def standardise(self, cell_shares: Array, centre: Array, scale: Array) -> "_Coded | None":
        """Write its columns' `centre` and `scale`. Its basis is then written to the dense block, or returned."""
        term = self.term
        span = self.span
        if self.dense_rows is None:
            basis = term.basis().copy()
            shares = tally(term.codes, cell_shares, term.size)
        else:
            # Many distinct values are spread over the cells first, so that every later pass runs in order.
            basis = np.ascontiguousarray(term.basis().T).take(term.codes, axis=1, out=self.dense_rows, mode="wrap").T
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
        return _Coded(codes=term.codes, columns=columns, values=basis)


@dataclass(frozen=True)
class _Coded:
    """Each cell's code, and for each code the model columns it touches and its values there."""

    codes: Array
    columns: Array
    values: Array

    def crossed(self, other: "_Coded") -> "_Coded":
        """With a code for each pair of this one's codes and the other's."""
        other_size = len(other.values)
        first, second = np.divmod(np.arange(len(self.values) * other_size), other_size)
        return _Coded(
            codes=self.codes.astype(np.uint32, copy=False) * np.uint32(other_size) + other.codes.astype(np.uint32),
            columns=np.hstack([self.columns[first], other.columns[second]]),
            values=np.hstack([self.values[first], other.values[second]]),
        )


def _grouped(coded: list[_Coded]) -> list[_Coded]:
    """Largest first, each is crossed with the first group that has room for it."""
    groups: list[_Coded] = []
    for part in sorted(coded, key=lambda part: -len(part.values)):
        for at, group in enumerate(groups):
            if len(group.values) * len(part.values) <= GROUP_SLOTS or len(part.values) == 1:
                groups[at] = group.crossed(part)
                break
        else:
            groups.append(part)
    return groups


def _slots(groups: list[_Coded], width: int) -> tuple[Array, Any]:
    """Each cell's slot in each group, and the expansion of slots to columns."""
    starts = list(accumulate((len(group.values) for group in groups), initial=0))
    slots = np.empty((len(groups), len(groups[0].codes)), np.uint32)
    rows = []
    columns = []
    values = []
    for at, group in enumerate(groups):
        slots[at] = group.codes
        slots[at] += starts[at]
        used = np.nonzero(group.values)
        rows.append(used[0] + starts[at])
        columns.append(group.columns[used])
        values.append(group.values[used])
    places = (np.concatenate(rows), np.concatenate(columns))
    return slots, sparse.csr_array((np.concatenate(values), places), (starts[-1], width))
