"""The trends of an indication: what the data shows, and what is selected."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.pricing.indication.on_level import in_months
from engine.pricing.indication.trend import Trend, TrendPeriods, average_loss_date, exponential_trend
from engine.pricing.review.indication.history import History
from engine.pricing.review.indication.options import IndicationOptions, TrendPoint
from engine.reading.periods import parse_periods

# A fit whose 95% interval is wider than this says too little to be a default.
WIDEST_INTERVAL = 0.2
NO_FIT = Trend(rate=np.nan, lower=np.nan, upper=np.nan, points=0)


@dataclass(frozen=True)
class Selected:
    """Yearly rates, up to the latest year and from there on, with what each would be if it were not typed."""

    current: float
    projected: float
    automatic_current: float
    automatic_projected: float
    fit: Trend = NO_FIT
    # What was fitted, or why nothing was.
    source: str = ""
    # Whether the projected rate is the current one for want of another.
    is_one_step: bool = True


@dataclass(frozen=True)
class Dates:
    """The period priced."""

    effective: date
    term: float
    # In years: the average loss date of the period priced, and of each year.
    priced_at: float
    average_dates: Array

    @property
    def periods(self) -> TrendPeriods:
        return TrendPeriods.of(self.average_dates, self.priced_at)


@dataclass(frozen=True)
class Series:
    """The trend data, row by row. Times are in years, and whatever is unknown is NaN."""

    times: Array
    frequency: Array
    severity: Array
    pure_premium: Array
    average_premium: Array

    @classmethod
    def of(cls, points: tuple[TrendPoint, ...]) -> "Series":
        def figures(name: str) -> Array:
            return np.array([getattr(point, name) for point in points], float)

        labelled = [row for row, point in enumerate(points) if point.period]
        times = np.full(len(points), np.nan)
        for row, period in zip(labelled, parse_periods([points[row].period or "" for row in labelled]), strict=True):
            if period and period.length:
                times[row] = period.end / 12
        exposure = figures("exposure")
        written = figures("written_exposure")
        return cls(
            times=times,
            frequency=ratio(figures("claims"), exposure),
            severity=ratio(figures("losses"), figures("claims")),
            pure_premium=ratio(figures("losses"), exposure),
            average_premium=ratio(figures("premium"), np.where(np.isnan(written), exposure, written)),
        )


def dates_of(history: History, options: IndicationOptions, effective: date, term: float) -> Dates:
    """A policy year's losses fall half a term later than its policies are written."""
    average_dates = history.years.middles
    if history.years.is_policy_year and not history.perils:
        average_dates = average_dates + term / 2 / 12
    priced_at = average_loss_date(in_months(effective) / 12, options.months_in_effect, term)
    if priced_at <= average_dates.max():
        raise InputError(
            f"Rates effective from {effective} are for a period before {history.years.labels[-1]}, the latest of the "
            "experience. Give a later date.",
            "effective",
        )
    return Dates(effective=effective, term=term, priced_at=priced_at, average_dates=average_dates)


def is_usable(fit: Trend) -> bool:
    """Whether a fit is tight enough to be taken without being chosen."""
    return fit.upper - fit.lower <= WIDEST_INTERVAL


def _selected(
    current: float | None, projected: float | None, automatic: float, fit: Trend, source: str, then: float | None = None
) -> Selected:
    """`then` is the automatic projected rate, where that is not the current one."""
    in_use = automatic if current is None else current
    is_one_step = then is None or current is not None
    automatic_projected = in_use if then is None or is_one_step else then
    return Selected(
        current=in_use,
        projected=automatic_projected if projected is None else projected,
        automatic_current=automatic,
        automatic_projected=automatic_projected,
        fit=fit,
        source=source,
        is_one_step=is_one_step and projected is None,
    )


def premium_trend(
    options: IndicationOptions, history: History, dates: Dates, at_current_rates: Array | None, is_on_level: bool
) -> Selected:
    """The drift of average premium at current rates, on the same footing as the loss trend."""
    typed = (options.premium_trend, options.projected_premium_trend)
    if history.is_trended:
        return _selected(*typed, 0, NO_FIT, "None, as the loss trend is net of mix")
    series = Series.of(options.trend_data)
    fit = exponential_trend(series.times, series.average_premium)
    if is_usable(fit):
        return _selected(*typed, fit.rate, fit, "Average premium in the trend data")
    exposure = history.exposure
    if exposure is None or at_current_rates is None:
        return _selected(*typed, 0, NO_FIT, "No exposure to fit it to")
    fit = exponential_trend(dates.average_dates, at_current_rates / exposure)
    automatic = fit.rate if is_usable(fit) else 0
    if is_on_level:
        return _selected(*typed, automatic, fit, "Average on-level premium by year")
    # A rise that may be past rate changes is not carried forward.
    return _selected(*typed, automatic, fit, "Average premium by year, with any rate changes", then=0)


def loss_trend(
    options: IndicationOptions,
    history: History,
    dates: Dates,
    ultimate: Array,
    at_current_rates: Array | None,
    premium: Selected,
) -> Selected:
    """Of the pure premium. `ultimate` is NaN for a year that is no guide. Failing a fit, losses move with premium."""
    typed = (options.loss_trend, options.projected_loss_trend)
    series = Series.of(options.trend_data)
    fit = exponential_trend(series.times, series.pure_premium)
    source = "Pure premium in the trend data"
    if fit.points == 0:
        volume = history.exposure
        source = "Pure premium by year"
        if volume is None:
            assert at_current_rates is not None
            volume = at_current_rates * dates.periods.factors(premium.current, 0)
            source = "Loss ratio by year, with the premium trend"
        fit = exponential_trend(dates.average_dates, ultimate / volume)
    if is_usable(fit):
        return _selected(*typed, fit.rate, fit, source)
    then = None if premium.projected == premium.current else premium.projected
    return _selected(*typed, premium.current, fit, "No sound fit, so as the premium trend", then)
