"""Pricing any data set with a tariff."""

from collections.abc import Sequence

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor
from engine.pricing.glm.terms import NEW_LEVEL
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.inputs import Input
from engine.reading.names import squashed


def tariff_inputs(tariff: RatingTariff) -> list[Input]:
    """The columns that a tariff reads, as a stored model states them."""
    inputs = []
    for name in tariff.factors:
        axes = [axis for axis in tariff.axes if axis.name == name]
        if any(axis.is_banded for axis in axes):
            prices_blanks = all(MISSING in axis.levels for axis in axes)
            inputs.append(Input(name=name, levels=None, unseen=[] if prices_blanks else [MISSING]))
            continue
        levels = list(dict.fromkeys(level for axis in axes for level in axis.levels if level != NEW_LEVEL))
        closed = [set(axis.levels) for axis in axes if NEW_LEVEL not in axis.levels]
        unseen = [level for level in levels if any(level not in listed for listed in closed)]
        commonest = next((level for level in levels if level not in unseen), "")
        inputs.append(Input(name=name, levels=levels, unseen=unseen, commonest=commonest))
    covers = [name for name in tariff.covers if name not in tariff.factors]
    return [*inputs, *(Input(name=name, levels=None, unseen=[]) for name in covers)]


def read_inputs(inputs: Sequence[Input], dataset: Dataset) -> dict[str, Predictor]:
    """A data set's columns, with their levels spelled as the tables spell them."""
    return {known.name: known.read(dataset, mapping={}, fall_back=False).predictor for known in inputs}


def tariff_columns(tariff: RatingTariff, dataset: Dataset) -> dict[str, Predictor]:
    """A tariff's rating factors, and those of its columns of cover that the data set has."""
    present = set(map(squashed, dataset.names))
    factors = tariff.factors
    inputs = [known for known in tariff_inputs(tariff) if known.name in factors or squashed(known.name) in present]
    return read_inputs(inputs, dataset)


def rerated(tariff: RatingTariff, dataset: Dataset) -> Array:
    """Each row's premium for a year, or NaN where a table lacks its level."""
    return tariff.rates(tariff_columns(tariff, dataset), len(dataset.frame))
