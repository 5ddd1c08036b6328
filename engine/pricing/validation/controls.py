"""Controls: columns that are fitted, so that the rating factors are net of them, and then held at one level.

Goldburd, Khare, Tevet and Guller (2020), Generalized Linear Models for Insurance Rating, on control variables.
"""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, looked_up, smallest
from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.core.stored import Stored
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor
from engine.data.roles import is_period
from engine.pricing.glm.scoring import BlendScorer, LinearScorer, Scorer
from engine.reading.sheet import number_label

# A number with no more values than this gets an effect for each, as a year should.
MOST_LEVELS = 30


class Control(Stored):
    """A control, and where it is held."""

    name: str
    level: str
    # For a number, the value that `level` spells.
    value: float | None = None
    # How it was chosen, in words.
    why: str

    def one_row(self) -> Predictor:
        """A row at the level held."""
        code = np.zeros(1, np.uint8)
        if self.value is None:
            return Predictor(self.name, code, (self.level,))
        return Predictor(self.name, code, values=np.array([self.value]))


def with_levelled_controls(recipe: Recipe, dataset: Dataset) -> Recipe:
    """With each control of few values marked as categories, unless the user has given it a number's shape."""
    levelled = []
    for name in recipe.roles.controls:
        term = recipe.options.get("terms", {}).get(name, {})
        is_shaped = term.get("edges") or term.get("shape") not in (None, "categories", "credibility", "graduated")
        column = dataset.stored(dataset.find(name, "controls"))
        if not is_shaped and name not in recipe.data.categorical and column.nunique() <= MOST_LEVELS:
            levelled.append(name)
    if not levelled:
        return recipe
    return recipe.but(data=recipe.data.but(categorical=(*recipe.data.categorical, *levelled)))


def controls_of(training: Portfolio, recipe: Recipe, dataset: Dataset) -> list[Control]:
    """Each is held at any base level that is chosen, at the latest if it is a period, or else at the most exposed."""
    controls = []
    for name in dict.fromkeys(recipe.roles.controls):
        predictor = training.by_name[name]
        volumes = predictor.totals(training.volume)
        is_time = is_period(dataset, dataset.find(name))
        if predictor.values is None:
            controls.append(_held_level(predictor, volumes, is_time, _base_of(name, recipe)))
        else:
            controls.append(_held_value(name, predictor.values, volumes, is_time))
    return controls


def _base_of(name: str, recipe: Recipe) -> str:
    """The first member stands for a group."""
    base = recipe.data.base_levels.get(name, "")
    groups = recipe.options.get("terms", {}).get(name, {}).get("groups", {})
    return str(groups.get(base, [base])[0])


def _held_level(predictor: Predictor, volumes: Array, is_time: bool, base: str) -> Control:
    fitted = [level for level, volume in zip(predictor.levels, volumes, strict=True) if volume > 0]
    for level in fitted:
        if base and level.casefold() == base.strip().casefold():
            return Control(name=predictor.name, level=level, why="its base level")
    known = [level for level in fitted if level != MISSING]
    if is_time and known:
        return Control(name=predictor.name, level=max(known), why="the latest fitted")
    return Control(name=predictor.name, level=predictor.levels[volumes.argmax()], why="the most exposed")


def _held_value(name: str, values: Array, volumes: Array, is_time: bool) -> Control:
    known = (volumes > 0) & ~np.isnan(values)
    if not known.any():
        raise InputError(f"The control '{name}' is blank on every fitted row. Untick it.", "controls")
    if is_time:
        value = values[known][-1]
        why = "the latest fitted"
    else:
        shares = np.cumsum(volumes[known]) / volumes[known].sum()
        value = values[known][np.searchsorted(shares, 0.5)]
        why = "the median by exposure"
    return Control(name=name, level=number_label(round(value, 4)), value=float(value), why=why)


def unfitted_as_held(predictor: Predictor, control: Control, is_unfitted: Array) -> Predictor:
    """With the flagged codes moved to the level held, so that a held-out year still has a price."""
    if not is_unfitted.any():
        return predictor
    if predictor.values is None:
        held_code = predictor.levels.index(control.level)
    else:
        held_code = int(np.flatnonzero(predictor.values == control.value)[0])
    codes = np.where(is_unfitted, held_code, np.arange(predictor.size))
    return replace(predictor, codes=looked_up(smallest(codes, predictor.size), predictor.codes))


def with_unfitted_held(everything: Portfolio, training: Portfolio, controls: list[Control]) -> Portfolio:
    """All the rows, with any level of a control that no training row has moved to the level held."""
    predictors = everything.by_name
    for control in controls:
        fitted = training.by_name[control.name]
        is_unfitted = fitted.totals() == 0
        if fitted.values is not None:
            is_unfitted &= np.isnan(fitted.values)
        predictors[control.name] = unfitted_as_held(predictors[control.name], control, is_unfitted)
    return replace(everything, predictors=list(predictors.values()))


def held_scorer(scorer: Scorer, controls: list[Control]) -> Scorer:
    """Without the controls' terms: intercept = fitted intercept + each control's effect at the level held."""
    if isinstance(scorer, BlendScorer):
        members = [(held_scorer(member, controls), link) for member, link in scorer.members]
        return scorer.model_copy(update={"members": members})
    assert isinstance(scorer, LinearScorer)
    row = {control.name: control.one_row() for control in controls}
    intercept = scorer.coefficients[0]
    terms = []
    kept = []
    for term, coefficients in zip(scorer.terms, scorer.parts(), strict=True):
        if row.keys().isdisjoint(term.predictors):
            terms.append(term)
            kept.append(coefficients)
        else:
            placed = term.place(row)
            intercept = intercept + placed.effects(coefficients)[placed.codes[0]]
    return scorer.model_copy(update={"terms": terms, "coefficients": np.concatenate([[intercept], *kept])})
