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

from engine.arrays import Array
from engine.data.predictors import Predictor
from engine.errors import InputError
from engine.glm import kernels
from engine.glm.terms import Levels, Term

# Larger groups mean fewer passes over the cells, but cross-tabs that no longer fit in the cache.
GROUP_SLOTS = 160
MOST_COLUMNS = 8_000


@dataclass(frozen=True)
class Design:
    """Column 0 is the intercept. Numeric columns are centred and scaled, which `unscale` undoes."""

    terms: list[Term]
    spans: list[slice]
    slots: Array
    expansion: Any
    dense: Array
    dense_columns: Array
    centre: Array
    scale: Array

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _contraction(self) -> Any:
        return self.expansion.T.tocsr()

    def take(self, cells: Array) -> "Design":
        return replace(self, slots=self.slots.take(cells, axis=1), dense=self.dense.take(cells, axis=1))

    def times(self, beta: Array) -> Array:
        eta = kernels.look_up(self.slots, self.expansion @ beta)
        if len(self.dense):
            eta += beta[self.dense_columns] @ self.dense
        return eta

    def _margins(self, amounts: Array) -> Array:
        return kernels.margins(self.slots, amounts, self.expansion.shape[0])

    def transposed_times(self, amounts: Array) -> Array:
        sums: Array = self._contraction @ self._margins(amounts)
        if len(self.dense):
            sums[self.dense_columns] = self.dense @ amounts
        return sums

    def deviations(self, weight: Array) -> Array:
        """Each column's weighted standard deviation, exactly 0 where it is constant."""
        squares = self._contraction.power(2) @ self._margins(weight)
        squares[self.dense_columns] = self.dense**2 @ weight
        variance = squares / weight.sum() - (self.transposed_times(weight) / weight.sum()) ** 2
        return np.sqrt(np.where(variance > 1e-12 * squares / weight.sum(), variance, 0))

    def gram(self, weight: Array) -> Array:
        """X'WX."""
        table = kernels.cross_tabs(self.slots, weight, self.expansion.shape[0])
        np.fill_diagonal(table, self._margins(weight) / 2)
        half = self._contraction @ (self._contraction @ table).T
        gram: Array = half + half.T
        if len(self.dense):
            weighted = self.dense * weight
            cross = self._contraction @ np.array([self._margins(row) for row in weighted]).T
            cross[self.dense_columns] = self.dense @ weighted.T
            gram[:, self.dense_columns] = cross
            gram[self.dense_columns] = cross.T
        return gram

    def unscale(self, beta: Array) -> Array:
        """Coefficients, or the rows of a covariance, for the columns as the user knows them."""
        plain: Array = (beta.T / self.scale).T
        plain[0] -= self.centre @ plain
        return plain


def build_design(terms: list[Term], predictors: list[Predictor], volume: Array) -> Design:
    edges = list(accumulate((len(term.labels) for term in terms), initial=1))
    spans, width = [slice(*edges[at : at + 2]) for at in range(len(terms))], edges[-1]
    if width > MOST_COLUMNS:
        widest = max(terms, key=lambda term: len(term.labels))
        raise InputError(
            f"The model would have {width:,} coefficients, and the limit is {MOST_COLUMNS:,}. "
            f"'{widest.predictor}' has {len(widest.labels) + 1:,} levels: group them, or leave it out.",
            "predictors",
        )
    centre, scale = np.zeros(width), np.ones(width)
    coded: list[_Coded] = []
    dense, dense_columns = [np.empty((0, len(volume)))], list[int]()
    for term, predictor, span in zip(terms, predictors, spans, strict=True):
        if isinstance(term, Levels):
            columns = term.columns_of(predictor)[:, None]
            coded.append(_Coded(predictor.codes, np.maximum(columns, 0) + span.start, (columns >= 0) * 1.0))
            continue
        basis, share = term.basis(predictor), predictor.totals(volume) / volume.sum()
        centre[span] = share @ basis
        spread = np.sqrt(share @ (basis - centre[span]) ** 2)
        varies = spread > 1e-13 * np.abs(centre[span])
        scale[span] = np.where(varies, spread, 1)
        basis = (basis - centre[span]) / scale[span] * varies
        if predictor.size > GROUP_SLOTS:
            dense.append(basis.T.take(predictor.codes, axis=1))
            dense_columns += range(span.start, span.stop)
        else:
            coded.append(_Coded(predictor.codes, np.broadcast_to(np.arange(width)[span], basis.shape), basis))
    intercept = _Coded(np.zeros(len(volume), np.uint8), np.zeros((1, 1), int), np.ones((1, 1)))
    slots, expansion = _grouped([*coded, intercept], width)
    return Design(terms, spans, slots, expansion, np.concatenate(dense), np.array(dense_columns, int), centre, scale)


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
