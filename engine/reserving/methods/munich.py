"""Quarg and Mack (2004), Munich chain ladder, Blätter der DGVFM 26.

The method treats paid and reported alike. So C stands here for the triangle being projected, and D for the other.
Where the paper projects paid P, C is P and D is its incurred I; and then the other way round.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.development import ORIGIN, Development, develop, sum_where
from engine.reserving.methods.mack import SigmaRule, estimate_sigma_squared


@dataclass(frozen=True)
class MunichParameters:
    """What projects one of the two triangles."""

    # Its separate chain ladder, which has the factors f[k].
    development: Development
    # q[k], the usual ratio of D to C at each age.
    usual_ratio: Array
    # The paper's lambda.
    correlation: float
    # lambda * sigma[k] / rho[k]: how far a factor moves with the ratio of D to C.
    sensitivity: Array

    def next_amounts(self, step: int, amounts: Array, other_amounts: Array) -> Array:
        """C[i, k+1] = C[i, k] * (f[k] + lambda * sigma[k] / rho[k] * (D[i, k] / C[i, k] - q[k])), multiplied out."""
        correction = self.sensitivity[step] * (other_amounts - self.usual_ratio[step] * amounts)
        return np.asarray(amounts * self.development.factors[step] + correction)


@dataclass(frozen=True)
class MunichFit:
    """Both triangles completed, and the parameters of each."""

    paid: Array
    reported: Array
    paid_parameters: MunichParameters
    reported_parameters: MunichParameters


def munich_chain_ladder(paid: Triangle, reported: Triangle, rule: SigmaRule, last_sigma: float | None) -> MunichFit:
    """Complete both triangles an age at a time, as each step needs both at the age before."""
    _check_positive(paid)
    _check_positive(reported)
    if not np.array_equal(paid.latest_age, reported.latest_age):
        raise InputError("The paid and reported triangles end on different diagonals. Bring them to the same date.")
    paid_parameters = _estimate(paid, reported, rule, last_sigma)
    reported_parameters = _estimate(reported, paid, rule, last_sigma)

    paid_cells = paid.cumulative.copy()
    reported_cells = reported.cumulative.copy()
    for step in range(len(paid.ages) - 1):
        rows = paid.latest_age <= step
        paid_now = paid_cells[rows, step]
        reported_now = reported_cells[rows, step]
        paid_cells[rows, step + 1] = paid_parameters.next_amounts(step, paid_now, reported_now)
        reported_cells[rows, step + 1] = reported_parameters.next_amounts(step, reported_now, paid_now)
    return MunichFit(
        paid=paid_cells,
        reported=reported_cells,
        paid_parameters=paid_parameters,
        reported_parameters=reported_parameters,
    )


def _estimate(triangle: Triangle, other: Triangle, rule: SigmaRule, last_sigma: float | None) -> MunichParameters:
    """With f[k] and sigma[k] as in Mack (1993), and n origins known at age k:

    q[k]           = sum over i of D[i, k] / sum over i of C[i, k]
    rho[k]^2       = sum over i of C[i, k] * (D[i, k] / C[i, k] - q[k])^2 / (n - 1)
    link residual  = (C[i, k+1] / C[i, k] - f[k]) * sqrt(C[i, k]) / sigma[k]
    ratio residual = (D[i, k] / C[i, k] - q[k]) * sqrt(C[i, k]) / rho[k]
    lambda         = the slope, through the origin, of link residuals on ratio residuals
    """
    development = develop(triangle)
    sigma = np.sqrt(estimate_sigma_squared(development, rule))
    if last_sigma is not None:
        sigma[-1] = last_sigma

    amounts = triangle.cumulative[:, :-1]
    other_amounts = other.cumulative[:, :-1]
    known = ~np.isnan(amounts + other_amounts)
    usual_ratio = ratio(sum_where(known, other_amounts), sum_where(known, amounts))
    ratio_deviations = (other_amounts / amounts - usual_ratio) * np.sqrt(amounts)
    rho = np.sqrt(ratio(np.nansum(ratio_deviations**2, axis=ORIGIN), known.sum(axis=ORIGIN) - 1))

    ratio_residuals = ratio(ratio_deviations, rho)
    link_residuals = ratio((development.ratios.values - development.factors) * np.sqrt(amounts), sigma)
    # A lone link ratio equals its factor, so its residual says nothing.
    paired = ~np.isnan(ratio_residuals + link_residuals) & (development.used.sum(axis=ORIGIN) > 1)
    correlation = _slope_through_origin(ratio_residuals[paired], link_residuals[paired])
    return MunichParameters(
        development=development,
        usual_ratio=usual_ratio,
        correlation=correlation,
        sensitivity=correlation * np.nan_to_num(ratio(sigma, rho)),
    )


def _slope_through_origin(x: Array, y: Array) -> float:
    if not x.any():
        return 0.0
    return float(x @ y / (x @ x))


def _check_positive(triangle: Triangle) -> None:
    cells = np.argwhere(triangle.cumulative <= 0)
    if len(cells):
        row, age = cells[0]
        raise InputError(
            f"{(triangle.basis or '').capitalize()} is zero or less for origin {triangle.origins[row]} "
            f"at age {triangle.ages[age]:g}, so it has no ratio. Use the chain ladder."
        )
