"""Earned premium at today's rates, by the parallelogram method.

Werner and Modlin (2016), Basic Ratemaking, chapter 5. Policies are taken to be written evenly, each for the same term.
At a time t, the share of what is being earned that comes from policies written since a change at time d is

    s(t) = min(max((t - d) / term, 0), 1)

and a period's share is the mean of s over it. Where each policy's dates are known, its own rate level replaces that
assumption. Times are in months on one scale, such as the calendar's.
"""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array, ratio

# In months. Terms differ by a day or two, with leap years and with how their ends are written.
TERM_SLACK = 0.1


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


def all_in_months(days: Array) -> Array:
    """`in_months` of an array of dates. A blank gives NaN."""
    month = days.astype("datetime64[M]")
    first = month.astype("datetime64[D]")
    following = (month + np.timedelta64(1, "M")).astype("datetime64[D]")
    return np.asarray(1970 * 12 + month.astype(float) + (days - first) / (following - first))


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


def by_policy(period: Array, periods: int, premium: Array, written: Array, effective: Array, changes: Array) -> OnLevel:
    """For rows that earned `premium` in a period, at the rates of the day on which their term was `written`.

    A level's portion is its share of the premium with the rate levels divided out, so that a period's factor is

        sum of premium * current level / the row's level, over the sum of premium
    """
    order = np.argsort(effective, kind="stable")
    levels = np.cumprod(np.append(1, 1 + changes[order]))
    level_of_row = np.searchsorted(effective[order], written, side="right")
    earned = np.bincount(period * len(levels) + level_of_row, premium, periods * len(levels))
    at_first_level = earned.reshape(periods, len(levels)) / levels
    return OnLevel(levels=levels, portions=ratio(at_first_level, at_first_level.sum(axis=1, keepdims=True)))


def term_starts(policy: Array, starts: Array, stops: Array, opens_term: Array, term: float) -> Array:
    """When each row's term began. A change in mid-term starts a new row, but keeps the rates of its term.

    A row begins a term if it is known to, lasts a whole one, or does not follow on from another of its policy. From
    there the policy renews at each anniversary.
    """
    order = np.lexsort((-stops, starts, policy))
    start = starts[order]
    stop = stops[order]
    follows_on = np.append(False, (np.diff(policy[order]) == 0) & (start[1:] <= stop[:-1] + TERM_SLACK))
    is_first = opens_term[order] | (stop - start >= term - TERM_SLACK) | ~follows_on
    first_start = start[np.maximum.accumulate(np.where(is_first, np.arange(len(start)), 0))]
    anniversary = first_start + term * np.floor((start - first_start + TERM_SLACK) / term)
    began = np.empty(len(start))
    began[order] = np.where(start - anniversary <= TERM_SLACK, start, anniversary)
    return began
