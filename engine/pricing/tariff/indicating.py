"""The rating tables that a risk premium indicates: a set for each peril, or one set fitted to their sum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm.terms import Predictors
from engine.pricing.tariff.rating import Axis, RatingTable, TariffScorer
from engine.pricing.tariff.rating_tariff import TariffPart
from engine.pricing.tariff.refining import averaged, common_axis, factors_of
from engine.pricing.tariff.table_fitting import fitted_tables
from engine.pricing.tariff.thinning import thinned

# A table that moves prices by less than this is not worth adding.
LEAST_SPREAD = 0.01
# In the name of a part that several share.
BETWEEN_PERILS = " + "


@dataclass(frozen=True)
class Target:
    """What one part of a tariff is to follow: the risk premium of some perils that share their cover."""

    name: str
    perils: tuple[str, ...]
    cover: str | None
    # The tables to start from.
    start: list[RatingTable]
    predictors: Predictors
    # By row. The volume is zero without the cover.
    volume: Array
    risk: Array

    def fitted(
        self, fixed: Sequence[RatingTable], left_out: frozenset[str], spare: Sequence[Axis], progress: Progress
    ) -> TariffPart:
        """Fitted around the `fixed` tables, and without the factors and tables that are named as `left_out`.

        What those leave unpriced may show in a factor that has no table of its own here. Each of the `spare` axes
        gets one if it takes up enough.
        """
        start = [table for table in self.start if table.name not in left_out and not factors_of(table) & left_out]
        taken = left_out | {table.name for table in start}
        added = []
        for name in dict.fromkeys(axis.name for axis in spare if axis.name not in taken):
            axis = common_axis([axis for axis in spare if axis.name == name], self.predictors[name])
            added.append(RatingTable(axes=[axis], relativities=np.ones(len(axis.levels))))
        scorer = fitted_tables([*start, *added], fixed, self.predictors, self.volume, self.risk, progress)
        trials = scorer.tables[len(start) :]
        needed = [flat for flat, trial in zip(added, trials, strict=False) if self._spread(trial) > LEAST_SPREAD]
        if len(needed) < len(added):
            scorer = fitted_tables([*start, *needed], fixed, self.predictors, self.volume, self.risk, progress)
        return TariffPart(name=self.name, scorer=scorer, cover=self.cover)

    def _spread(self, table: RatingTable) -> float:
        """The standard deviation of its log relativities, over the exposure."""
        exposures = table.exposures(self.predictors, self.volume)
        return float(np.sqrt(np.cov(np.log(table.relativities), aweights=exposures, ddof=0)))


def targets(
    perils: Sequence[TariffPart], risks: Sequence[Array], by_peril: bool, predictors: Predictors, volume: Array
) -> list[Target]:
    """From each peril's own tables and its rate by row. Perils that are sold apart cannot share a set of tables.

    A shared set starts as the geometric mean of the perils' tables, weighted by their cost.
    """
    groups: dict[str | None, list[int]] = {}
    for at, peril in enumerate(perils):
        groups.setdefault(peril.name if by_peril else peril.cover, []).append(at)
    found = []
    for members in groups.values():
        first = perils[members[0]]
        names = tuple(perils[at].name for at in members)
        covered = volume * first.covered(predictors, len(volume))
        costs = np.array([covered @ risks[at] for at in members])
        tables = averaged([perils[at].scorer.tables for at in members], costs / costs.sum(), predictors)
        found.append(
            Target(
                name=BETWEEN_PERILS.join(names) if len(groups) > 1 else "",
                perils=names,
                cover=first.cover,
                start=[thinned(table, table.exposures(predictors, covered)) for table in tables],
                predictors=predictors,
                volume=covered,
                risk=np.sum([risks[at] for at in members], axis=0),
            )
        )
    return found


@dataclass(frozen=True)
class Accuracy:
    """How closely a tariff follows the risk premium, once scaled to the same total."""

    # sum of |tariff - risk premium| / sum of risk premium
    error: float
    # The share of the exposure whose tariff is within 5%.
    within_5: float
    tables: int
    cells: int


def accuracy(parts: Sequence[TariffPart], risk: Array, predictors: Predictors, volume: Array) -> Accuracy:
    """On the rows that the tariff prices."""
    rates = np.sum([part.rates(predictors, len(volume)) for part in parts], axis=0)
    volume = np.where(np.isnan(rates), 0, volume)
    rates = np.nan_to_num(rates)
    gaps = np.abs(rates * (volume @ risk) / (volume @ rates) - risk)
    scorers: list[TariffScorer] = [part.scorer for part in parts]
    return Accuracy(
        error=float(volume @ gaps / (volume @ risk)),
        within_5=float(volume @ (gaps <= 0.05 * risk) / volume.sum()),
        tables=sum(len(scorer.tables) for scorer in scorers),
        cells=sum(len(table.relativities) for scorer in scorers for table in scorer.tables),
    )
