"""When a reserve falls due, and its present value."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.reserving.methods.estimate import Estimate


@dataclass(frozen=True)
class CashFlows:
    """By period after the valuation date, as far as the youngest origin's tail."""

    amounts: Array
    # From the valuation date to the middle of the period, when its payments are taken to fall.
    years: Array

    def rate_positions(self, spot_rates: tuple[float, ...]) -> Array:
        """Which rate discounts each period: that of the year in which it falls. The last serves all later years."""
        return np.asarray(np.minimum(self.years.astype(int), len(spot_rates) - 1))

    def discount_factors(self, spot_rates: tuple[float, ...]) -> Array:
        """(1 + r)^-t"""
        return np.asarray((1 + np.array(spot_rates)[self.rate_positions(spot_rates)]) ** -self.years)

    def present_value(self, spot_rates: tuple[float, ...]) -> float:
        """The amounts, discounted and added."""
        return float(self.amounts @ self.discount_factors(spot_rates))

    def trimmed(self) -> "CashFlows":
        """Without the last periods, in which nothing falls."""
        amounts = np.trim_zeros(self.amounts, "b")
        return CashFlows(amounts=amounts, years=self.years[: len(amounts)])


def cash_flows(estimate: Estimate) -> CashFlows:
    """The future increments, added along the diagonals. The tail falls in the period after an origin's last age."""
    triangle = estimate.triangle
    increments = np.diff(np.column_stack([estimate.completed, estimate.ultimates]), prepend=0)
    periods_ahead = np.arange(increments.shape[1]) - triangle.latest_age[:, None]
    is_future = periods_ahead > 0
    amounts = np.bincount(periods_ahead[is_future] - 1, increments[is_future])
    years = (np.arange(len(amounts)) + 0.5) * triangle.months_per_age / 12
    return CashFlows(amounts=amounts, years=years)
