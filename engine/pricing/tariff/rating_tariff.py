"""A whole tariff: one set of rating tables, or a set for each peril, whose rates add up."""

from typing import ClassVar

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.glm.terms import NEW_LEVEL, Predictors
from engine.pricing.tariff.rating import Axis, TariffScorer


class TariffPart(Stored):
    """A base rate and its tables."""

    # The peril. A tariff's only part has no name.
    name: str = ""
    scorer: TariffScorer
    # A column whose zero or blank means that a policy does not have this cover.
    cover: str | None = None

    def covered(self, predictors: Predictors, rows: int) -> Array:
        """Which rows it is charged on. A file that lacks the column of cover is all covered."""
        if self.cover is None or self.cover not in predictors:
            return np.ones(rows, bool)
        cover = predictors[self.cover]
        assert cover.values is not None
        return np.asarray((cover.values > 0)[cover.codes])

    def times(self, factor: float) -> "TariffPart":
        """With its base rate multiplied."""
        scorer = self.scorer.model_copy(update={"base_rate": self.scorer.base_rate * factor})
        return self.model_copy(update={"scorer": scorer})

    def rates(self, predictors: Predictors, rows: int) -> Array:
        """Base rate * relativities. Zero without the cover, and NaN for a level that a table lacks."""
        rates = np.full(rows, self.scorer.base_rate)
        for table in self.scorer.tables:
            rates *= table.looked_up(predictors)
        return np.where(self.covered(predictors, rows), rates, 0)


class RatingTariff(Scorer):
    """premium = the greater of `minimum` and (`fixed` + the sum of the parts' rates)."""

    tag: ClassVar[str] = "RatingTariff"

    parts: list[TariffPart]
    fixed: float = 0.0
    minimum: float = 0.0

    @property
    def axes(self) -> list[Axis]:
        """Those of all its tables."""
        return [axis for part in self.parts for table in part.scorer.tables for axis in table.axes]

    @property
    def factors(self) -> list[str]:
        """The columns that its tables read, each once."""
        return list(dict.fromkeys(axis.name for axis in self.axes))

    @property
    def covers(self) -> list[str]:
        """The columns that say which parts a policy has."""
        return list(dict.fromkeys(part.cover for part in self.parts if part.cover))

    def rates(self, predictors: Predictors, rows: int) -> Array:
        """Each row's premium for a year, or NaN where a table lacks its level."""
        from_tables = sum(part.rates(predictors, rows) for part in self.parts)
        return np.asarray(np.maximum(from_tables + self.fixed, self.minimum))

    def loaded(self, factor: float, fixed: float = 0.0, minimum: float = 0.0) -> "RatingTariff":
        """With every base rate multiplied by `factor`, and with this amount for each policy and this minimum."""
        return RatingTariff(parts=[part.times(factor) for part in self.parts], fixed=fixed, minimum=minimum)

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """The log of each row's premium."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.rates({predictor.name: predictor for predictor in predictors}, rows)))

    def is_open(self, predictor: str) -> bool:
        return all(NEW_LEVEL in axis.levels for axis in self.axes if axis.name == predictor)

    def uses(self, predictor: str) -> bool:
        return predictor in self.factors or predictor in self.covers
