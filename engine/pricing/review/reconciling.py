"""From each peril's claims as reported to the risk premium of the book priced, and how that fits year by year."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.prepare.perils import PerilClaims
from engine.pricing.review.peril_models import Balanced, PerilModels


@dataclass(frozen=True)
class ByYear:
    """Claims at the cost level priced, capped and before any loading."""

    exposure: Array
    actual: Array
    expected: Array
    # The variance of a compound Poisson total is the sum of its claims' squares.
    variance: Array

    @classmethod
    def of(cls, year_codes: Array, years: int, exposure: Array, claims: PerilClaims, expected: Array) -> "ByYear":
        """`year_codes` number every row's year from 0."""
        of_claims = year_codes[claims.rows]
        squares = claims.trended**2 / np.maximum(claims.reported_count, 1)
        return cls(
            exposure=np.bincount(year_codes, exposure, years),
            actual=np.bincount(of_claims, claims.trended, years),
            expected=np.bincount(year_codes, expected, years),
            variance=np.bincount(of_claims, squares, years),
        )


@dataclass(frozen=True)
class Reconciled:
    """One peril's totals."""

    models: PerilModels
    balanced: Balanced
    reported_count: float
    # Its claims after each step in turn.
    reported: float
    capped: float
    developed: float
    by_year: ByYear
    # The rows of the book priced that have this cover, and their risk premium for a year.
    renewals: int
    renewal_total: float

    @property
    def name(self) -> str:
        return self.models.peril.name

    @property
    def large_losses(self) -> float:
        return self.balanced.claims * self.models.peril.large_loss_loading

    @property
    def unmatched(self) -> float:
        return (self.balanced.claims + self.large_losses) * self.models.peril.unmatched_loading

    @property
    def loaded(self) -> float:
        """The risk premium of the experience's own rows."""
        return self.balanced.claims + self.large_losses + self.unmatched
