"""A tail that is proposed from the data alone, for the analyst to accept or type over.

Reported amounts, or a lone triangle: the growth g_k = f_k - 1 of the later factors falls by a share r a step, so

    tail = the product over j = 1, 2, ... of (1 + g * r^j), with g the fitted growth of the last step

Paid amounts must reach the same ultimate, so their tail also pays the case reserves that are left at the last age:

    paid tail = reported tail * reported / paid, on the oldest origins at the last age

Both are in "The estimation of loss development tail factors" (CAS Tail Factor Working Party 2013).
"""

from dataclasses import dataclass

import numpy as np

from engine.reserving.methods.development import Development
from engine.reserving.methods.tails import TAIL_STEPS

# Growth is taken to keep at most this share of itself a year, however slowly the few last factors seem to fall.
SLOWEST_DECAY = 0.7
# No tail is more than the development of so many last years.
MOST_YEARS_REPEATED = 2
LEAST_FACTORS_FITTED = 3
# The most origins behind the ratio of reported to paid, unless more have reached the last age.
OLDEST_ORIGINS = 3


@dataclass(frozen=True)
class ProposedTail:
    """A factor from the last age to ultimate, and why."""

    factor: float
    reason: str


def decaying_tail(development: Development) -> ProposedTail:
    """From the later half of the factors. Their fitted growth adds up to the actual, with any falls netted off.

    The curve starts from no more than the last year's actual growth.
    """
    count = max(len(development.factors) // 2, LEAST_FACTORS_FITTED)
    growth = np.nan_to_num(development.factors[-count:] - 1)
    steps_a_year = max(round(12 / development.triangle.months_per_age), 1)
    recent_growth = growth[-steps_a_year:].mean()
    most = np.prod(1 + growth[-MOST_YEARS_REPEATED * steps_a_year :])
    if growth[-1] == 0 or recent_growth <= 0 or growth.sum() <= 0 or most <= 1:
        return ProposedTail(1.0, "the last factors show no growth to carry on")
    rising = np.flatnonzero(growth > 0)
    if len(rising) < 2:
        return ProposedTail(1.0, "only one of the last factors is above 1, which shows no trend to carry on")

    slope = np.polyfit(rising, np.log(growth[rising]), 1)[0]
    decay = min(float(np.exp(slope)), SLOWEST_DECAY ** (1 / steps_a_year))
    shape = decay ** np.arange(len(growth))
    last_growth = min(growth.sum() * shape[-1] / shape.sum(), recent_growth)
    factor = np.prod(1 + last_growth * decay ** np.arange(1, TAIL_STEPS * steps_a_year))
    if factor > most:
        return ProposedTail(
            float(most), f"the factors fall slowly, so the last {MOST_YEARS_REPEATED} years' repeat once"
        )
    reason = f"the growth in the last {len(growth)} factors is carried on, falling by {1 - decay:.0%} a step"
    return ProposedTail(float(factor), reason)


def reported_to_paid(paid: Development, reported: Development) -> float | None:
    """At the last age, on the oldest origins that have both. None if there is none."""
    triangle = paid.triangle
    at_last_age = np.count_nonzero(triangle.latest_age == len(triangle.ages) - 1)
    count = max(min(OLDEST_ORIGINS, len(triangle.origins) // 3), at_last_age)
    paid_amounts = paid.completed[:count, -1]
    reported_amounts = reported.completed[:count, -1]
    if not ((paid_amounts > 0) & (reported_amounts > 0)).any():
        # The book began later. Its factors to the last age rest on next to nothing, so the amounts stand as they are.
        paid_amounts = triangle.latest
        reported_amounts = reported.triangle.latest
    rows = np.flatnonzero((paid_amounts > 0) & (reported_amounts > 0))[:count]
    if not len(rows):
        return None
    return float(reported_amounts[rows].sum() / paid_amounts[rows].sum())


def paid_tail(reported_tail: float, reported_over_paid: float) -> ProposedTail:
    """Never below 1."""
    if reported_over_paid <= 1 and reported_tail == 1:
        return ProposedTail(1.0, "on the oldest origins, paid reaches reported by the last age")
    reason = f"it reaches the reported ultimate, as case reserves are {reported_over_paid - 1:.1%} of paid at the end"
    return ProposedTail(max(reported_tail * reported_over_paid, 1.0), reason)
