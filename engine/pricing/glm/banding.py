"""Cutting a number into bands at round edges, closest together where there is most exposure."""

from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import Predictor

# The outer bands are open, and each holds at least this share of the exposure.
TAIL_SHARE = 0.0005
# A value that holds this share, such as a nil excess or a new car, gets a band to itself.
HEAP_SHARE = 0.05
# No gap counts for more than this many ordinary ones, so that a stray 99999 does not squeeze the rest.
WIDEST_GAP = 5
ROUND_UNITS = (5, 2, 1)


def gaps(values: Array, volumes: Array) -> Array:
    """How far apart neighbouring values count as being. The gaps add up to 1.

    Each is the geometric mean of their difference and of the exposure between them. So a skewed number is pulled in
    much as by a log, and distances shrink to nothing where exposure runs out.
    """
    between = (volumes[1:] + volumes[:-1]) / 2
    raw = np.sqrt(np.diff(values) * between)
    capped = np.minimum(raw, WIDEST_GAP * np.quantile(raw, 0.75))
    return np.asarray(capped / capped.sum())


def roundest(low: float, high: float) -> float:
    """The roundest number above `low` and up to `high`: a multiple of the largest unit of 1, 2 or 5 times 10^n."""
    exponent = int(np.floor(np.log10(max(abs(low), abs(high)))))
    for power in range(exponent, exponent - 9, -1):
        for digit in ROUND_UNITS:
            unit = digit * 10.0**power
            # Through text, so that three tenths is 0.3 exactly as a file has it.
            nearest = float(f"{np.floor((low + high) / 2 / unit + 0.5) * unit:.10g}") + 0.0
            if low < nearest <= high:
                return nearest
    return float(high)


def round_edges(predictor: Predictor, volume: Array, most: int) -> tuple[float, ...]:
    """Where each band after the first begins, for about `most` bands, or for each of up to twice as many values."""
    assert predictor.values is not None
    volumes = predictor.totals(volume)
    seen = (volumes > 0) & ~np.isnan(predictor.values)
    values = predictor.values[seen]
    shares = volumes[seen] / (volumes[seen].sum() or 1)
    if len(values) < 2:
        return ()
    cumulative = np.cumsum(shares)
    first = int(np.searchsorted(cumulative, TAIL_SHARE))
    last = int(np.searchsorted(cumulative, 1 - TAIL_SHARE))

    def just_below(at: int) -> float:
        return roundest(values[at] - (values[at] - values[at - 1]) / 10, values[at])

    if last - first < 2 * most:
        return tuple(just_below(at) for at in range(first + 1, last + 1))

    inner = slice(first, last + 1)
    positions = np.append(0, np.cumsum(gaps(values[inner], shares[inner])))
    # Each edge may lie anywhere in its own stretch of the scale.
    stretches = np.interp(np.linspace(0, 1, most), positions, values[inner])
    edges = {roundest(low, high) for low, high in pairwise(stretches) if high > low}
    if (values == np.round(values)).all():
        edges = {float(np.ceil(edge)) for edge in edges}
    for heap in np.flatnonzero(shares >= HEAP_SHARE).tolist():
        edges.update(just_below(at) for at in (heap, heap + 1) if 0 < at < len(values))
    ordered = np.array(sorted(edges))
    _, opens_a_band = np.unique(np.searchsorted(values, ordered), return_index=True)
    return tuple(edge for edge in ordered[opens_a_band].tolist() if edge > values[0])
