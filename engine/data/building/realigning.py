"""Diagonals that are not evenly spaced, such as year-ends followed by a June.

Link ratios need even steps, so the triangle is put on ages counted back from its valuation: 6, 18, 30 for a June.
The latest diagonal stays as it is. An earlier cell that the file lacks is interpolated within its own origin:

    C(t) = C(a) + (C(b) - C(a)) * (G(t) - G(a)) / (G(b) - G(a))

where a and b are the regular ages on either side of t, and G is the segment's volume-weighted development pattern.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.building.cells import AGE, ORIGIN, Cells
from engine.data.building.measures import carried_forward

ALL_BUT_DEVELOPED = 0.9999
FITTING_ROUNDS = 30
# The points at which an origin's dates of loss are sampled.
LOSS_DATES = 48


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
    """G at other ages. While it rises towards its last value it follows Weibull curves, and after that straight lines.

    Losses occur evenly through the origin, and a share F(t) of each has emerged t months later, so G is the mean of F
    over the dates of loss. F is Weibull between the ages, which makes log(-log(1 - F)) linear in log t.
    """
    shares = pattern / pattern[-1]
    straight = np.interp(wanted, np.append(0, ages), np.append(0, pattern))
    rising = int(np.cumprod((np.diff(shares, prepend=0) > 0) & (shares < ALL_BUT_DEVELOPED)).sum())
    if rising == 0:
        return np.asarray(straight)
    knots = np.log(ages[:rising] - np.minimum(ages[:rising], origin_months) / 2)
    target = _weibull_scale(shares[:rising])
    heights = target.copy()
    for _ in range(FITTING_ROUNDS):
        heights += target - _weibull_scale(_emerged(ages[:rising], knots, heights, origin_months))
    fits = np.allclose(_emerged(ages[:rising], knots, heights, origin_months), shares[:rising], atol=0.02)
    curved = _emerged(wanted, knots, heights if fits else target, origin_months) * pattern[-1]
    return np.asarray(np.where(wanted < ages[min(rising, len(ages) - 1)], curved, straight))


def _weibull_scale(shares: Array) -> Array:
    return np.asarray(np.log(-np.log1p(-np.clip(shares, 1e-12, 1 - 1e-12))))


def _emerged(ages: Array, knots: Array, heights: Array, origin_months: int) -> Array:
    """G at `ages`, for the F that has these `heights` on the Weibull scale at the log delays `knots`."""
    elapsed = np.minimum(ages, origin_months)
    loss_dates = elapsed[:, None] * (np.arange(LOSS_DATES) + 0.5) / LOSS_DATES
    log_delays = np.log(ages[:, None] - loss_dates)
    # The first and last curves run on. A single knot gives an exponential.
    slopes = np.clip(np.diff(heights) / np.diff(knots), 0.2, 5) if len(knots) > 1 else np.ones(1)
    scale = np.interp(log_delays, knots, heights)
    scale += slopes[0] * np.minimum(log_delays - knots[0], 0) + slopes[-1] * np.maximum(log_delays - knots[-1], 0)
    emerged = -np.expm1(-np.exp(np.minimum(scale, 10)))
    return np.asarray(emerged.mean(axis=1) * elapsed / origin_months)
