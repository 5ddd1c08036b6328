"""The tail of the claim amounts. Hill (1975), A simple general approach to inference about the tail of a distribution.

With X(1) >= X(2) >= ... the n losses, and the k largest above the threshold X(k+1):

tail index xi  = mean of log X(i) over i <= k  -  log X(k+1)
standard error = xi / sqrt(k)
excess         = sum of X(i) - X(k+1) over i <= k
loading        = excess / (all the losses - excess)
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

MOST_THRESHOLDS = 300
ROUND_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5)
# An automatic cap is near the amount that this share of the losses exceed, and at least this many.
CAPPED_SHARE = 0.01
LEAST_CAPPED = 3
LEAST_LOSSES_TO_CAP = 30
MOST_VARIANCE_LEFT = 0.75


@dataclass(frozen=True)
class Tail:
    """The estimates at each of many thresholds, from the highest down."""

    losses_above: Array
    thresholds: Array
    log_thresholds: Array
    tail_index: Array
    standard_error: Array
    mean_excess: Array
    loading: Array
    # log((n + 1) / (k + 1)), against which the log of a Pareto's losses is a line of slope xi.
    exponential_quantiles: Array
    # The position of the threshold in use.
    chosen: int

    def hill_line(self) -> Array:
        """The Pareto QQ plot's line through the chosen threshold. It is blank below that."""
        run = self.exponential_quantiles - self.exponential_quantiles[self.chosen]
        line = self.log_thresholds[self.chosen] + self.tail_index[self.chosen] * run
        return np.where(self.losses_above <= self.losses_above[self.chosen], line, np.nan)


@dataclass(frozen=True)
class Cap:
    """What capping the losses at a threshold takes off them."""

    threshold: float
    losses: int
    losses_above: int
    excess: float
    loading: float


def default_threshold(losses: Array) -> float:
    """That which leaves the square root of the number of losses above it. They are sorted, largest first."""
    return float(losses[int(np.sqrt(len(losses)))])


def tail_of(losses: Array, threshold: float) -> Tail:
    """The estimates over the upper half of the losses, and at the threshold. They are sorted, largest first."""
    above_threshold = int(np.clip((losses > threshold).sum(), 1, len(losses) - 1))
    spaced = np.geomspace(1, len(losses) // 2, MOST_THRESHOLDS).round().astype(int)
    k: Array = np.unique([*spaced, above_threshold])
    logs = np.log(losses)
    tail_index = np.cumsum(logs)[k - 1] / k - logs[k]
    excess = np.cumsum(losses)[k - 1] - k * losses[k]
    return Tail(
        losses_above=k,
        thresholds=losses[k],
        log_thresholds=logs[k],
        tail_index=tail_index,
        standard_error=tail_index / np.sqrt(k),
        mean_excess=excess / k,
        loading=excess / (losses.sum() - excess),
        exponential_quantiles=np.log((len(losses) + 1) / (k + 1)),
        chosen=int(np.searchsorted(k, above_threshold)),
    )


def cap_at(losses: Array, threshold: float) -> Cap:
    """The excess over any threshold, and the loading that would give it back."""
    excess = np.maximum(losses - threshold, 0).sum()
    return Cap(
        threshold=threshold,
        losses=len(losses),
        losses_above=(losses > threshold).sum(),
        excess=excess,
        loading=excess / (losses.sum() - excess),
    )


def round_amounts(low: float, high: float) -> Array:
    """The round amounts from the last at or below `low` to the first at or above `high`."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.floor(np.log10(high)) + 2)
    amounts = np.outer(powers, ROUND_STEPS).ravel()
    return amounts[max(np.searchsorted(amounts, low, "right") - 1, 0) : np.searchsorted(amounts, high) + 1]


def automatic_cap(losses: Array) -> float | None:
    """A round amount that about one loss in a hundred exceeds, or none where the tail is light.

    The variance of a total of claims is in proportion to the sum of their squares, so a cap is worth having only if
    it takes a good part of that away. The losses are above zero and sorted, largest first.
    """
    if len(losses) < LEAST_LOSSES_TO_CAP:
        return None
    threshold = losses[max(int(CAPPED_SHARE * len(losses)), LEAST_CAPPED)]
    cap = float(round_amounts(threshold, threshold)[-1])
    variance_left = (np.minimum(losses, cap) ** 2).sum() / (losses**2).sum()
    return cap if variance_left <= MOST_VARIANCE_LEFT else None
