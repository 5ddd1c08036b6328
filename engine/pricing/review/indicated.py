"""The tables that a risk premium indicates. They are kept between edits, as a selection changes none of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.dataset import Dataset
from engine.data.predictors import Predictor
from engine.pricing.glm.terms import NEW_LEVEL, Interaction, Levels, Patterns
from engine.pricing.review.rerating import read_inputs
from engine.pricing.review.risk import RiskModel
from engine.pricing.tariff.indicating import Accuracy, Target, accuracy, targets
from engine.pricing.tariff.rating import RatingTable
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from engine.pricing.tariff.refining import factors_of
from engine.pricing.tariff.tabulating import tabulate
from engine.pricing.validation.inputs import Input

# The risk premium has no noise, so more rows than this would add nothing to the fit.
MOST_ROWS = 150_000


@dataclass(frozen=True)
class Form:
    """One set of tables, or a set for each peril, as it is with no factor restricted."""

    targets: list[Target]
    parts: list[TariffPart]
    accuracy: Accuracy
    _refits: dict[str, TariffPart] = field(default_factory=dict)

    def refitted(
        self, at: int, fixed: Sequence[RatingTable], left_out: frozenset[str], progress: Progress
    ) -> TariffPart:
        """One of its parts, around some fixed tables and without some factors."""
        key = f"{at} {sorted(left_out)} {_digest(fixed)}"
        if key not in self._refits:
            tables = [table for target in self.targets for table in target.start]
            # The other perils' factors, and those that lose the two-way table that they were in.
            spare = [
                axis for table in tables for axis in table.axes if len(table.axes) == 1 or factors_of(table) & left_out
            ]
            self._refits[key] = self.targets[at].fitted(fixed, left_out, spare, progress)
        return self._refits[key]


@dataclass(frozen=True)
class Indicated:
    """Both forms, and the columns that they and the current tariff read."""

    one_set: Form
    by_peril: Form
    inputs: list[Input]
    # Of all the rows.
    predictors: dict[str, Predictor]
    volume: Array
    # Of the rows that were fitted.
    sample: dict[str, Predictor]
    sample_volume: Array
    sample_risk: Array

    def accuracy_of(self, parts: Sequence[TariffPart]) -> Accuracy:
        """Against the risk premium."""
        return accuracy(parts, self.sample_risk, self.sample, self.sample_volume)


_kept: WeakKeyDictionary[Dataset, tuple[str, Indicated]] = WeakKeyDictionary()


def indicated(risk: RiskModel, dataset: Dataset, exposure: Array, inputs: list[Input], progress: Progress) -> Indicated:
    """`inputs` are from `factor_inputs`."""
    key = f"{_digest([risk, *inputs])} {np.nansum(exposure)}"
    if dataset not in _kept or _kept[dataset][0] != key:
        _kept[dataset] = (key, _indicated(risk, dataset, exposure, inputs, progress))
    return _kept[dataset][1]


def _digest(values: Sequence[Stored]) -> str:
    digest = hashlib.sha256()
    for value in values:
        arrays: list[Array] = []
        digest.update(value.model_dump_json(context=arrays).encode())
        for array in arrays:
            digest.update(array.tobytes())
    return digest.hexdigest()


def factor_inputs(risk: RiskModel, current: RatingTariff | None, more: Sequence[str], dataset: Dataset) -> list[Input]:
    """How each column is read: as a number if any model or table takes it as one. `more` names further columns."""
    is_number: dict[str, bool] = {}
    for term in (term for model in risk.models for term in model.terms):
        for side in term.sides if isinstance(term, Interaction) else (term,):
            has_levels = isinstance(side, Levels | Patterns) and not side.coding.edges
            for name in side.predictors:
                is_number[name] = is_number.get(name, False) or not has_levels
    for axis in current.axes if current else ():
        is_number[axis.name] = is_number.get(axis.name, False) or axis.is_banded
    for name in more:
        is_number.setdefault(name, dataset.is_number(name))
    is_number |= {peril.cover: True for peril in risk.perils if peril.cover}

    inputs = []
    for name, as_number in is_number.items():
        levels = None if as_number else list(dataset.levels(name))
        if levels is not None and risk.is_open(name):
            levels.append(NEW_LEVEL)
        inputs.append(Input(name=name, levels=levels, unseen=[]))
    return inputs


def _indicated(
    risk: RiskModel, dataset: Dataset, exposure: Array, inputs: list[Input], progress: Progress
) -> Indicated:
    predictors = read_inputs(inputs, dataset)
    volume = np.where(exposure > 0, exposure, 0)
    perils = []
    for peril in risk.perils:
        scorer = tabulate([peril.frequency, peril.severity], [{}, {}], predictors, volume, round_bands=True)
        perils.append(TariffPart(name=peril.name, scorer=scorer, cover=peril.cover))

    # Evenly through the rows in order of risk, which does not depend on the order of the file.
    exposed = np.flatnonzero(volume)
    log_risk = risk.linear(list(predictors.values()), len(volume), progress)
    in_order = exposed[np.lexsort((volume[exposed], log_risk[exposed]))]
    rows = in_order[:: len(in_order) // MOST_ROWS + 1]
    sample = {name: predictor.take(rows) for name, predictor in predictors.items()}
    risks = [peril.rates(list(sample.values()), len(rows), progress) for peril in risk.perils]
    total_risk = np.sum(risks, axis=0)

    def form(by_peril: bool) -> Form:
        aims = targets(perils, risks, by_peril, sample, volume[rows])
        parts = [target.fitted((), frozenset(), (), progress) for target in aims]
        return Form(targets=aims, parts=parts, accuracy=accuracy(parts, total_risk, sample, volume[rows]))

    by_peril = form(by_peril=True)
    can_share = len({peril.cover for peril in perils}) < len(perils)
    return Indicated(
        one_set=form(by_peril=False) if can_share else by_peril,
        by_peril=by_peril,
        inputs=inputs,
        predictors=predictors,
        volume=volume,
        sample=sample,
        sample_volume=volume[rows],
        sample_risk=total_risk,
    )
