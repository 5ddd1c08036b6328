"""Tables of one factor that are cut in different ways, laid on the coarsest cells that hold them all."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR, Context

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import MISSING, Predictor, band_labels
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Predictors
from engine.pricing.tariff.rating import Axis, RatingTable


def banded_axis(name: str, edges: Iterable[float], has_missing: bool, labels: Sequence[str] = ()) -> Axis:
    """Bands that begin at these edges. `labels` take the place of the usual ones."""
    ordered = tuple(sorted(set(edges)))
    usual = band_labels(np.array(ordered))
    levels = list(labels or usual)
    groups: dict[str, tuple[str, ...]] = {
        label: (band,) for label, band in zip(levels, usual, strict=True) if label != band
    }
    if has_missing:
        levels.append(MISSING)
    return Axis(coding=Coding(predictor=name, edges=ordered, groups=groups), levels=levels)


def known_values(predictor: Predictor) -> Array:
    """A number's distinct values, in order and without the missing one."""
    assert predictor.values is not None
    return np.asarray(predictor.values[~np.isnan(predictor.values)])


def common_axis(axes: Sequence[Axis], predictor: Predictor, more_edges: Iterable[float] = ()) -> Axis:
    """Every level that any of the axes lists, or for a number every edge."""
    if predictor.values is None:
        levels = dict.fromkeys(level for axis in axes for level in axis.levels)
        new_level_last = sorted(levels, key=lambda level: level == NEW_LEVEL)
        return Axis(coding=Coding(predictor=predictor.name), levels=new_level_last)
    values = known_values(predictor)
    edges = set(more_edges)
    for axis in axes:
        edges.update(values[1:].tolist() if axis.coding.edges is None else axis.coding.edges)
    edges = set(map(_as_labelled, edges))
    has_missing = any(MISSING in axis.levels for axis in axes)
    return banded_axis(predictor.name, edges, has_missing, _readable_labels(sorted(edges), values))


def _as_labelled(edge: float) -> float:
    """Cut to the ten digits of a label, downwards, so that a tariff read back from its labels is the same."""
    return float(Context(prec=10, rounding=ROUND_FLOOR).create_decimal(repr(float(edge))))


def _readable_labels(edges: list[float], values: Array) -> list[str]:
    """A band of whole numbers that holds only 3 is called 3, and not 3 to < 4."""
    labels = band_labels(np.array(edges))
    if len(values) and (values == np.round(values)).all():
        # The lowest band stays open, for next year's younger driver, unless it is that of zero.
        lowest = 0.0 if values[0] == 0 else -np.inf
        for band, (start, below) in enumerate(zip([lowest, *edges], edges, strict=False)):
            if start.is_integer() and below == start + 1:
                labels[band] = f"{start:.10g}"
    return labels


def _stand_ins(axis: Axis, predictor: Predictor) -> Predictor:
    """One level or value from each of an axis's levels: in a band, the lowest that the book has."""
    codes = np.arange(len(axis.levels))
    if axis.coding.edges is None:
        return Predictor(axis.name, codes, tuple(axis.levels))
    starts = np.array([-np.inf, *axis.coding.edges])
    belows = np.array([*axis.coding.edges, np.inf])
    values = np.append(known_values(predictor), np.inf)
    lowest = values[np.searchsorted(values, starts)]
    stand_ins = np.append(np.where(lowest < belows, lowest, starts), np.nan)
    return Predictor(axis.name, codes, values=stand_ins[: len(codes)])


def restated(table: RatingTable, axes: Sequence[Axis], predictors: Predictors) -> Array:
    """A table's relativity in each cell of some finer axes, or NaN where it has none."""
    cells = {}
    for axis, levels in zip(axes, np.indices([len(axis.levels) for axis in axes]), strict=True):
        cells[axis.name] = _stand_ins(axis, predictors[axis.name]).take(levels.ravel())
    return table.looked_up(cells)


def factors_of(table: RatingTable) -> frozenset[str]:
    """What a table is known by, whichever way round its sides are."""
    return frozenset(axis.name for axis in table.axes)


def common_axes(tables: Sequence[RatingTable], predictors: Predictors) -> list[Axis]:
    """For tables of the same factors, in the order of the first."""
    axes = [axis for table in tables for axis in table.axes]
    names = [axis.name for axis in tables[0].axes]
    return [common_axis([axis for axis in axes if axis.name == name], predictors[name]) for name in names]


def averaged(sets: Sequence[Sequence[RatingTable]], shares: Array, predictors: Predictors) -> list[RatingTable]:
    """The geometric mean of several sets of tables, weighted by shares that add up to 1. An absent table is flat."""
    by_factors: dict[frozenset[str], list[tuple[RatingTable, float]]] = {}
    for tables, share in zip(sets, shares.tolist(), strict=True):
        for table in tables:
            by_factors.setdefault(factors_of(table), []).append((table, share))
    means = []
    for members in by_factors.values():
        axes = common_axes([table for table, _ in members], predictors)
        logs = [share * np.log(restated(table, axes, predictors)) for table, share in members]
        means.append(RatingTable(axes=axes, relativities=np.exp(np.nansum(logs, axis=0))))
    return means
