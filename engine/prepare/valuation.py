"""Inferring the date at which a policy file and its claims were extracted. Cover after it is not yet earned."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.prepare.cover import DAY, Cover

# A spell with no claims is put down to chance if it holds no more exposure than this many claims before it took.
QUIET_CLAIMS = 8
# The last days' losses are mostly still unreported.
QUIET_DAYS = 7 * DAY
# A few losses are mistyped, and not the latest, if over a month and this many claims' exposure part them from the rest.
MOST_STRAYS = 5
STRAY_CLAIMS = 40
# A book is still being written if policies start in this many of its last twelve months.
LIVE_MONTHS = 4
# Half the 99th percentile of chi-squared on one degree of freedom.
DECISIVE_LOG_LIKELIHOOD = 3.32


@dataclass(frozen=True)
class Valuation:
    last_day: np.datetime64
    # What it rests on, as words that follow the date.
    reason: str


def period_end(day: np.datetime64, months: int) -> np.datetime64:
    """The last day of the month, quarter or year that holds a day."""
    following = (int(day.astype("datetime64[M]").astype(int)) // months + 1) * months
    return np.datetime64(f"{1970 + following // 12:04}-{following % 12 + 1:02}-01") - DAY


@dataclass(frozen=True)
class Reporting:
    """The last report in a listing, and the median lag from loss to report."""

    last_report: np.datetime64
    usual_lag: np.timedelta64

    @classmethod
    def of(cls, loss_dates: Array, report_dates: Array) -> "Reporting | None":
        dated = report_dates >= loss_dates
        if not dated.any():
            return None
        reports = np.sort(report_dates[dated])
        lags = np.sort((report_dates - loss_dates)[dated])
        return cls(last_report=reports[last_in_line(reports)], usual_lag=lags[len(lags) // 2])

    def explains(self, last_loss: np.datetime64, last_day: np.datetime64) -> bool:
        """Whether reports run up to that day, and the losses since the last are likely to be still unreported."""
        reports_stop_there = 0 * DAY <= last_day - self.last_report <= QUIET_DAYS
        return bool(reports_stop_there and last_day - last_loss <= QUIET_DAYS + self.usual_lag)


def infer_valuation(
    cover: Cover, loss_dates: Array | None, claim_counts: Array | None, reporting: Reporting | None = None
) -> Valuation:
    """From the dates of the losses if there are any, or else from the start dates and each row's number of claims."""
    starts = np.sort(cover.starts[~cover.faulty])
    stops = cover.stops[~cover.faulty]
    losses = np.sort(loss_dates[loss_dates >= starts[0]]) if loss_dates is not None else np.empty(0, starts.dtype)
    last_start = period_end(starts[last_in_line(starts)], 1)
    known = [stops[~np.isnat(stops)] - DAY, starts]
    if np.isnat(stops).any():
        known.append(np.array([period_end(day, 1) for day in (starts[-1], *losses[-1:])]))
    whole = Valuation(np.concatenate(known).max(), "the end of all cover, as nothing shows that any is still to run")
    recent = starts[(starts > last_start - 365 * DAY) & (starts <= last_start)]
    live = None
    if len(np.unique(recent.astype("datetime64[M]"))) >= LIVE_MONTHS and last_start < whole.last_day:
        live = Valuation(last_start, "the end of the month in which the last policy starts")
    losses = losses[losses <= whole.last_day]
    if len(losses):
        return _by_loss_dates(cover, losses, live, whole, reporting)
    if claim_counts is None:
        return live or whole
    return _by_claim_counts(cover, claim_counts, last_start, live or whole, whole)


def last_in_line(days: Array) -> int:
    """The position of the last of some sorted days, passing over a few that lie far beyond the rest."""
    last = len(days) - 1
    for strays in range(min(MOST_STRAYS, len(days) // STRAY_CLAIMS - 1), 0, -1):
        gap = days[last - strays + 1] - days[last - strays]
        lead_up = days[last - strays] - days[last - strays - STRAY_CLAIMS]
        if gap > max(lead_up, 31 * DAY):
            return last - strays
    return last


def _by_loss_dates(
    cover: Cover, losses: Array, live: Valuation | None, whole: Valuation, reporting: Reporting | None
) -> Valuation:
    """The roundest date that the spell since the last loss does not rule out."""
    last = last_in_line(losses)
    last_loss = losses[last]
    earned = cover.days_earned(last_loss).sum()
    if last >= QUIET_CLAIMS:
        allowance = earned - cover.days_earned(losses[last - QUIET_CLAIMS]).sum()
    else:
        allowance = earned * QUIET_CLAIMS / (last + 1)

    def is_possible(candidate: Valuation) -> bool:
        if not last_loss <= candidate.last_day <= whole.last_day:
            return False
        if reporting and reporting.explains(last_loss, candidate.last_day):
            return True
        quiet = cover.days_earned(candidate.last_day).sum() - earned
        return bool(candidate.last_day - last_loss <= QUIET_DAYS or quiet <= allowance)

    candidates = [live, whole] if live else [whole]
    for months, period in ((12, "year"), (3, "quarter"), (1, "month")):
        candidates.append(Valuation(period_end(last_loss, months), f"the end of the {period} of the last loss"))
    return next(filter(is_possible, candidates), Valuation(last_loss, "the date of the last loss"))


def _by_claim_counts(
    cover: Cover, counts: Array, last_start: np.datetime64, presumed: Valuation, whole: Valuation
) -> Valuation:
    """Policies that have barely begun have few claims. With n claims and e exposure on each row, the Poisson
    log-likelihood of a date, at the best common frequency, is

        sum of n * log(e) - (sum of n) * log(sum of e)

    The presumed date stands unless another month's end is decisively more likely.
    """
    claimed = (counts > 0) & (cover.days_earned(last_start) > 0)
    if not claimed.any() or last_start >= whole.last_day:
        return presumed

    def log_likelihood(candidate: Valuation) -> float:
        days = cover.days_earned(candidate.last_day)
        return float(counts[claimed] @ np.log(days[claimed] / days.sum()))

    candidates = [whole]
    for months in range(13):
        month_end = period_end(last_start + months * 30 * DAY, 1)
        if month_end < whole.last_day:
            candidates.append(Valuation(month_end, "the month's end that best fits the latest policies' claims"))
    likeliest = max(candidates, key=log_likelihood)
    least = log_likelihood(likeliest) - DECISIVE_LOG_LIKELIHOOD
    return next(candidate for candidate in (presumed, whole, likeliest) if log_likelihood(candidate) >= least)
