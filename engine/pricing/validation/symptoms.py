"""The statistics behind the model checks: arrays in, named results out."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.validation.ranking import Ranking

# A shape misses when chance would do as badly less often than this, and the miss is at least this share of the rate.
SHAPE_CHANCE = 1e-4
LEAST_SHAPE_MISS = 0.04
# A claim dominates when it is at least this share of the total and this many times the others' average, by either pair.
DOMINANCE = ((0.05, 50), (0.25, 15))
LEAST_CLAIMS = 20
CAP_QUANTILE = 0.995
# A smaller level can have a claim on every row by chance.
LEAST_PURE_ROWS = 20
# So can any level, where claims are commoner than this.
RARE_CLAIMS = 0.3


@dataclass(frozen=True)
class ShapeMiss:
    """How far a number's bands stand from what is expected of them."""

    # The root mean square of actual / expected - 1, beyond what chance and a straight line explain.
    size: float
    # The band that is most standard errors out, and its actual / expected.
    band: int
    actual_over_expected: float


def shape_miss(actual: Array, expected: Array, variance: Array) -> ShapeMiss | None:
    """Pearson's test of totals by band, in order, after taking out a straight line, which shrinkage alone can leave.

    With r the residual of actual / expected from that line, and w = expected^2 / variance:

    chi-square = sum of w * r^2, on bands - 2 degrees of freedom
    size^2     = (chi-square - degrees of freedom) / sum of w
    """
    bands = np.flatnonzero((expected > 0) & (variance > 0))
    freedom = len(bands) - 2
    if freedom < 1:
        return None
    ratios = actual[bands] / expected[bands]
    weights = expected[bands] ** 2 / variance[bands]
    line = np.polynomial.Polynomial.fit(bands, ratios, 1, w=np.sqrt(weights))
    chi_square = weights @ (ratios - line(bands)) ** 2
    if not chi_square > chi_square_limit(freedom, SHAPE_CHANCE):
        return None
    size = float(np.sqrt((chi_square - freedom) / weights.sum()))
    if size < LEAST_SHAPE_MISS:
        return None
    worst = np.argmax(weights * (ratios - 1) ** 2)
    return ShapeMiss(size=size, band=int(bands[worst]), actual_over_expected=float(ratios[worst]))


def chi_square_limit(freedom: int, chance: float) -> float:
    """The value that a chi-square exceeds with that chance, by Wilson and Hilferty's (1931) cube root."""
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + NormalDist().inv_cdf(1 - chance) * np.sqrt(variance)) ** 3)


@dataclass(frozen=True)
class Dominant:
    """The one claim that outweighs the rest."""

    position: int
    amount: float
    share: float
    times_average: float
    # A round amount at which to cap.
    cap: float


def dominant_claim(rows: Portfolio) -> Dominant | None:
    """A row of several claims or years is measured by its average, so that a large fleet is no large loss."""
    claims = np.flatnonzero(rows.response > 0)
    if len(claims) < LEAST_CLAIMS:
        return None
    amounts = rows.response[claims]
    totals = rows.actual[claims]
    sizes = totals / np.maximum(rows.volume[claims], 1)
    largest = totals.argmax()
    share = totals[largest] / totals.sum()
    times_average = sizes[largest] / np.delete(sizes, largest).mean()
    if not any(share >= least_share and times_average >= least_times for least_share, least_times in DOMINANCE):
        return None
    cap = np.quantile(np.delete(amounts, largest), CAP_QUANTILE)
    return Dominant(
        position=int(claims[largest]),
        amount=float(amounts[largest]),
        share=float(share),
        times_average=float(times_average),
        cap=float(f"{cap:.2g}"),
    )


@dataclass(frozen=True)
class Separation:
    """How well one factor alone tells the rows with claims from the rest."""

    auc: float
    # The share of the rows with claims that lie in levels where every row has one.
    in_pure_levels: float


def separation(rows: Array, claimed: Array) -> Separation:
    """From each level's number of rows, and of rows with a claim."""
    present = rows > 0
    rows = rows[present]
    claimed = claimed[present]
    is_pure = (claimed == rows) & (rows >= LEAST_PURE_ROWS) & (claimed.sum() < RARE_CLAIMS * rows.sum())
    # Levels with the same rate give the same AUC in either order, so they need not be pooled.
    rates = claimed / rows
    order = np.argsort(rates)
    return Separation(
        auc=Ranking(rates=rates[order], volume=rows[order], actual=claimed[order]).auc(),
        in_pure_levels=float(claimed[is_pure].sum() / claimed.sum()),
    )


def variance_explained(factor: Predictor, values: Array) -> float:
    """The correlation ratio: the variance of the levels' means over that of the values."""
    centred = values - values.mean()
    between = (factor.totals(centred) ** 2 / np.maximum(factor.totals(), 1)).sum()
    return float(between / (centred @ centred or np.nan))


def against_average(relativities: Array, exposures: Array) -> Array:
    """Each relativity over their geometric mean by exposure, so that the choice of base does not matter."""
    known = (relativities > 0) & np.isfinite(relativities) & (exposures > 0)
    if not known.any():
        return np.full(len(relativities), np.nan)
    average = np.exp(np.average(np.log(relativities[known]), weights=exposures[known]))
    return np.where(known, relativities / average, np.nan)
