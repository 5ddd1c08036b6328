"""Clark (2003), "LDF Curve-Fitting and Stochastic Reserving: A Maximum Likelihood Approach", CAS Forum.

The increment of an origin from age x to age y is over-dispersed Poisson, with variance sigma^2 * mu and mean

LDF method:       mu = ULT * (G(y) - G(x)), with an ULT for each origin
Cape Cod method:  mu = premium * ELR * (G(y) - G(x)), with one ELR for all

Both are mu = level * exposure * (G(y) - G(x)): the LDF method gives each origin a level, and an exposure of 1.

The parameters are held as logs, in the order omega, theta, levels. A function of the parameters also takes a matrix
with one set to a row, so that a derivative in every direction takes one call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import degrees_of_freedom

Curve = Literal["loglogistic", "weibull"]

# Omega and theta.
CURVE_PARAMETERS = 2
LOG_OMEGA_START = 0.3
LOG_OMEGA_BOUNDS = (-3, 3)
LOG_THETA_BOUNDS = (-3, 9)
# A log theta this near a bound has run away.
BOUND_MARGIN = 0.1
SEARCH_LIMITS = {"xatol": 1e-9, "fatol": 1e-14, "maxiter": 600}
# The step of the central differences, in the logs of the parameters.
STEP = 1e-3
# Keeps the log finite where a curve has levelled off.
LEAST_MEAN = 1e-300


@dataclass(frozen=True)
class ClarkFit:
    """The fitted curve, and the reserves that follow from it."""

    omega: float
    theta: float
    # sigma^2, the ratio of variance to mean.
    dispersion: float
    # Each origin's ULT, or the one ELR.
    levels: Array
    # By origin, with no cut-off: level * exposure.
    expected_ultimates: Array
    # G at each of the triangle's ages.
    growth: Array
    reserves: Array
    process_variance: Array
    total_process_variance: float
    # Between the origins' reserves.
    parameter_covariance: Array

    @property
    def increments(self) -> Array:
        """The mean of every cell."""
        return np.asarray(self.expected_ultimates[:, None] * np.diff(self.growth, prepend=0))

    @property
    def errors(self) -> Array:
        """The standard error of each origin's reserve."""
        return np.asarray(np.sqrt(self.process_variance + self.parameter_covariance.diagonal()))

    @property
    def total_error(self) -> float:
        """The standard error of the total reserve."""
        return float(np.sqrt(self.total_process_variance + self.parameter_covariance.sum()))

    def observed_growth(self, cumulative: Array) -> Array:
        """At each age, the known amounts as a share of their origins' expected ultimates."""
        known = ~np.isnan(cumulative)
        return np.asarray(np.nansum(cumulative, axis=0) / (self.expected_ultimates @ known))


def growth(curve: Curve, parameters: Array, months: Array, origin_months: float) -> Array:
    """G, the share of an origin's ultimate that is seen at an age in months.

    loglogistic:  G = x^omega / (x^omega + theta^omega)
    Weibull:      G = 1 - exp(-(x / theta)^omega)

    x runs from the average date of loss. An origin that is not over has only its share of the losses (Appendix B).
    """
    omega = np.exp(parameters[..., 0:1])
    theta = np.exp(parameters[..., 1:2])
    average_age = np.maximum(months - origin_months / 2, months / 2)
    share_exposed = np.minimum(months / origin_months, 1)
    scaled_age = (average_age / theta) ** omega
    if curve == "weibull":
        return np.asarray(-np.expm1(-scaled_age) * share_exposed)
    return np.asarray((1 - 1 / (1 + scaled_age)) * share_exposed)


@dataclass(frozen=True)
class _Intervals:
    """Spans of development, each of one origin, between two ages in months."""

    origins: Array
    start: Array
    end: Array


@dataclass(frozen=True)
class _Likelihood:
    """The model, and the increments that it is fitted to."""

    curve: Curve
    origin_months: float
    # By origin: its exposure, which of the levels it has, and its latest age in months.
    exposure: Array
    level_of: Array
    latest_months: Array
    # By level, the latest amounts of its origins.
    claims: Array
    observed: _Intervals
    increments: Array

    def mean(self, parameters: Array, intervals: _Intervals) -> Array:
        """mu = level * exposure * (G(y) - G(x))"""
        levels = np.exp(parameters[..., CURVE_PARAMETERS:])[..., self.level_of[intervals.origins]]
        at_start = growth(self.curve, parameters, intervals.start, self.origin_months)
        at_end = growth(self.curve, parameters, intervals.end, self.origin_months)
        return np.asarray(levels * self.exposure[intervals.origins] * (at_end - at_start))

    def with_best_levels(self, curve_parameters: Array) -> Array:
        """All the parameters. For a given curve the likelihood is greatest at level = claims / sum of exposure * G."""
        used_up = self.exposure * growth(self.curve, curve_parameters, self.latest_months, self.origin_months)
        levels = self.claims / np.bincount(self.level_of, used_up)
        return np.append(curve_parameters, np.log(levels))

    def loss(self, parameters: Array) -> Array:
        """Minus the log-likelihood, l = sum of c * ln(mu) - mu, per unit of claims to be free of their scale."""
        mean = np.maximum(self.mean(parameters, self.observed), LEAST_MEAN)
        return np.asarray((mean - self.increments * np.log(mean)).sum(axis=-1) / self.claims.sum())

    def information(self, parameters: Array) -> Array:
        """The second derivatives of minus the log-likelihood. With M the sum of mu over a level's increments:

        twice by the log of that level:        M
        by it and by a parameter of the curve: the derivative of M by that parameter
        by two different levels:               zero
        """
        curve_parameters, log_levels = np.split(parameters, [CURVE_PARAMETERS])

        def with_levels(trials: Array) -> Array:
            return np.column_stack([trials, np.tile(log_levels, (len(trials), 1))])

        def level_totals(trials: Array) -> Array:
            means = self.mean(with_levels(trials), self.observed)
            return np.array([np.bincount(self.level_of[self.observed.origins], mean) for mean in means])

        by_curve = _hessian(lambda trials: self.loss(with_levels(trials)), curve_parameters) * self.claims.sum()
        across = _gradient(level_totals, curve_parameters)
        by_levels = np.diag(level_totals(curve_parameters[None])[0])
        return np.block([[by_curve, across], [across.T, by_levels]])

    def dispersion(self, parameters: Array, df_residual: int) -> float:
        """sigma^2 = sum of (c - mu)^2 / mu, over n - p"""
        mean = self.mean(parameters, self.observed)
        return float(((self.increments - mean) ** 2 / mean).sum() / df_residual)


@np.errstate(all="ignore")
def fit_clark(
    triangle: Triangle, curve: Curve, premium: Array | None, cut_off: float | None, progress: Progress
) -> ClarkFit:
    """The Cape Cod method if there is `premium`, which is for whole periods, and otherwise the LDF method.

    The reserve R runs from each origin's latest age to `cut_off` months, or for ever. With I the information matrix:

    process variance   = sigma^2 * R
    parameter variance = dR' * sigma^2 * inverse(I) * dR
    """
    likelihood = _likelihood(triangle, curve, premium)
    df_residual = degrees_of_freedom(len(likelihood.increments), CURVE_PARAMETERS + len(likelihood.claims))

    def loss(parameters: Array) -> Array:
        progress.check()
        return likelihood.loss(parameters)

    curve_parameters = _best_curve(lambda trial: loss(likelihood.with_best_levels(trial)), triangle.months[-1])
    parameters = likelihood.with_best_levels(curve_parameters)
    log_omega, log_theta = curve_parameters
    dispersion = likelihood.dispersion(parameters, df_residual)
    information = likelihood.information(parameters)
    _check_maximum(log_theta, dispersion, information)

    last_months = max(cut_off or np.inf, triangle.months[-1])
    future = _Intervals(
        origins=np.arange(len(triangle.origins)), start=likelihood.latest_months, end=np.array([last_months])
    )
    reserves = likelihood.mean(parameters, future)
    gradient = _gradient(lambda trial: likelihood.mean(trial, future), parameters)
    levels = np.exp(parameters[CURVE_PARAMETERS:])
    return ClarkFit(
        omega=np.exp(log_omega),
        theta=np.exp(log_theta),
        dispersion=dispersion,
        levels=levels,
        expected_ultimates=levels[likelihood.level_of] * likelihood.exposure,
        growth=growth(curve, curve_parameters, triangle.months, triangle.origin_months),
        reserves=reserves,
        process_variance=dispersion * reserves,
        total_process_variance=dispersion * reserves.sum(),
        parameter_covariance=dispersion * gradient.T @ np.linalg.solve(information, gradient),
    )


def _likelihood(triangle: Triangle, curve: Curve, premium: Array | None) -> _Likelihood:
    origin_count = len(triangle.origins)
    if premium is None:
        exposure = np.ones(origin_count)
        level_of = np.arange(origin_count)
    else:
        exposure = premium
        level_of = np.zeros(origin_count, int)
    claims = np.bincount(level_of, triangle.latest)
    unscalable = (claims[level_of] <= 0) | (exposure <= 0)
    if unscalable.any():
        origin = triangle.origins[int(unscalable.argmax())]
        raise InputError(f"Origin {origin} has no claims or no premium above zero, so no curve can be scaled to it.")

    # Each increment runs from its origin's previous known cell, or from the start, so a blank cell loses nothing.
    origins, ages = np.nonzero(~np.isnan(triangle.cumulative))
    months = triangle.months[ages]
    amounts = triangle.cumulative[origins, ages]
    has_previous = np.append(False, origins[1:] == origins[:-1])
    previous_months = np.where(has_previous, np.roll(months, 1), 0)
    previous_amounts = np.where(has_previous, np.roll(amounts, 1), 0)
    return _Likelihood(
        curve=curve,
        origin_months=triangle.origin_months,
        exposure=exposure,
        level_of=level_of,
        latest_months=triangle.months[triangle.latest_age],
        claims=claims,
        observed=_Intervals(origins=origins, start=previous_months, end=months),
        increments=amounts - previous_amounts,
    )


def _best_curve(loss: Callable[[Array], Array], last_months: float) -> Array:
    """Log omega and log theta. The search starts from a curve that is about half grown at a third of the last age."""
    from scipy.optimize import minimize

    start = [LOG_OMEGA_START, np.log(last_months / 3)]
    bounds = [LOG_OMEGA_BOUNDS, LOG_THETA_BOUNDS]
    return np.asarray(minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=SEARCH_LIMITS).x)


def _check_maximum(log_theta: float, dispersion: float, information: Array) -> None:
    """The errors hold only at a true maximum, where the information matrix is positive definite."""
    lowest, highest = LOG_THETA_BOUNDS
    ran_away = not lowest + BOUND_MARGIN <= log_theta <= highest - BOUND_MARGIN
    is_finite = np.isfinite(dispersion) and np.isfinite(information).all()
    if ran_away or not is_finite or np.linalg.eigvalsh(information)[0] <= 0:
        raise InputError("No growth curve fits this triangle, which falls or does not level off. Use the chain ladder.")


def _gradient(function: Callable[[Array], Array], parameters: Array) -> Array:
    """First derivatives by central differences, with a row for each parameter."""
    steps = STEP * np.eye(len(parameters))
    return np.asarray((function(parameters + steps) - function(parameters - steps)) / (2 * STEP))


def _hessian(function: Callable[[Array], Array], parameters: Array) -> Array:
    """Second derivatives by central differences."""
    return _gradient(lambda trials: np.array([_gradient(function, trial) for trial in trials]), parameters)
