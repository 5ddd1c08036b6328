"""Trend in claim frequency and severity, net of changes in the mix of risks, and made credible.

The fit is a GLM with a log link, in which time is a straight line beside the rating factors:

    log E[claims / volume] = the factors' effects + slope * time

Years differ by more than their claims' own chance, as with weather. That shock is estimated from the years' distance
from the line, and widens the slope's error. Slopes are then shrunk as in Buhlmann and Straub (1970):

    selected = Z * the peril's slope + (1 - Z) * the all-peril slope,    Z = spread^2 / (spread^2 + error^2)

and the all-peril slope is shrunk in the same way, towards an assumed one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.plain import ROUGH, fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure

FREQUENCY = Family(name="poisson", link="log", power=1)
SEVERITY = Family(name="gamma", link="log", power=2)
TIME = "\ttime"
# A level of a rating factor is held towards the average by this many claims, so that a thin peril can be fitted.
LEVEL_CLAIMS = 3
LEAST_CLAIMS = 10
# Severity is fitted to claims limited to the amount that this share of them exceed.
LIMITED_SHARE = 0.05
STEEPEST_INDEX = 0.4
LEAST_ELASTICITY = 0.5
# Claims of a fixed amount have no scatter, and would have infinite weight.
LEAST_ERROR = 1e-4
# Within less than this many years, a trend cannot be told from the seasons.
LEAST_SPAN = 0.75
# Standard deviations that are assumed before the data is seen: a year's shock, how far a peril's slope lies from the
# all-peril one, and how far that lies from the assumed one.
YEAR_SHOCK = 0.03
PERIL_SPREAD = 0.02
WIDEST_PERIL_SPREAD = 0.05
BOOK_SPREAD = 0.04
BOOK_FREQUENCY_SPREAD = 0.03
# A slope further from the middle than this many standard deviations is more likely a change of coding than a trend.
FURTHEST = 2.5
# A yearly change that is clearly this far from the other perils' is a break in the data, and says nothing of trend.
BREAK = np.log(1.25)
# Claims do not inflate in number, so frequencies that all move faster than this are no guide to each other.
STEEPEST_FREQUENCY = np.log(1.2)
# At these odds, a frequency trend is believed by half only when it is clearly significant.
ODDS_OF_NIL = 4


@dataclass(frozen=True)
class Slope:
    """A fitted trend, on the log scale for each year."""

    estimate: float
    # Its variance from the claims' own chance, and from the shocks of whole years.
    sampling_variance: float
    shock_variance: float
    # For each year, the log of its level net of mix, with the line at 0 at time 0, and its standard error.
    levels: Array
    errors: Array

    @property
    def variance(self) -> float:
        return self.sampling_variance + self.shock_variance

    @property
    def year_count(self) -> int:
        return int(np.isfinite(self.levels).sum())


def fit_slope(
    family: Family, portfolio: Portfolio, times: Array, years: Array, year_times: Array, progress: Progress
) -> Slope | None:
    """None where the claims are too few or too close in time. `years` are positions in `year_times`.

    The response is a total over the portfolio's exposure: claims over years, or cost over claims.
    """
    assert portfolio.exposure is not None
    claims = portfolio.response if family.is_count else portfolio.exposure
    claimed_years = year_times[np.bincount(years, claims, len(year_times)) > 0]
    if claims.sum() < LEAST_CLAIMS or np.ptp(claimed_years) < LEAST_SPAN:
        return None
    terms = {factor.name: TermOptions(shape="credibility", strength=LEVEL_CLAIMS) for factor in portfolio.predictors}
    timed = Portfolio(
        response=portfolio.response,
        exposure=portfolio.exposure,
        weight=None,
        predictors=[numbers(TIME, times), *portfolio.predictors],
        rows=portfolio.rows,
    )
    fit = fit_plain(pose(timed, family, Structure(terms=terms), progress), tolerance=ROUGH)
    column = fit.problem.design.spans[0].start
    estimate = float(fit.problem.design.unscale(fit.solution.beta)[column])
    means = fit.point.mean[fit.problem.cells.of_row]
    expected = np.bincount(years, means * portfolio.exposure, len(year_times))
    actual = np.bincount(years, portfolio.response, len(year_times))
    variances = fit.dispersion * np.bincount(years, family.variance(means) * portfolio.exposure, len(year_times))
    with np.errstate(divide="ignore", invalid="ignore"):
        residuals = np.log(actual / expected)
        errors = np.maximum(np.sqrt(variances) / expected, LEAST_ERROR)
    sampling_variance = float(fit.errors[column] ** 2 + LEAST_ERROR**2)
    if fit.aliased[column] or not np.isfinite(estimate + sampling_variance):
        return None
    return Slope(
        estimate=estimate,
        sampling_variance=sampling_variance,
        shock_variance=_shock_variance(residuals, errors, year_times),
        levels=residuals + estimate * year_times,
        errors=errors,
    )


def basic_limits_slope(
    fit: Callable[[Array], Slope | None], amounts: Array, times: Array, year_times: Array, assumed: float
) -> Slope | None:
    """The slope of the whole claims, from a `fit` to them under a limit (Werner and Modlin, Basic Ratemaking, ch. 6).

    A fixed limit would hide the growth of the claims above it, so it moves by an index. With e the share of the
    limited cost that is in claims below the limit:

        fitted slope = e * the true slope + (1 - e) * the index's

    That is solved for the true slope, which is then the index of a second round.
    """
    index = assumed
    slope = None
    for _ in range(2):
        growth = np.exp(index * times)
        limits = np.quantile(amounts / growth, 1 - LIMITED_SHARE) * growth
        limited = np.minimum(amounts, limits)
        fitted = fit(limited)
        if fitted is None:
            return None
        elasticity = max(limited[amounts <= limits].sum() / limited.sum(), LEAST_ELASTICITY)
        slope = Slope(
            estimate=index + (fitted.estimate - index) / elasticity,
            sampling_variance=fitted.sampling_variance / elasticity**2,
            shock_variance=fitted.shock_variance,
            levels=index * year_times + (fitted.levels - index * year_times) / elasticity,
            errors=fitted.errors / elasticity,
        )
        index = float(np.clip(slope.estimate, -STEEPEST_INDEX, STEEPEST_INDEX))
    return slope


def _shock_variance(residuals: Array, errors: Array, times: Array) -> float:
    """What the shocks add to the slope's variance. The assumed shock counts as one degree of freedom."""
    known = np.isfinite(residuals)
    weights = errors[known] ** -2.0
    df_residual = known.sum() - 2
    excess = max(weights @ residuals[known] ** 2 - df_residual, 0) / weights.mean() if df_residual else 0
    shock_squared = (YEAR_SHOCK**2 + excess) / (1 + df_residual)
    distances = times[known] - np.average(times[known], weights=weights)
    return float(shock_squared * ((weights * distances) ** 2).sum() / (weights @ distances**2) ** 2)


@dataclass(frozen=True)
class Credible:
    slope: float
    credibility: float
    complement: float


def credibility(difference: float, variance: float, spread: float, may_be_nil: bool) -> float:
    """Z, the weight on an observed difference.

    Where the true difference may be nil, as is usual for frequency, Z is multiplied by the chance afterwards
    that it is not (Mitchell and Beauchamp 1988). So noise is not projected, and a clear trend is kept.
    """
    weight = spread**2 / (spread**2 + variance)
    if not may_be_nil:
        return weight
    log_odds = (np.log(1 - weight) + weight * difference**2 / variance) / 2 - np.log(ODDS_OF_NIL)
    return float(weight * expit(log_odds))


def credible_slopes(slopes: Sequence[Slope | None], assumed: float, may_be_nil: bool) -> list[Credible]:
    """Each peril's slope, shrunk towards that of all perils. A peril with no fit, or a break, takes the latter."""
    slopes = _without_breaks(slopes, may_be_nil)
    fitted = [slope for slope in slopes if slope]
    if not fitted:
        return [Credible(slope=assumed, credibility=0, complement=assumed) for _ in slopes]
    sampling = np.array([slope.sampling_variance for slope in fitted])
    spread = _peril_spread(fitted)
    weights = 1 / (sampling + spread**2)
    weights /= weights.sum()
    middle = _middle(fitted, spread)

    def held_in(slope: Slope) -> float:
        reach = FURTHEST * np.sqrt(slope.sampling_variance + spread**2)
        return float(np.clip(slope.estimate, middle - reach, middle + reach))

    overall = float(weights @ [held_in(slope) for slope in fitted])
    # A year's shock may strike all perils at once, so it does not average out.
    variance = float(weights**2 @ sampling + weights @ [slope.shock_variance for slope in fitted])
    book_spread = BOOK_FREQUENCY_SPREAD if may_be_nil else BOOK_SPREAD
    book_credibility = credibility(overall - assumed, variance, book_spread, may_be_nil)
    all_perils = assumed + book_credibility * (overall - assumed)
    credible = []
    for slope in slopes:
        if slope is None:
            credible.append(Credible(slope=all_perils, credibility=0, complement=all_perils))
        elif len(fitted) == 1:
            credible.append(Credible(slope=all_perils, credibility=book_credibility, complement=assumed))
        else:
            weight = credibility(held_in(slope) - all_perils, slope.variance, spread, may_be_nil)
            selected = all_perils + weight * (held_in(slope) - all_perils)
            credible.append(Credible(slope=selected, credibility=weight, complement=all_perils))
    return credible


def _middle(slopes: Sequence[Slope], spread: float) -> float:
    """Their median, weighted by precision."""
    weights = [1 / (slope.sampling_variance + spread**2) for slope in slopes]
    return float(np.quantile([slope.estimate for slope in slopes], 0.5, weights=weights, method="inverted_cdf"))


def _without_breaks(slopes: Sequence[Slope | None], is_frequency: bool) -> list[Slope | None]:
    """A slope is a break if it lies further from the middle one than `BREAK` and two standard errors."""
    fitted = [slope for slope in slopes if slope]
    if not fitted:
        return list(slopes)
    middle = _middle(fitted, PERIL_SPREAD)
    if is_frequency:
        middle = float(np.clip(middle, -STEEPEST_FREQUENCY, STEEPEST_FREQUENCY))
    return [
        slope if slope and abs(slope.estimate - middle) <= BREAK + 2 * np.sqrt(slope.variance) else None
        for slope in slopes
    ]


def _peril_spread(slopes: Sequence[Slope]) -> float:
    """DerSimonian and Laird (1986), within limits. Two years cannot show that perils drift apart."""
    if len(slopes) < 2 or max(slope.year_count for slope in slopes) < 3:
        return PERIL_SPREAD
    estimates = np.array([slope.estimate for slope in slopes])
    weights = np.array([1 / slope.variance for slope in slopes])
    chi_square = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
    spread_squared = (chi_square - len(slopes) + 1) / (weights.sum() - weights @ weights / weights.sum())
    return float(np.sqrt(np.clip(spread_squared, PERIL_SPREAD**2, WIDEST_PERIL_SPREAD**2)))


def on_rows(factors: Sequence[Predictor], rows: Array, response: Array, exposure: Array) -> Portfolio:
    """The portfolio of some rows, without any factor that has one level on them."""
    taken = [factor.take(rows) for factor in factors]
    return Portfolio(
        response=response,
        exposure=exposure,
        weight=None,
        predictors=[factor for factor in taken if np.count_nonzero(factor.totals()) > 1],
        rows=rows,
    )
