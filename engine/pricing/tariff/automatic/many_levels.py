"""Credibility for a factor with very many levels, such as postcodes or vehicle models (Ohlsson 2008).

Each level is measured against what the other terms already say of it, so a thin one stays with its like: a model with
its vehicle group, a postcode with its place on the map. With s its score and w its information at no effect,

    effect = s / (w + k)

where k maximises the marginal likelihood. This and the other terms are fitted in turn.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import Predictor
from engine.pricing.tariff.automatic.effects import LEAST_EVIDENCE
from engine.pricing.tariff.automatic.evidence import diagonal_support

# A factor with more levels than this is kept out of the joint fit, whose cost grows as the cube of its width.
MANY_LEVELS = 80
# No effect moves further in one step, as Newton's method overshoots on a thin level with a large claim.
LARGEST_MOVE = 1.0


@dataclass
class ManyLevels:
    """The predictor is by cell. `effects` and `information` are by level."""

    predictor: Predictor
    effects: Array
    information: Array
    strength: float = 1.0
    evidence: float = 0.0
    is_required: bool = False

    @property
    def predictors(self) -> tuple[str, ...]:
        """Its one predictor's name."""
        return (self.predictor.name,)

    @property
    def is_active(self) -> bool:
        """Whether it has earned a place."""
        return self.is_required or self.evidence > LEAST_EVIDENCE

    def by_cell(self, effects: Array | None = None) -> Array:
        """What it adds to each cell's linear predictor, or would with other `effects`."""
        return np.asarray((self.effects if effects is None else effects).take(self.predictor.codes))

    def update(self, residual: Array, fisher: Array, dispersion: float, unit: float) -> None:
        """One step, from each cell's score and information at the present effects. `unit` is the link's."""
        self.information = self.predictor.totals(fisher)
        score = self.predictor.totals(residual) + self.information * self.effects
        support = diagonal_support(self.information / dispersion, score / dispersion)
        self.strength = support.precision * dispersion
        self.evidence = support.evidence
        if self.is_active:
            move = score / (self.information + self.strength) - self.effects
            self.effects = self.effects + np.clip(move, -LARGEST_MOVE * unit, LARGEST_MOVE * unit)
        else:
            self.effects = np.zeros(len(score))

    def learned_from(self, residual: Array, fisher: Array) -> Array:
        """The effects that some of the rows would give, from their score and information by cell."""
        information = self.predictor.totals(fisher)
        return np.asarray(
            (self.predictor.totals(residual) + information * self.effects) / (information + self.strength)
        )
