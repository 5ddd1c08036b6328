"""One set of prices against another: who pays more or less, and which follows the claims."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.predictors import Predictor, band_labels, banded, numbers

# In per cent.
CHANGE_EDGES = np.array([-50, -30, -20, -10, -5, 0, 5, 10, 20, 30, 50.0])
EDGE_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
MOST_BANDS = 16
# The share of rows that each open end of a histogram may hold.
BEYOND_EDGES = 0.02
LIFT_BANDS = 10


@dataclass(frozen=True)
class Dislocation:
    """Rows that have both a new price and an old one."""

    new: Array
    old: Array
    losses: Array
    volume: Array

    @property
    def percent_change(self) -> Array:
        """100 * (new / old - 1)."""
        return np.asarray(100 * (self.new / self.old - 1))

    def change_bands(self) -> Predictor:
        """The rows, banded by their change in premium."""
        return change_bands(self.new, self.old, CHANGE_EDGES)


def fitting_edges(*changes: Array) -> Array:
    """Even edges in per cent, at the finest round step that spans all but the extremes of each set of changes."""
    if not len(changes[0]):
        return CHANGE_EDGES
    ends = 100 * np.array([np.quantile(change, [BEYOND_EDGES, 1 - BEYOND_EDGES]) for change in changes])
    for step in EDGE_STEPS:
        first = math.floor(ends.min() / step)
        last = math.floor(ends.max() / step) + 1
        if last - first <= MOST_BANDS:
            break
    return np.round(step * np.arange(first, min(last, first + MOST_BANDS) + 1.0), 1)


def change_bands(new: Array, old: Array, edges: Array) -> Predictor:
    """Rows banded by 100 * (new / old - 1)."""
    labels = []
    for label in band_labels(edges):
        if label.endswith("+"):
            labels.append(label.replace("+", "%+"))
        else:
            labels.append(label.replace(" to <", "% to") + "%")
    bands = np.searchsorted(edges, 100 * (new / old - 1), "right")
    return Predictor("Change in premium", bands, tuple(labels))


@dataclass(frozen=True)
class DoubleLift:
    """By band of first / second, each series' rate over its own average rate."""

    bands: tuple[str, ...]
    volumes: Array
    first: Array
    second: Array
    actual: Array


def double_lift_of(first: Array, second: Array, actual: Array, volume: Array) -> DoubleLift:
    """The double lift chart of Goldburd, Khare, Tevet and Guller, Generalized Linear Models for Insurance Rating.

    Rows are sorted by the ratio of two predictions, and cut into bands of equal volume. For each series:

    lift = (total in the band / volume in the band) / (total / volume)
    """
    # Single precision keeps together the ratios that differ only by rounding.
    disagreement = (first / second).astype(np.float32).astype(float)
    bands = banded(numbers("", disagreement), volume, LIFT_BANDS)
    volumes = bands.totals(volume)

    def lift(amounts: Array) -> Array:
        return ratio(bands.totals(amounts), volumes * amounts.sum() / volume.sum())

    return DoubleLift(bands=bands.levels, volumes=volumes, first=lift(first), second=lift(second), actual=lift(actual))
