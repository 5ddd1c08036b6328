"""Judgement laid over the fitted relativities, each time with its reason."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.arrays import Array
from engine.core.errors import InputError, listing, unknown
from engine.core.recipe import Names, Value
from engine.data.predictors import MISSING
from engine.pricing.tariff.rating import RatingTable


class Adjustment(Value):
    table: str
    action: Literal["override", "smooth", "round"]
    # The cells, with a two-way cell written `row / column`. None means all.
    levels: Names = ()
    # The relativity to set, or the step to round to.
    value: PositiveFloat | None = None
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        what = {"override": f"set to {self.value}", "smooth": "smoothed", "round": f"rounded to {self.value}"}[
            self.action
        ]
        return f"{self.table} {listing(self.levels) or '(all levels)'} {what}: {self.reason}"

    def applied(self, table: RatingTable, exposures: Array) -> RatingTable:
        names = [" / ".join(cell) for cell in table.cells]
        for level in set(self.levels) - set(names):
            raise unknown(f"level in the table {self.table} named", level, names, "adjustments")
        chosen, values = np.isin(names, self.levels) | (not self.levels), table.relativities
        if self.action == "smooth":
            if len(table.axes) > 1:
                raise InputError("Only a one-way table can be smoothed. Override its cells instead.", "adjustments")
            chosen &= np.array(names) != MISSING
            new = _smoothed(values, np.where(np.array(names) == MISSING, 0, exposures))
        elif self.value is None:
            raise InputError(f"The adjustment to {self.table} needs a value.", "adjustments")
        elif self.action == "round":
            new = (np.maximum(np.floor(values / self.value + 0.5), 1) * self.value).round(12)
        else:
            new = np.full(len(values), self.value)
        return table.model_copy(update={"relativities": np.where(chosen, new, values)})


def _smoothed(values: Array, exposures: Array) -> Array:
    """An exposure-weighted 1-2-1 average of each level and its neighbours, on the log scale."""
    sums, weights = (np.convolve(own, [1, 2, 1])[1:-1] for own in (exposures * np.log(values), exposures))
    return np.where(weights > 0, np.exp(sums / np.where(weights > 0, weights, 1)), values)
