"""Large losses: each claim is capped, and the excess is spread over all claims as a loading.

    loading = the excess over the cap / the claims under it

So a few large claims do not set the relativities, and the total is unchanged (Werner and Modlin 2016, chapter 6).
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio

# A claim is large when it is above both this quantile of the claims and this many times their mean.
LARGE_QUANTILE = 0.99
LARGE_TIMES_MEAN = 10


@dataclass(frozen=True)
class Capped:
    """Rows whose claims are capped and loaded."""

    portfolio: Portfolio
    cap: float
    large_claims: int
    excess: float
    loading: float


def claim_sizes(portfolio: Portfolio) -> Array:
    """A row of several claims or years is measured by its average, so that a large fleet is no large loss."""
    return np.asarray(portfolio.actual / np.maximum(portfolio.volume, 1))


def automatic_cap(portfolio: Portfolio) -> float:
    """To two figures. The mean is of claims capped at the quantile, so that no one claim can move the cap."""
    sizes = claim_sizes(portfolio)
    sizes = sizes[sizes > 0]
    quantile = np.quantile(sizes, LARGE_QUANTILE, method="lower")
    return float(f"{max(quantile, LARGE_TIMES_MEAN * np.minimum(sizes, quantile).mean()):.2g}")


def shares_under(cap: float, portfolio: Portfolio) -> Array:
    """The share of each row's claims that the cap leaves."""
    return np.asarray(cap / np.fmax(claim_sizes(portfolio), cap))


def capped(portfolio: Portfolio, cap: float | None = None) -> Capped:
    """At `cap`, or at the automatic one. No response may be negative."""
    if cap is None:
        cap = automatic_cap(portfolio)
    kept_shares = shares_under(cap, portfolio)
    kept = portfolio.actual @ kept_shares
    excess = float(portfolio.actual @ (1 - kept_shares))
    loading = float(excess / kept)
    return Capped(
        portfolio=replace(portfolio, response=portfolio.response * kept_shares * (1 + loading)),
        cap=cap,
        large_claims=int(np.count_nonzero(kept_shares < 1)),
        excess=excess,
        loading=loading,
    )
