"""The negative binomial's theta and the Tweedie's power, by maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.problem import Problem

SMALLEST_THETA = 1e-8
LARGEST_THETA = 1e6
POWER_RANGE = (1.02, 1.98)
SERIES_TERMS = 41


@dataclass(frozen=True)
class Theta:
    """The negative binomial's shape. Its standard error is NaN if the counts are not over-dispersed."""

    estimate: float
    std_error: float


def best_theta(problem: Problem, mean: Array) -> Theta:
    """The root of theta's score, given the cells' means (Lawless 1987; `theta.ml` in R's MASS).

    score = sum over rows of w (digamma(y + theta) - digamma(theta) - log(1 + mu / theta) + (mu - y) / (theta + mu))
    """
    from scipy.optimize import brentq
    from scipy.special import digamma, polygamma

    portfolio = problem.cells.portfolio
    weight = problem.load.weight
    actual = problem.load.actual
    # The digamma terms depend on the count alone, and vanish where it is zero. The others add up by cell.
    claimed = portfolio.response > 0
    counts, positions = np.unique(portfolio.response[claimed], return_inverse=True)
    weight_of_count = np.bincount(positions, portfolio.prior[claimed])

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        by_cell = (weight * mean - actual) / (theta + mean) - weight * np.log1p(mean / theta)
        return float(weight_of_count @ (digamma(counts + theta) - digamma(theta)) + by_cell.sum())

    lowest, highest = np.log([SMALLEST_THETA, LARGEST_THETA])
    if score(highest) >= 0:
        return Theta(estimate=LARGEST_THETA, std_error=np.nan)
    theta = float(np.exp(brentq(score, lowest, highest, xtol=1e-13)))
    by_cell = weight * (2 / (theta + mean) - 1 / theta) - (actual + weight * theta) / (theta + mean) ** 2
    information = weight_of_count @ (polygamma(1, theta) - polygamma(1, counts + theta)) + by_cell.sum()
    is_known = information > 0 and theta < LARGEST_THETA
    return Theta(estimate=theta, std_error=information**-0.5 if is_known else np.nan)


def tweedie_series(y: Array, dispersion: Array, power: float) -> Array:
    """The log of the part of the density at y > 0 that is free of the mean (Dunn and Smyth 2005).

    With p the power and k = (2 - p) / (p - 1) the shape of one claim, it sums over the number of claims j:

        (1 / y) * sum of z^j / (j! Gamma(j k)),    z = (y / (p - 1))^k / (phi^(1 + k) (2 - p))
    """
    from scipy.special import gammaln, logsumexp

    shape = (2 - power) / (power - 1)
    log_z = shape * np.log(y / (power - 1)) - (1 + shape) * np.log(dispersion) - np.log(2 - power)
    likeliest = y ** (2 - power) / (dispersion * (2 - power))
    # With many claims the terms form a wide bell, and every few of them stand for the rest.
    stride = np.maximum(np.floor(np.sqrt(likeliest / (1 + shape)) / 2), 1)
    first = np.maximum(np.round(likeliest) - stride * (SERIES_TERMS // 2), 1)
    claims = first[:, None] + stride[:, None] * np.arange(SERIES_TERMS)
    terms = claims * log_z[:, None] - gammaln(claims + 1) - gammaln(claims * shape)
    return np.asarray(logsumexp(terms, axis=1) + np.log(stride / y))


def best_power(problem: Problem, loss_at: Callable[[float], float]) -> float:
    """The Tweedie power by profile likelihood. `loss_at` refits the model at a power, and gives the solver's loss.

    It minimises, over the power and phi:  loss / phi - sum over rows with claims of the log series.
    """
    from scipy.optimize import minimize_scalar

    y, weight = problem.family.observed(problem.cells.portfolio)
    claimed = y > 0
    y = y[claimed]
    weight = weight[claimed]

    def profile(power: float) -> float:
        loss = loss_at(power)

        def minus_log_likelihood(log_dispersion: float) -> float:
            problem.progress.report(f"Trying a Tweedie power of {power:.3f}")
            dispersion = np.exp(log_dispersion)
            return float(loss / dispersion - tweedie_series(y, dispersion / weight, power).sum())

        guess = np.log(np.median(weight * y ** (2 - power)))
        best = minimize_scalar(minus_log_likelihood, bounds=(guess - 10, guess + 6), options={"xatol": 1e-3})
        return float(best.fun)

    return round(float(minimize_scalar(profile, bounds=POWER_RANGE, options={"xatol": 1e-3}).x), 3)
