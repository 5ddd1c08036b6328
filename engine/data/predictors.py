"""A predictor as small integer codes, which is the form that every model works from."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.core.arrays import Array, borrowed, looked_up, rows_of, smallest, tally
from engine.reading.sheet import number_label

MISSING = "(missing)"
SAMPLE_ROWS = 20_000
# With this share of a sample distinct, sorting beats hashing.
MOSTLY_DISTINCT = 0.9


@dataclass(frozen=True)
class Predictor:
    """`codes` point into `levels` for categories, or into sorted `values` (NaN last) for numbers."""

    name: str
    codes: Array
    levels: tuple[str, ...] = ()
    values: Array | None = None

    @property
    def size(self) -> int:
        """How many levels or distinct values it has."""
        return len(self.levels if self.values is None else self.values)

    def take(self, rows: Array | slice) -> "Predictor":
        return replace(self, codes=rows_of(self.codes, rows))

    def totals(self, amounts: Array | None = None) -> Array:
        """The sum of `amounts` for each code, or else the number of rows."""
        return tally(self.codes, amounts, self.size)


def numbers(name: str, values: Array) -> Predictor:
    """Numbers or dates as codes into their sorted distinct values."""
    if values.dtype in (np.int8, np.int16):
        return _small_integers(name, values)
    sample = values[:: len(values) // SAMPLE_ROWS + 1]
    if len(pd.unique(sample)) > MOSTLY_DISTINCT * len(sample):
        distinct, codes = _ranked(values)
        codes = smallest(codes, len(distinct))
    else:
        codes, unsorted = pd.factorize(values, use_na_sentinel=False)
        order = np.argsort(unsorted)
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        codes = looked_up(smallest(ranks, len(order)), codes)
        distinct = np.asarray(unsorted)[order]
    if distinct.dtype.kind == "i":
        distinct = distinct.astype(float)
    return Predictor(name, codes, values=distinct)


def _ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each row's place among them.

    Sorting numbers is three times as fast as finding their order. So each number's last bits make way for its row.
    """
    if values.dtype != np.float64 or np.isnan(values).any():
        return np.unique(values, return_inverse=True)
    row_bits = (1 << len(values).bit_length()) - 1
    # Read as integers, floats are in order once the negative ones are turned round.
    order = values.view(np.int64) >> 63
    order &= np.iinfo(np.int64).max
    order ^= values.view(np.int64)
    order &= ~row_bits
    order |= np.arange(len(values))
    order.sort()
    order &= row_bits
    rising = values.take(order)
    if (rising[1:] < rising[:-1]).any():
        # Some differ only in those last bits. A stable sort is quick on what is nearly in order.
        order = order.take(np.argsort(rising, kind="stable"))
        rising = values.take(order)
    is_first = np.append(True, rising[1:] != rising[:-1])
    places = np.empty(len(values), np.int32)
    places[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return rising.compress(is_first), places


def _small_integers(name: str, values: Array) -> Predictor:
    """Every possible value has a slot, so the rows are neither hashed nor sorted."""
    slots = values.view(f"u{values.itemsize}")
    slot_count = 256**values.itemsize
    used_slots = np.flatnonzero(tally(slots, None, slot_count)).astype(slots.dtype)
    distinct = np.sort(used_slots.view(values.dtype))
    ranks = np.zeros(slot_count, int)
    ranks[distinct.view(slots.dtype)] = np.arange(len(distinct))
    return Predictor(name, looked_up(smallest(ranks, len(distinct)), slots), values=distinct.astype(float))


def categories(name: str, column: pd.Series) -> Predictor:
    """Any column as levels. Blanks are a level too."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        levels = tuple(column.cat.categories.tolist())
        if codes.min(initial=0) < 0:
            if MISSING not in levels:
                levels = (*levels, MISSING)
            codes = np.where(codes < 0, levels.index(MISSING), codes.astype(np.int32))
        elif codes.dtype == np.int8:
            codes = borrowed(codes).view(np.uint8)
        elif codes.dtype == np.int16:
            codes = borrowed(codes).view(np.uint16)
        return Predictor(name, smallest(codes, len(levels)), levels)
    coded = numbers(name, column.to_numpy())
    assert coded.values is not None
    label = number_label if coded.values.dtype.kind == "f" else _date_label
    return Predictor(name, coded.codes, tuple(MISSING if np.isnan(value) else label(value) for value in coded.values))


def _date_label(value: object) -> str:
    return str(value)[: len("2026-12-31")]


def of_column(name: str, column: pd.Series, as_categories: bool) -> Predictor:
    """Text as levels, and numbers and dates as values unless they are to be categories."""
    if as_categories or isinstance(column.dtype, pd.CategoricalDtype):
        return categories(name, column)
    values = column.to_numpy()
    if values.dtype.kind == "M":
        # A date enters a model as a year with a fraction.
        values = 1970 + (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.25
    return numbers(name, values)


def banded(predictor: Predictor, weight: Array, most: int = 20, cuts: tuple[float, ...] = ()) -> Predictor:
    """Numbers as levels for a chart: each value if few, else ranges of about equal weight."""
    if predictor.values is None:
        return predictor
    known = predictor.values[~np.isnan(predictor.values)]
    bands = np.arange(len(known))
    if len(known) > most:
        bands = _equal_bands(predictor.totals(weight)[: len(known)], most)
    bands = np.unique(bands + np.searchsorted(cuts, known, "right"), return_inverse=True)[1]
    firsts = np.flatnonzero(np.diff(bands, prepend=-1))
    lasts = np.append(firsts[1:], len(known))[: len(firsts)] - 1
    levels = [
        _short(lowest) if lowest == highest else f"{_short(lowest)} to {_short(highest)}"
        for lowest, highest in zip(known[firsts].tolist(), known[lasts].tolist(), strict=True)
    ]
    if len(known) < predictor.size:
        bands = np.append(bands, len(levels))
        levels.append(MISSING)
    return Predictor(predictor.name, looked_up(smallest(bands, len(levels)), predictor.codes), tuple(levels))


def _short(value: float) -> str:
    if abs(value) >= 10_000:
        return f"{value:,.0f}"
    if abs(value) >= 1000:
        return f"{value:.6g}"
    return f"{value:.4g}"


def largest_levels(predictor: Predictor, weight: Array, most: int) -> Predictor:
    """Only the levels that have rows, with any beyond the `most` heaviest put together."""
    present = np.flatnonzero(predictor.totals())
    heaviest_first = present[np.argsort(-predictor.totals(weight)[present], kind="stable")]
    kept = np.sort(heaviest_first[:most])
    levels = [predictor.levels[code] for code in kept]
    if len(present) > most:
        levels.append(f"{len(present) - most:,} others")
    positions = np.full(predictor.size, len(kept))
    positions[kept] = np.arange(len(kept))
    return Predictor(predictor.name, looked_up(smallest(positions, len(levels) + 1), predictor.codes), tuple(levels))


def _equal_bands(weights: Array, most: int) -> Array:
    """Each value's band, by where the middle of its weight lies in the cumulative total."""
    middles = (np.cumsum(weights) - weights / 2) / max(weights.sum(), 1e-300)
    return np.unique(np.minimum((middles * most).astype(int), most - 1), return_inverse=True)[1]


def equal_edges(predictor: Predictor, weight: Array, most: int) -> Array:
    """Where each band after the first begins, for bands of about equal weight."""
    assert predictor.values is not None
    weights = predictor.totals(weight)
    seen = (weights > 0) & ~np.isnan(predictor.values)
    opens_band = np.diff(_equal_bands(weights[seen], most)) > 0
    return np.asarray(predictor.values[seen][1:][opens_band])


def band_labels(edges: Array) -> list[str]:
    """One label more than there are edges. Each band includes its lower edge."""
    cuts = [f"{edge:.10g}" for edge in edges]
    if not cuts:
        return ["All"]
    between = [f"{low} to < {high}" for low, high in pairwise(cuts)]
    return [f"< {cuts[0]}", *between, f"{cuts[-1]}+"]


def band_starts(predictor: Predictor, bands: Predictor) -> Array:
    """The lowest value in each of a number's bands."""
    assert predictor.values is not None
    starts = np.full(bands.size, np.nan)
    np.fmin.at(starts, bands.codes, predictor.values[predictor.codes])
    return starts
