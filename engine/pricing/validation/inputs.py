"""A model's predictors as it met them, and how a new file's columns are read in the same codes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.arrays import Array, looked_up, smallest
from engine.core.errors import listing, unknown
from engine.core.results import Note, warning
from engine.core.stored import Stored
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor, categories, numbers, of_column
from engine.reading.columns import SHORT_CODE

# A number is far outside the fitted range when it is this many widths of the range beyond either end.
FAR_WIDTHS = 3
# Two or three calendar years are a narrow range, so any number may also go this share of its size beyond.
FAR_SHARE = 0.005


def spelling(level: str) -> str:
    """Next quarter's file may write DIESEL for Diesel, or 01 for 1. Short codes keep their case."""
    if level.isdigit():
        return level.lstrip("0")
    if len(level) > SHORT_CODE or level.lower() in ("yes", "no"):
        return " ".join(level.casefold().split())
    return level


def is_far(values: Array, lowest: float, highest: float) -> Array:
    """Which values are far outside a range."""
    reach = max(FAR_WIDTHS * (highest - lowest), FAR_SHARE * abs(highest))
    return np.asarray((values < lowest - reach) | (values > highest + reach))


@dataclass(frozen=True)
class NewColumn:
    """A new file's column in a model's codes. Unseen levels come after the known ones."""

    predictor: Predictor
    # Those that were not mapped to a fitted level.
    unseen_levels: list[str]
    notes: list[Note]


class Input(Stored):
    """A predictor as the model met it. Scorers rely on the order of `levels`."""

    name: str
    # None for a number.
    levels: list[str] | None
    # The levels with no training rows; for a number, missing if none was.
    unseen: list[str]

    # The level with most exposure, which unseen ones may fall back on.
    commonest: str = ""
    # A number's lowest and highest fitted values. None where any value has a price, as in a tariff's table.
    fitted_range: tuple[float, float] | None = None

    @classmethod
    def with_range(cls, training: Predictor, volume: Array) -> "Input":
        """For a model, which has no price for a number far outside those that it was fitted on."""
        known = cls.of(training, volume)
        if training.values is None:
            return known
        values = training.values[(training.totals() > 0) & ~np.isnan(training.values)]
        if len(values) < 2:
            return known
        return known.model_copy(update={"fitted_range": (float(values[0]), float(values[-1]))})

    def far_outside(self, predictor: Predictor) -> Array:
        """Which of a predictor's values are far outside the fitted range."""
        if self.fitted_range is None or predictor.values is None:
            return np.zeros(predictor.size, bool)
        return is_far(predictor.values, *self.fitted_range)

    @classmethod
    def of(cls, training: Predictor, volume: Array) -> "Input":
        """From the training rows, and their exposure."""
        volumes = training.totals(volume)
        if training.values is not None:
            saw_missing = volumes[np.isnan(training.values)].any()
            return cls(name=training.name, levels=None, unseen=[] if saw_missing else [MISSING])
        levels = list(training.levels)
        unseen = [level for level, exposure in zip(levels, volumes, strict=True) if not exposure]
        return cls(name=training.name, levels=levels, unseen=unseen, commonest=levels[volumes.argmax()])

    @property
    def fitted_levels(self) -> list[str]:
        unseen = set(self.unseen)
        return [level for level in self.levels or () if level not in unseen]

    def read(self, dataset: Dataset, mapping: dict[str, str], fall_back: bool) -> NewColumn:
        """`mapping` prices unseen levels as fitted ones, and `fall_back` prices the rest as the commonest."""
        if self.levels is not None:
            return self._recoded(categories(self.name, dataset.stored(self.name)), mapping, fall_back)
        dataset.check_trusted(self.name)
        if dataset.is_text(self.name):
            predictor = numbers(self.name, dataset.numbers(self.name))
        else:
            predictor = of_column(self.name, dataset.stored(self.name), False)
        return NewColumn(predictor, unseen_levels=[], notes=[])

    def _fitted_spellings(self, levels: tuple[str, ...]) -> dict[str, str]:
        """The fitted level that each of these is, where it is one, however it is spelled."""
        fitted = set(self.fitted_levels)
        spellings = Counter(map(spelling, fitted))
        by_spelling = {spelling(level): level for level in fitted if spellings[spelling(level)] == 1}
        matches = {}
        for level in levels:
            if level in fitted:
                matches[level] = level
            elif spelling(level) in by_spelling:
                matches[level] = by_spelling[spelling(level)]
        return matches

    def _recoded(self, new: Predictor, mapping: dict[str, str], fall_back: bool) -> NewColumn:
        for target in mapping.values():
            if target not in self.fitted_levels:
                raise unknown(f"fitted level of '{self.name}' named", target, self.fitted_levels)
        matches = self._fitted_spellings(new.levels)
        present = np.array(new.levels)[new.totals() > 0].tolist()
        unseen = [level for level in present if level not in matches]
        mapped = {level: mapping.get(level, self.commonest) for level in unseen if fall_back or level in mapping}
        priced_as = matches | mapped
        labels = [priced_as.get(level, level) for level in new.levels]
        levels = list(dict.fromkeys([*(self.levels or ()), *labels]))
        new_codes = smallest(pd.Index(levels).get_indexer(pd.Index(labels)), len(levels))
        notes = []
        if mapped:
            pairs = listing(f"{level} as {target}" for level, target in mapped.items())
            notes.append(warning(f"Levels of '{self.name}' that were never fitted are priced as others: {pairs}."))
        return NewColumn(
            predictor=Predictor(self.name, looked_up(new_codes, new.codes), tuple(levels)),
            unseen_levels=[level for level in unseen if level not in mapped],
            notes=notes,
        )

    def within(self, predictor: Predictor) -> Predictor:
        """Without the levels that a scorer has no place for."""
        if self.levels is None or predictor.size == len(self.levels):
            return predictor
        return Predictor(self.name, np.minimum(predictor.codes, len(self.levels) - 1), tuple(self.levels))

    def is_unseen(self, predictor: Predictor) -> Array:
        """Which of a predictor's levels or values the model has never seen."""
        if predictor.values is not None:
            return np.asarray(np.isnan(predictor.values) & bool(self.unseen))
        known = set(self.fitted_levels)
        return np.array([level not in known for level in predictor.levels], bool)
