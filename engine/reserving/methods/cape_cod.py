"""The generalised Cape Cod: each origin's expected loss ratio, from the origins around it.

Gluck (1997), "Balancing development and trend in loss reserve analysis", Proceedings of the CAS 84.
Friedland (2010), Estimating Unpaid Claims Using Basic Techniques, chapter 10.

Origin i has the latest amount C, the premium P and the share developed p. L brings its premium to today's rates, and A
brings its claims to the newest origin's level. With w[t, i] = decay ^ (years between origins t and i):

    ratio at today's level   R[t] = sum over i of w[t, i] * C[i] * A[i] / sum over i of w[t, i] * P[i] * L[i] * p[i]
    the origin's own ratio   R[t] * L[t] / A[t]

A decay of 1 with no adjustment is Stanard and Bühlmann's Cape Cod. A decay of 0 gives back the chain ladder.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio


@dataclass(frozen=True)
class Adjustments:
    """What makes the origins' loss ratios comparable, and how fast their weight on each other falls."""

    # When each origin's losses occur, in years before the newest origin's.
    years_back: Array
    # L
    on_level: Array
    # Of claims to anything but trend, such as a change in the law.
    other: Array
    # Of claims to premium at today's rates, a year.
    trend: float = 0
    decay: float = 1

    @classmethod
    def plain(cls, starts: Array, decay: float = 1) -> "Adjustments":
        """None at all, for origins that begin in these months."""
        ones = np.ones(len(starts))
        return cls(years_back=(starts[-1] - starts) / 12, on_level=ones, other=ones, decay=decay)

    @property
    def trend_factors(self) -> Array:
        """(1 + trend) ^ years back"""
        return np.asarray((1 + self.trend) ** self.years_back)

    @property
    def of_claims(self) -> Array:
        """A"""
        return np.asarray(self.trend_factors * self.other)

    @property
    def weights(self) -> Array:
        """w[t, i]"""
        return np.asarray(self.decay ** np.abs(self.years_back[:, None] - self.years_back))

    def at_own_level(self, todays_ratios: Array) -> Array:
        """R[t] * L[t] / A[t]"""
        return np.asarray(todays_ratios * self.on_level / self.of_claims)


def cape_cod_ratios(latest: Array, used_up_premium: Array, adjustments: Adjustments) -> Array:
    """R[t], from C and P * p. NaN where no origin with weight has premium."""
    weights = adjustments.weights
    claims = weights @ (latest * adjustments.of_claims)
    premium = weights @ (used_up_premium * adjustments.on_level)
    return ratio(claims, premium)
