"""Claims that have happened and are not yet reported.

A listing holds a claim only if its lag is at most its age, so the lags in it are too short. Lynden-Bell (1971) and
Lagakos, Barraj and De Gruttola (1988) undo that by running time backwards. With n(d) the claims reported at a lag of
d days, and R(d) those with a lag of at most d that are at least d days old:

    F(d) = product over lags k > d of (1 - n(k) / R(k))

is the share reported within d days. It is the chain ladder on a triangle of days. Amounts take the place of counts
to give the share of the cost.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

# R(k) is never taken as less than this many average claims, so that one very late report cannot multiply the rest.
LEAST_AT_RISK = 20
# Rows with less than this share known have one factor between them, as a claim on one would otherwise count for dozens.
YOUNG_SHARE = 0.5
MOST_AGES = 120


def reported_shares(lags: Array, ages: Array, weights: Array) -> Array:
    """F(d) for each day from 0 to the longest lag. Lags and ages are whole days, and no lag exceeds its age."""
    days = int(lags.max()) + 1
    reported = np.bincount(lags, weights, days)
    too_young = np.bincount(np.minimum(ages + 1, days), weights, days + 1)[:days]
    at_risk = np.cumsum(reported - too_young)
    earlier_share = 1 - reported / np.maximum(at_risk, reported + LEAST_AT_RISK * weights.mean())
    return np.append(np.cumprod(earlier_share[:0:-1])[::-1], 1.0)


def days_to_keep(days: int) -> Array:
    """Enough days to draw the curve by: every one at first, and then further and further apart."""
    return np.unique(np.geomspace(1, days, MOST_AGES).round().astype(int) - 1)


def average_share(ages: Array, shares: Array, youngest: Array, oldest: Array) -> Array:
    """The share known of losses spread evenly between two ages: the integral of F between them, over their distance."""
    knots = np.concatenate([[0.0], ages, [max(ages[-1], np.nanmax(oldest, initial=0)) + 1]])
    heights = np.concatenate([shares[:1], shares, shares[-1:]])
    areas = np.concatenate([[0.0], np.cumsum(np.diff(knots) * (heights[1:] + heights[:-1]) / 2)])

    def area_to(age: Array) -> Array:
        before = np.clip(np.searchsorted(knots, age, "right") - 1, 0, len(knots) - 1)
        return np.asarray(
            areas[before] + (age - knots[before]) * (heights[before] + np.interp(age, knots, heights)) / 2
        )

    youngest = np.maximum(youngest, 0)
    oldest = np.maximum(oldest, youngest + 1e-6)
    return np.asarray((area_to(oldest) - area_to(youngest)) / (oldest - youngest))


def young_factor(shares: Array, exposure: Array) -> float:
    """The one factor that is right in total for the rows with little known: their exposure / its known part."""
    young = (shares < YOUNG_SHARE) & (exposure > 0)
    if not young.any():
        return 1 / YOUNG_SHARE
    return float(exposure[young].sum() / (exposure[young] @ shares[young]))


def factors_to_ultimate(shares: Array, young: float) -> Array:
    """1 / the share known. A row with no date is left as it is."""
    return np.where(shares < YOUNG_SHARE, young, 1 / np.maximum(np.nan_to_num(shares, nan=1), YOUNG_SHARE))


@dataclass(frozen=True)
class Earned:
    """The share of some cover that is earned, and an even spell that stands for it, in years from its start."""

    shares: Array
    middles: Array
    half_widths: Array


def underwriting_year(ages: Array) -> Earned:
    """Annual policies written evenly over a year are on risk in a triangle, which rises for a year and then falls."""
    rising = np.clip(ages, 0, 1)
    falling = np.clip(ages - 1, 0, 1)
    shares = rising**2 / 2 + falling - falling**2 / 2
    moments = rising**3 / 3 + falling - falling**3 / 3
    middles = np.divide(moments, shares, np.zeros(len(shares)), where=shares > 0)
    # The whole triangle has the variance of an even spell that reaches the root of a half on each side.
    return Earned(shares=shares, middles=middles, half_widths=np.minimum(rising + falling - middles, np.sqrt(0.5)))
