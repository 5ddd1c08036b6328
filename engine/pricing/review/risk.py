"""The risk premium as it is stored and as it prices: the sum over the perils of frequency times severity."""

from typing import ClassVar

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import LinearScorer, Scorer


class PerilRisk(Stored):
    """One peril's claims in a year of cover, at the cost level of the period priced.

    rate = level * exp(frequency's linear predictor + severity's), with their controls held
    """

    name: str
    frequency: LinearScorer
    severity: LinearScorer
    # The balance to the claims of all the years, times one plus the large-loss loading.
    level: float
    # The column that is above zero where a policy has this cover. None if all have it.
    cover: str | None = None

    def rates(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """Each row's rate, which is zero without cover. A file that lacks the column of cover is all covered."""
        eta = self.frequency.linear(predictors, rows, progress)
        eta += self.severity.linear(predictors, rows, progress)
        rates = self.level * np.exp(eta, out=eta)
        for predictor in predictors:
            if predictor.name == self.cover and predictor.values is not None:
                rates *= (predictor.values > 0).take(predictor.codes)
        return rates


class RiskModel(Scorer):
    """The perils' rates, added up."""

    tag: ClassVar[str] = "RiskModel"

    perils: list[PerilRisk]

    @property
    def models(self) -> list[LinearScorer]:
        """Every peril's frequency and severity."""
        return [model for peril in self.perils for model in (peril.frequency, peril.severity)]

    @property
    def covers(self) -> list[str | None]:
        """Each peril's column of cover."""
        return [peril.cover for peril in self.perils]

    def rates(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """Each row's risk premium for a year."""
        total = np.zeros(rows)
        for peril in self.perils:
            total += peril.rates(predictors, rows, progress)
        return total

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.rates(predictors, rows, progress)))

    def is_open(self, predictor: str) -> bool:
        return all(model.is_open(predictor) for model in self.models)

    def uses(self, predictor: str) -> bool:

        return predictor in self.covers or any(model.uses(predictor) for model in self.models)
