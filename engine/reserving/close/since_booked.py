"""A line since its last booked close: actual against expected, and the movement in its reserve.

Actual against expected follows Friedland (2010), chapter 15.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array, ratio
from engine.reserving.close.record import BookedLine
from engine.reserving.methods.run_off import RunOff

BetweenAges = Literal["weibull", "straight"]
# In months. The curve has no value at an age of zero.
YOUNGEST = 1e-6
# A smaller share still to develop is rounding error.
ENDED = 1e-12
# As a share of all the movement, an amount that is too small for a percentage of it to mean anything.
NEAR_ZERO = 0.01
STEPS = ("opening", "paid", "experience", "assumptions", "new", "closing")


@dataclass(frozen=True)
class Movement:
    """opening - paid + experience + assumptions + new = closing"""

    # What was booked.
    opening: float = 0
    # Since then, on all origins.
    paid: float = 0
    # The change in the ultimate of the losses that were booked, from the new data under the selections of that close.
    experience: float = 0
    # The rest of that change.
    assumptions: float = 0
    # The ultimate of the losses that have occurred since.
    new: float = 0
    closing: float = 0


@dataclass(frozen=True)
class Emergence:
    """What one measure has moved by since the close, for the origins that were booked."""

    origins: list[str]
    expected: Array
    actual: Array


def gross_movement(actual: Array, expected: Array) -> float:
    """The larger of the two, with no origin's fall set against another's rise."""
    return float(max(np.nansum(np.abs(actual)), np.nansum(np.abs(expected))))


def actual_over_expected(actual: Array, expected: Array, gross: Array | float) -> Array:
    """NaN where either is negative or near zero beside the `gross` movement, as the ratio would then mislead."""
    is_meaningful = np.minimum(actual, expected) > NEAR_ZERO * gross
    return np.where(is_meaningful, ratio(actual, expected), np.nan)


def shared_rows(booked: BookedLine, now: BookedLine) -> tuple[Array, Array]:
    """The rows of the same origins, in the one and in the other."""
    rows = [(row, now.origins.index(origin)) for row, origin in enumerate(booked.origins) if origin in now.origins]
    if not rows:
        # The two files may label an origin differently, as 2025 and AY 2025.
        rows = [(row, now.starts.index(start)) for row, start in enumerate(booked.starts) if start in now.starts]
    old_rows, new_rows = np.array(rows, int).reshape(-1, 2).T
    return old_rows, new_rows


def booked_share(booked: BookedLine, now: BookedLine) -> Array:
    """For each of today's origins, the share of its losses that the close booked."""
    old_rows, new_rows = shared_rows(booked, now)
    shares = np.zeros(len(now.origins))
    shares[new_rows] = np.minimum(np.array(booked.cover)[old_rows] / np.array(now.cover)[new_rows], 1)
    return shares


def movement(booked: BookedLine | None, now: BookedLine | None, carried: Array | None = None) -> Movement:
    """`carried` holds today's ultimates under the last close's selections, where those differ from today's.

    A line or an origin that is no longer there is released under assumptions. A line that is new is all new.
    """
    if booked is None:
        return Movement(new=now.reserve, closing=now.reserve) if now else Movement()
    if now is None:
        return Movement(opening=booked.reserve, assumptions=-booked.reserve)
    old_rows, new_rows = shared_rows(booked, now)
    booked_ultimates = np.array(booked.ultimates)
    booked_paid = np.array(booked.latest[booked.measure])
    ultimates = np.array(now.ultimates)
    if carried is None:
        carried = ultimates
    shares = booked_share(booked, now)
    dropped = np.delete(booked_ultimates - booked_paid, old_rows).sum()
    return Movement(
        opening=booked.reserve,
        paid=sum(now.latest[now.measure]) - booked_paid[old_rows].sum(),
        experience=(carried * shares)[new_rows].sum() - booked_ultimates[old_rows].sum(),
        assumptions=((ultimates - carried) * shares).sum() - dropped,
        new=(ultimates * (1 - shares)).sum(),
        closing=now.reserve,
    )


def remaining_share(booked: BookedLine, measure: str, mean_ages: Array, between: BetweenAges) -> Array:
    """What the booked pattern leaves to develop of losses of these mean ages, in months."""
    length = booked.origin_months
    pattern = booked.pattern(measure)
    if between == "straight" or pattern is None:
        points = RunOff.of(np.array(booked.months), np.array(booked.developed[measure]), length)
        return np.asarray(np.interp(mean_ages, points.mean_ages, points.remaining))
    # The age at which a whole period's losses to date have that mean age.
    months = np.maximum(np.minimum(2 * mean_ages, mean_ages + length / 2), YOUNGEST)
    occurred = np.minimum(months / length, 1)
    return np.asarray(1 - 1 / (pattern.at(months, length) * occurred))


def emergence(booked: BookedLine, now: BookedLine, measure: str, between: BetweenAges = "weibull") -> Emergence:
    """With R the share that the booked pattern leaves to develop, at the losses' mean age then and now:

    expected = (booked ultimate - amount then) * (1 - R_now / R_then)

    An origin that was not over has since had more losses, which were expected at the same rate.
    """
    old_rows, new_rows = shared_rows(booked, now)
    ultimates = np.array(booked.ultimates)[old_rows]
    opening = np.array(booked.latest[measure])[old_rows]
    age_then = np.array(booked.ages)[old_rows]
    age_now = np.array(now.ages)[new_rows]
    exposed_then = np.array(booked.cover)[old_rows] * booked.origin_months
    exposed_now = np.array(now.cover)[new_rows] * booked.origin_months

    mean_ages = np.array(
        [age_then - exposed_then / 2, age_now - exposed_then / 2, age_now - (exposed_then + exposed_now) / 2]
    )
    remaining_then, remaining_now, remaining_of_later = remaining_share(booked, measure, mean_ages, between)
    # A pattern that has ended leaves its reserve to the next period.
    period = booked.months[-1] - booked.months[-2]
    emerged = np.where(
        np.abs(remaining_then) > ENDED, 1 - ratio(remaining_now, remaining_then), (age_now - age_then) / period
    )
    on_booked_losses = (ultimates - opening) * np.clip(emerged, 0, 1)

    later_losses = ultimates * (exposed_now - exposed_then) / exposed_then
    on_later_losses = later_losses * (1 - remaining_of_later)
    return Emergence(
        origins=[now.origins[row] for row in new_rows],
        expected=on_booked_losses + on_later_losses,
        actual=np.array(now.latest[measure])[new_rows] - opening,
    )
