"""The cells of a book, by segment, origin and age, and which cell each row falls in."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, Question, counted, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.placing import Placed
from engine.data.calendar import GRAIN_MONTHS, distinct_months, end_of_month, last_day, usual_spacing

MOST_CELLS = 50_000_000
SEGMENT, ORIGIN, AGE = 0, 1, 2


@dataclass(frozen=True)
class Cells:
    """Ages are evenly spaced. A row falls in the first age at or after its valuation."""

    starts: Array
    months: Array
    step: int
    valuation: int
    segment_count: int
    # For each row: the flat position of its origin's first cell, and of its own cell.
    first_places: Array
    places: Array

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.segment_count, len(self.starts), len(self.months)

    @property
    def size(self) -> int:
        """Also the place of a row that is left out."""
        return self.segment_count * len(self.starts) * len(self.months)

    @property
    def valuations(self) -> Array:
        """By origin and age."""
        return np.asarray(self.starts[:, None] + self.months)

    def total(self, values: Array | None = None, places: Array | None = None) -> Array:
        """The sum of the rows in each cell, or their number."""
        sums = np.bincount(self.places if places is None else places, values, self.size + 1)
        return sums[:-1].reshape(self.shape)

    def figures(self, values: Array) -> Array:
        """The sum in each cell, and NaN where no row has a figure."""
        known = ~np.isnan(values)
        places = self.places if known.all() else np.where(known, self.places, self.size)
        return np.where(self.total(None, places) > 0, self.total(values, places), np.nan)

    def places_at(self, rows: Array, starts: Array, valuations: Array) -> Array:
        """The cells of the same segments and origins as `rows`, at other valuations."""
        ages = -((self.months[0] + starts - valuations) // self.step)
        inside = (valuations <= self.valuation) & (ages < len(self.months)) & (self.places[rows] < self.size)
        return np.where(inside, self.first_places[rows] + ages, self.size)


def _cells(placed: Placed, starts: Array, months: Array, step: int, valuation: int, kept: Array) -> Cells:
    size = len(placed.keys) * len(starts) * len(months)
    if size > MOST_CELLS:
        raise InputError(
            f"These columns give {len(placed.keys):,} segments of {len(starts):,} origins by {len(months):,} ages. "
            "Check the roles.",
            "age",
        )
    row_starts = placed.origins.starts
    first = row_starts.min()
    origin_of_month = np.searchsorted(starts, np.arange(first, row_starts.max() + 1))
    first_places = (placed.segments * len(starts) + origin_of_month.take(row_starts - first)) * len(months)
    places = first_places - (int(months[0]) + row_starts - placed.valuations) // step
    places[~kept] = size
    return Cells(starts, months, step, valuation, len(placed.keys), first_places, places)


def wanted_step(placed: Placed, data: Data) -> int | None:
    """The months between ages, where the user or the origins' grain settles it."""
    length = placed.origins.length
    if data.age_grain:
        if GRAIN_MONTHS[data.age_grain] > length:
            raise InputError("The ages cannot be coarser than the origins. Choose a finer age grain.", "age_grain")
        return GRAIN_MONTHS[data.age_grain]
    return length if data.grain or placed.origins.from_loss_dates else None


def transaction_cells(placed: Placed, data: Data, account: Account) -> Cells:
    """Ages are counted back from the valuation, so that the last diagonal is never a part period."""
    step = wanted_step(placed, data) or placed.origins.length
    last = int(placed.valuations.max())
    valuation = end_of_month(data.valuation) if data.valuation else last
    kept = _up_to(placed, valuation, account) & (placed.valuations > placed.origins.starts)
    why = "" if data.valuation else ", the end of the last transaction's month"
    account.tell(f"The transactions are valued at {last_day(valuation)}{why}.")
    _check_last_transactions(placed, valuation, data, account)
    starts = distinct_months(placed.origins.starts[kept])
    starts = np.arange(starts[0], starts[-1] + 1, placed.origins.length)
    months = np.arange(valuation - starts[0], 0, -step)[::-1]
    return _cells(placed, starts, months, step, valuation, kept)


def _check_last_transactions(placed: Placed, valuation: int, data: Data, account: Account) -> None:
    """A few stray dates long after the rest would age every origin, and so cut the reserve."""
    first = placed.valuations.min()
    by_month = np.bincount(placed.valuations - first)
    busy = np.flatnonzero(by_month >= 0.02 * by_month.max())[-1]
    quiet_months = valuation - (first + busy)
    abrupt = by_month[max(busy - 2, 0) : busy + 1].min() >= 20 and by_month[busy] >= 0.25 * by_month.max()
    if quiet_months < 1 or not abrupt:
        return
    stop = last_day(first + busy)
    if data.valuation:
        account.warn(f"The transactions all but stop at {stop}, before the valuation date. Check that none is missing.")
        return
    raise Question(
        f"The transactions stop at {stop}, but for {counted(int(by_month[busy + 1 :].sum()), 'row')} dated up to "
        f"{last_day(valuation)}. Give the valuation date (such as `valuation = {stop}` under [data]).",
        "valuation",
        {str(day): f"Value at {day}" for day in (stop, last_day(valuation))},
    )


def period_cells(placed: Placed, data: Data, account: Account) -> Cells:
    """A cell for every age that the table has, and for those between."""
    ages = placed.valuations - placed.origins.starts
    known = ~np.isnan(placed.values) & (ages > 0)
    if not known.any():
        raise InputError("No figure is dated after its origin begins. Check the origin and age columns.", "age")
    valuations = distinct_months(placed.valuations[known])
    valuation = int(valuations[-1])
    if data.valuation and placed.origins.dated:
        valuation = end_of_month(data.valuation)
    kept = _up_to(placed, valuation, account) & (ages > 0)
    seen = distinct_months(ages[kept & known])
    step = int(np.gcd.reduce(np.diff(seen))) or min(placed.origins.length, usual_spacing(valuations))
    starts = distinct_months(placed.origins.starts[kept])
    if valuation not in valuations and ((valuation - starts - seen[0]) % step).all():
        dates = listing(map(last_day, valuations[::-1]), 4)
        raise InputError(f"The table has no figures at {last_day(valuation)}. Choose one of {dates}.", "valuation")
    # A blank may stand at an age that has no figure at all.
    if not known.all():
        kept &= (ages >= seen[0]) & ((ages - seen[0]) % step == 0)
    months = np.arange(seen[0], ages[kept].max() + 1, step)
    return _cells(placed, starts, months, step, valuation, kept)


def _up_to(placed: Placed, valuation: int, account: Account) -> Array:
    kept = placed.valuations <= valuation
    known = ~np.isnan(placed.values)
    if not (kept & known & (placed.valuations > placed.origins.starts)).any():
        raise InputError("Every figure is after the valuation date. Check the date.", "valuation")
    later = np.count_nonzero(known & ~kept)
    if later:
        account.tell(f"The valuation date leaves out {counted(int(later), 'later figure')}.")
    return kept
