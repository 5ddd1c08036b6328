"""Earning exposure and premium from start and end dates, up to a valuation date."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import Names, checked, setting
from engine.core.results import Findings, info, warning
from engine.data.dataset import Dataset
from engine.data.roles import is_annual, is_excess_ratio, is_outcome, is_premium, measures
from engine.prepare.claims import Join
from engine.prepare.context import StepContext
from engine.prepare.cover import DAY, END, END_COVERED, START, YEAR, Cover, by_day, calendar_years, date_column, year_of
from engine.prepare.step import Step
from engine.prepare.valuation import Reporting, Valuation, infer_valuation
from engine.reading.names import is_id, says

YEAR_COLUMN = "Year"
MOST_YEARS = 100
EXTRACT_DATE = r"^(valuation|evaluation|extract(ion)?|snapshot|as ?(at|of)) ?(date|dt)?$"


@dataclass(frozen=True)
class Joined:
    """A join, and the claims file that it reads."""

    join: Join
    claims: Dataset


class Earn(Step):
    """Earns exposure in years, and premium with it, from start and end dates up to the valuation date. It can split
    each policy by calendar year."""

    title = "Earn exposure"
    changes_rows = True

    start: str = setting("Start date", "The first day of cover.", picks="column", guess=START)
    end: str = setting("End date", "The last day of cover, or the day after.", picks="column", guess=END)
    until: date | None = setting(
        "Earn up to", "The last day earned, as 2026-12-31. Automatic is inferred from the policies and claims.", None
    )
    by_year: bool = setting("Split by year", "One row for each calendar year, named in a column Year.", False)
    end_covered: bool | None = setting("End date covered", END_COVERED, None)
    name: str = setting("New column", "The name of the exposure.", "Exposure", min_length=1)
    premiums: Names | None = setting(
        "Premiums to earn",
        "Columns cut to their earned part. Automatic is each premium not named as earned.",
        None,
        picks="columns",
    )
    shared: Names | None = setting(
        "Totals to share",
        "Columns divided between a policy's years. Automatic is claims and premium.",
        None,
        picks="columns",
    )

    def describe(self) -> str:
        until = f" up to {self.until}" if self.until else ""
        split = ", by year" if self.by_year else ""
        return f"Earn {self.name} from {self.start} to {self.end}{until}{split}"

    def reads(self) -> list[str]:
        return [self.start, self.end]

    def writes(self) -> list[str]:
        return [self.name, YEAR_COLUMN] if self.by_year else [self.name]

    def cover(self, policies: Dataset) -> Cover:
        return Cover.of(policies, self.start, self.end, self.end_covered)

    def premium_columns(self, policies: Dataset) -> list[str]:
        if self.premiums is not None:
            return [policies.find(name, "premiums") for name in self.premiums]
        premiums = [name for name in policies.names if is_premium(name) and policies.is_number(name)]
        return [name for name in premiums if not says(name, r"earned|^[gn]?ep$")]

    def valuation(self, policies: Dataset, cover: Cover, joined: Sequence[Joined]) -> Valuation:
        if self.until:
            return Valuation(np.datetime64(self.until, "D"), "as given")
        if cover.faulty.all():
            raise InputError(f"No row runs from '{self.start}' to '{self.end}'. Check the two columns.", "start")
        if stated := date_column(policies, EXTRACT_DATE):
            days = policies.dates(stated, "until")
            if not np.isnat(days).all():
                return Valuation(np.nanmax(days), f"the date in '{stated}'")
        counts = self._claims_on_rows(policies)
        dates = [np.empty(0, "datetime64[D]")]
        reporting = None
        for planned in joined:
            # What is wrong with a join is said when it is applied.
            with suppress(InputError):
                join = planned.join.settled(policies, planned.claims)
                found = join.claims_of(planned.claims)
                pairs = join.pairs(policies, planned.claims, found)
                if found.loss_dates is None:
                    counts = np.bincount(pairs.first_rows()[pairs.counts() > 0], minlength=len(policies.frame))
                else:
                    dates.append(found.loss_dates[pairs.counts() > 0])
                    if join.splits:
                        reporting = Reporting.of(found.loss_dates, found.report_dates)
        return infer_valuation(cover, np.concatenate(dates), counts, reporting)

    def _claims_on_rows(self, policies: Dataset) -> Array | None:
        named = measures(policies)
        if named.count:
            return policies.numbers(named.count)
        return (policies.numbers(named.amount) > 0).astype(float) if named.amount else None

    def automatic(self, dataset: Dataset, others: Sequence[tuple[Step, Dataset]]) -> dict[str, str]:
        cover = self.cover(dataset)
        joined = [Joined(step, claims) for step, claims in others if isinstance(step, Join)]
        return {
            "until": str(self.but(until=None).valuation(dataset, cover, joined).last_day),
            "end_covered": "Yes" if cover.end_covered else "No",
            "premiums": listing(self.premium_columns(dataset)) or "none",
            "shared": listing(self._shared_columns(dataset)) or "none",
        }

    def apply(self, context: StepContext) -> None:
        policies = context.dataset
        cover = self.cover(policies)
        valuation = self.valuation(policies, cover, _joins(context))
        context.earned_to = date.fromisoformat(str(valuation.last_day))
        stops = cover.stops_by(valuation.last_day)
        exposure = np.where(cover.faulty, np.nan, calendar_years(stops) - calendar_years(cover.starts))
        if not (exposure > 0).any():
            raise InputError(
                f"No policy has any cover by {valuation.last_day}. Check that date and the columns.", "until"
            )
        self._report(context, cover, valuation)
        context.put_new(self.name, exposure, "name")
        self._earn_premiums(context, cover, exposure)
        if self.by_year:
            self._split(context, cover, np.where(cover.faulty, cover.starts, stops))

    def _report(self, context: StepContext, cover: Cover, valuation: Valuation) -> None:
        earned_to = f"{valuation.last_day}, {valuation.reason}"
        context.findings += Findings(assumptions=[("Earned up to", earned_to)])
        advice = "" if self.until else " If the data stands at another date, give it as the date to earn up to."
        context.tell(
            info(f"Exposure is earned up to {earned_to}.{advice}"),
            info(f"Cover is taken to {'include' if cover.end_covered else 'stop before'} the date in '{self.end}'."),
        )
        file_rows = context.dataset.file_rows
        if cover.faulty.any():
            rows = f"{counted(cover.faulty.sum(), 'row')} (row {listing(file_rows[cover.faulty], 5)})"
            context.tell(warning(f"Exposure is missing on {rows}, whose dates are blank or reversed."))
        endless = np.isnat(cover.stops) & ~cover.faulty
        if endless.any():
            rows = f"{counted(endless.sum(), 'row')} (row {listing(file_rows[endless], 5)})"
            context.tell(info(f"Cover has no end on {rows}, and is taken to be in force, with its premium earned."))

    def _earn_premiums(self, context: StepContext, cover: Cover, exposure: Array) -> None:
        """earned = written * exposure / term, or annual * exposure."""
        names = self.premium_columns(context.dataset)
        if not names:
            return
        term = calendar_years(cover.stops) - calendar_years(cover.starts)
        earned_share = np.divide(exposure, term, np.ones(len(term)), where=term > 0)
        unearned = {}
        for name in names:
            written = context.dataset.numbers(name, "premiums")
            earned = written * (exposure if is_annual(name) else earned_share)
            unearned[name] = float(np.nansum(earned) - np.nansum(written))
            context.put(name, earned, recorded=True)
        context.record("premium not earned", 0, unearned)
        context.findings += Findings(assumptions=[("Premium earned", ", ".join(names))])
        context.tell(info(f"Premium is earned with exposure, so these now hold their earned part: {listing(names)}."))

    def _shared_columns(self, policies: Dataset) -> list[str]:
        if self.shared is not None:
            return [policies.find(name, "shared") for name in self.shared]
        return [name for name in _totals(policies) if is_outcome(name) or is_premium(name)]

    def _split(self, context: StepContext, cover: Cover, stops: Array) -> None:
        policies = context.dataset
        first_years = by_day(_years, cover.starts)
        last_years = by_day(_years, np.maximum(stops - DAY, cover.starts))
        parts = np.where(np.isnat(first_years), 1, (last_years - first_years).astype(int) + 1)
        if parts.max() > MOST_YEARS:
            row = policies.file_rows[parts.argmax()]
            raise InputError(f"Row {row} runs for over {MOST_YEARS} years. Check its start, and this date.", "until")
        rows = np.repeat(np.arange(len(parts), dtype=np.int32), parts)
        years = first_years[rows] + (np.arange(len(rows)) - (np.cumsum(parts) - parts)[rows]) * YEAR
        part_starts = np.maximum(cover.starts[rows], years.astype("datetime64[D]"))
        part_stops = np.minimum(stops[rows], (years + YEAR).astype("datetime64[D]"))
        is_split = (parts > 1)[rows]
        part_exposure = calendar_years(part_stops) - calendar_years(part_starts)
        share = np.divide(part_exposure, policies.numbers(self.name)[rows], np.ones(len(rows)), where=is_split)
        shared = list(dict.fromkeys([self.name, *self._shared_columns(policies), *self.premium_columns(policies)]))
        repeated = {
            name: float(np.nansum(policies.numbers(name) * (parts - 1)))
            for name in _totals(policies)
            if name not in shared
        }
        context.record("rows added by the split", len(rows) - len(parts), repeated)
        context.take(rows)
        for name in shared:
            context.put(name, context.dataset.numbers(name, "shared") * share, recorded=True)
        part_ends = part_stops - DAY if cover.end_covered else part_stops
        for name, dates in ((self.start, part_starts), (self.end, part_ends)):
            context.put(policies.find(name), np.where(is_split, dates, context.dates(name, "")).astype("datetime64[s]"))
        context.put_new(YEAR_COLUMN, year_of(years), "by_year")
        if is_split.any() and len(shared) > 1:
            context.tell(info(f"These are shared between a policy's years by exposure: {listing(shared[1:])}."))


def _years(days: Array) -> Array:
    return days.astype("datetime64[Y]")


def earned_premiums(dataset: Dataset) -> list[str]:
    """The premium columns that a step has cut to their earned part."""
    steps = [settings for settings in dataset.steps if settings.get("kind") == "earn"]
    earns = [checked(Earn, {name: value for name, value in settings.items() if name != "kind"}) for settings in steps]
    return [name for earn in earns for name in earn.premium_columns(dataset)]


def _totals(policies: Dataset) -> list[str]:
    return [name for name in policies.names if policies.is_number(name) and not (is_id(name) or is_excess_ratio(name))]


def _joins(context: StepContext) -> list[Joined]:
    """Those of the whole recipe, as the claims are usually joined after earning."""
    joined = []
    for settings in context.recipe.steps:
        if settings.get("kind") == "join":
            with suppress(InputError):
                join = checked(Join, {name: value for name, value in settings.items() if name != "kind"})
                joined.append(Joined(join, context.read(join.source())))
    return joined
