"""How well predictions order the rows: Gini, AUC and lift. Ties are pooled, so row order never matters."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, looked_up, tally
from engine.data.predictors import numbers

LIFT_BANDS = 10
# Rates this close tie. A matrix product rounds identical rows differently by where they stand.
ROUNDING = 1e-10
MOST_RANKED_EXACTLY = 1_000_000
# Of a float's 52 bits of precision, and the share of the highest rate below which all tie.
DROPPED_BITS = 38
LEAST_SHARE = 1e-15


@dataclass(frozen=True)
class Ranking:
    """Totals at each distinct predicted rate, lowest first."""

    rates: Array
    volume: Array
    actual: Array

    @classmethod
    def of(cls, rates: Array, volume: Array, actual: Array) -> "Ranking":
        """From each row's predicted rate, exposure and actual total."""
        pooled = numbers("", rates)
        assert pooled.values is not None
        distinct = pooled.values
        is_new = np.ones(len(distinct), bool)
        with np.errstate(invalid="ignore"):
            is_new[1:] = ~(np.diff(distinct) <= ROUNDING * np.abs(distinct[:-1]))
        if is_new.all():
            return cls(rates=distinct, volume=pooled.totals(volume), actual=pooled.totals(actual))
        firsts = np.flatnonzero(is_new)
        return cls(
            rates=distinct[firsts],
            volume=np.add.reduceat(pooled.totals(volume), firsts),
            actual=np.add.reduceat(pooled.totals(actual), firsts),
        )

    @classmethod
    def of_prices(cls, rates: Array, volume: Array, actual: Array) -> "Ranking":
        """For rates that are never negative. In a very large book, those within about 0.005% tie, at their mean."""
        highest = rates.max(initial=0)
        if len(rates) <= MOST_RANKED_EXACTLY or not 0 < highest < np.inf:
            return cls.of(rates, volume, actual)
        # Read as integers, positive floats are in order. So their leading bits number the steps without any sorting.
        steps = np.maximum(rates, highest * LEAST_SHARE).view(np.int64)
        steps >>= DROPPED_BITS
        steps -= steps.min()
        volumes = np.bincount(steps, volume)
        used = volumes > 0
        expected = np.bincount(steps, volume * rates)
        return cls(rates=expected[used] / volumes[used], volume=volumes[used], actual=np.bincount(steps, actual)[used])

    @classmethod
    def pooled(cls, parts: list["Ranking"]) -> "Ranking":
        """One ranking of the rows of several."""
        if len(parts) == 1:
            return parts[0]
        return cls.of(
            rates=np.concatenate([part.rates for part in parts]),
            volume=np.concatenate([part.volume for part in parts]),
            actual=np.concatenate([part.actual for part in parts]),
        )

    def _concordance(self, against: Array) -> float:
        """The chance that a unit of actual outranks a unit of `against`, with ties counted as half."""
        pairs = self.actual.sum() * against.sum()
        if pairs <= 0 or self.actual.min() < 0:
            return np.nan
        outranked = np.cumsum(against) - against / 2
        return float(self.actual @ outranked / pairs)

    def auc(self) -> float:
        """The chance that a yes outranks a no (Hanley and McNeil, 1982)."""
        return self._concordance(self.volume - self.actual)

    def gini(self, binary: bool) -> float:
        """Twice the area between the Lorenz curve and the diagonal; for yes/no, twice the AUC less one."""
        if binary:
            return 2 * self.auc() - 1
        return 2 * self._concordance(self.volume) - 1

    def bands(self) -> Array:
        """Each rate's band of about a tenth of the exposure, numbered from 0 without gaps."""
        middles = (np.cumsum(self.volume) - self.volume / 2) / self.volume.sum()
        tenths = np.minimum((middles * LIFT_BANDS).astype(int), LIFT_BANDS - 1)
        return looked_up(np.cumsum(tally(tenths, None, LIFT_BANDS) > 0) - 1, tenths)
