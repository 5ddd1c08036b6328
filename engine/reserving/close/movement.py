"""An earlier estimate against a later one: actual and expected, the change in the reserve, and restated cells."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import spread
from engine.reserving.methods.estimate import Estimate
from engine.reserving.methods.loss_ratios import premium_is_to_date

# A cell that differs by less than this share has only been rounded.
RESTATEMENT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Progression:
    """What an earlier estimate expected and what has since happened, for the origins in both triangles."""

    origins: list[str]
    # Their rows in each triangle.
    old_rows: Array
    new_rows: Array
    # Cumulative amounts: as they stood then, as they stand now, and as they were expected to stand now.
    opening: Array
    actual: Array
    expected: Array

    @property
    def actual_movement(self) -> Array:
        """What has been paid or reported since, by origin."""
        return np.asarray(self.actual - self.opening)

    @property
    def expected_movement(self) -> Array:
        """What was expected to be, by origin."""
        return np.asarray(self.expected - self.opening)

    @property
    def actual_to_expected(self) -> float:
        """Of all origins together. NaN if no movement was expected."""
        return float(self.actual_movement.sum() / (self.expected_movement.sum() or np.nan))


@dataclass(frozen=True)
class ReserveChange:
    """closing = opening - dropped_origins - movement + experience + assumptions + new_origins + new_losses"""

    opening: float
    dropped_origins: float
    # Paid or reported since.
    movement: float
    # The change in the ultimates from the new diagonal, under the old assumptions.
    experience: float
    # The rest of their change.
    assumptions: float
    new_origins: float
    # Those that have since occurred, in an origin that was not over.
    new_losses: float
    closing: float


@dataclass(frozen=True)
class Restatements:
    """The cells whose past has changed, with an entry for each."""

    origins: Array
    ages: Array
    old_amounts: Array
    new_amounts: Array


def progression(old: Estimate, new: Estimate) -> Progression:
    """Each shared origin is followed from its age then to its age now."""
    before = old.triangle
    now = new.triangle
    old_rows, new_rows = _shared_rows(before, now)
    # What has since been paid includes the losses that had not then occurred.
    ultimates = old.whole_period_ultimates
    paths = old.completed
    if old.developed is not None:
        paths = np.where(old.cover[:, None] < 1, spread(before, ultimates, old.developed), paths)
    months_now = now.months[now.latest_age[new_rows]]
    expected = [
        _expected_at(months, before, paths[row], ultimates[row])
        for months, row in zip(months_now, old_rows, strict=True)
    ]
    return Progression(
        origins=[now.origins[row] for row in new_rows],
        old_rows=old_rows,
        new_rows=new_rows,
        opening=before.latest[old_rows],
        actual=now.latest[new_rows],
        expected=np.array(expected),
    )


def _shared_rows(before: Triangle, now: Triangle) -> tuple[Array, Array]:
    """The rows of the same origins, in the one triangle and in the other."""
    if before.origin_months != now.origin_months:
        return np.array([], int), np.array([], int)
    if before.dated and now.dated:
        _, old_rows, new_rows = np.intersect1d(before.starts, now.starts, return_indices=True)
    else:
        # Numbered origins have no dates to match by.
        _, old_rows, new_rows = np.intersect1d(before.origins, now.origins, return_indices=True)
    return np.sort(old_rows), np.sort(new_rows)


def _expected_at(age: float, triangle: Triangle, path: Array, ultimate: float) -> float:
    """An origin's amount at an age in months, from its `path` through the triangle's ages.

    Between two ages, what is still to come decays geometrically. While the origin is not over, or where nothing is
    still to come, the path is a straight line. Beyond the last age it is level.
    """
    known = ~np.isnan(path)
    months = triangle.months[known]
    amounts = path[known]
    later = int(np.searchsorted(months, age))
    is_between_ages = 0 < later < len(months) and age < months[later]
    if is_between_ages and months[later - 1] >= triangle.origin_months:
        either_side = slice(later - 1, later + 1)
        still_to_come = ultimate - amounts[either_side]
        if (still_to_come > 0).all():
            return float(ultimate - np.exp(np.interp(age, months[either_side], np.log(still_to_come))))
    return float(np.interp(age, months, amounts))


def held_back(triangle: Triangle, diagonals: int) -> Triangle:
    """The triangle as it stood some periods ago, with only the premium that was earned by then."""
    earlier = triangle.earlier(diagonals)
    if earlier.premium is None or not earlier.origins or not premium_is_to_date(triangle):
        return earlier
    elapsed_now = triangle.elapsed[np.isin(triangle.starts, earlier.starts)]
    return replace(earlier, premium=earlier.premium * earlier.elapsed / elapsed_now)


def back_test(old: Estimate, new: Estimate) -> Progression:
    """`old` is of the held-back triangle. It knows nothing of the later ages, so only those that it has are tested."""
    moved = progression(old, new)
    now = new.triangle
    within_old_ages = now.months[now.latest_age[moved.new_rows]] <= old.triangle.months[-1]
    at_last_old_age = now.cumulative[moved.new_rows, len(old.triangle.ages) - 1]
    return replace(moved, actual=np.where(within_old_ages, moved.actual, at_last_old_age))


def reserve_change(old: Estimate, new: Estimate, moved: Progression) -> ReserveChange:
    """The steps from the old reserve to the new. They turn on the old assumptions applied to the new diagonal:

    carried ultimate = actual + (old ultimate - expected) * scale

    That is for whole periods. The scale is actual / expected if the reserve follows the latest amount, and else 1.
    """
    old_cover = old.cover[moved.old_rows]
    new_cover = new.cover[moved.new_rows]
    still_to_come = old.whole_period_ultimates[moved.old_rows] - moved.expected
    if old.follows_latest:
        still_to_come = still_to_come * np.nan_to_num(ratio(moved.actual, moved.expected), nan=1)
    carried = moved.actual + still_to_come
    return ReserveChange(
        opening=old.reserves.sum(),
        dropped_origins=np.delete(old.reserves, moved.old_rows).sum(),
        movement=moved.actual_movement.sum(),
        experience=(carried * old_cover - old.ultimates[moved.old_rows]).sum(),
        assumptions=(new.ultimates[moved.new_rows] - carried * new_cover).sum(),
        new_origins=np.delete(new.reserves, moved.new_rows).sum(),
        new_losses=(carried * (new_cover - old_cover)).sum(),
        closing=new.reserves.sum(),
    )


def restatements(before: Triangle, now: Triangle) -> Restatements | None:
    """None if the two triangles share no age, so that no cell can be compared."""
    _, old_ages, new_ages = np.intersect1d(before.months, now.months, return_indices=True)
    if not len(old_ages):
        return None
    old_rows, new_rows = _shared_rows(before, now)
    old_amounts = before.cumulative[np.ix_(old_rows, old_ages)]
    new_amounts = now.cumulative[np.ix_(new_rows, new_ages)]
    restated = ~np.isnan(old_amounts) & ~np.isclose(old_amounts, new_amounts, rtol=RESTATEMENT_TOLERANCE)
    rows, ages = np.nonzero(restated)
    return Restatements(
        origins=np.array(now.origins)[new_rows][rows],
        ages=now.ages[new_ages][ages],
        old_amounts=old_amounts[restated],
        new_amounts=new_amounts[restated],
    )
