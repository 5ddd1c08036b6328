"""Bringing each peril's claims to the cost level of the period priced."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.recipe import Names, Roles, setting
from engine.core.results import Findings, warning
from engine.data.dataset import Dataset
from engine.data.experience import Experience, JoinedClaims, PerilRecord, Rate, Trend
from engine.data.predictors import Predictor, banded, largest_levels, of_column
from engine.data.rating_roles import rating_roles
from engine.data.roles import policy_column
from engine.prepare.context import StepContext
from engine.prepare.peril_step import PerilStep, list_strays, reasons_setting, with_perils
from engine.prepare.restating import Periods, exposure_of, factors_of, in_years, joined, restate
from engine.prepare.splitting import chosen_for
from engine.pricing.tariff.trending import FREQUENCY, SEVERITY, Credible, Slope, credible_slopes, fit_slope, on_rows

YearlyRate = Annotated[float, Field(gt=-1, le=5)]
# Wide bands would leave in the trend the drift within them, as when the youngest drivers age.
BANDS = 32
MOST_LEVELS = 40
Z_95 = 1.959964


class PerilTrend(PerilStep):
    """Brings each peril's claims to the average loss date of a year's policies written from the effective date. Left
    blank, each yearly trend is fitted net of changes in the mix of risks, and shrunk towards that of all perils."""

    title = "Trend each peril"

    effective: date | None = setting(
        "Effective date", "When the new rates start. Automatic is the day after the valuation date.", None
    )
    frequency: dict[str, YearlyRate] = setting("Frequency trend", "For each year.", {}, picks="peril_shares")
    severity: dict[str, YearlyRate] = setting("Severity trend", "For each year.", {}, picks="peril_shares")
    inflation: YearlyRate = setting(
        "Assumed inflation", "The yearly severity trend that is taken as far as the data says nothing.", 0.03
    )
    factors: Names | None = setting(
        "Net of", "The rating factors whose changing mix is taken out. With none ticked, all.", None, picks="columns"
    )
    reasons: dict[str, str] = reasons_setting()

    def describe(self) -> str:
        return f"Trend each peril for rates from {self.effective}" if self.effective else "Trend each peril"

    def apply(self, context: StepContext) -> None:
        experience, claims = joined(context)
        list_strays(context, experience, [*self.frequency, *self.severity], "trend")
        periods = Periods.of(context.dataset, experience)
        if experience.valuation is None or np.isnan(periods.middles).all():
            context.tell(warning("The claims are not trended, as neither they nor the policies have a date or a year."))
            context.experience = experience.model_copy(update={"effective": self.effective})
            return
        effective = self.effective or experience.valuation + timedelta(days=1)
        # Policies are written half a year in, on average, and their losses come half a year after that.
        cost_level = (pd.Timestamp(effective) + pd.DateOffset(years=1)).date()
        mix = self._mix(context.dataset, experience)
        experience = experience.model_copy(update={"effective": effective, "cost_level": cost_level, "mix": mix})
        book = TimedBook(context.dataset, experience, claims, periods, context.progress)
        perils = [
            peril.model_copy(update={"trend": trend})
            for peril, trend in zip(experience.perils, self._trends(book), strict=True)
        ]
        restate(context, with_perils(experience, perils), claims, "trended, under the same cap")
        context.findings += Findings(assumptions=[("Cost level", f"{cost_level}, for rates from {effective}")])

    def _mix(self, dataset: Dataset, experience: Experience) -> tuple[str, ...]:
        if self.factors is not None:
            return tuple(dataset.find(name, "factors") for name in self.factors)
        roles = Roles(response=experience.count, exposure=experience.exposure, policy=policy_column(dataset))
        names = rating_roles(dataset, roles).predictors or ()
        taken = {experience.year, *experience.claim_columns, *dataset.doubts}
        return tuple(name for name in names if name not in taken)

    def _trends(self, book: "TimedBook") -> list[Trend]:
        perils = book.experience.perils
        positions = range(len(perils))
        counts = [book.frequency_slope(position) for position in positions]
        frequencies = credible_slopes(counts, assumed=0, may_be_nil=True)
        assumed = float(np.log1p(self.inflation))
        # The cap is indexed by the trend, which a first fit gives closely enough.
        sizes = [book.severity_slope(position, assumed) for position in positions]
        first = credible_slopes(sizes, assumed, may_be_nil=False)
        for position in positions:
            if perils[position].capping.cap:
                sizes[position] = book.severity_slope(position, first[position].slope)
        evidence = [_with_count_shortfall(*parts) for parts in zip(perils, sizes, counts, frequencies, strict=True)]
        severities = credible_slopes(evidence, assumed, may_be_nil=False)
        return [
            Trend(
                frequency=_rate(counts[at], frequencies[at], chosen_for(self.frequency, perils[at].name)),
                severity=_rate(sizes[at], severities[at], chosen_for(self.severity, perils[at].name)),
                years=tuple(int(year) for year in book.calendar.years),
                times=tuple(book.calendar.times),
            )
            for at in positions
        ]


def _with_count_shortfall(
    peril: PerilRecord, severity: Slope | None, frequency: Slope | None, selected: Credible
) -> Slope | None:
    """Where amounts are developed and counts are not, the claims yet to come lower the frequency's slope and raise the
    severity's. What is not believed of the one is then taken off the other."""
    development = peril.development
    if not (severity and frequency and development) or development.counts:
        return severity
    if not (development.pattern or development.typed):
        return severity
    return replace(severity, estimate=severity.estimate + min(frequency.estimate - selected.slope, 0))


def _rate(slope: Slope | None, credible: Credible, typed: float | None) -> Rate:
    # To a hundredth of a percent, so that the rate in use is the one that is shown.
    automatic = round(float(np.expm1(credible.slope)), 4)
    rate = Rate(
        selected=automatic if typed is None else typed,
        automatic=automatic,
        credibility=credible.credibility,
        complement=round(float(np.expm1(credible.complement)), 4),
    )
    if slope is None:
        return rate
    margin = Z_95 * np.sqrt(slope.variance)
    known = np.isfinite(slope.levels)
    fit = {
        "fitted": float(np.expm1(slope.estimate)),
        "low": float(np.expm1(slope.estimate - margin)),
        "high": float(np.expm1(min(slope.estimate + margin, 10))),
        "levels": tuple(np.where(known, np.exp(slope.levels), np.array(None))),
        "errors": tuple(np.where(known, slope.errors, np.array(None))),
    }
    return rate.model_copy(update=fit)


@dataclass(frozen=True)
class Calendar:
    """The years that have exposure, the average date of each, and each row's position among them."""

    years: Array
    times: Array
    of_row: Array


@dataclass(frozen=True)
class TimedBook:
    """The rows and claims that the trends are fitted to. Time is counted from the latest year's average date."""

    dataset: Dataset
    experience: Experience
    claims: JoinedClaims
    periods: Periods
    progress: Progress

    @cached_property
    def middles(self) -> Array:
        return self.periods.middles

    @cached_property
    def exposure(self) -> Array:
        """Zero on the rows that cannot be used."""
        exposure = exposure_of(self.dataset, self.experience)
        return np.where((exposure > 0) & ~np.isnan(self.middles), exposure, 0)

    @cached_property
    def calendar(self) -> Calendar:
        used = self.exposure > 0
        years = np.sort(pd.unique(self.periods.years[used]))
        of_row = np.searchsorted(years, self.periods.years)
        weights = np.bincount(of_row[used], self.exposure[used])
        times = np.bincount(of_row[used], (self.exposure * self.middles)[used]) / weights
        return Calendar(years=years, times=times, of_row=of_row)

    @cached_property
    def factors(self) -> list[Predictor]:
        columns = [of_column(name, self.dataset.stored(name), as_categories=False) for name in self.experience.mix]
        return [largest_levels(banded(column, self.exposure, BANDS), self.exposure, MOST_LEVELS) for column in columns]

    def frequency_slope(self, position: int) -> Slope | None:
        """Reported claims over the exposure whose claims have been reported, which is steadier than scaling them up."""
        peril = self.experience.perils[position].model_copy(update={"trend": None})
        claims = self.claims.where(self.claims.perils == position)
        exposure = exposure_of(self.dataset, self.experience, peril)
        rows = np.flatnonzero((exposure > 0) & (self.exposure > 0))
        counts = np.bincount(claims.rows, claims.counts, len(exposure))[rows]
        known = exposure[rows] / factors_of(peril, self.experience, self.periods.take(rows)).count_development
        return self._slope(rows, counts, known, is_severity=False)

    def severity_slope(self, position: int, cap_slope: float) -> Slope | None:
        """The cap is taken back to each claim's date, or else it would hide the growth of the larger claims."""
        assert self.experience.cost_level is not None
        peril = self.experience.perils[position]
        claims = self.claims.where((self.claims.perils == position) & (self.exposure[self.claims.rows] > 0))
        claims = claims.where(claims.counts > 0)
        span = in_years(self.experience.cost_level) - self.middles[claims.rows]
        capped = np.clip(claims.amounts, 0, (peril.capping.cap or np.inf) * np.exp(-cap_slope * span))
        factors = factors_of(peril, self.experience, self.periods.take(claims.rows))
        sizes = capped * factors.amount_development / factors.count_development
        if not sizes.any():
            return None
        return self._slope(claims.rows, sizes / sizes.mean(), claims.counts, is_severity=True)

    def _slope(self, rows: Array, response: Array, exposure: Array, is_severity: bool) -> Slope | None:
        latest = self.calendar.times[-1]
        return fit_slope(
            SEVERITY if is_severity else FREQUENCY,
            on_rows(self.factors, rows, response, exposure),
            times=self.middles[rows] - latest,
            years=self.calendar.of_row[rows],
            year_times=self.calendar.times - latest,
            progress=self.progress,
        )
