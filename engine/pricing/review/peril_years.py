"""Each peril's experience by year, from its claims as reported to their cost at the level priced."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.dataset import Dataset
from engine.data.experience import Experience
from engine.prepare.perils import Peril, actual_loading, claims_of, perils_of, periods_of, years_of
from engine.prepare.restating import exposure_of


@dataclass(frozen=True)
class PerilYears:
    """Each array has an entry for each year, and a last one for the rows of no year that has exposure."""

    peril: Peril
    years: list[int]
    exposure: Array
    reported_count: Array
    developed_count: Array
    reported: Array
    capped: Array
    developed: Array
    trended: Array
    # The peril's own excess over its cap, as a loading.
    excess: float

    @property
    def development(self) -> Array:
        """The factor on each year's amounts. A year with no claims shows any that was typed."""
        typed = self.peril.record.development.typed if self.peril.record.development else {}
        factors = np.nan_to_num(ratio(self.developed, self.capped), nan=1)
        for position, year in enumerate(self.years):
            factors[position] = typed.get(year, factors[position])
        return np.asarray(factors)

    @property
    def cost(self) -> Array:
        """With the loadings."""
        return np.asarray(self.trended * (1 + self.peril.loading))


def by_year(dataset: Dataset, experience: Experience) -> list[PerilYears]:
    """For each of its perils."""
    periods = periods_of(dataset)
    years = years_of(dataset)
    positions = np.where(np.isin(periods.years, years), np.searchsorted(years, periods.years), len(years))

    def peril_years(peril: Peril) -> PerilYears:
        claims = claims_of(dataset, peril, periods)

        def totals(values: Array) -> Array:
            return np.bincount(positions[claims.rows], values, len(years) + 1).astype(float)

        return PerilYears(
            peril=peril,
            years=years,
            exposure=np.bincount(positions, exposure_of(dataset, experience, peril.record), len(years) + 1),
            reported_count=totals(claims.reported_count).round(6),
            developed_count=totals(claims.reported_count * claims.factors.count_development),
            reported=totals(claims.reported),
            capped=totals(claims.capped),
            developed=totals(claims.developed),
            trended=totals(claims.trended),
            excess=actual_loading(dataset, peril.amount),
        )

    return [peril_years(peril) for peril in perils_of(dataset)]
