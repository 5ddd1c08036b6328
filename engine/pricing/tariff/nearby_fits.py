"""The deviance of a GLM without a minor term, found from the full fit's covariance and with no new X'WX.

With V = (X'WX)^-1 and J the dropped columns, the one-step estimate (Lawless and Singhal 1978, Efficient screening of
nonnormal regression models) is

    beta - V[:, J] V[J, J]^-1 beta[J]

Fisher scoring goes on from there with the same V, and the same correction keeps each step at zero in J.
"""

from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.plain import GlmFit

MOST_COLUMNS = 50
MOST_STEPS = 4
# It stops when the next step would take less than this share off the rise. That step's gain is still counted.
SETTLED = 1e-4
# A rise in deviance that is only rounding, as a share of the deviance.
ROUNDING = 1e-12


class NearbyFits:
    """The fits that lie close to one full fit."""

    def __init__(self, fit: GlmFit) -> None:
        self._fit = fit

    @cached_property
    def _is_regular(self) -> bool:
        """Whether the fit is a plain maximum of the likelihood, where the score is zero."""
        fit = self._fit
        is_held_in = bool(fit.strengths or fit.solver.smoothing) or fit.solver.constraints is not None
        return fit.solution.converged and not fit.is_separated and not is_held_in

    @cached_property
    def _droppable(self) -> Array:
        """Without a column that an aliased one repeats, that one would be needed in its place."""
        fit = self._fit
        return fit.free & ~fit.aliases_of(fit.aliased) if fit.aliased.any() else fit.free

    def rise_without(self, dropped: Array) -> float | None:
        """The rise in deviance with the flagged columns at zero. None if that fit is too far off, and needs a refit."""
        fit = self._fit
        columns = np.flatnonzero(dropped)
        if not self._is_regular or not 0 < len(columns) <= MOST_COLUMNS or not self._droppable[columns].all():
            return None
        units = np.zeros((len(dropped), len(columns)))
        units[columns, np.arange(len(columns))] = 1
        covariances = fit.inverse.times(units)

        def at_zero(coefficients: Array) -> Array:
            moved = coefficients - covariances @ np.linalg.solve(covariances[columns], coefficients[columns])
            return np.where(dropped, 0, moved)

        solver = fit.problem.solver()
        beta = at_zero(fit.solution.beta)
        for _ in range(MOST_STEPS):
            with np.errstate(over="ignore", invalid="ignore"):
                survey = solver.survey(beta)
            if not survey.is_valid:
                return None
            step = at_zero(fit.inverse.times(survey.score))
            gain = float(step @ survey.score)
            rise = 2 * (survey.loss - fit.point.loss) - gain
            if abs(gain) <= SETTLED * rise + ROUNDING * fit.deviance:
                return max(rise, 0.0)
            beta = beta + step
        return None
