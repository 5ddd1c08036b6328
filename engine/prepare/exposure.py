"""Earning exposure from start and end dates."""

from datetime import date

import numpy as np

from engine.arrays import Array
from engine.data.names import is_id, says
from engine.data.roles import is_outcome
from engine.errors import InputError, counted, listing
from engine.prepare.bench import Bench
from engine.prepare.step import Step
from engine.recipe import Names, setting
from engine.results import info, warning

DAY = np.timedelta64(1, "D")
START, END = r"start|incept|effective|\bfrom\b", r"\bend|expir|\bto\b"
END_COVERED = "Whether cover includes the end date. Automatic goes by whether policies end on their anniversary."


def covers_end_date(starts: Array, ends: Array) -> bool:
    """1 January to 31 December includes its last day. 1 January to 1 January does not."""

    def day_of_month(dates: Array) -> Array:
        return np.asarray((dates - dates.astype("datetime64[M]")) / DAY)

    def renewals(next_starts: Array) -> int:
        return int(((day_of_month(next_starts) == day_of_month(starts)) | (day_of_month(next_starts) == 0)).sum())

    return renewals(ends + DAY) >= renewals(ends)


def _years(dates: Array) -> Array:
    """Each day is worth its share of its own calendar year, so a leap year earns exactly 1."""
    year = dates.astype("datetime64[Y]")
    first, following = (start.astype("datetime64[D]") for start in (year, year + np.timedelta64(1, "Y")))
    return np.asarray(year.astype(float) + (dates - first) / (following - first))


class Earn(Step):
    """Works out exposure in years from start and end dates, and can split each policy by calendar year."""

    title = "Earn exposure"
    changes_rows = True

    start: str = setting("Start date", "The first day of cover.", picks="column", guess=START)
    end: str = setting("End date", "The last day of cover, or the day after.", picks="column", guess=END)
    until: date | None = setting("Earn up to", "The last day earned, as 2026-12-31.", None)
    by_year: bool = setting("Split by year", "One row for each calendar year, named in a column Year.", False)
    end_covered: bool | None = setting("End date covered", END_COVERED, None)
    name: str = setting("New column", "The name of the exposure.", "Exposure", min_length=1)
    shared: Names | None = setting(
        "Totals to share",
        "Columns divided between a policy's years. Automatic is claims and premium.",
        None,
        picks="columns",
    )

    def describe(self) -> str:
        return f"Earn {self.name} from {self.start} to {self.end}{', by year' * self.by_year}"

    def reads(self) -> list[str]:
        return [self.start, self.end]

    def writes(self) -> list[str]:
        return [self.name, *(["Year"] * self.by_year)]

    def apply(self, bench: Bench) -> None:
        starts, ends = bench.dates(self.start, "start"), bench.dates(self.end, "end")
        covered = covers_end_date(starts, ends) if self.end_covered is None else self.end_covered
        bench.tell(info(f"Cover is taken to {'include' if covered else 'stop before'} the date in '{self.end}'."))
        stops = ends + covered * DAY
        faulty = np.isnat(starts) | (ends < starts)
        if self.until:
            # A policy with no end date is still in force.
            stops = np.fmin(stops, np.datetime64(self.until) + DAY)
        if (faulty := faulty | np.isnat(stops)).any():
            rows = listing(bench.dataset.file_rows[faulty], 5)
            bench.tell(
                warning(
                    f"Exposure is missing on {counted(faulty.sum(), 'row')} whose dates are blank or "
                    f"reversed (row {rows})."
                )
            )
        stops = np.maximum(stops, starts)
        exposure = np.where(faulty, np.nan, _years(stops) - _years(starts))
        bench.put_new(self.name, exposure, "name")
        if self.by_year:
            self._split(bench, starts, np.where(faulty, starts, stops), covered)

    def _split(self, bench: Bench, starts: Array, stops: Array, covered: bool) -> None:
        first, last = starts.astype("datetime64[Y]"), np.maximum(stops - DAY, starts).astype("datetime64[Y]")
        parts = np.where(np.isnat(first), 1, (last - first).astype(int) + 1)
        if parts.max() > 100:
            row = bench.dataset.file_rows[parts.argmax()]
            raise InputError(f"Row {row} runs for over 100 years. Give the date to earn up to.", "until")
        rows = np.repeat(np.arange(len(parts)), parts)
        years = first[rows] + (np.arange(len(rows)) - (np.cumsum(parts) - parts)[rows]).astype("timedelta64[Y]")
        opens, closes = (edge.astype("datetime64[D]") for edge in (years, years + np.timedelta64(1, "Y")))
        froms, tos = np.maximum(starts[rows], opens), np.minimum(stops[rows], closes)
        split = parts[rows] > 1
        share = np.divide(
            _years(tos) - _years(froms), (_years(stops) - _years(starts))[rows], np.ones(len(rows)), where=split
        )
        dataset = bench.dataset
        totals = [name for name in dataset.names if dataset.is_number(name) and not is_id(name)]
        guessed = [name for name in totals if is_outcome(name) or says(name, "prem")]
        shared = guessed if self.shared is None else [dataset.find(name, "shared") for name in self.shared]
        shared = list(dict.fromkeys([self.name, *shared]))
        repeated = {
            name: float(np.nansum(dataset.numbers(name) * (parts - 1))) for name in totals if name not in shared
        }
        bench.record("rows added by the split", len(rows) - len(parts), repeated)
        bench.take(rows)
        for name in shared:
            bench.put(name, bench.dataset.numbers(name, "shared") * share, recorded=True)
        for name, dates in ((self.start, froms), (self.end, tos - covered * DAY)):
            bench.put(dataset.find(name), np.where(split, dates, bench.dates(name, "")).astype("datetime64[s]"))
        bench.put_new("Year", np.where(np.isnat(years), np.nan, years.astype(float) + 1970), "by_year")
        if split.any() and shared[1:]:
            bench.tell(info(f"These are shared between a policy's years by exposure: {listing(shared[1:])}."))
