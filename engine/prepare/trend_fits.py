"""Fitting every peril's trends to a prepared table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.core.arrays import Array, chunks, ratio, smallest
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.experience import LEAST_TREND_YEARS, Z_95, Experience, JoinedClaims, PerilRecord, Rate, Trend
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, banded, largest_levels, of_column
from engine.prepare.cover import calendar_years
from engine.prepare.restating import Periods, end_in_years, exposure_of, factors_of, late_report_factors
from engine.pricing.glm.families import Family
from engine.pricing.tariff.sampling import MOST_UNSAMPLED, with_fewer_claim_free
from engine.pricing.tariff.trending import (
    FREQUENCY,
    SEVERITY,
    Credible,
    Slope,
    basic_limits_slope,
    credible_slopes,
    fit_slope,
    on_rows,
)

# Wide bands would leave in the trend the drift within them, as when the youngest drivers age.
BANDS = 32
MOST_LEVELS = 40
# The share of the variance in time beyond which a factor stands for time itself.
MOST_TIME_EXPLAINED = 0.8
# A step's figures belong to the data, and so follow no run's seed.
SAMPLE_SEED = 0


@dataclass(frozen=True)
class Calendar:
    """The years that have exposure, the average date of each, and each row's position among them."""

    years: Array
    times: Array
    exposure: Array
    of_row: Array


@dataclass(frozen=True)
class TimedBook:
    """The rows and claims that the trends are fitted to. Time is counted from the latest year's average date."""

    dataset: Dataset
    experience: Experience
    claims: JoinedClaims
    periods: Periods
    progress: Progress
    # The positions of some flagged rows, in an order that does not depend on the file's.
    in_order: Callable[[Array], Array]

    @cached_property
    def exposure(self) -> Array:
        """Zero on the rows that cannot be used."""
        exposure = exposure_of(self.dataset, self.experience)
        return np.where((exposure > 0) & ~np.isnan(self.periods.middles), exposure, 0)

    @cached_property
    def calendar(self) -> Calendar:
        used = self.exposure > 0
        years = np.sort(pd.unique(self.periods.years[used]))
        of_row = smallest(np.searchsorted(years, self.periods.years), len(years) + 1)
        weights = np.bincount(of_row[used], self.exposure[used])
        times = np.bincount(of_row[used], (self.exposure * self.periods.middles)[used]) / weights
        return Calendar(years=years, times=times, exposure=weights, of_row=of_row)

    @cached_property
    def factors(self) -> list[Predictor]:
        """Without any that all but tells the year, such as a tariff's version, which would take the trend for mix."""
        exposure = self.exposure

        def coarse(name: str) -> Predictor:
            column = of_column(name, self.dataset.stored(name), as_categories=False)
            return largest_levels(banded(column, exposure, BANDS), exposure, MOST_LEVELS)

        factors = self.progress.over_rows(coarse, self.experience.mix, len(exposure))
        times = self.calendar.times - np.average(self.calendar.times, weights=self.calendar.exposure)
        weighted_times = self.exposure * times.take(self.calendar.of_row, mode="clip")
        variance = self.calendar.exposure @ times**2

        def explained(factor: Predictor) -> float:
            return float(np.nansum(ratio(factor.totals(weighted_times) ** 2, factor.totals(self.exposure))))

        return [factor for factor in factors if explained(factor) < MOST_TIME_EXPLAINED * variance]

    @property
    def year_times(self) -> Array:
        """All the rows of a year are put at one time, so that the seasons are not taken for a trend."""
        return np.asarray(self.calendar.times - self.calendar.times[-1])

    def omits_latest_year(self, peril: PerilRecord) -> bool:
        """Undeveloped, it would pull the trend down. It is left out of the fit if the other years are enough."""
        is_developed = peril.development is not None and peril.development.has_evidence
        return not is_developed and len(self.calendar.years) > LEAST_TREND_YEARS

    def _fitted_rows(self, peril: PerilRecord) -> Array:
        if self.omits_latest_year(peril):
            return np.asarray((self.exposure > 0) & (self.periods.years < self.calendar.years[-1]))
        return self.exposure > 0

    def _costly_claims(self, position: int) -> JoinedClaims:
        """Both trends leave out nil claims, whose share says more of claims handling than of cost."""
        return self.claims.where(
            (self.claims.perils == position) & (self.claims.amounts > 0) & (self.claims.counts > 0)
        )

    def frequency_slope(self, position: int) -> Slope | None:
        """Reported claims over the exposure whose claims have been reported, which is steadier than scaling them up."""
        book = with_fewer_claim_free(self._frequency_book(position), SAMPLE_SEED)
        times = self.year_times[self.calendar.of_row[book.rows]]
        return self._slope(FREQUENCY, book.rows, book.response, book.volume, times)

    def _frequency_book(self, position: int) -> Portfolio:
        """A peril's claims by year, on the part of each row's exposure whose claims have been reported."""
        peril = self.experience.perils[position]
        claims = self._costly_claims(position)
        exposure = exposure_of(self.dataset, self.experience, peril)
        is_fitted = (exposure > 0) & self._fitted_rows(peril)
        rows = self.in_order(is_fitted) if is_fitted.sum() > MOST_UNSAMPLED else np.flatnonzero(is_fitted)
        counts = np.bincount(claims.rows, claims.counts, len(exposure))[rows]
        known = exposure[rows]
        if peril.development and self.experience.reported_to:
            reported_to = end_in_years(self.experience.reported_to)
            for part in chunks(len(rows)):
                known[part] /= late_report_factors(peril.development.counts, self.periods.take(rows[part]), reported_to)
        year = Predictor("", self.calendar.of_row[rows], levels=tuple(map(str, self.calendar.years)))
        return Portfolio(response=counts, exposure=known, weight=None, predictors=[year], rows=rows)

    def severity_slope(self, position: int, assumed: float) -> Slope | None:
        """On basic limits, so that it follows neither the largest claims nor the cap that is chosen for them."""
        peril = self.experience.perils[position]
        claims = self._costly_claims(position)
        claims = claims.where(self._fitted_rows(peril)[claims.rows])
        if not len(claims.rows):
            return None
        factors = factors_of(peril, self.experience, self.periods.take(claims.rows))
        development = factors.amount_development / factors.count_development
        times = self._loss_times(claims)

        def fit(amounts: Array) -> Slope | None:
            sizes = amounts * development
            return self._slope(SEVERITY, claims.rows, sizes / sizes.mean(), claims.counts, times)

        return basic_limits_slope(fit, claims.amounts, times, self.year_times, assumed)

    def _loss_times(self, claims: JoinedClaims) -> Array:
        """The average date of the claims of each one's year. In the latest year, those reported are the earlier."""
        dates = 1970 + calendar_years(claims.loss_dates)
        dates = np.where(np.isnan(dates), self.periods.take(claims.rows).middles, dates)
        years = self.calendar.of_row[claims.rows]
        return np.asarray(ratio(np.bincount(years, dates), np.bincount(years))[years] - self.calendar.times[-1])

    def _slope(self, family: Family, rows: Array, response: Array, exposure: Array, times: Array) -> Slope | None:
        portfolio = on_rows(self.factors, rows, response, exposure)
        return fit_slope(family, portfolio, times, self.calendar.of_row[rows], self.year_times, self.progress)


def automatic_trends(book: TimedBook, inflation: float) -> list[Trend]:
    """For each peril. Without evidence, frequency is level and severity follows `inflation`."""
    perils = book.experience.perils
    positions = range(len(perils))
    assumed = float(np.log1p(inflation))
    counts = [book.frequency_slope(position) for position in positions]
    sizes = [book.severity_slope(position, assumed) for position in positions]
    frequencies = credible_slopes(counts, assumed=0, may_be_nil=True)
    evidence = [_with_count_shortfall(*parts) for parts in zip(perils, sizes, counts, frequencies, strict=True)]
    severities = credible_slopes(evidence, assumed, may_be_nil=False)
    return [
        Trend(
            frequency=_rate(counts[position], frequencies[position]),
            severity=_rate(sizes[position], severities[position]),
            years=tuple(int(year) for year in book.calendar.years),
            times=tuple(book.calendar.times),
        )
        for position in positions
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


def _rate(slope: Slope | None, credible: Credible) -> Rate:
    # To a hundredth of a percent, so that the rate in use is the one that is shown.
    automatic = round(float(np.expm1(credible.slope)), 4)
    rate = Rate(
        selected=automatic,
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
