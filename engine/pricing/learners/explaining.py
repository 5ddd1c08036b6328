"""What any model has learned, found by asking it the rates of rows that are mixtures of real ones."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor

MOST_LEVELS = 40
MOST_VALUES = 25
ORDERINGS = 400
# A model's prediction for some rows, after some of their predictors are given other codes.
Predict = Callable[[Portfolio, dict[str, Array]], Array]


@dataclass(frozen=True)
class Effect:
    """A predictor's effect on the rate, at some of its codes."""

    predictor: Predictor
    codes: Array
    partial_dependence: Array
    # Only a number has these.
    accumulated_local: Array | None


@dataclass(frozen=True)
class PairStrength:
    """What two predictors do together, beyond their separate effects."""

    pair: tuple[str, str]
    size: float
    friedman_h: float


@dataclass(frozen=True)
class Breakdown:
    """One row's rate = the average rate + each predictor's part."""

    average: float
    parts: Array
    rate: float


def effect_of(predict: Predict, predictor: Predictor, volume: Array, background: Portfolio) -> Effect:
    """Partial dependence (Friedman, 2001): the background's mean rate, with all its rows set to each value."""
    codes = _codes_to_try(predictor, volume)
    rows = len(background)
    repeated = background.at(np.tile(np.arange(rows), len(codes)))
    rates = predict(repeated, {predictor.name: np.repeat(codes, rows)}).reshape(len(codes), rows)
    local = None
    if predictor.values is not None and len(codes) > 1:
        intervals = np.clip(np.searchsorted(codes, background.by_name[predictor.name].codes), 1, len(codes) - 1)
        local = _accumulated_local(rates, intervals, predict(background, {}).mean())
    return Effect(predictor=predictor, codes=codes, partial_dependence=rates.mean(axis=1), accumulated_local=local)


def _codes_to_try(predictor: Predictor, volume: Array) -> Array:
    """The largest levels, or values at even steps of the volume."""
    volumes = predictor.totals(volume)
    if predictor.values is None:
        count = min(np.count_nonzero(volumes), MOST_LEVELS)
        return np.sort(np.argsort(-volumes, kind="stable")[:count])
    if np.isnan(predictor.values).all():
        return np.zeros(1, int)
    known = np.flatnonzero((volumes > 0) & ~np.isnan(predictor.values))
    if len(known) <= MOST_VALUES:
        return known
    shares = np.cumsum(volumes[known]) / volumes[known].sum()
    return np.unique(known[np.searchsorted(shares, np.linspace(0.002, 0.998, MOST_VALUES))])


def _accumulated_local(rates: Array, intervals: Array, mean_rate: float) -> Array:
    """Apley and Zhu (2020): the running total of the mean rise across each interval, centred on the mean rate.

    A rise is averaged only over the rows that really lie in its interval, so correlated predictors are not torn apart.
    """
    rows = np.arange(len(intervals))
    rises = rates[intervals, rows] - rates[intervals - 1, rows]
    counts = np.bincount(intervals, minlength=len(rates))
    accumulated = np.cumsum(np.bincount(intervals, rises, len(rates)) / np.maximum(counts, 1))
    midpoints = (accumulated + np.roll(accumulated, 1)) / 2
    return np.asarray(accumulated + (mean_rate - np.average(midpoints, weights=counts)))


def pair_strengths(predict: Predict, names: list[str], rows: Portfolio, progress: Progress) -> list[PairStrength]:
    """Friedman and Popescu (2008), strongest first. With F the centred partial dependence, at each of the rows:

    size = sd(F_ab - F_a - F_b)
    H    = size / sd(F_ab)
    """
    count = len(rows)
    crossed = rows.at(np.tile(np.arange(count), count))

    def dependence(*among: str) -> Array:
        changed = {name: np.repeat(rows.by_name[name].codes, count) for name in among}
        means = predict(crossed, changed).reshape(count, count).mean(axis=1)
        return np.asarray(means - means.mean())

    alone = {name: dependence(name) for name in names}
    pairs = list(combinations(names, 2))
    together = progress.in_turn(lambda pair: dependence(*pair), pairs, "Pair")
    strengths = []
    for (first, second), joint in zip(pairs, together, strict=True):
        size = np.std(joint - alone[first] - alone[second]).round(10)
        strengths.append(PairStrength(pair=(first, second), size=size, friedman_h=size / max(joint.std(), 1e-9)))
    return sorted(strengths, key=lambda strength: -strength.size)


def breakdown_of(predict: Predict, row: Portfolio, background: Portfolio, random: np.random.Generator) -> Breakdown:
    """Shapley values by sampling (Strumbelj and Kononenko, 2014).

    Starting from other rows, the predictors take this row's values one by one, in random orders. A predictor's part is
    the mean change in the rate at its turn.
    """
    predictors = len(row.predictors)
    stages = predictors + 1
    turns = np.array([random.permutation(predictors) for _ in range(ORDERINGS)])
    starts = background.at(np.repeat(np.arange(ORDERINGS), stages))
    has_switched = (turns[:, None, :] < np.arange(stages)[:, None]).reshape(-1, predictors)
    changed = {}
    for predictor, start, switched in zip(row.predictors, starts.predictors, has_switched.T, strict=True):
        changed[predictor.name] = np.where(switched, predictor.codes[0], start.codes)
    rates = predict(starts, changed).reshape(ORDERINGS, stages)
    parts = np.take_along_axis(np.diff(rates, axis=1), turns, axis=1).mean(axis=0)
    return Breakdown(average=rates[:, 0].mean(), parts=parts, rate=rates[0, -1])
