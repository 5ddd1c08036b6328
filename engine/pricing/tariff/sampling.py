"""A weighted sample that stands for a very large book: all its rows with claims, and some of the rest.

Nearly all that a book says of its rates is in the claims. A claim-free row adds only its weight times a function of
its mean to the deviance. So one that is drawn with chance p, and given weight 1 / p, leaves the deviance of every
tariff unbiased (Horvitz and Thompson 1952). With r such rows to each claim, variances rise by about 1 / r.
"""

from dataclasses import replace

import numpy as np

from engine.core.arrays import looked_up, ratio
from engine.data.portfolio import Portfolio

# A book with no more rows than this is never sampled.
MOST_UNSAMPLED = 1_000_000
# So many claim-free rows are drawn to each row with a claim, within these limits.
DRAWN_TO_A_CLAIM = 4
LEAST_DRAWN = 250_000
MOST_DRAWN = 1_000_000
# A level can expect this many rows in the sample, or has all its own, so that none is missed.
LEAST_ROWS_A_LEVEL = 30


def with_fewer_claim_free(portfolio: Portfolio, seed: int) -> Portfolio:
    """The sample, or an ordinary book as it is. The rows must be in standard order, or the file's would matter.

    A row's chance is in proportion to its volume. The weights are then raked to the factors' true volumes.
    """
    is_claim_free = portfolio.response == 0
    claim_free = np.count_nonzero(is_claim_free)
    wanted = np.clip(DRAWN_TO_A_CLAIM * (len(portfolio) - claim_free), LEAST_DRAWN, MOST_DRAWN)
    if len(portfolio) <= MOST_UNSAMPLED or claim_free < 2 * wanted:
        return portfolio
    chances = portfolio.volume * (wanted / portfolio.volume.sum(where=is_claim_free))
    factors = [predictor for predictor in portfolio.predictors if predictor.values is None]
    for factor in factors:
        expected_rows = factor.totals(chances)
        if (expected_rows[expected_rows > 0] < LEAST_ROWS_A_LEVEL).any():
            least_chances = LEAST_ROWS_A_LEVEL / np.maximum(factor.totals(), 1)
            np.maximum(chances, looked_up(least_chances, factor.codes), out=chances)
    chances[~is_claim_free] = 1
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(portfolio)) < chances)
    sample = portfolio.at(drawn)
    weights = 1 / np.minimum(chances[drawn], 1)
    # Raking (Deming and Stephan 1940) ends on the factor of most levels, where the sample is thinnest.
    claim_free_volume = portfolio.volume * is_claim_free
    drawn_volume = sample.volume * is_claim_free[drawn]
    for factor in sorted(factors, key=lambda factor: factor.size):
        drawn_factor = factor.take(drawn)
        corrections = ratio(factor.totals(claim_free_volume), drawn_factor.totals(drawn_volume * weights))
        weights *= np.where(drawn_volume > 0, corrections[drawn_factor.codes], 1)
    return replace(sample, weight=sample.prior * weights)


def raked_away(sample: Portfolio, whole: Portfolio) -> float:
    """The share of the variance of a sample's scores that raking takes out of a level's total.

    At one rate for all, a row's score is its claims less rate * volume. What drawing adds to the sum of their squares
    comes from the volumes alone, and raking makes those exact.
    """
    if sample is whole:
        return 0.0
    rate = whole.actual.sum() / whole.volume.sum()

    def sum_of_squares(portfolio: Portfolio) -> float:
        return portfolio.total(lambda part, _: (part.actual - rate * part.volume) ** 2)

    return max(1 - sum_of_squares(whole) / sum_of_squares(sample), 0.0)
