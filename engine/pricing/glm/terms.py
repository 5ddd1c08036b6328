"""The terms of a linear model. Each is a small basis over the distinct values of its predictors.

Every term has a `name`, the `predictors` that it reads, and `labels` for its columns. `place` lays it over some rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from engine.core.arrays import Array, StoredArray
from engine.core.errors import InputError
from engine.core.stored import Stored
from engine.data.predictors import MISSING, Predictor, band_labels
from engine.pricing.glm import curves
from engine.reading.sheet import number_label

Predictors = Mapping[str, Predictor]
# The level that stands for any that was not fitted.
NEW_LEVEL = "(new level)"


@dataclass(frozen=True)
class Placed:
    """Each row's code, and for each code either the one column that it switches on (-1 for none) or a basis."""

    codes: Array
    width: int
    columns: Array | None = None
    values: Array | None = None

    @property
    def size(self) -> int:
        """The number of codes."""
        return len(self.basis() if self.columns is None else self.columns)

    def basis(self) -> Array:
        """A row for each code, and a column for each of the term's."""
        if self.columns is None:
            assert self.values is not None
            return self.values
        return np.asarray(self.columns[:, None] == np.arange(self.width), float)

    def effects(self, coefficients: Array) -> Array:
        """What the term adds to the linear predictor, by code."""
        if self.columns is None:
            return np.asarray(self.basis() @ coefficients)
        # Column -1 reads the zero at the end.
        return np.asarray(np.append(coefficients, 0)[self.columns])


def as_levels(predictor: Predictor) -> Predictor:
    """A number with each of its values as a level, under the same codes."""
    if predictor.values is None:
        return predictor
    levels = tuple(MISSING if np.isnan(value) else number_label(value) for value in predictor.values)
    return Predictor(predictor.name, predictor.codes, levels)


class Coding(Stored):
    """A predictor as levels: banded at `edges` if it is a number, and then grouped."""

    predictor: str
    edges: tuple[float, ...] | None = None
    groups: dict[str, tuple[str, ...]] = {}

    def by_code(self, predictor: Predictor) -> tuple[Array, tuple[str, ...]]:
        """The level of each of the predictor's own codes, and the levels' names.

        With no edges, each value of a number is a level. So one column serves models that take it in either form.
        """
        if predictor.values is None or self.edges is None:
            codes = np.arange(predictor.size)
            levels = list(as_levels(predictor).levels)
        else:
            edges = np.array(self.edges)
            levels = [*band_labels(edges), MISSING]
            bands = np.searchsorted(edges, predictor.values, "right")
            codes = np.where(np.isnan(predictor.values), len(edges) + 1, bands)
        if not self.groups:
            return codes, tuple(levels)
        group_of = {level: group for group, members in self.groups.items() for level in members}
        merged, names = pd.factorize(np.array([group_of.get(level, level) for level in levels], object))
        return merged[codes], tuple(names)


class Levels(Stored):
    """One column for each level but the base. Levels shrunk by credibility need no base."""

    kind: Literal["levels"] = "levels"
    coding: Coding
    levels: list[str]
    base: str | None
    # Whether `levels` ends with NEW_LEVEL, which has no rows and so is priced by the prior alone.
    takes_new_levels: bool = False

    @property
    def name(self) -> str:
        return self.coding.predictor

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def labels(self) -> list[str]:
        return [level for level in self.levels if level != self.base]

    def place(self, predictors: Predictors) -> Placed:
        """The base switches on no column. Nor does a level that was not fitted, unless the term takes new ones."""
        predictor = predictors[self.name]
        column_of = {label: at for at, label in enumerate(self.labels)}
        level_of_code, levels = self.coding.by_code(predictor)
        unfitted = column_of[NEW_LEVEL] if self.takes_new_levels else -1
        column_of_level = np.array(
            [-1 if level == self.base else column_of.get(level, unfitted) for level in levels], int
        )
        return Placed(predictor.codes, width=len(column_of), columns=column_of_level[level_of_code])


class Curve(Stored):
    """A function of a number. Missing values sit at `centre` and get a column of their own."""

    kind: Literal["curve"] = "curve"
    name: str
    shape: Literal["line", "log", "polynomial", "piecewise", "spline", "smooth"]
    centre: float
    has_missing: bool
    knots: tuple[float, ...] = ()
    degree: int = 1

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def labels(self) -> list[str]:
        if self.shape == "line":
            labels = [""]
        elif self.shape == "log":
            labels = ["log"]
        elif self.shape == "polynomial":
            labels = [f"power {power}" for power in range(1, self.degree + 1)]
        else:
            labels = [f"at {knot:.6g}" for knot in self.knots[1:]]
        if self.has_missing:
            labels.append(MISSING)
        return labels

    def basis(self, values: Array) -> Array:
        """The term's columns at some values. The first knot has none, as the intercept stands for it."""
        missing = np.isnan(values)
        known = np.where(missing, self.centre, values)
        if self.shape == "log":
            if known.min(initial=1) <= 0:
                raise InputError(
                    f"'{self.name}' has values of zero or less, so it has no log. Floor it first.", "predictors"
                )
            columns = np.log(known)[:, None]
        elif self.shape == "polynomial":
            columns = (known - self.centre)[:, None] ** np.arange(1, self.degree + 1)
        elif self.shape == "line":
            columns = known[:, None]
        elif self.shape == "piecewise":
            columns = curves.hats(known, np.array(self.knots))[:, 1:]
        else:
            columns = curves.natural_spline(known, np.array(self.knots))[:, 1:]
        return np.column_stack([columns, missing]) if self.has_missing else columns

    def place(self, predictors: Predictors) -> Placed:
        predictor = predictors[self.name]
        assert predictor.values is not None
        return Placed(predictor.codes, len(self.labels), values=self.basis(predictor.values))


class Patterns(Stored):
    """A side of a smooth table: a few patterns over some levels or bands. Any other level has none of them."""

    kind: Literal["patterns"] = "patterns"
    coding: Coding
    levels: list[str]
    # A row for each level, and a column for each pattern.
    basis: StoredArray

    @property
    def name(self) -> str:
        return self.coding.predictor

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def labels(self) -> list[str]:
        return [f"pattern {at + 1}" for at in range(self.basis.shape[1])]

    def place(self, predictors: Predictors) -> Placed:
        predictor = predictors[self.name]
        level_of_code, levels = self.coding.by_code(predictor)
        # A level that was not fitted is at -1, and reads the row of zeros at the end.
        rows = np.pad(self.basis, ((0, 1), (0, 0)))[pd.Index(self.levels).get_indexer(pd.Index(levels))]
        return Placed(level_of_code.take(predictor.codes), len(self.labels), values=rows)


def _pairs(first: Array, second: Array, size: int) -> tuple[Array, Array, Array]:
    """Each row's pair of codes, numbered, and the two codes of each pair."""
    codes, pairs = pd.factorize(first.astype(np.int64) * size + second)
    return codes, *np.divmod(pairs, size)


class Interaction(Stored):
    """Every product of a column of one side and a column of the other."""

    kind: Literal["interaction"] = "interaction"
    sides: tuple[Levels | Curve | Patterns, Levels | Curve | Patterns]

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(side.name for side in self.sides)

    @property
    def name(self) -> str:
        return ":".join(self.predictors)

    @property
    def labels(self) -> list[str]:
        return [":".join(filter(None, pair)) for pair in product(*(side.labels for side in self.sides))]

    def place(self, predictors: Predictors) -> Placed:
        first, second = (side.place(predictors) for side in self.sides)
        width = first.width * second.width
        if first.columns is not None and second.columns is not None:
            first_column = first.columns.take(first.codes)
            second_column = second.columns.take(second.codes)
            at_base = (first_column < 0) | (second_column < 0)
            codes = np.where(at_base, width, first_column * second.width + second_column)
            return Placed(codes, width, columns=np.append(np.arange(width), -1))
        codes, first_codes, second_codes = _pairs(first.codes, second.codes, second.size)
        products = first.basis()[first_codes][:, :, None] * second.basis()[second_codes][:, None, :]
        return Placed(codes, width, values=products.reshape(len(first_codes), width))


class Surface(Stored):
    """A thin-plate spline over two coordinates: a plane, and a bend around each knot."""

    kind: Literal["surface"] = "surface"
    predictors: tuple[str, str]
    centre: StoredArray
    scale: float
    knots: StoredArray
    directions: StoredArray

    @property
    def name(self) -> str:
        return ", ".join(self.predictors)

    @property
    def labels(self) -> list[str]:
        return [*self.predictors, *(f"bend {at + 1}" for at in range(self.directions.shape[1]))]

    def basis(self, points: Array) -> Array:
        """The term's columns at some points, given as a row of two coordinates for each."""
        points = np.nan_to_num((points - self.centre) / self.scale)
        return np.column_stack([points, curves.thin_plate(points, self.knots) @ self.directions])

    def place(self, predictors: Predictors) -> Placed:
        across, up = (predictors[name] for name in self.predictors)
        assert across.values is not None and up.values is not None
        codes, across_codes, up_codes = _pairs(across.codes, up.codes, up.size)
        points = np.column_stack([across.values[across_codes], up.values[up_codes]])
        return Placed(codes, len(self.labels), values=self.basis(points))


Term = Annotated[Levels | Curve | Interaction | Surface, Field(discriminator="kind")]
