"""Rating tables: a base rate times one relativity from each table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import Block
from engine.data.predictors import Predictor, equal_edges
from engine.pricing.glm.scoring import LinearScorer, Scorer
from engine.pricing.glm.terms import Coding, Curve, Interaction, Levels, Predictors, Surface

# A curve is tabulated at each value if it has no more than this, and otherwise in this many bands.
CURVE_BANDS = 120
TWO_WAY_CURVE_BANDS = 15
MOST_CELLS = 60_000
# The relativities that were given to a model, by predictor and level.
FixedLevels = Mapping[str, Mapping[str, float]]


class Axis(Block):
    coding: Coding
    levels: list[str]

    def positions(self, predictors: Predictors) -> Array:
        """Each row's level, or -1 for one that the table lacks."""
        predictor, position = predictors[self.coding.predictor], {level: at for at, level in enumerate(self.levels)}
        codes, names = self.coding.by_code(predictor)
        return np.asarray(np.array([position.get(name, -1) for name in names])[codes][predictor.codes])

    def bounds(self) -> list[tuple[float | None, float | None]]:
        """Each band's lower and upper edge. The band of missing values holds no number."""
        edges = self.coding.edges or ()
        return [*zip((None, *edges), (*edges, None), strict=True), (0.0, 0.0)][: len(self.levels)]


class RatingTable(Block):
    """Its cells run through every combination of its axes' levels."""

    axes: list[Axis]
    relativities: StoredArray

    @property
    def name(self) -> str:
        return " by ".join(axis.coding.predictor for axis in self.axes)

    @property
    def cells(self) -> list[tuple[str, ...]]:
        return list(product(*(axis.levels for axis in self.axes)))

    def positions(self, predictors: Predictors) -> Array:
        shape = [len(axis.levels) for axis in self.axes]
        return np.asarray(np.ravel_multi_index([axis.positions(predictors) for axis in self.axes], shape, mode="clip"))


class TariffScorer(Scorer):
    base_rate: float
    tables: list[RatingTable]

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        by_name = {predictor.name: predictor for predictor in predictors}
        eta = np.full(rows, np.log(self.base_rate))
        for table in self.tables:
            eta += np.log(table.relativities)[table.positions(by_name)]
        return eta


def _axis(
    predictor: Predictor, sides: list[Levels | Curve | Surface], volume: Array, most: int
) -> tuple[Axis, Predictor]:
    """The finest cut that any term makes, and one stand-in row for each of its levels."""
    volumes = predictor.totals(volume)
    if predictor.values is None:
        codes = np.flatnonzero(volumes)
        return Axis(coding=Coding(predictor=predictor.name), levels=[predictor.levels[at] for at in codes]), replace(
            predictor, codes=codes
        )
    known = (volumes > 0) & ~np.isnan(predictor.values)
    values = predictor.values[known]
    edges = {edge for side in sides if isinstance(side, Levels) for edge in side.coding.edges or ()}
    if not all(isinstance(side, Levels) for side in sides):
        edges |= set((values[1:] if len(values) <= most else equal_edges(predictor, volume, most)).tolist())
    coding = Coding(predictor=predictor.name, edges=tuple(sorted(edges)))
    codes, names = coding.by_code(predictor)
    lows = np.array([min([*edges, values[0]]) - 1, *sorted(edges)])
    weights, sums = (np.bincount(codes[known], own, len(lows)) for own in (volumes[known], volumes[known] * values))
    middles = np.where(weights > 0, np.maximum(sums / np.where(weights > 0, weights, 1), lows), lows)
    middles = np.append(middles, [np.nan] * bool(volumes[~known].any()))
    return Axis(coding=coding, levels=list(names[: len(middles)])), Predictor(
        predictor.name, np.arange(len(middles)), values=middles
    )


def _scale(term: Levels, fixed: Mapping[str, float], cells: Predictor, with_base: bool) -> Array:
    """Each cell's fixed relativity, and NaN where it is estimated."""
    given = dict(fixed)
    if with_base and term.base is not None:
        given[term.base] = 1.0
    codes, levels = term.coding.by_code(cells)
    return np.asarray(np.array([given.get(level, np.nan) for level in levels])[codes][cells.codes])


def tabulate(
    models: Sequence[LinearScorer], fixed: Sequence[FixedLevels], predictors: Predictors, volume: Array
) -> TariffScorer:
    """The product of some log-linear models. Each table is 1 at the first model's base, or its most exposed cell.

    A relativity that a model has `fixed` is the tariff's, whatever the other model estimates for that level.
    """
    groups: dict[frozenset[str], list[tuple[int, object, Array]]] = {}
    for number, model in enumerate(models):
        for term, coefficients in zip(model.terms, model.parts(), strict=True):
            groups.setdefault(frozenset(term.predictors), []).append((number, term, coefficients))
    intercept, tables = sum(float(model.coefficients[0]) for model in models), []
    for members in groups.values():
        terms = [term for _, term, _ in members if isinstance(term, Levels | Curve | Interaction | Surface)]
        sides = [side for term in terms for side in (term.sides if isinstance(term, Interaction) else (term,))]
        names = terms[0].predictors
        most = CURVE_BANDS if len(names) == 1 else TWO_WAY_CURVE_BANDS
        axes = [
            _axis(predictors[name], [side for side in sides if name in side.predictors], volume, most) for name in names
        ]
        shape = [len(axis.levels) for axis, _ in axes]
        if np.prod(shape) > MOST_CELLS:
            raise InputError(
                f"The table of {' by '.join(names)} would have over {MOST_CELLS:,} cells. Group its levels first."
            )
        grid = {own.name: own.take(at.ravel()) for (_, own), at in zip(axes, np.indices(shape), strict=True)}
        effects = np.zeros((len(models), np.prod(shape)))
        for (number, _, coefficients), term in zip(members, terms, strict=True):
            placed = term.place(grid)
            effects[number] += placed.effects(coefficients)[placed.codes]
        table = RatingTable(axes=[axis for axis, _ in axes], relativities=np.ones(effects.shape[1]))
        exposures, total = np.bincount(table.positions(predictors), volume, effects.shape[1]), effects.sum(axis=0)
        scales = [
            (number, term)
            for (number, _, _), term in zip(members, terms, strict=True)
            if isinstance(term, Levels) and fixed[number].get(term.name)
        ]
        leader = scales[0][0] if scales else members[0][0]
        base = np.lexsort((-exposures, effects[leader] != 0))[0]
        level = total[base]
        if scales and scales[0][1].base is None:
            # Under credibility a fixed relativity is to the average, which no level stands for.
            level = np.average(total - effects[leader], weights=exposures)
        intercept += level
        given = np.full(len(total), np.nan)
        for number, term in scales:
            scale = _scale(term, fixed[number][term.name], grid[term.name], with_base=number == leader)
            given = np.where(np.isnan(given), scale, given * np.nan_to_num(scale, nan=1))
        relativities = np.where(np.isnan(given), np.exp(total - level), given)
        tables.append(table.model_copy(update={"relativities": relativities}))
    return TariffScorer(base_rate=float(np.exp(intercept)), tables=tables)
