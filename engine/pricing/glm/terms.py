"""The terms of a linear model. Each is a small basis over the distinct values of its predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from engine.core.arrays import Array, StoredArray
from engine.core.errors import InputError
from engine.core.results import Block
from engine.data.predictors import MISSING, Predictor, band_labels
from engine.pricing.glm import curves

Predictors = Mapping[str, Predictor]


@dataclass(frozen=True)
class Placed:
    """Each row's code, and for each code either the one column that it switches on (-1 for none) or a basis."""

    codes: Array
    width: int
    columns: Array | None = None
    values: Array | None = None

    @property
    def size(self) -> int:
        return len(self.basis() if self.columns is None else self.columns)

    def basis(self) -> Array:
        if self.columns is None:
            assert self.values is not None
            return self.values
        return np.asarray((self.columns[:, None] == np.arange(self.width)) * 1.0)

    def effects(self, coefficients: Array) -> Array:
        """By code."""
        return np.asarray(
            self.basis() @ coefficients if self.columns is None else np.append(coefficients, 0)[self.columns]
        )


class Coding(Block):
    """A predictor as levels: banded at `edges` if it is a number, and then grouped."""

    predictor: str
    edges: tuple[float, ...] | None = None
    groups: dict[str, tuple[str, ...]] = {}

    def by_code(self, predictor: Predictor) -> tuple[Array, tuple[str, ...]]:
        """The level of each of the predictor's own codes, and the levels' names."""
        codes, levels = np.arange(predictor.size), list(predictor.levels)
        if predictor.values is not None:
            edges = np.array(self.edges or ())
            levels = [*band_labels(edges), MISSING]
            codes = np.where(
                np.isnan(predictor.values), len(edges) + 1, np.searchsorted(edges, predictor.values, "right")
            )
        if not self.groups:
            return codes, tuple(levels)
        homes = {level: group for group, members in self.groups.items() for level in members}
        merged, names = pd.factorize(np.array([homes.get(level, level) for level in levels], object))
        return merged[codes], tuple(names)


class Levels(Block):
    """One column for each level but the base. Levels shrunk by credibility need no base."""

    kind: Literal["levels"] = "levels"
    coding: Coding
    levels: list[str]
    base: str | None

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
        predictor, position = predictors[self.name], {label: at for at, label in enumerate(self.labels)}
        codes, levels = self.coding.by_code(predictor)
        return Placed(
            predictor.codes, len(position), np.array([position.get(level, -1) for level in levels], int)[codes]
        )


class Curve(Block):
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
        labels = {"line": [""], "log": ["log"], "polynomial": [f"power {at + 1}" for at in range(self.degree)]}
        return labels.get(self.shape, [f"at {knot:.6g}" for knot in self.knots[1:]]) + [MISSING] * self.has_missing

    def basis(self, values: Array) -> Array:
        missing, knots = np.isnan(values), np.array(self.knots)
        known = np.where(missing, self.centre, values)
        if self.shape == "log":
            if known.min(initial=1) <= 0:
                raise InputError(
                    f"'{self.name}' has values of zero or less, so it has no log. Floor it first.", "predictors"
                )
            parts = np.log(known)[:, None]
        elif self.shape == "polynomial":
            parts = (known - self.centre)[:, None] ** np.arange(1, self.degree + 1)
        elif self.shape == "line":
            parts = known[:, None]
        else:
            parts = (curves.hats if self.shape == "piecewise" else curves.natural_spline)(known, knots)[:, 1:]
        return np.column_stack([parts, missing]) if self.has_missing else parts

    def place(self, predictors: Predictors) -> Placed:
        predictor = predictors[self.name]
        assert predictor.values is not None
        return Placed(predictor.codes, len(self.labels), values=self.basis(predictor.values))


class Steps(Block):
    """One column for each step up an ordering of levels. A LASSO on these fuses neighbours."""

    kind: Literal["steps"] = "steps"
    coding: Coding
    order: list[str]

    @property
    def name(self) -> str:
        return self.coding.predictor

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def labels(self) -> list[str]:
        return self.order[1:]

    def place(self, predictors: Predictors) -> Placed:
        codes, levels = self.coding.by_code(predictors[self.name])
        ranks = pd.Index(self.order).get_indexer(pd.Index(levels))
        basis = (ranks[:, None] > np.arange(len(self.labels))) * 1.0
        return Placed(codes[predictors[self.name].codes], len(self.labels), values=basis)


def _pairs(first: Array, second: Array, size: int) -> tuple[Array, Array, Array]:
    """Each row's pair of codes, numbered, and the two codes of each pair."""
    codes, pairs = pd.factorize(first.astype(np.int64) * size + second)
    return codes, *np.divmod(pairs, size)


class Interaction(Block):
    """Every product of a column of one side and a column of the other."""

    kind: Literal["interaction"] = "interaction"
    sides: tuple[Levels | Curve, Levels | Curve]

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
            ours, theirs = first.columns.take(first.codes), second.columns.take(second.codes)
            codes = np.where((ours < 0) | (theirs < 0), width, ours * second.width + theirs)
            return Placed(codes, width, np.append(np.arange(width), -1))
        codes, ours, theirs = _pairs(first.codes, second.codes, second.size)
        products = first.basis()[ours][:, :, None] * second.basis()[theirs][:, None, :]
        return Placed(codes, width, values=products.reshape(len(ours), width))


class Surface(Block):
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
        points = np.nan_to_num((points - self.centre) / self.scale)
        return np.column_stack([points, curves.thin_plate(points, self.knots) @ self.directions])

    def place(self, predictors: Predictors) -> Placed:
        across, up = (predictors[name] for name in self.predictors)
        assert across.values is not None and up.values is not None
        codes, ours, theirs = _pairs(across.codes, up.codes, up.size)
        return Placed(
            codes, len(self.labels), values=self.basis(np.column_stack([across.values[ours], up.values[theirs]]))
        )


Term = Annotated[Levels | Curve | Steps | Interaction | Surface, Field(discriminator="kind")]
