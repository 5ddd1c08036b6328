"""Adding the errors of several lines, by the variance-covariance method.

With s[i] the standard error of line i, and r[i, j] the correlation between two lines:

    company variance      = sum over i and j of s[i] * r[i, j] * s[j]
    line i's share of it  = s[i] * sum over j of r[i, j] * s[j] / company variance

The shares add up to 1. They are Euler's allocation: Tasche (2008), Capital allocation to business units and
sub-portfolios: the Euler principle.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio

# An eigenvalue may fall this far below zero by rounding alone.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Aggregate:
    """The company's standard error, and where it comes from."""

    # Each line's covariance with the company.
    covariances: Array

    @property
    def se(self) -> float:
        return float(np.sqrt(max(self.covariances.sum(), 0)))

    @property
    def shares(self) -> Array:
        """Each line's share of the variance."""
        return np.nan_to_num(ratio(self.covariances, self.covariances.sum()))


def aggregate(errors: Array, correlations: Array) -> Aggregate:
    """From s and r."""
    return Aggregate(covariances=errors * (correlations @ errors))


def can_all_hold(correlations: Array) -> bool:
    """Whether any lines could have these correlations together: the matrix must be positive semi-definite."""
    return bool(np.linalg.eigvalsh(correlations)[0] > -ROUNDING)
