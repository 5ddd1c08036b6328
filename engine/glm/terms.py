"""How a predictor enters a linear model: a small basis over its distinct values."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine.arrays import Array
from engine.data.predictors import MISSING, Predictor
from engine.errors import InputError, unknown
from engine.results import Block


class Levels(Block):
    """One column for each level but the base."""

    kind: Literal["levels"] = "levels"
    predictor: str
    levels: list[str]
    base: str

    @property
    def labels(self) -> list[str]:
        return [level for level in self.levels if level != self.base]

    def columns_of(self, predictor: Predictor) -> Array:
        """Each level's column, or -1 for none."""
        position = {label: at for at, label in enumerate(self.labels)}
        return np.array([position.get(level, -1) for level in predictor.levels], int)

    def effects(self, predictor: Predictor, coefficients: Array) -> Array:
        return np.asarray(np.append(coefficients, 0)[self.columns_of(predictor)])


class Line(Block):
    """A straight line. Missing values sit at `centre` and get a column of their own."""

    kind: Literal["line"] = "line"
    predictor: str
    centre: float
    has_missing: bool

    @property
    def labels(self) -> list[str]:
        return ["", MISSING] if self.has_missing else [""]

    def basis(self, predictor: Predictor) -> Array:
        assert predictor.values is not None
        missing = np.isnan(predictor.values)
        line = np.where(missing, self.centre, predictor.values)
        return np.column_stack([line, missing] if self.has_missing else [line])

    def effects(self, predictor: Predictor, coefficients: Array) -> Array:
        return np.asarray(self.basis(predictor) @ coefficients)


Term = Annotated[Levels | Line, Field(discriminator="kind")]


def learn_term(predictor: Predictor, volume: Array, informative: Any, base: str | None) -> Term:
    """`volume` and `informative` are by level. The default base has the most exposure of those with claims."""
    name = predictor.name
    if predictor.values is not None:
        if base is not None:
            raise InputError(f"'{name}' has a base level but enters as a number. Mark it as categories.", "predictors")
        known = ~np.isnan(predictor.values) & (volume > 0)
        centre = np.average(predictor.values[known], weights=volume[known]) if known.any() else 0
        return Line(predictor=name, centre=centre, has_missing=bool(volume[~known].any()))
    levels = [level for level, seen in zip(predictor.levels, volume > 0, strict=True) if seen]
    if base is None:
        base = predictor.levels[int(np.argmax(volume * informative if np.any(informative) else volume))]
    alike = [level for level in levels if level == base] or [
        level for level in levels if level.casefold() == base.strip().casefold()
    ]
    if len(alike) != 1:
        raise unknown(f"fitted level of '{name}' named", base, levels, "predictors")
    return Levels(predictor=name, levels=levels, base=alike[0])
