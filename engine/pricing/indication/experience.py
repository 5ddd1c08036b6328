"""Premium and losses by year, and their projection to the period priced (Werner and Modlin, chapters 5 and 6)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class Losses:
    """One peril's losses by year, or those of all."""

    name: str
    reported: Array
    # The part of the reported that lies above a cap, and the part that came from catastrophes.
    excess: Array
    catastrophes: Array
    claims: Array | None
    # The factors to ultimate, and to the cost level of the period priced.
    development: Array
    trend: Array
    large_loss_load: float
    # For the claims of the period that match no policy.
    unmatched_load: float = 0.0
    # The ultimate losses expected beforehand, for the Bornhuetter-Ferguson method.
    a_priori: Array | None = None

    @property
    def ordinary(self) -> Array:
        """Reported, without what a load stands in for."""
        return np.asarray(self.reported - self.excess - self.catastrophes)

    @property
    def ultimate(self) -> Array:
        """ordinary * development, or with an a priori: ordinary + a priori * (1 - 1 / development)"""
        if self.a_priori is None:
            return np.asarray(self.ordinary * self.development)
        return np.asarray(self.ordinary + self.a_priori * (1 - 1 / self.development))

    @property
    def projected(self) -> Array:
        """Developed, trended and loaded."""
        return np.asarray(self.ultimate * self.trend * (1 + self.large_loss_load) * (1 + self.unmatched_load))


@dataclass(frozen=True)
class Premium:
    """By year, with the factors that carry it to the period priced."""

    earned: Array
    on_level: Array
    trend: Array
    # From the year's mix of business to that of the renewals.
    mix: Array

    @property
    def at_current_rates(self) -> Array:
        return np.asarray(self.earned * self.on_level)

    @property
    def projected(self) -> Array:
        return np.asarray(self.at_current_rates * self.mix * self.trend)


def year_weights(volume: Array, typed: Array) -> Array:
    """The typed weights, where they are not NaN. The other years share what is left of 1 by their volume.

    With none typed, a weighted mean of ratios to that volume is the ratio of the sums.
    """
    is_free = np.isnan(typed)
    weights = typed.copy()
    weights[is_free] = max(0, 1 - typed[~is_free].sum()) * volume[is_free] / volume[is_free].sum()
    return weights


def weighted_mean(values: Array, weights: Array) -> float:
    """Weights that do not add up to 1 count in proportion."""
    return float(values @ weights / weights.sum())
