"""Judgement laid over the fitted relativities, each time with its reason."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.arrays import Array
from engine.core.errors import InputError, listing, unknown
from engine.core.recipe import Names, Value
from engine.data.predictors import MISSING
from engine.pricing.tariff.rating import RatingTable, TariffScorer

SMOOTHING_WEIGHTS = (1, 2, 1)


class Adjustment(Value):
    """An override, a smoothing or a rounding of some cells of one rating table."""

    table: str
    action: Literal["override", "smooth", "round"]
    # The cells, with a two-way cell written `row / column`. None means all.
    levels: Names = ()
    # The relativity to set, or the step to round to.
    value: PositiveFloat | None = None
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        wording = {"override": f"set to {self.value}", "smooth": "smoothed", "round": f"rounded to {self.value}"}
        return f"{self.table} {listing(self.levels) or '(all levels)'} {wording[self.action]}: {self.reason}"

    def applied(self, table: RatingTable, exposures: Array) -> RatingTable:
        """The table with this adjustment made."""
        names = table.cell_names
        for level in self.levels:
            if level not in names:
                raise unknown(f"level in the table {self.table} named", level, names, "adjustments")
        chosen = np.isin(names, self.levels or names)
        relativities = table.relativities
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
        return table.with_relativities(np.where(chosen, judged, relativities))


def adjust(fitted: TariffScorer, adjustments: Sequence[Adjustment], exposures: list[Array]) -> TariffScorer:
    """The tariff after the adjustments, made in order. `exposures` are those of each table's cells."""
    tables = list(fitted.tables)
    names = [table.name for table in tables]
    for adjustment in adjustments:
        if adjustment.table not in names:
            raise InputError(
                f"An adjustment names the table {adjustment.table}, which the models no longer have. Remove it.",
                "adjustments",
            )
        position = names.index(adjustment.table)
        tables[position] = adjustment.applied(tables[position], exposures[position])
    return fitted.model_copy(update={"tables": tables})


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
