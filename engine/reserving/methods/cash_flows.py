"""When a reserve falls due, and its present value."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.reserving.methods.estimate import Estimate


@dataclass(frozen=True)
class CashFlows:
    """By period after the valuation date."""

    amounts: Array
    # From the valuation date to the middle of the period, when its payments are taken to fall.
    years: Array

    def discount_factors(self, spot_rates: tuple[float, ...]) -> Array:
        """(1 + r)^-t, with r the spot rate of the year in which t falls. The last rate serves all later years."""
        year = np.minimum(self.years.astype(int), len(spot_rates) - 1)
        return np.asarray((1 + np.array(spot_rates)[year]) ** -self.years)


def cash_flows(estimate: Estimate) -> CashFlows:
    """The future increments, added along the diagonals. The tail falls in the period after an origin's last age."""
    triangle = estimate.triangle
    increments = np.diff(np.column_stack([estimate.completed, estimate.ultimates]), prepend=0)
    periods_ahead = np.arange(increments.shape[1]) - triangle.latest_age[:, None]
    is_future = periods_ahead > 0
    by_period = np.bincount(periods_ahead[is_future] - 1, increments[is_future])
    amounts = np.trim_zeros(by_period, "b")
    years = (np.arange(len(amounts)) + 0.5) * triangle.months_per_age / 12
    return CashFlows(amounts=amounts, years=years)
