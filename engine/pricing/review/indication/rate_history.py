"""The past rate changes: those of an attached file, and those typed."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.data.dataset import Dataset
from engine.prepare.attaching import attached
from engine.prepare.cover import date_columns
from engine.pricing.indication.on_level import in_months
from engine.pricing.review.indication.options import LOWEST_CHANGE, IndicationOptions
from engine.reading.names import is_id, says

# From here up, a figure in a file is more likely a factor or a percentage than a change.
HIGHEST_FILED = 0.9
# Under a heading that says percent, changes are still fractions unless one reaches this.
LEAST_PERCENTAGE = 0.5


@dataclass(frozen=True)
class PastChange:
    """A row of the history as it is shown."""

    effective: date | None
    change: float | None
    # The file's size, or else its row among those typed.
    filed: float | None = None
    typed_row: int | None = None
    # Why it does not count, if it does not.
    unused: str = ""


@dataclass(frozen=True)
class RateHistory:
    """The file's rows, and then those typed."""

    rows: list[PastChange]

    @property
    def counted_rows(self) -> list[int]:
        """Oldest first."""
        dates = {row: past.effective for row, past in enumerate(self.rows) if past.effective and not past.unused}
        return sorted(dates, key=dates.__getitem__)

    @property
    def months(self) -> Array:
        """When each of those took effect."""
        dates = [self.rows[row].effective for row in self.counted_rows]
        return np.array([in_months(day) for day in dates if day])

    @property
    def changes(self) -> Array:
        return np.array([self.rows[row].change for row in self.counted_rows], float)


def rate_history(dataset: Dataset, options: IndicationOptions, effective: date | None) -> RateHistory:
    """A change from the date of the new rates, or later, is no part of the current ones."""

    def too_late(day: date) -> str:
        return "Not used: it is not before the new rates" if effective and day >= effective else ""

    table = attached(dataset, "rate_changes")
    filed = _filed_changes(table) if table else {}
    rows = []
    for day, size in filed.items():
        change = options.rate_change_sizes.get(day.isoformat(), size)
        rows.append(PastChange(effective=day, change=change, filed=size, unused=too_late(day)))
    for row, typed in enumerate(options.rate_history):
        if typed.effective is None and typed.change is None:
            unused = ""
        elif typed.effective is None or typed.change is None:
            unused = "Not used until it has both a date and a size"
        elif typed.effective in filed:
            unused = "Not used: the file has this date, so type over its size"
        else:
            unused = too_late(typed.effective)
        rows.append(PastChange(effective=typed.effective, change=typed.change, typed_row=row, unused=unused))
    return RateHistory(rows)


def _filed_changes(table: Dataset) -> dict[date, float]:
    """By date, oldest first."""
    dated = date_columns(table)
    dated = [name for name in dated if says(name, "effective|from|start")] or dated
    numbers = [name for name in table.names if table.is_number(name) or name in table.doubts]
    numbers = [name for name in numbers if name not in dated and not is_id(name)]
    sized = [name for name in numbers if says(name, "change|increase") and not says(name, r"\bcum")] or numbers
    if not dated:
        raise InputError(
            f"{table.name} has no column of dates among {listing(table.names)}. Write the day on which each change "
            "took effect, such as 2026-07-01."
        )
    if len(sized) != 1:
        raise InputError(
            f"{table.name} needs a column of dates and one of rate changes, such as Effective and Change. It has "
            f"{listing(table.names)}. Rename or remove columns."
        )
    (name,) = sized
    days = table.dates(dated[0])
    sizes = table.numbers(name)
    if says(name, "factor|multipl"):
        sizes = sizes - 1
    elif np.nanmax(abs(sizes), initial=0) >= LEAST_PERCENTAGE and ("%" in name or says(name, "percent|pct")):
        sizes = sizes / 100
    changes: dict[date, float] = {}
    for row, day, size in zip(table.file_rows, days.tolist(), sizes.tolist(), strict=True):
        if day is None and np.isnan(size):
            continue
        if day is None or np.isnan(size):
            raise InputError(f"Row {row} of {table.name} needs both a date and a change. Complete or remove it.")
        if not LOWEST_CHANGE < size < HIGHEST_FILED:
            raise InputError(
                f"Row {row} of {table.name} has a change of {size:g}, which is {size:.0%}. Write a rise of 5% as "
                "0.05 or as 5%. If it is meant, type it among the indication's rate changes."
            )
        if day in changes:
            raise InputError(f"Row {row} of {table.name} repeats the date {day}. Keep one overall change for a date.")
        changes[day] = size
    return dict(sorted(changes.items()))
