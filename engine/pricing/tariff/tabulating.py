"""From log-linear models to rating tables.

The terms on the same predictors, from all the models, make one table. With e the sum of their effects:

relativity(cell) = exp(e(cell) - e(base cell))
base rate        = exp(the models' intercepts + the sum over the tables of e(base cell))
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.predictors import Predictor, equal_edges
from engine.pricing.glm.banding import round_edges
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Curve, Interaction, Levels, Patterns, Predictors, Surface
from engine.pricing.tariff.rating import Axis, RatingTable, TariffScorer

# A curve is tabulated at each value if it has no more than this, and otherwise in this many bands.
CURVE_BANDS = 120
TWO_WAY_CURVE_BANDS = 15
MAP_BANDS = 30
MOST_CELLS = 60_000
# The relativities that were given to a model, by predictor and level.
FixedLevels = Mapping[str, Mapping[str, float]]
Side = Levels | Curve | Patterns | Surface


@dataclass(frozen=True)
class _FittedTerm:
    # The position of its model among those multiplied.
    model: int
    term: Levels | Curve | Surface | Interaction
    coefficients: Array


def tabulate(
    models: Sequence[LinearScorer],
    fixed: Sequence[FixedLevels],
    predictors: Predictors,
    volume: Array,
    round_bands: bool = False,
) -> TariffScorer:
    """The product of some log-linear models. Each table is 1 at the first model's base, or its most exposed cell.

    A relativity that a model has `fixed` is the tariff's, whatever the other model estimates for that level.
    A curve is cut into bands of equal volume, unless they are to be `round_bands`.
    """
    by_predictors: dict[frozenset[str], list[_FittedTerm]] = {}
    for number, model in enumerate(models):
        for term, coefficients in zip(model.terms, model.parts(), strict=True):
            assert isinstance(term, Levels | Curve | Surface | Interaction)
            fitted = _FittedTerm(model=number, term=term, coefficients=coefficients)
            by_predictors.setdefault(frozenset(term.predictors), []).append(fitted)

    intercept = sum(float(model.coefficients[0]) for model in models)
    tables = []
    for terms in by_predictors.values():
        table, base_effect = _table(terms, fixed, predictors, volume, round_bands)
        tables.append(table)
        intercept += base_effect
    return TariffScorer(base_rate=float(np.exp(intercept)), tables=tables)


def _table(
    terms: list[_FittedTerm], fixed: Sequence[FixedLevels], predictors: Predictors, volume: Array, round_bands: bool
) -> tuple[RatingTable, float]:
    """The table of some terms on the same predictors, and the effect that it leaves to the base rate."""
    table, cells = _blank_table(terms, predictors, volume, round_bands)
    exposures = table.exposures(predictors, volume)
    effects = np.zeros((len(fixed), len(exposures)))
    for fitted in terms:
        placed = fitted.term.place(cells)
        effects[fitted.model] += placed.effects(fitted.coefficients)[placed.codes]
    total = effects.sum(axis=0)

    fixed_terms: list[tuple[int, Levels]] = []
    for fitted in terms:
        if isinstance(fitted.term, Levels) and fixed[fitted.model].get(fitted.term.name):
            fixed_terms.append((fitted.model, fitted.term))
    leading_model = fixed_terms[0][0] if fixed_terms else terms[0].model
    if fixed_terms and fixed_terms[0][1].base is None:
        # Under credibility a fixed relativity is to the average, which no level stands for.
        base_effect = np.average(total - effects[leading_model], weights=exposures)
    else:
        base_cell = np.lexsort((-exposures, effects[leading_model] != 0))[0]
        base_effect = total[base_cell]

    given = np.full(len(total), np.nan)
    for model, term in fixed_terms:
        scale = _fixed_scale(term, fixed[model][term.name], cells[term.name], with_base=model == leading_model)
        given = np.where(np.isnan(given), scale, given * np.nan_to_num(scale, nan=1))
    relativities = np.where(np.isnan(given), np.exp(total - base_effect), given)
    return table.with_relativities(relativities), base_effect


def _blank_table(
    terms: list[_FittedTerm], predictors: Predictors, volume: Array, round_bands: bool
) -> tuple[RatingTable, Predictors]:
    """A table of ones that is cut finely enough for all the terms, and one stand-in row for each of its cells."""
    sides: list[Side] = []
    for fitted in terms:
        if isinstance(fitted.term, Interaction):
            sides.extend(fitted.term.sides)
        else:
            sides.append(fitted.term)
    names = terms[0].term.predictors
    most_bands = CURVE_BANDS if len(names) == 1 else TWO_WAY_CURVE_BANDS
    axes = []
    stand_ins = []
    for name in names:
        if predictors[name].values is None:
            axis, stand_in = _category_axis(predictors[name], volume)
        else:
            its_sides = [side for side in sides if name in side.predictors]
            axis, stand_in = _number_axis(predictors[name], its_sides, volume, most_bands, round_bands)
        axes.append(axis)
        stand_ins.append(stand_in)

    shape = [len(axis.levels) for axis in axes]
    if np.prod(shape) > MOST_CELLS:
        raise InputError(
            f"The table of {' by '.join(names)} would have over {MOST_CELLS:,} cells. Group its levels first."
        )
    cells = {}
    for stand_in, levels in zip(stand_ins, np.indices(shape), strict=True):
        cells[stand_in.name] = stand_in.take(levels.ravel())
    return RatingTable(axes=axes, relativities=np.ones(np.prod(shape))), cells


def _category_axis(predictor: Predictor, volume: Array) -> tuple[Axis, Predictor]:
    """The levels that have volume, with any that stands for new ones, and one stand-in row for each."""
    codes = np.flatnonzero((predictor.totals(volume) > 0) | (np.array(predictor.levels) == NEW_LEVEL))
    axis = Axis(coding=Coding(predictor=predictor.name), levels=[predictor.levels[code] for code in codes])
    return axis, replace(predictor, codes=codes)


def _number_axis(
    predictor: Predictor, sides: list[Side], volume: Array, most_bands: int, round_bands: bool
) -> tuple[Axis, Predictor]:
    """The finest bands that any term makes, and one stand-in row at the mean value of each."""
    assert predictor.values is not None
    volumes = predictor.totals(volume)
    known = (volumes > 0) & ~np.isnan(predictor.values)
    values = predictor.values[known]
    edges: set[float] = set()
    for side in sides:
        if isinstance(side, Levels | Patterns):
            edges.update(side.coding.edges or ())
        elif isinstance(side, Surface):
            edges.update(round_edges(predictor, volume, MAP_BANDS))
        elif len(values) <= most_bands:
            edges.update(values[1:].tolist())
        elif round_bands:
            edges.update(round_edges(predictor, volume, most_bands))
        else:
            edges.update(equal_edges(predictor, volume, most_bands).tolist())
    has_categories = any(isinstance(side, Levels | Patterns) and side.coding.edges is None for side in sides)
    if has_categories:
        # No other term can cut the book more finely than one that has a level for each value.
        edges = set(values[1:].tolist())
    coding = Coding(predictor=predictor.name, edges=tuple(sorted(edges)))
    band_of_code, labels = coding.by_code(predictor)

    starts = np.array([min([*edges, values[0]]) - 1, *sorted(edges)])
    band_volumes = np.bincount(band_of_code[known], volumes[known], len(starts))
    band_sums = np.bincount(band_of_code[known], volumes[known] * values, len(starts))
    means = band_sums / np.where(band_volumes > 0, band_volumes, 1)
    # Rounding could put a mean just below its band.
    middles = np.where(band_volumes > 0, np.maximum(means, starts), starts)
    if has_categories:
        middles = values
    if volumes[~known].any():
        middles = np.append(middles, np.nan)
    axis = Axis(coding=coding, levels=list(labels[: len(middles)]))
    return axis, Predictor(predictor.name, np.arange(len(middles)), values=middles)


def _fixed_scale(term: Levels, fixed: Mapping[str, float], cells: Predictor, with_base: bool) -> Array:
    """Each cell's fixed relativity, and NaN where it is estimated."""
    given = dict(fixed)
    if with_base and term.base is not None:
        given[term.base] = 1.0
    level_of_code, levels = term.coding.by_code(cells)
    by_level = np.array([given.get(level, np.nan) for level in levels])
    return np.asarray(by_level[level_of_code][cells.codes])
