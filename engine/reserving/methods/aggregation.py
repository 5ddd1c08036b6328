"""Adding the errors of several lines, by the variance-covariance method.

With s[i] the standard error of line i, and r[i, j] the correlation between two lines:

    line i's covariance with the company = s[i] * sum over j of r[i, j] * s[j]
    company variance                     = the sum of those
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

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


def aggregate(errors: Array, correlations: Array) -> Aggregate:
    """From s and r."""
    return Aggregate(covariances=errors * (correlations @ errors))


def can_all_hold(correlations: Array) -> bool:
    """Whether any lines could have these correlations together: the matrix must be positive semi-definite."""
    return bool(np.linalg.eigvalsh(correlations)[0] > -ROUNDING)
