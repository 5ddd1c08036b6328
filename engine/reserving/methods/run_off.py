"""A pattern by the mean age of the losses, so that it serves any month end and any part of an origin period.

Losses occur evenly. Those of the first e months of a period that is a months old have the mean age a - e / 2, and
losses of one mean age are taken to be equally developed.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle


@dataclass(frozen=True)
class RunOff:
    """The share of occurred losses that is still to develop: all at age 0, and none a period after the last age."""

    mean_ages: Array
    remaining: Array

    @classmethod
    def of(cls, months: Array, developed: Array, origin_months: int) -> "RunOff":
        """From the share of a whole period's ultimate that is developed at each age in months."""
        exposed = np.minimum(months, origin_months)
        mean_ages = months - exposed / 2
        period = months[-1] - months[-2] if len(months) > 1 else origin_months
        return cls(
            mean_ages=np.concatenate([[0], mean_ages, [mean_ages[-1] + period]]),
            remaining=np.concatenate([[1], 1 - developed * origin_months / exposed, [0]]),
        )

    def bracket(self, mean_ages: Array) -> tuple[Array, Array]:
        """For each age, the position of the point before it, and how far it lies towards the next, from 0 to 1."""
        position = np.interp(mean_ages, self.mean_ages, np.arange(len(self.mean_ages)))
        earlier = np.minimum(position.astype(int), len(self.mean_ages) - 2)
        return earlier, position - earlier

    def at(self, mean_ages: Array) -> Array:
        """R = R_0^(1 - w) * R_1^w where both are above zero, and otherwise R_0 * (1 - w) + R_1 * w."""
        earlier, weight = self.bracket(mean_ages)
        before = self.remaining[earlier]
        after = self.remaining[earlier + 1]
        straight = before * (1 - weight) + after * weight
        geometric = np.abs(before) ** (1 - weight) * np.abs(after) ** weight
        return np.asarray(np.where((before > 0) & (after > 0), geometric, straight))


def mean_ages(triangle: Triangle, cover: Array) -> Array:
    """In each cell, that of the losses in the first `cover` of its origin period."""
    exposed = np.minimum(cover[:, None] * triangle.origin_months, triangle.months)
    return np.asarray(triangle.months - exposed / 2)


def run_off(triangle: Triangle, ultimates: Array, developed: Array, cover: Array) -> Array:
    """The triangle completed with the losses that have occurred. With R the share that remains at a mean age:

    amount at age k = ultimate - reserve * R_k / R_now

    Where nothing remains now, the whole reserve falls at the next age.
    """
    remaining = RunOff.of(triangle.months, developed, triangle.origin_months).at(mean_ages(triangle, cover))
    remaining_now = np.take_along_axis(remaining, triangle.latest_age[:, None], axis=1)
    outstanding = np.where(remaining_now > 0, ratio(remaining, remaining_now), 0)
    reserves = ultimates - triangle.latest
    return np.where(triangle.future, ultimates[:, None] - reserves[:, None] * outstanding, triangle.cumulative)
