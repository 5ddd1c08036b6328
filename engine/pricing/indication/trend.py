"""Exponential trends, and the factors that carry a period's figures to the period priced.

Werner and Modlin (2016), Basic Ratemaking, chapters 5 and 6. Times are in years.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Trend:
    """An annual rate of change, with its 95% interval. Two points give no interval, and one gives no rate: NaN."""

    rate: float
    lower: float
    upper: float
    points: int


def exponential_trend(times: Array, values: Array, latest: int | None = None) -> Trend:
    """Least squares of ln(value) on time, over the latest points that are above zero.

    rate = exp(slope) - 1, and its interval is that of the slope by Student's t.
    """
    from scipy.special import stdtrit

    usable = np.flatnonzero(np.isfinite(times) & (values > 0))
    usable = usable[np.argsort(times[usable], kind="stable")]
    if latest is not None:
        usable = usable[-latest:]
    points = len(usable)
    if len(np.unique(times[usable])) < 2:
        return Trend(rate=np.nan, lower=np.nan, upper=np.nan, points=points)
    time = times[usable] - times[usable].mean()
    log_value = np.log(values[usable])
    slope = time @ log_value / (time @ time)
    df_residual = points - 2
    margin = np.nan
    if df_residual:
        residuals = log_value - log_value.mean() - slope * time
        standard_error = np.sqrt(residuals @ residuals / df_residual / (time @ time))
        margin = stdtrit(df_residual, (1 + CONFIDENCE) / 2) * standard_error
    rate, lower, upper = np.expm1([slope, slope - margin, slope + margin]).tolist()
    return Trend(rate=rate, lower=lower, upper=upper, points=points)


@dataclass(frozen=True)
class TrendPeriods:
    """From each period's average date to the latest period's, and from there to that of the period priced."""

    current: Array
    projected: float

    @classmethod
    def of(cls, average_dates: Array, priced_at: float) -> "TrendPeriods":
        """Earned premium and accident periods share their average dates, so one pair serves both."""
        latest = float(average_dates.max())
        return cls(current=latest - average_dates, projected=priced_at - latest)

    def factors(self, current_trend: float, projected_trend: float) -> Array:
        """(1 + current trend) ^ current period * (1 + projected trend) ^ projected period

        With one rate for both, this is the one-step trend.
        """
        return np.asarray((1 + current_trend) ** self.current * (1 + projected_trend) ** self.projected)


def average_loss_date(effective: float, months_in_effect: float, term_months: float) -> float:
    """Of the policies that are written evenly while the rates are in effect."""
    return effective + (months_in_effect + term_months) / 2 / 12
