"""Origin periods from their labels or from loss dates, in calendar or fiscal years."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.data.building.moments import Moments
from engine.data.calendar import origin_label
from engine.reading.periods import Period, origin_starts


@dataclass(frozen=True)
class Origins:
    # For each row, in the calendar's months.
    starts: Array
    length: int
    # The file's own label for each start.
    labels: dict[int, str]
    dated: bool = True
    from_loss_dates: bool = False
    # Fiscal years whose last month is not known yet. They stand as calendar years meanwhile.
    adrift: bool = False

    def label(self, start: int) -> str:
        return self.labels.get(start) or (origin_label(start, self.length) if self.dated else str(start // self.length))

    def shifted(self, months: int) -> "Origins":
        labels = {start + months: label for start, label in self.labels.items()}
        return replace(self, starts=self.starts + months, labels=labels, adrift=False)

    def grouped(self, length: int, year_end: int | None) -> "Origins":
        """Into longer periods, which divide a year that ends in the month `year_end`."""
        starts = self.starts - (self.starts - (year_end or 12)) % length
        return replace(self, starts=starts, length=length, labels={})

    def lengthened(self, length: int) -> "Origins":
        """Numbered origins, once the ages have shown how long each is."""
        labels = {start // self.length * length: label for start, label in self.labels.items()}
        return replace(self, starts=self.starts // self.length * length, length=length, labels=labels)


def origins_of(moments: Moments, year_end: int | None) -> Origins:
    """Loss dates give months, for the caller to group."""
    if moments.fall_on_any_day or (moments.are_dates and len(np.unique(moments.starts)) < len(moments.starts)):
        return Origins(moments.starts.astype(np.int32)[moments.codes], 1, {}, from_loss_dates=True)
    dated = bool(moments.lengths.all())
    if dated:
        periods = [
            Period(start, length) for start, length in zip(moments.starts, moments.lengths.tolist(), strict=True)
        ]
        starts = origin_starts(periods).astype(np.int32)
        length = _length(starts, moments.lengths)
    else:
        length = 12
        starts = moments.starts.astype(np.int32) * length
    labels = {int(start): moments.label(level) for level, start in reversed(list(enumerate(starts)))}
    adrift = year_end is None and moments.fiscal
    return Origins(starts[moments.codes], length, labels, dated=dated, adrift=adrift)


def _length(starts: Array, lengths: Array) -> int:
    """A label says its length, but a date or month may stand for a longer period."""
    if lengths.min() > 1:
        return int(lengths.min())
    spacing = int(np.gcd.reduce(np.diff(np.unique(starts))))
    return int(np.gcd(spacing, 12))
