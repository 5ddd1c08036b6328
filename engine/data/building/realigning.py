"""Diagonals that are not evenly spaced, such as year-ends followed by a June.

Link ratios need even steps, so the triangle is put on ages counted back from its valuation: 6, 18, 30 for a June.
The latest diagonal stays as it is. An earlier cell that the file lacks is interpolated within its own origin:

    C(t) = C(a) + (C(b) - C(a)) * (G(t) - G(a)) / (G(b) - G(a))

where a and b are the regular ages on either side of t, and G is the segment's volume-weighted development pattern.
"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, ratio
from engine.data.building.cells import AGE, ORIGIN, Cells
from engine.data.building.measures import carried_forward


@dataclass(frozen=True)
class Realignment:
    cells: Cells
    origin_months: int
    step: int
    # The ages of the evenly spaced diagonals, and those wanted.
    regular: Array
    months: Array

    @property
    def interpolates(self) -> bool:
        return bool(self.regular[0] != self.months[0])


def realignment(cells: Cells, valuations: Array, valuation: int, step: int, origin_months: int) -> Realignment:
    """`valuations` are those that the file has, and `step` the months wanted between ages."""
    tally = np.bincount(valuations % step, minlength=step)
    usual = valuation % step
    if tally[usual] < max(tally.max() - 1, 2):
        usual = int(max(valuations % step, key=lambda month: tally[month]))

    def ages_at(month: int) -> Array:
        first = (month - cells.starts[0] - 1) % step + 1
        return np.arange(first, cells.months[-1] + step, step)

    months = ages_at(valuation)
    return Realignment(cells, origin_months, step, ages_at(usual), months[months <= valuation - cells.starts[0]])


def realigned(figures: Array, plan: Realignment, valuations: Array, balance: bool) -> Array:
    """`valuations` has each segment's own. A balance, which rises and falls, is interpolated in a straight line."""
    wanted = _at_ages(figures, plan.cells, plan.months)
    if plan.interpolates:
        regular = _at_ages(figures, plan.cells, plan.regular)
        after = np.minimum(np.searchsorted(plan.regular, plan.months), len(plan.regular) - 1)
        earlier = np.pad(regular, ((0, 0), (0, 0), (1, 0)))[:, :, after]
        later = regular[:, :, after]
        # Beyond the last age of the file, an origin stays where it is.
        beyond = plan.regular[after] > plan.cells.months[-1]
        later = np.where(beyond, earlier, later)
        weights = np.array([_weights(segment, plan, after, balance) for segment in regular])
        wanted = np.where(np.isnan(wanted), earlier + (later - earlier) * weights[:, None, :], wanted)
    elif plan.months[-1] > plan.cells.months[-1]:
        wanted[:, :, -1] = carried_forward(figures)[:, :, -1]
    known = plan.cells.starts[:, None] + plan.months <= valuations[:, None, None]
    return np.where(known, wanted, np.nan)


def _at_ages(figures: Array, cells: Cells, months: Array) -> Array:
    positions = np.minimum(np.searchsorted(cells.months, months), len(cells.months) - 1)
    return np.where(cells.months[positions] == months, np.take(figures, positions, axis=AGE), np.nan)


def _weights(regular: Array, plan: Realignment, after: Array, balance: bool) -> Array:
    """For each age wanted, the share of the move between its regular ages that is made by then."""
    ages = np.concatenate([[0], plan.regular])
    straight = np.clip((plan.months - ages[after]) / (ages[after + 1] - ages[after]), 0, 1)
    paired = ~np.isnan(regular[:, 1:] + regular[:, :-1])
    over_origins = ORIGIN - 1
    factors = ratio(
        np.where(paired, regular[:, 1:], 0).sum(axis=over_origins),
        np.where(paired, regular[:, :-1], 0).sum(axis=over_origins),
    )
    factors = np.where(np.isfinite(factors) & (factors > 0), factors, 1.0)
    if balance or not len(factors):
        return np.asarray(straight)
    pattern = np.concatenate([[1.0], np.cumprod(factors)])
    between = pattern_between(plan.regular, pattern, plan.months, plan.origin_months)
    pattern = np.concatenate([[0], pattern])
    shares = ratio(between - pattern[after], pattern[after + 1] - pattern[after])
    return np.where(np.isfinite(shares), np.clip(shares, 0, 1), straight)


def pattern_between(ages: Array, pattern: Array, wanted: Array, origin_months: int) -> Array:
    """G at other ages, by a monotone cubic (Fritsch and Butland, 1984) through G(0) = 0.

    As in Clark (2003), the curve runs over the time since the average date of loss, and an origin that is still
    running has only its elapsed share of the losses.
    """
    from scipy.interpolate import PchipInterpolator

    def elapsed(months: Array) -> Array:
        return np.minimum(months / origin_months, 1)

    def since_loss(months: Array) -> Array:
        return np.asarray(months - np.minimum(months, origin_months) / 2)

    curve = PchipInterpolator(np.append(0, since_loss(ages)), np.append(0, pattern / elapsed(ages)))
    return np.asarray(curve(since_loss(np.minimum(wanted, ages[-1]))) * elapsed(wanted))
