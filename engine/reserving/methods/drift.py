"""The chain ladder with a drift in the speed of settlement, and its errors.

The drift follows the idea of the changing settlement rate model in Meyers, CAS Monograph 8. It is estimated in closed
form, so no random number is drawn. With g[k] = f[k] - 1, and d[i, k] the years from the origins behind f[k] to i:

    C[i, k+1] = C[i, k] * (1 + g[k] * exp(drift * d[i, k]))
    variance  = Mack's (1993) variance + the variance from the drift

A ratio means something only from an amount above zero. Any other cell develops by adding what its like did.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import occurred
from engine.reserving.methods.development import AGE, ORIGIN, Development, sum_where
from engine.reserving.methods.mack import estimate_sigma_squared

# Meyers' prior standard deviation for the yearly change in the speed of settlement.
DRIFT_PRIOR_SD = 0.05
# The drift multiplies or divides a step's growth by at most e to this power.
MOST_DRIFT = 2


@dataclass(frozen=True)
class Drifted:
    """One triangle's projection of the losses that have occurred."""

    development: Development
    completed: Array
    ultimates: Array
    # Each origin's factor from its latest age to a whole period's ultimate.
    to_ultimate: Array
    # Mack's.
    random_variances: Array
    random_se: float
    # How far each origin's ultimate moves with one standard deviation of the drift.
    settlement: Array
    drift: float
    # Whether a cell at zero or below would develop by adding anything.
    has_additive_steps: bool


@dataclass(frozen=True)
class _Steps:
    """How an amount develops at each step."""

    # The link ratios that are used and start above zero.
    from_positive: Array
    # From above zero: g[k], sigma[k]^2, and the volume behind them.
    growth: Array
    sigma_squared: Array
    volumes: Array
    # From zero or below, or where g[k] is undefined: the mean and the mean square of the increment.
    mean_increment: Array
    mean_square_increment: Array


@dataclass(frozen=True)
class _Drift:
    """The posterior of the drift, and the distances d[i, k] that it acts over."""

    mean: float
    sd: float
    distances: Array


@dataclass(frozen=True)
class _Projected:
    """The triangle completed under one value of the drift, before any tail."""

    completed: Array
    # The product of the factors that lie ahead of each origin.
    to_last_age: Array
    process_variance: Array
    # The derivative of each origin's last amount with respect to each factor.
    sensitivities: Array


def with_drift(development: Development) -> Drifted:
    """Project the triangle at the drift's posterior mean, and one standard deviation to either side."""
    triangle = development.triangle
    tail = development.tail.factor
    steps = _estimate_steps(development)
    drift = _estimate_drift(development, steps)
    central = _project(triangle, steps, drift.distances, drift.mean)
    above = _project(triangle, steps, drift.distances, drift.mean + drift.sd)
    below = _project(triangle, steps, drift.distances, drift.mean - drift.sd)

    # An origin that is not over keeps only the losses to date.
    elapsed = triangle.elapsed
    unfinished = elapsed < 1
    ultimates = central.completed[:, -1] * tail
    reserves = occurred(triangle, ultimates) - triangle.latest
    share_kept = np.where(unfinished, np.nan_to_num(ratio(reserves, ultimates - triangle.latest)), 1)
    latest = triangle.latest[:, None]
    cut_back = latest + (central.completed - latest) * share_kept[:, None]
    completed = np.where(triangle.future & unfinished[:, None], cut_back, central.completed)

    # Its process variance goes with the amount to come, and its other errors with the ultimate.
    process = central.process_variance * np.clip(share_kept, elapsed**2, 1)
    sensitivities = central.sensitivities * elapsed[:, None]
    settlement = tail * (above.completed - below.completed)[:, -1] / 2 * elapsed

    factor_variance = np.nan_to_num(ratio(steps.sigma_squared, steps.volumes))
    parameter = sensitivities**2 @ factor_variance
    # Origins share their factors, so their amounts are added before squaring.
    total_parameter = sensitivities.sum(axis=ORIGIN) ** 2 @ factor_variance
    return Drifted(
        development=development,
        completed=completed,
        ultimates=triangle.latest + reserves,
        to_ultimate=central.to_last_age * tail,
        random_variances=tail**2 * (process + parameter),
        random_se=float(tail * np.sqrt(process.sum() + total_parameter)),
        settlement=settlement,
        drift=drift.mean,
        has_additive_steps=bool(steps.mean_increment.any()),
    )


def _estimate_steps(development: Development) -> _Steps:
    earlier = development.ratios.earlier
    increments = development.triangle.increments[:, 1:]
    from_positive = development.used & (earlier > 0)
    from_nothing = development.used & ~from_positive
    any_from_nothing = from_nothing.any(axis=ORIGIN)
    volumes = sum_where(from_positive, earlier)

    # A selected factor stands if it was picked, or if all the ratios in it start above zero.
    picked = np.isin(np.arange(len(volumes)), list(development.choices.picks))
    growth_from_positive = ratio(sum_where(from_positive, increments), volumes)
    growth = np.where(picked | ~any_from_nothing, development.factors - 1, growth_from_positive)

    # Where sigma cannot be estimated, the factor's standard error is taken to be as large as its growth.
    sigma_squared = estimate_sigma_squared(development, "mack")
    sigma_squared = np.where(np.isnan(sigma_squared), np.nan_to_num(growth) ** 2 * volumes, sigma_squared)

    additive = np.where(any_from_nothing | ~np.isnan(growth), from_nothing, development.used)
    additive_count = additive.sum(axis=ORIGIN)
    return _Steps(
        from_positive=from_positive,
        growth=growth,
        sigma_squared=sigma_squared,
        volumes=volumes,
        mean_increment=np.nan_to_num(ratio(sum_where(additive, increments), additive_count)),
        mean_square_increment=np.nan_to_num(ratio(sum_where(additive, increments**2), additive_count)),
    )


def _estimate_drift(development: Development, steps: _Steps) -> _Drift:
    """To first order, F[i, k] - f[k] = drift * x[i, k] + noise, with x = d * g and weights w = C[i, k] / sigma[k]^2.

    Under a normal prior with mean zero:

        precision      = sum of w * x^2 + 1 / prior variance
        posterior mean = sum of w * x * (F - f) / precision
    """
    starts = development.triangle.starts
    growth = np.nan_to_num(steps.growth)
    earlier = np.where(steps.from_positive, development.ratios.earlier, 0)
    years = (starts - starts[0])[:, None] / 12
    mean_year = np.nan_to_num(ratio((earlier * years).sum(axis=ORIGIN), earlier.sum(axis=ORIGIN)))
    distances = years - mean_year
    # A factor that the analyst picked is taken as it stands.
    distances[:, list(development.choices.picks)] = 0

    x = distances * growth
    weights = earlier * np.nan_to_num(ratio(1, steps.sigma_squared))
    deviations = np.where(steps.from_positive, development.ratios.values - 1 - growth, 0)
    precision = (weights * x**2).sum() + DRIFT_PRIOR_SD**-2
    return _Drift(mean=float((weights * x * deviations).sum() / precision), sd=precision**-0.5, distances=distances)


def _project(triangle: Triangle, steps: _Steps, distances: Array, drift: float) -> _Projected:
    """Complete the triangle, with Mack's (1999) recursion: var(C[k+1]) = var(C[k]) * f[k]^2 + sigma[k]^2 * C[k]."""
    completed = triangle.cumulative.copy()
    process_variance = np.zeros(len(completed))
    sensitivities = np.zeros(distances.shape)
    speeds = np.exp(np.clip(drift * distances, -MOST_DRIFT, MOST_DRIFT))
    drifted_factors = 1 + np.nan_to_num(steps.growth) * speeds
    for step, growth in enumerate(steps.growth):
        amounts = completed[:, step]
        future = triangle.future[:, step + 1]
        multiplies = future & (amounts > 0) & ~np.isnan(growth)
        factors = np.where(multiplies, drifted_factors[:, step], 1)
        next_amounts = np.where(multiplies, amounts * factors, amounts + steps.mean_increment[step])
        completed[future, step + 1] = next_amounts[future]

        additive_variance = np.where(future, steps.mean_square_increment[step], 0)
        step_variance = np.where(multiplies, steps.sigma_squared[step] * amounts, additive_variance)
        process_variance = process_variance * factors**2 + step_variance
        sensitivities *= factors[:, None]
        sensitivities[:, step] = np.where(multiplies, amounts, 0)
    to_last_age = np.where(triangle.future[:, 1:], drifted_factors, 1).prod(axis=AGE)
    return _Projected(
        completed=completed, to_last_age=to_last_age, process_variance=process_variance, sensitivities=sensitivities
    )
