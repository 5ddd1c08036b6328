"""The period that a claims listing covers. Policies from before or after it would add exposure and no claims."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.experience import JoinedClaims
from engine.prepare.restating import Periods, in_years
from engine.prepare.valuation import last_in_line

# A spell with no claims is outside the listing if the log of the chance of that is below this.
LOG_CHANCE = -25


@dataclass(frozen=True)
class Listed:
    # In years with fractions, if the policies start before the listing does.
    opening: float | None
    # The part of each row that lies within the listing.
    shares: Array


def listed_period(claims: JoinedClaims, periods: Periods, exposure: Array) -> Listed:
    """It opens with the month of the first loss, or else with the first row that has a claim, and closes with the last
    such row."""
    shares = np.ones(len(exposure))
    claimed = periods.take(claims.rows)
    if np.isnan(claimed.starts).all():
        return Listed(opening=None, shares=shares)

    def is_silent(kept: Array) -> bool:
        """By chance, all n claims would fall in a share s of the exposure with probability s^n."""
        share = exposure @ kept / exposure.sum()
        return bool(share > 0 and len(claims.rows) * np.log(share) <= LOG_CHANCE)

    opening = float(np.nanmin(claimed.starts))
    losses = np.sort(claims.loss_dates[~np.isnat(claims.loss_dates)])
    if len(losses) == len(claims.rows):
        # Mirrored, a few losses long before the rest are passed over as those long after are.
        mirrored = losses[0] + (losses[-1] - losses[::-1])
        opening = in_years(losses[::-1][last_in_line(mirrored)].astype("datetime64[M]"))
    lengths = periods.stops - periods.starts
    after_opening = np.clip(np.divide(periods.stops - opening, lengths, shares.copy(), where=lengths > 0), 0, 1)
    before_closing = ~(periods.starts >= np.nanmax(claimed.stops))
    if is_silent(before_closing):
        shares *= before_closing
    if is_silent(after_opening):
        return Listed(opening=opening, shares=shares * after_opening)
    return Listed(opening=None, shares=shares)
