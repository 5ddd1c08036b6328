"""The standard error of the chain-ladder reserve, to ultimate and over one year.

Mack (1993), Distribution-free calculation of the standard error of chain ladder reserve estimates, ASTIN Bulletin 23.
Mack (1999), The standard error of chain ladder reserve estimates: recursive calculation and inclusion of a tail
factor, ASTIN Bulletin 29.
Merz and Wüthrich (2008), Modelling the claims development result for solvency purposes, CAS E-Forum.

The model is E(C[i, k+1] | past) = f[k] * C[i, k] and var(C[i, k+1] | past) = sigma[k]^2 * C[i, k].
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array, positions_along, ratio
from engine.reserving.methods.development import AGE, ORIGIN, Development, sum_where, with_tail

SigmaRule = Literal["mack", "log_linear"]
# Factors whose ln(f - 1) differ by no more than this are of one size, and give a line no slope.
SAME_SIZE = 1e-3


@dataclass(frozen=True)
class MackErrors:
    """Standard errors of the reserve. They are NaN where they cannot be had, and `obstacle` says why."""

    by_origin: Array
    total: Array
    # The two parts of the total, whose squares add up to its square.
    process: Array
    parameter: Array

    def layer(self, layer: int) -> "MackErrors":
        """Those of one triangle in a stack."""
        return MackErrors(
            by_origin=self.by_origin[:, layer],
            total=self.total[layer],
            process=self.process[layer],
            parameter=self.parameter[layer],
        )


@dataclass(frozen=True)
class OneYearErrors:
    """Standard errors of next year's change in the estimate of ultimate."""

    by_origin: Array
    total: float


def estimate_sigma_squared(development: Development, rule: SigmaRule) -> Array:
    """Mack (1993), over the n link ratios behind each factor:

        sigma[k]^2 = sum over i of C[i, k] * (F[i, k] - f[k])^2 / (n - 1)

    A ratio from zero or less is left out. Where fewer than two remain, `rule` extrapolates.
    """
    ratios = development.ratios
    usable = development.used & (ratios.earlier > 0)
    sum_of_squares = sum_where(usable, ratios.earlier * (ratios.values - development.factors) ** 2)
    df_residual = np.maximum(usable.sum(axis=ORIGIN) - 1, 0)
    sigma_squared = ratio(sum_of_squares, df_residual)
    if rule == "log_linear":
        sigma_squared = np.apply_along_axis(_filled_log_linearly, 0, sigma_squared)
    sigma_squared = _filled_by_macks_rule(sigma_squared)
    return np.where(development.silent, 0, sigma_squared)


def _filled_log_linearly(sigma_squared: Array) -> Array:
    """Read those that are missing off the least-squares line of ln(sigma[k]^2) on k."""
    steps = np.flatnonzero(sigma_squared > 0)
    if len(steps) < 2:
        return sigma_squared
    line = np.polyfit(steps, np.log(sigma_squared[steps]), 1)
    on_line = np.exp(np.polyval(line, np.arange(len(sigma_squared))))
    return np.where(np.isnan(sigma_squared), on_line, sigma_squared)


def _filled_by_macks_rule(sigma_squared: Array) -> Array:
    """Mack (1993): sigma[k]^2 = min(sigma[k-1]^4 / sigma[k-2]^2, sigma[k-2]^2, sigma[k-1]^2).

    With only one before it, that one is repeated.
    """
    filled = sigma_squared.copy()
    missing_steps = np.unique(np.nonzero(np.isnan(filled[1:]))[0] + 1)
    for step in missing_steps.tolist():
        one_back = np.asarray(filled[step - 1])
        two_back = np.asarray(filled[max(step - 2, 0)])
        least = np.fmin(ratio(one_back**2, two_back), np.minimum(two_back, one_back))
        extrapolated = np.where(np.isnan(two_back), one_back, least)
        filled[step] = np.where(np.isnan(filled[step]), extrapolated, filled[step])
    return filled


def mack_errors(
    development: Development, sigma_squared: Array, tail_sigma: float | None = None, tail_se: float | None = None
) -> MackErrors:
    """Mack (1993), with the tail as one more step, as in Mack (1999).

    With C[i, k] projected, G[k] the product of the factors after step k, and k running from origin i's latest age:

        var(f[k])                = sigma[k]^2 / S[k]
        process variance[i]      = sum over k of C[i, k] * sigma[k]^2 * G[k]^2
        parameter variance[i]    = sum over k of C[i, k]^2 * var(f[k]) * G[k]^2
        total parameter variance = sum over k of (sum over i of C[i, k])^2 * var(f[k]) * G[k]^2

    Since C[i, ultimate] = C[i, k] * f[k] * G[k], the first two add up to the paper's

        mse(R[i]) = C[i, ultimate]^2 * sum over k of sigma[k]^2 / f[k]^2 * (1 / C[i, k] + 1 / S[k])

    without dividing by an amount or a factor that may be zero.
    """
    projected = _from_latest_age(development)
    factor_variance = np.nan_to_num(ratio(sigma_squared, development.volumes))
    tail_sigma_squared = _tail_variance(development, sigma_squared, typed=tail_sigma)
    tail_factor_variance = _tail_variance(development, factor_variance, typed=tail_se)

    needed = np.asarray(projected.any(axis=ORIGIN))
    later_factors_squared = np.where(needed, with_tail(development.to_ultimate[1:], 1) ** 2, 0)
    process_weight = np.nan_to_num(with_tail(sigma_squared, tail_sigma_squared) * later_factors_squared)
    parameter_weight = np.nan_to_num(with_tail(factor_variance, tail_factor_variance) * later_factors_squared)

    process = (np.abs(projected) * process_weight).sum(axis=AGE)
    parameter = (projected**2 * parameter_weight).sum(axis=AGE)
    total_process = process.sum(axis=ORIGIN)
    # Origins share their factors, so their amounts are added before squaring.
    total_parameter = (projected.sum(axis=ORIGIN) ** 2 * parameter_weight).sum(axis=0)

    has_negative_amount = (development.completed[:, :-1] < 0).any(axis=(ORIGIN, AGE))
    lacks_a_sigma = (needed[:-1] & np.isnan(sigma_squared)).any(axis=0)

    def standard_error(variance: Array) -> Array:
        return np.asarray(np.sqrt(np.where(has_negative_amount | lacks_a_sigma, np.nan, variance)))

    return MackErrors(
        by_origin=standard_error(process + parameter),
        total=standard_error(total_process + total_parameter),
        process=standard_error(total_process),
        parameter=standard_error(total_parameter),
    )


def _from_latest_age(development: Development) -> Array:
    """Each origin's amounts from its latest age on, and zero before it."""
    ages = positions_along(development.completed, AGE)
    return np.where(development.triangle.latest_age[:, None] <= ages, development.completed, 0)


def _tail_variance(development: Development, variances: Array, typed: float | None) -> float:
    """The square of what was typed, or else the variance that a factor of the tail's size would have.

    That is read off the least-squares line of ln(variance[k]) on ln(f[k] - 1).
    """
    if typed is not None:
        return typed**2
    tail_size = abs(development.tail.factor - 1)
    usable = (np.nan_to_num(development.factors) > 1) & (np.nan_to_num(variances) > 0)
    if not tail_size or not usable.any():
        return 0.0
    log_sizes = np.log(development.factors[usable] - 1)
    degree = 1 if np.ptp(log_sizes) > SAME_SIZE else 0
    line = np.polyfit(log_sizes, np.log(variances[usable]), degree)
    return float(np.exp(np.polyval(line, np.log(tail_size))))


def obstacle(development: Development, sigma_squared: Array) -> str:
    """Why a triangle has no standard error."""
    triangle = development.triangle
    negative_cells = np.argwhere(development.completed[:, :-1] < 0)
    if len(negative_cells):
        row, age = negative_cells[0]
        return (
            f"Origin {triangle.origins[row]} is negative at age {triangle.ages[age]:g}, and Mack's variance "
            "is proportional to the cumulative amount."
        )
    needed = _from_latest_age(development)[:, :-1].any(axis=ORIGIN)
    step = int((needed & np.isnan(sigma_squared)).argmax())
    return (
        f"Too few ratios remain from age {triangle.ages[step]:g} to {triangle.ages[step + 1]:g} to estimate "
        "their variance: it takes two, and a ratio from zero is undefined."
    )


def one_year_errors(development: Development, sigma_squared: Array) -> OneYearErrors:
    """Merz and Wüthrich (2008), in their linear approximation, with no tail.

    With a the latest age of origin i, U[i] its ultimate, D[k] the latest diagonal at age k, and
    v[k] = sigma[k]^2 / f[k]^2:

        process[i] = U[i]^2 * v[a] / C[i, a]
        shared[a]  = v[a] / S[a] + sum over k > a of D[k] / (S[k] + D[k]) * v[k] / S[k]
        msep[i]    = process[i] + U[i]^2 * shared[a]
        total msep = sum of process[i] + sum over i and j of U[i] * U[j] * shared[the greater of their ages]
    """
    latest = development.triangle.latest
    latest_age = development.triangle.latest_age
    ultimates = development.completed[:, -1]
    # An origin at the last age has no step left, so one without variance is added for it.
    relative_variance = np.append(np.nan_to_num(ratio(sigma_squared, development.factors**2)), 0)
    volumes = np.append(development.volumes, 1)
    diagonal = np.bincount(latest_age, weights=latest, minlength=len(volumes))

    next_step = np.nan_to_num(ratio(relative_variance, volumes))
    # Next year's diagonal revises each later factor by its share of the new volume.
    revision = next_step * np.nan_to_num(ratio(diagonal, volumes + diagonal))
    revisions_from_here = np.cumsum(revision[::-1])[::-1]
    shared = next_step + revisions_from_here - revision

    process = np.abs(ultimates**2 * np.nan_to_num(ratio(relative_variance[latest_age], latest)))
    msep = process + ultimates**2 * shared[latest_age]
    shared_by_pair = shared[np.maximum.outer(latest_age, latest_age)]
    total_msep = process.sum() + ultimates @ shared_by_pair @ ultimates
    return OneYearErrors(by_origin=np.sqrt(msep), total=float(np.sqrt(abs(total_msep))))
