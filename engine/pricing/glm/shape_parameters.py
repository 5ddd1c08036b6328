"""The negative binomial's theta and the Tweedie's power, by maximum likelihood."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.problem import Problem

LARGEST_THETA = 1e6
SERIES_TERMS = 41


def best_theta(problem: Problem, mean: Array) -> tuple[float, float]:
    """Given the cells' means; and its standard error, which is NaN if the counts are not over-dispersed."""
    from scipy.optimize import brentq
    from scipy.special import digamma, polygamma

    portfolio, weight, actual = problem.cells.portfolio, problem.load.weight, problem.load.actual
    claimed = portfolio.response > 0
    counts, positions = np.unique(portfolio.response[claimed], return_inverse=True)
    rows = np.bincount(positions, portfolio.prior[claimed])

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        shared = (weight * mean - actual) / (theta + mean) - weight * np.log1p(mean / theta)
        return float(rows @ (digamma(counts + theta) - digamma(theta)) + shared.sum())

    ends = np.log([1e-8, LARGEST_THETA])
    theta = LARGEST_THETA if score(ends[1]) >= 0 else float(np.exp(brentq(score, *ends, xtol=1e-13)))
    shared = weight * (2 / (theta + mean) - 1 / theta) - (actual + weight * theta) / (theta + mean) ** 2
    information = rows @ (polygamma(1, theta) - polygamma(1, counts + theta)) + shared.sum()
    return theta, information**-0.5 if information > 0 and theta < LARGEST_THETA else np.nan


def tweedie_series(y: Array, dispersion: Array, power: float) -> Array:
    """The log of the part of the density at y > 0 that is free of the mean: a sum over the number of claims."""
    from scipy.special import gammaln, logsumexp

    shape = (2 - power) / (power - 1)
    slope = shape * np.log(y / (power - 1)) - (1 + shape) * np.log(dispersion) - np.log(2 - power)
    likeliest = y ** (2 - power) / (dispersion * (2 - power))
    # With many claims the terms form a wide bell, and every few of them stand for the rest.
    stride = np.maximum(np.floor(np.sqrt(likeliest / (1 + shape)) / 2), 1)
    first = np.maximum(np.round(likeliest) - stride * (SERIES_TERMS // 2), 1)
    claims = first[:, None] + stride[:, None] * np.arange(SERIES_TERMS)
    terms = claims * slope[:, None] - gammaln(claims + 1) - gammaln(claims * shape)
    return np.asarray(logsumexp(terms, axis=1) + np.log(stride / y))


def best_power(problem: Problem, loss_at: Callable[[float], float]) -> float:
    """By profile likelihood. `loss_at` refits the model at a power, and gives the solver's loss."""
    from scipy.optimize import minimize_scalar

    y, weight = problem.family.observed(problem.cells.portfolio)
    y, weight = y[y > 0], weight[y > 0]

    def misfit(power: float) -> float:
        loss, guess = loss_at(power), np.log(np.median(weight * y ** (2 - power)))

        def at(log_dispersion: float) -> float:
            problem.progress.report(f"Trying a Tweedie power of {power:.3f}")
            return float(
                loss / np.exp(log_dispersion) - tweedie_series(y, np.exp(log_dispersion) / weight, power).sum()
            )

        return float(minimize_scalar(at, bounds=(guess - 10, guess + 6), options={"xatol": 1e-3}).fun)

    return round(float(minimize_scalar(misfit, bounds=(1.02, 1.98), options={"xatol": 1e-3}).x), 3)
