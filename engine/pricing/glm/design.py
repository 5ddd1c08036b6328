"""Laying out a model's terms as a `Design`: which are held as slots, which stay dense, and which is kept apart."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from engine.core.arrays import Array, chunks, looked_up, smallest, tally
from engine.core.errors import InputError, listing
from engine.core.memory import require_memory
from engine.core.progress import THREADS, Progress
from engine.pricing.glm.matrix import DENSE_ENTRIES, Design
from engine.pricing.glm.parts import Part
from engine.pricing.glm.slots import MOST_SLOTS, Coded, slots_of
from engine.pricing.glm.terms import Placed

# A number with no more values than this is always held as slots.
FEW_VALUES = 160
NARROWEST_CODED = 4
LARGEST_TABLE = (1 << 24) - 1
WIDE_FROM = 300
MOST_COLUMNS = 4_000
# The solver's arrays for each cell, with a refit going on in every thread.
CELL_BYTES = 60 + 70 * THREADS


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
    factors: list[tuple[Placed, slice]] = []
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
            factors.append((term, span))

    coded = progress.in_parts(lambda factor: _coded_factor(*factor), factors, len(volume))
    centre = np.zeros(width)
    scale = np.ones(width)
    shares = volume / volume.sum()
    standardised = progress.over_rows(lambda curve: curve.standardise(shares, centre, scale), numeric, len(volume))
    coded.extend(curve for curve in standardised if curve is not None)
    intercept = Coded(codes=np.zeros(len(volume), np.uint8), columns=np.zeros((1, 1), int), values=np.ones((1, 1)))
    return Design(
        spans=spans,
        slots=slots_of([*coded, intercept], ~wide, progress),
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


def _coded_factor(term: Placed, span: slice) -> Coded:
    assert term.columns is not None
    # A banded number has many codes for each column.
    columns, places = np.unique(term.columns, return_inverse=True)
    return Coded(
        codes=looked_up(smallest(places, len(columns)), term.codes),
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
