"""Judgement laid over the fitted relativities, each time with its reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from engine.core.arrays import Array
from engine.core.errors import InputError, listing, unknown
from engine.core.recipe import Names, Value
from engine.data.predictors import MISSING
from engine.pricing.tariff.rating import RatingTable, TariffScorer
from engine.pricing.tariff.rebasing import lost_bases, restating_factors

SMOOTHING_WEIGHTS = (1, 2, 1)


class Adjustment(Value):
    """An override, a smoothing or a rounding of some cells of one rating table."""

    table: str
    action: Literal["override", "smooth", "round"]
    # The cells, with a two-way cell written `row / column`. None means all.
    levels: Names = ()
    # The relativity to set, or the step to round to.
    value: PositiveFloat | None = None
    reason: str = ""
    # The base level of each predictor that it was stated against. None means whichever are the bases now.
    base: dict[str, str] | None = None

    def __str__(self) -> str:
        wording = {"override": f"set to {self.value}", "smooth": "smoothed", "round": f"rounded to {self.value}"}
        action = wording[self.action]
        if self.base:
            action += f" against {self.stated_against}"
        return f"{self.table} {listing(self.levels) or '(all levels)'} {action}: {self.reason or 'no reason given'}"

    @property
    def in_brief(self) -> str:
        """Such as "Round all", or "Override North"."""
        return f"{self.action.capitalize()} {listing(self.levels, 2) or 'all'}"

    def reaches(self, table: str, cell: str) -> bool:
        """Whether it applies to that cell of that table."""
        return self.table == table and (not self.levels or cell in self.levels)

    @property
    def stated_against(self) -> str:
        """Its base levels, in words."""
        return ", ".join(f"{name} {level}" for name, level in (self.base or {}).items())

    def applied(self, table: RatingTable, exposures: Array, restating: Array) -> RatingTable:
        """The table with this adjustment made. `restating` takes its relativities to the adjustment's own base."""
        names = table.cell_names
        chosen = np.isin(names, self.levels or names)
        relativities = table.relativities * restating
        if self.action == "smooth":
            if len(table.axes) > 1:
                raise InputError("Only a one-way table can be smoothed. Override its cells instead.", "adjustments")
            # Missing values are nobody's neighbour.
            is_missing = np.array(names) == MISSING
            chosen &= ~is_missing
            judged = smoothed(relativities, np.where(is_missing, 0, exposures))
        elif self.value is None:
            raise InputError(f"The adjustment to {self.table} needs a value.", "adjustments")
        elif self.action == "round":
            judged = rounded(relativities, self.value)
        else:
            judged = np.full(len(relativities), self.value)
        return table.with_relativities(np.where(chosen, judged / restating, table.relativities))


@dataclass(frozen=True)
class Lapse:
    """What of an adjustment was not applied, and why."""

    text: str
    # Whether none of it was.
    is_whole: bool = True


@dataclass(frozen=True)
class Adjusted:
    """A tariff after its adjustments."""

    tariff: TariffScorer
    # By the position of the adjustment.
    lapses: dict[int, Lapse]


def adjust(fitted: TariffScorer, adjustments: Sequence[Adjustment], exposures: list[Array]) -> Adjusted:
    """Make the adjustments in order, each against its own base. `exposures` are those of each table's cells.

    One whose table, base or levels have gone is not moved to any other.
    """
    tables = list(fitted.tables)
    names = [table.name for table in tables]
    lapses = {}
    for number, adjustment in enumerate(adjustments):
        if adjustment.base is None:
            _check_address(adjustment, fitted)
        if adjustment.table not in names:
            lapses[number] = Lapse(f"Not applied: the models now have no table {adjustment.table}")
            continue
        position = names.index(adjustment.table)
        unadjusted = fitted.tables[position]
        bases = adjustment.base or {}
        lost = lost_bases(unadjusted, fitted.tables, bases)
        if lost:
            lapses[number] = Lapse(f"Not applied: it was stated against {listing(lost)}, which has gone")
            continue
        restating = restating_factors(unadjusted, fitted.tables, bases)
        tables[position] = adjustment.applied(tables[position], exposures[position], restating)
        cells = set(unadjusted.cell_names)
        gone = [level for level in adjustment.levels if level not in cells]
        if gone:
            text = f"Not applied to {listing(gone)}, which the table no longer has"
            lapses[number] = Lapse(text, is_whole=len(gone) == len(adjustment.levels))
    return Adjusted(tariff=fitted.model_copy(update={"tables": tables}), lapses=lapses)


def _check_address(adjustment: Adjustment, fitted: TariffScorer) -> None:
    """An adjustment with no base may have been typed into a recipe, where an unknown name is likely a slip."""
    tables = {table.name: table for table in fitted.tables}
    if adjustment.table not in tables:
        raise InputError(
            f"An adjustment names the table {adjustment.table}, which the models no longer have. Remove it.",
            "adjustments",
        )
    cells = tables[adjustment.table].cell_names
    for level in adjustment.levels:
        if level not in cells:
            raise unknown(f"level in the table {adjustment.table} named", level, cells, "adjustments")


def rounded(relativities: Array, step: float) -> Array:
    """To the nearest multiple of the step, with halves going up, and never to zero."""
    multiples = np.maximum(np.floor(relativities / step + 0.5), 1)
    return np.asarray((multiples * step).round(12))


def smoothed(relativities: Array, exposures: Array) -> Array:
    """An exposure-weighted 1-2-1 average of each level and its neighbours, on the log scale."""
    sums = np.convolve(exposures * np.log(relativities), SMOOTHING_WEIGHTS)[1:-1]
    weights = np.convolve(exposures, SMOOTHING_WEIGHTS)[1:-1]
    averages = np.exp(sums / np.where(weights > 0, weights, 1))
    return np.where(weights > 0, averages, relativities)
