"""Salvage and subrogation, by their ratio to paid claims.

Friedland (2010), Estimating Unpaid Claims Using Basic Techniques, chapter 14. The ratio of recoveries received to gross
paid claims is developed like any triangle, and is steadier than the recoveries themselves:

    ultimate recoveries = gross ultimate * ratio to date * its factor to ultimate
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.development import Development, develop


@dataclass(frozen=True)
class Salvage:
    """By origin, with recoveries as positive amounts."""

    # That of the triangle of ratios.
    development: Development
    received: Array
    developed_ratios: Array
    selected_ratios: Array
    ultimates: Array

    @property
    def to_come(self) -> Array:
        """The recoveries that are still to be received."""
        return np.asarray(self.ultimates - self.received)


def salvage_by_ratio(
    paid: Triangle, recoveries: Triangle, gross_ultimates: Array, choices: Choices, typed_ratios: Array
) -> Salvage:
    """An origin with no ratio to develop, as nothing is paid or recovered yet, takes that of the others together."""
    # Some ledgers hold recoveries as negative payments.
    sign = -1 if recoveries.latest.sum() < 0 else 1
    ratios = ratio(sign * recoveries.cumulative, paid.cumulative)
    development = develop(replace(recoveries, cumulative=ratios), choices, strict=False)
    received = sign * recoveries.latest

    ratios_to_date = ratio(received, paid.latest)
    factors = development.to_ultimate[paid.latest_age]
    developed = ratios_to_date * factors
    is_mature = (factors <= 1) & np.isfinite(developed)
    has_ratio = (developed > 0) | is_mature
    gross = gross_ultimates[has_ratio]
    overall = developed[has_ratio] @ gross / gross.sum() if gross.sum() else 0
    developed = np.where(has_ratio, developed, np.fmax(overall, ratio(received, gross_ultimates)))

    selected = np.where(np.isnan(typed_ratios), developed, typed_ratios)
    return Salvage(
        development=development,
        received=received,
        developed_ratios=developed,
        selected_ratios=selected,
        ultimates=selected * gross_ultimates,
    )
