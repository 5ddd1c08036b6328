"""Earned premium at today's rates, by the parallelogram method.

Werner and Modlin (2016), Basic Ratemaking, chapter 5. Policies are taken to be written evenly, each for the same term.
At a time t, the share of what is being earned that comes from policies written since a change at time d is

    s(t) = min(max((t - d) / term, 0), 1)

and a period's share is the mean of s over it. Times are in months on one scale, such as the calendar's.
"""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class OnLevel:
    """The rate levels, oldest first, and how much of each period was earned at each."""

    # The first is 1, before any change. The last is the current level.
    levels: Array
    # A row for each period and a column for each level. Each row adds up to 1.
    portions: Array

    @property
    def average_levels(self) -> Array:
        """The level at which each period's premium was earned."""
        return np.asarray(self.portions @ self.levels)

    @property
    def factors(self) -> Array:
        """current level / average earned level"""
        return np.asarray(self.levels[-1] / self.average_levels)


def in_months(day: date) -> float:
    """The start of a day, in months from the start of the year 0. 1 July is half way through a year."""
    days_in_month = monthrange(day.year, day.month)[1]
    return day.year * 12 + day.month - 1 + (day.day - 1) / days_in_month


def parallelogram(starts: Array, ends: Array, effective: Array, changes: Array, term: float) -> OnLevel:
    """For periods from `starts` to `ends`, and changes such as 0.05 on policies written from `effective`.

    A term of 0 is for changes that apply at once to all policies in force.
    """
    order = np.argsort(effective, kind="stable")
    levels = np.cumprod(np.append(1, 1 + changes[order]))
    by_end = _earned_since(ends[:, None] - effective[order], term)
    by_start = _earned_since(starts[:, None] - effective[order], term)
    since_change = (by_end - by_start) / (ends - starts)[:, None]
    # What was written since one change and not since the next was written at that change's level.
    portions = -np.diff(since_change, axis=1, prepend=1, append=0)
    return OnLevel(levels=levels, portions=portions)


def _earned_since(elapsed: Array, term: float) -> Array:
    """The integral of s, up to so many months after the change."""
    elapsed = np.maximum(elapsed, 0)
    if term == 0:
        return elapsed
    return np.where(elapsed < term, elapsed**2 / (2 * term), elapsed - term / 2)
