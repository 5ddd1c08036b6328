"""Figures that describe data before any model: rates by level, histograms, and association between factors."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.core.arrays import Array, ratio, tally
from engine.data.predictors import Predictor

HISTOGRAM_BINS = 30


def rates_by_level(codes: Array, levels: int, top: Array, bottom: Array) -> Array:
    """Ratios of sums, over the rows where both are known."""
    if np.isnan(top.sum() + bottom.sum()):
        known = ~np.isnan(top + bottom)
        codes = codes[known]
        top = top[known]
        bottom = bottom[known]
    return ratio(tally(codes, top, levels), tally(codes, bottom, levels))


def mean_square_between(rates: Array, volumes: Array) -> float:
    """Sum of volume * (rate - overall rate)^2 / (levels - 1). Chance alone gives every factor about the same."""
    known = np.isfinite(rates) & (volumes > 0)
    if known.sum() < 2:
        return 0.0
    overall = np.average(rates[known], weights=volumes[known])
    return float(volumes[known] @ (rates[known] - overall) ** 2 / (known.sum() - 1))


@dataclass(frozen=True)
class Histogram:
    """The rows at each value or, where it is banded, from each value up to the next."""

    values: Array
    counts: Array
    is_banded: bool


def histogram_of(values: Array) -> Histogram:
    """Each known value if there are few, or else bands of a round width."""
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= HISTOGRAM_BINS:
        return Histogram(values=distinct, counts=counts, is_banded=False)
    # A long tail would squeeze everything else into one bar, so the last bar is open.
    top = max(np.quantile(known[known != 0], 0.99), distinct[HISTOGRAM_BINS])
    least_width = (top - distinct[0]) / HISTOGRAM_BINS
    power_of_ten = 10 ** np.floor(np.log10(least_width))
    width = next(power_of_ten * step for step in (1, 2, 5, 10) if power_of_ten * step >= least_width)
    first_band = np.floor(distinct[0] / width)
    bands = np.floor(np.minimum(known, top) / width + 1e-9) - first_band
    counts = np.bincount(bands.astype(int))
    return Histogram(values=(first_band + np.arange(len(counts))) * width, counts=counts, is_banded=True)


def cramers_v(first: Predictor, second: Predictor, weight: Array) -> float:
    """Cramér (1946). For a table of weights with r rows and c columns that are not empty:

    phi^2 = sum of cell^2 / (row total * column total) - 1
    V     = sqrt(phi^2 / (min(r, c) - 1))
    """
    cells = first.codes.astype(np.int32) * second.size + second.codes
    table = tally(cells, weight, first.size * second.size).reshape(first.size, -1)
    row_totals = table.sum(axis=1)
    column_totals = table.sum(axis=0)
    freedom = min(np.count_nonzero(row_totals), np.count_nonzero(column_totals)) - 1
    if freedom <= 0:
        return np.nan
    phi_squared = np.nansum(ratio(table**2, np.outer(row_totals, column_totals))) - 1
    return float(np.sqrt(max(phi_squared, 0) / freedom))


def associated_groups(factors: list[Predictor], weight: Array, least_v: float) -> list[list[str]]:
    """The factors' names, in groups that are linked by a chain of associations this strong."""
    group_of: dict[str, tuple[str, ...]] = {factor.name: (factor.name,) for factor in factors}
    for first, second in combinations(factors, 2):
        if group_of[first.name] != group_of[second.name] and cramers_v(first, second, weight) >= least_v:
            merged = group_of[first.name] + group_of[second.name]
            group_of |= dict.fromkeys(merged, merged)
    return [list(group) for group in dict.fromkeys(group_of.values())]
