"""The columns of predictors with few values, held as codes.

Such predictors are gathered into groups, and each combination of a group's levels is a slot. With Z the indicators of
each cell's slots, and E the expansion of each slot to the model's columns, X = Z E. So X beta is a look-up, X'a comes
from one-way totals and X'WX from two-way ones (Li and Wood 2020, Faster model matrix crossproducts for large
generalized linear models with discretized covariates, Statistics and Computing 30).
"""

from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import kernels

# Larger groups mean fewer passes over the cells, but two-way tables that no longer fit in the cache.
MOST_SLOTS = 256


@dataclass(frozen=True)
class Coded:
    """Each cell's code, and for each code the model columns it touches and its values there."""

    codes: Array
    columns: Array
    values: Array

    def crossed(self, other: "Coded") -> "Coded":
        """With a code for each pair of this one's codes and the other's."""
        other_size = len(other.values)
        first, second = np.divmod(np.arange(len(self.values) * other_size), other_size)
        codes = self.codes.astype(np.uint16)
        codes *= other_size
        np.add(codes, other.codes, out=codes, casting="unsafe")
        return Coded(
            codes=codes,
            columns=np.hstack([self.columns[first], other.columns[second]]),
            values=np.hstack([self.values[first], other.values[second]]),
        )


@dataclass(frozen=True)
class _Group:
    """A group's block of E, in two forms."""

    # For each slot, the columns that it touches and its values there.
    slot_columns: Array
    slot_values: Array
    # All the columns that the group touches, and their rows of E' as a sparse matrix.
    columns: Array
    contraction: Any


@dataclass(frozen=True)
class Slots:
    """X = Z E, over the `narrow` columns: all but those of a factor with very many levels."""

    # A row for each group: each cell's slot within it.
    codes: Array
    # Where each group's slots start among all, and last their number.
    starts: Array
    # E and E', as sparse matrices.
    expansion: Any
    contraction: Any
    groups: list[_Group]

    @property
    def count(self) -> int:
        """The number of slots in all groups."""
        return int(self.starts[-1])

    def take(self, cells: Array) -> "Slots":
        """The slots of some of the cells."""
        return replace(self, codes=self.codes.take(cells, axis=1))

    def look_up(self, effects: Array, cells: slice) -> Array:
        """Z effects, for a stretch of the cells."""
        return kernels.look_up(self.codes, self.starts, effects, cells.start, cells.stop)

    def margins(self, amounts: Array, cells: slice) -> Array:
        """Z'a, where `amounts` are those of a stretch of the cells."""
        return kernels.margins(self.codes, self.starts, amounts, cells.start)

    def gram(self, weight: Array, progress: Progress) -> Array:
        """E' (Z'WZ) E. Only the blocks of Z'WZ on and above its diagonal are tabulated."""
        upper = np.zeros(self.contraction.shape)

        def tabulate(at: int) -> None:
            group = self.groups[at]
            start, stop = self.starts[at : at + 2]
            table = kernels.cross_tabs(self.codes, self.starts, weight, at)
            if table.size:
                upper[group.columns, stop:] = group.contraction @ table
                margins = table[:, : self.starts[at + 2] - stop].sum(axis=1)
            else:
                margins = kernels.tallied(self.codes[at], weight, stop - start)
            # The result is added to its transpose, so a slot with itself has half its weight.
            slots = np.arange(start, stop)[:, None]
            np.add.at(upper, (group.slot_columns, slots), group.slot_values * margins[:, None] / 2)

        progress.in_parts(tabulate, range(len(self.groups)), len(weight))
        half = self.contraction @ upper.T
        return np.asarray(half + half.T)

    def by_level(self, levels: Array, level_count: int, weight: Array, progress: Progress) -> Array:
        """The weighted sum of each column within each of another factor's `levels`."""
        sums = np.zeros((level_count, self.expansion.shape[1]))
        for codes, group in zip(self.codes, self.groups, strict=True):
            progress.check()
            kernels.add_by_level(sums, levels, codes, weight, group.slot_columns, group.slot_values)
        return sums


def _grouped(coded: list[Coded]) -> list[list[Coded]]:
    """Largest first, each joins the first group that has room for it."""
    # A two-way table with more entries than there are cells would cost more than it saves.
    room = min(np.sqrt(len(coded[0].codes) / 2), MOST_SLOTS)
    groups: list[list[Coded]] = []
    for part in sorted(coded, key=lambda part: -len(part.values)):
        for group in groups:
            if prod(len(member.values) for member in (*group, part)) <= room or len(part.values) == 1:
                group.append(part)
                break
        else:
            groups.append([part])
    return groups


def _group_of(coded: Coded, narrow: Array) -> _Group:
    # A term with no columns has only zeros, at a column that may not exist.
    slot_columns = (np.cumsum(narrow) - 1).take(coded.columns, mode="clip").astype(np.uint32)
    slots, terms = np.nonzero(coded.values)
    columns, places = np.unique(slot_columns[slots, terms], return_inverse=True)
    return _Group(
        slot_columns=slot_columns,
        slot_values=np.ascontiguousarray(coded.values),
        columns=columns,
        contraction=sparse.csr_array((coded.values[slots, terms], (places, slots)), (len(columns), len(coded.values))),
    )


def slots_of(coded: list[Coded], narrow: Array, progress: Progress) -> Slots:
    """Gather some coded terms into groups. `narrow` flags the model's columns that are not the wide factor's."""
    cells = len(coded[0].codes)
    crossed = progress.in_parts(lambda members: reduce(Coded.crossed, members), _grouped(coded), cells)
    # A two-way table is contracted by its earlier group, which is quickest if that has the fewer values.
    crossed.sort(key=lambda group: group.values.size)
    groups = [_group_of(group, narrow) for group in crossed]
    starts = np.cumsum([0, *(len(group.values) for group in crossed)])
    codes = np.empty((len(crossed), cells), np.uint16)
    slots = []
    columns = []
    values = []
    for at, group in enumerate(groups):
        codes[at] = crossed[at].codes
        used = np.nonzero(group.slot_values)
        slots.append(used[0] + starts[at])
        columns.append(group.slot_columns[used])
        values.append(group.slot_values[used])
    places = (np.concatenate(slots), np.concatenate(columns))
    expansion = sparse.csr_array((np.concatenate(values), places), (starts[-1], int(narrow.sum())))
    return Slots(codes=codes, starts=starts, expansion=expansion, contraction=expansion.T.tocsr(), groups=groups)
