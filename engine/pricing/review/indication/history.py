"""The experience by year, before anything that the indication assumes."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.results import Findings, warning
from engine.data.dataset import Dataset
from engine.prepare.perils import Peril
from engine.pricing.indication.experience import Losses

ALL = "All losses"


@dataclass(frozen=True)
class Years:
    """The periods of the exhibit, and which of them each row of the data set is in."""

    labels: list[str]
    # In months, on the scale of `in_months`.
    starts: Array
    ends: Array
    # In years: the average date of each one's losses, if they are accident years.
    middles: Array
    is_policy_year: bool
    # A row in no period has the code after the last.
    codes: Array

    def total(self, amounts: Array, rows: Array | slice = slice(None)) -> Array:
        """By period. `rows` are those that the amounts belong to."""
        count = len(self.labels)
        return np.bincount(self.codes[rows], np.nan_to_num(amounts), count + 1)[:count]


@dataclass(frozen=True)
class History:
    """What was earned and reported, before anything that the indication assumes."""

    years: Years
    row_exposure: Array | None
    row_premium: Array | None
    losses: list[Losses]
    # Empty unless the steps joined the claims.
    perils: list[Peril]
    is_policies: bool
    is_developed: bool
    valuation: date | None
    findings: Findings

    @property
    def exposure(self) -> Array | None:
        return None if self.row_exposure is None else self.years.total(self.row_exposure)

    @property
    def premium(self) -> Array | None:
        return None if self.row_premium is None else self.years.total(self.row_premium)

    @property
    def is_trended(self) -> bool:
        """Whether the steps have trended each peril, net of mix."""
        return any(peril.record.trend for peril in self.perils)

    def yearly_trend(self, position: int) -> float:
        """The factor by which the steps raise one peril's losses in a year."""
        trend = self.perils[position].record.trend
        return (1 + trend.frequency.selected) * (1 + trend.severity.selected) if trend else 1.0


def left_out(dataset: Dataset, years: Years, matters: Array) -> Findings:
    """A warning of the rows that matter and are in no year."""
    rows = dataset.file_rows[(years.codes == len(years.labels)) & matters]
    if not len(rows):
        return Findings()
    text = f"The indication leaves out {counted(len(rows), 'row')} in no year with exposure: row {listing(rows, 5)}."
    return Findings(notes=[warning(text)])
