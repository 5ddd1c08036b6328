"""The model matrix, never built: products with it are look-ups and cross-tabs over level codes.

Predictors with few levels are paired off into groups. Each combination of a group's levels is a slot,
and `expansion` holds the model columns of every slot. Numbers with many distinct values stay dense.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from engine.core.arrays import Array, chunks, looked_up, tally
from engine.core.errors import InputError, listing
from engine.core.memory import require_memory
from engine.core.progress import THREADS, Progress
from engine.pricing.glm import kernels
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.structure import Part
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

    spans: list[slice]
    slots: Array
    expansion: Any
    dense: Array
    dense_columns: Array
    # The columns of one factor with very many levels, and each cell's place among them (the last for none).
    wide: Array
    wide_codes: Array
    centre: Array
    scale: Array

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _contraction(self) -> Any:
        return self.expansion.T.tocsr()

    def take(self, cells: Array) -> "Design":
        return replace(
            self,
            slots=self.slots.take(cells, axis=1),
            dense=self.dense.take(cells, axis=1),
            wide_codes=self.wide_codes.take(cells, axis=1),
        )

    def times(self, beta: Array) -> Array:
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
        slots, narrow = self.expansion.shape[0], self._narrow
        table = kernels.cross_tabs(self.slots, weight, slots)
        np.fill_diagonal(table, self._margins(weight) / 2)
        half = narrow @ (narrow @ table).T
        core, cross = half + half.T, np.zeros((int(self.wide.sum()), len(half)))
        if len(cross):
            cross[:] = (
                narrow @ kernels.wide_tabs(self.wide_codes[0], self.slots, weight, len(cross) + 1, slots)[:-1].T
            ).T
        if len(self.dense):
            at, square = (np.cumsum(~self.wide) - 1)[self.dense_columns], 0
            for own in chunks(len(weight)):
                rooted = self.dense[:, own] * np.sqrt(weight[own])
                square += rooted @ rooted.T
            mixed = narrow @ kernels.dense_margins(self.slots, self.dense, weight, slots).T
            mixed[at] = square
            core[:, at], core[at] = mixed, mixed.T
            cross[:, at] = kernels.dense_margins(self.wide_codes, self.dense, weight, len(cross) + 1)[:, :-1].T
        return Gram(self.wide, core, cross, self._wide_margins(weight))

    def unscale(self, beta: Array) -> Array:
        """Coefficients for the columns as the user knows them."""
        plain: Array = beta / self.scale
        plain[0] -= self.centre @ plain
        return plain


def build_design(parts: list[Part], placed: list[Placed], volume: Array, progress: Progress) -> Design:
    edges = list(accumulate((own.width for own in placed), initial=1))
    spans, width = [slice(*edges[at : at + 2]) for at in range(len(placed))], edges[-1]
    widest = max(
        (own for own in placed if own.columns is not None and own.width >= WIDE_FROM),
        key=lambda own: own.width,
        default=None,
    )
    if width - (widest.width if widest else 0) > MOST_COLUMNS:
        names = listing(part.term.name for part, own in zip(parts, placed, strict=True) if own.width >= WIDE_FROM)
        raise InputError(
            f"The model would have {width:,} coefficients, and the limit is {MOST_COLUMNS:,} beside its largest "
            f"factor. Group levels, or leave out some predictors. The largest are: {names or 'none in particular'}.",
            "predictors",
        )
    centre, scale, wide = np.zeros(width), np.ones(width), np.zeros(width, bool)
    coded, numeric = list[_Coded](), list[tuple[Placed, slice, int]]()
    dense_width = sum(own.width for own in placed if own.columns is None and own.size > GROUP_SLOTS)
    require_memory(
        len(volume) * (CELL_BYTES + 8 * dense_width + 4 * len(placed)),
        "A model of these predictors",
        len(volume),
        "Band the numbers or use fewer predictors, so that more rows are alike",
        "predictors",
    )
    dense, dense_columns, shares = np.empty((dense_width, len(volume))), list[int](), volume / volume.sum()
    wide_codes = np.empty((0, len(volume)), np.uint32)
    for own, span in zip(placed, spans, strict=True):
        if own.columns is not None and own is widest:
            wide[span] = True
            wide_codes = (own.columns % (own.width + 1)).astype(np.uint32).take(own.codes)[None]
        elif own.columns is not None:
            # A banded number has many codes for each column.
            columns, places = np.unique(own.columns, return_inverse=True)
            codes = looked_up(places.astype(np.uint32), own.codes)
            coded.append(_Coded(codes, np.maximum(columns, 0)[:, None] + span.start, (columns[:, None] >= 0) * 1.0))
        else:
            numeric.append((own, span, len(dense_columns)))
            dense_columns += range(span.start, span.stop) if own.size > GROUP_SLOTS else ()

    def standardised(term: tuple[Placed, slice, int]) -> _Coded | None:
        own, span, first = term
        # Many distinct values are spread over the cells first, so that every later pass runs in order.
        is_dense, basis = own.size > GROUP_SLOTS, own.basis()
        if is_dense:
            into = dense[first : first + own.width]
            basis = np.ascontiguousarray(basis.T).take(own.codes, axis=1, out=into, mode="wrap").T
        else:
            basis = basis.copy()
        share = shares if is_dense else tally(own.codes, shares, own.size)
        centre[span] = share @ basis
        basis -= centre[span]
        spread = np.sqrt(np.einsum("i,ij,ij->j", share, basis, basis))
        varies = spread > 1e-13 * np.abs(centre[span])
        scale[span] = np.where(varies, spread, 1)
        basis *= varies / scale[span]
        return None if is_dense else _Coded(own.codes, np.broadcast_to(np.arange(width)[span], basis.shape), basis)

    coded += filter(None, progress.over_rows(standardised, numeric, len(volume)))
    intercept = _Coded(np.zeros(len(volume), np.uint8), np.zeros((1, 1), int), np.ones((1, 1)))
    slots, expansion = _grouped([*coded, intercept], width)
    return Design(spans, slots, expansion, dense, np.array(dense_columns, int), wide, wide_codes, centre, scale)


@dataclass(frozen=True)
class _Coded:
    """Each cell's code, and for each code the model columns it touches and its values there."""

    codes: Array
    columns: Array
    values: Array

    def crossed(self, other: "_Coded") -> "_Coded":
        mine, theirs = np.divmod(np.arange(len(self.values) * len(other.values)), len(other.values))
        return _Coded(
            self.codes.astype(np.uint32, copy=False) * np.uint32(len(other.values)) + other.codes.astype(np.uint32),
            np.hstack([self.columns[mine], other.columns[theirs]]),
            np.hstack([self.values[mine], other.values[theirs]]),
        )


def _grouped(coded: list[_Coded], width: int) -> tuple[Array, Any]:
    groups: list[_Coded] = []
    for part in sorted(coded, key=lambda part: -len(part.values)):
        for at, group in enumerate(groups):
            if len(group.values) * len(part.values) <= GROUP_SLOTS or len(part.values) == 1:
                groups[at] = group.crossed(part)
                break
        else:
            groups.append(part)
    starts = list(accumulate((len(group.values) for group in groups), initial=0))
    slots = np.empty((len(groups), len(groups[0].codes)), np.uint32)
    rows, columns, values = [], [], []
    for at, group in enumerate(groups):
        slots[at] = group.codes
        slots[at] += starts[at]
        used = np.nonzero(group.values)
        rows.append(used[0] + starts[at])
        columns.append(group.columns[used])
        values.append(group.values[used])
    places = (np.concatenate(rows), np.concatenate(columns))
    return slots, sparse.csr_array((np.concatenate(values), places), (starts[-1], width))
