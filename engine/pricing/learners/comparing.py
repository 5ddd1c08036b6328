"""Models judged on the same rows: paired differences of deviance, and curves of their rankings on one grid."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio

PERCENTILES = np.linspace(0, 1, 101)
DECILES = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class Standings:
    """The models, from the lowest deviance up."""

    names: list[str]
    deviances: list[float]
    behind: Array
    margins: Array

    @property
    def close(self) -> list[str]:
        """Those after the first that are not behind it by more than their margin."""
        is_clear = self.behind > self.margins
        return [name for name, clear in zip(self.names[1:], is_clear[1:], strict=True) if not clear]


def standings_of(deviances: dict[str, Array], z: float) -> Standings:
    """From each model's deviance by policy. With d a model's deviance less the best one's, on each of n policies:

    behind = sum of d
    margin = z * sd(d) * sqrt(n)
    """
    names = sorted(deviances, key=lambda name: deviances[name].sum())
    differences = np.array([deviances[name] - deviances[names[0]] for name in names])
    return Standings(
        names=names,
        deviances=[deviances[name].sum() for name in names],
        behind=differences.sum(axis=1),
        margins=z * differences.std(axis=1) * np.sqrt(differences.shape[1]),
    )


def predicted_rates(expected: Array, exposure: Array | None, is_binary: bool) -> Array:
    """Each row's probability, or its expected response for a unit of exposure."""
    if is_binary or exposure is None:
        return expected
    return expected / exposure


def tied(rates: Array) -> Array:
    """In single precision, as dividing by exposure leaves rounding that would break ties."""
    return rates.astype(np.float32).astype(float)


def misclassified(probabilities: Array, response: Array, weights: Array) -> float:
    """The share of wrong answers, where a probability of a half or more is a yes."""
    return float(np.average(np.where(probabilities >= 0.5, 1 - response, response), weights=weights))


@dataclass(frozen=True)
class RankCurves:
    """Curves of the volume and the actual total at each predicted rate, lowest first."""

    rates: Array
    volume: Array
    actual: Array

    def lift(self) -> Array:
        """The actual rate in each tenth of the volume."""
        return np.asarray(self._by_decile(self.actual) * 10 / self.volume.sum())

    def calibration(self) -> Array:
        """Actual over expected in each tenth of the volume."""
        return ratio(self._by_decile(self.actual), self._by_decile(self.volume * self.rates))

    def lorenz(self) -> Array:
        """The share of the actual total, at each percentile of the volume."""
        return np.asarray(_running_total(self.actual, self.volume, PERCENTILES) / (self.actual.sum() or 1))

    def roc(self) -> Array:
        """The true positive rate, at each percentile of the false positive rate."""
        yes, no = self._answers()
        return np.asarray(_running_total(yes, no, PERCENTILES) / (yes.sum() or 1))

    def precision(self) -> Array:
        """The share of the flagged rows that are a yes, at each percentile of recall after the zeroth."""
        yes, no = self._answers()
        recall = PERCENTILES[1:]
        return ratio(recall * yes.sum(), _running_total(yes + no, yes, recall))

    def _answers(self) -> tuple[Array, Array]:
        """The volumes of yes and of no, highest prediction first."""
        return self.actual[::-1], (self.volume - self.actual)[::-1]

    def _by_decile(self, amounts: Array) -> Array:
        return np.diff(_running_total(amounts, self.volume, DECILES))


def _running_total(amounts: Array, along: Array, shares: Array) -> Array:
    """The running total of the amounts, where that of `along` reaches each share of its whole."""
    reached = np.append(0, along.cumsum()) / (along.sum() or 1)
    return np.asarray(np.interp(shares, reached, np.append(0, amounts.cumsum())))
