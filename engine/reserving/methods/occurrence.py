"""The share of an origin period's losses that has occurred, where the period is not over.

By months it is even: a half at 30 June. But that half has 181 days of 365, and in a growing book the later days cost
more. With d the share of the days and g the growth from one origin to the next:

    share by days and growth = (g^d - 1) / (g - 1)

The gap is a point or two of the ultimate, which is several points of a short-tailed reserve. The premium earned so
far, over the last whole period's times g, shows where between the two shares a book lies.
"""

import numpy as np

from engine.core.arrays import Array
from engine.data.calendar import last_day
from engine.data.triangle import Triangle

# Faster growth than this is more likely new business or a merger than a steady rise through each period.
MOST_GROWTH = 1.2


def occurred_shares(triangle: Triangle, earned_premium: Array | None) -> Array:
    """By origin. Without premium for whole periods to go by, losses are taken to occur evenly by months."""
    shares = triangle.elapsed.copy()
    if earned_premium is None or shares[-1] == 1 or len(shares) < 3 or not triangle.dated:
        return shares
    if not (earned_premium > 0).all():
        return shares
    starts = triangle.starts
    periods = (starts[-2] - starts[0]) / triangle.origin_months
    growth = np.clip((earned_premium[-2] / earned_premium[0]) ** (1 / periods), 1 / MOST_GROWTH, MOST_GROWTH)

    day_before = last_day(starts[-1])
    days = (last_day(triangle.valuation_month) - day_before) / (
        last_day(starts[-1] + triangle.origin_months) - day_before
    )
    by_days = days if np.isclose(growth, 1) else (growth**days - 1) / (growth - 1)
    by_premium = earned_premium[-1] / (earned_premium[-2] * growth)
    shares[-1] = np.clip(by_premium, min(by_days, shares[-1]), max(by_days, shares[-1]))
    return shares
