"""The period of a book's experience, and the claims that fall within it on no policy row."""

from datetime import date

import numpy as np

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.data.experience import Experience, JoinedClaims
from engine.prepare.claim_records import Claims
from engine.prepare.cover import DAY
from engine.prepare.unmatched import Unmatched
from engine.prepare.valuation import QUIET_CLAIMS, last_in_line, period_end

# A year whose last loss is no further than this from its end is taken to be whole.
QUIET_END = 45 * DAY
# A report this long after the valuation date stands for one that is not known, as in 9999.
LATEST_EXTRACT = 10 * 365 * DAY


def as_date(day: np.datetime64) -> date | None:
    """A day as a recipe or a project holds it, if it is one that they can."""
    plain = day.astype("datetime64[D]").item()
    return plain if isinstance(plain, date) else None


def last_day_of(days: Array) -> np.datetime64 | None:
    """The latest of some days, passing over blanks and a few that are mistyped."""
    known = np.sort(days[~np.isnat(days)])
    return known[last_in_line(known)] if len(known) else None


def valuation_by_losses(loss_dates: Array) -> date | None:
    """The end of the last loss's year or, if that leaves an unlikely spell without claims, of its month."""
    last_loss = last_day_of(loss_dates)
    if last_loss is None:
        return None
    year_end = period_end(last_loss, 12)
    quiet = year_end - last_loss
    expected_claims = (loss_dates > last_loss - 365 * DAY).sum() * (quiet / DAY) / 365
    is_whole = quiet <= QUIET_END or expected_claims < QUIET_CLAIMS
    return as_date(year_end if is_whole else period_end(last_loss, 1))


def dated(experience: Experience, policies: Dataset, claims: JoinedClaims, earned_to: date | None) -> Experience:
    """With its first loss and its valuation date. The claims may have been extracted later than that."""
    valuation = earned_to or valuation_by_losses(claims.loss_dates)
    if valuation is None and experience.year:
        valuation = date(
            int(np.clip(np.nanmax(policies.numbers(experience.year)[claims.rows], initial=0), 1900, 2200)), 12, 31
        )
    is_placeholder = claims.report_dates > np.datetime64(valuation or "NaT", "D") + LATEST_EXTRACT
    last_report = last_day_of(claims.report_dates[~is_placeholder])
    extracted = None if last_report is None else as_date(last_report)
    losses = claims.loss_dates[~np.isnat(claims.loss_dates)]
    dates = {
        "first_loss": as_date(losses.min()) if len(losses) else None,
        "valuation": valuation,
        "reported_to": max(filter(None, (valuation, extracted)), default=None),
    }
    return experience.model_copy(update=dates)


def unmatched_claims(experience: Experience, policies: Dataset, claims: Claims, matched: Array) -> Unmatched:
    """A claim from before or after the policies' period is no part of their cost. One with no date may be."""
    outside = np.zeros(len(matched), bool)
    is_early = np.zeros(len(matched), bool)
    if experience.start and claims.loss_dates is not None:
        opening = np.nanmin(policies.dates(experience.start))
        closing = np.datetime64(experience.valuation or "NaT", "D")
        outside = (claims.loss_dates < opening) | (claims.loss_dates > closing)
        is_early = claims.loss_dates < opening + 365 * DAY
    elif experience.year and claims.loss_years is not None:
        years = np.unique(policies.numbers(experience.year))
        outside = ~np.isin(claims.loss_years, years) & ~np.isnan(claims.loss_years)
        if experience.is_underwriting_year:
            is_early = claims.loss_years == years[0]
    return Unmatched(lost=~matched & ~outside, found=matched).after_first_year(is_early)
