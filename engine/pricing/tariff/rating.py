"""Rating tables: a base rate times one relativity from each table."""

from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray, looked_up
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Predictors


class Axis(Stored):
    """One side of a rating table: a predictor's levels, or its bands."""

    coding: Coding
    levels: list[str]

    @property
    def name(self) -> str:
        """The name of its predictor."""
        return self.coding.predictor

    @property
    def is_banded(self) -> bool:
        """Whether its levels are ranges of a number."""
        return self.coding.edges is not None

    def positions(self, predictors: Predictors) -> Array:
        """Each row's level, or -1 for one that the table lacks and has no row of new levels for."""
        predictor = predictors[self.name]
        return looked_up(self.positions_by_code(predictor), predictor.codes)

    def positions_by_code(self, predictor: Predictor) -> Array:
        """The same for each of the predictor's own levels or values."""
        position_of = {level: position for position, level in enumerate(self.levels)}
        unlisted = position_of.get(NEW_LEVEL, -1)
        level_of_code, levels = self.coding.by_code(predictor)
        positions = np.array([position_of.get(level, unlisted) for level in levels], np.int32)
        return np.asarray(positions[level_of_code])

    def bounds(self) -> list[tuple[float | None, float | None]]:
        """Each band's lower and upper edge. The band of missing values holds no number."""
        edges = self.coding.edges or ()
        bands = list(zip((None, *edges), (*edges, None), strict=True))
        if len(self.levels) > len(bands):
            bands.append((0.0, 0.0))
        return bands


class RatingTable(Stored):
    """A relativity for each cell. The cells run through every combination of the axes' levels."""

    axes: list[Axis]
    relativities: StoredArray

    @property
    def name(self) -> str:
        """Such as `Area`, or `Area by DriverAge`."""
        return " by ".join(axis.name for axis in self.axes)

    @property
    def shape(self) -> list[int]:
        """The number of levels on each axis."""
        return [len(axis.levels) for axis in self.axes]

    @property
    def cells(self) -> list[tuple[str, ...]]:
        """Each cell's level on every axis."""
        return list(product(*(axis.levels for axis in self.axes)))

    @property
    def cell_names(self) -> list[str]:
        """Each cell's level, or in a two-way table `row / column`."""
        return [" / ".join(cell) for cell in self.cells]

    def positions(self, predictors: Predictors) -> Array:
        """Each row's cell."""
        by_axis = [axis.positions(predictors) for axis in self.axes]
        return np.asarray(np.ravel_multi_index(by_axis, self.shape, mode="clip"))

    def looked_up(self, predictors: Predictors) -> Array:
        """Each row's relativity, or NaN for a level that the table lacks."""
        # Position -1 reads the NaN at the end of its axis.
        padded = np.pad(self.relativities.reshape(self.shape), (0, 1), constant_values=np.nan)
        return np.asarray(padded[tuple(axis.positions(predictors) for axis in self.axes)])

    def exposures(self, predictors: Predictors, volume: Array) -> Array:
        """The total volume in each cell."""
        predictors, volume = self._pooled(predictors, volume)
        return np.bincount(self.positions(predictors), volume, len(self.relativities))

    def listed_exposures(self, predictors: Predictors, volume: Array) -> Array:
        """The same, without the rows whose level is not listed, which belong to no cell."""
        predictors, volume = self._pooled(predictors, np.nan_to_num(volume) if np.isnan(volume.sum()) else volume)
        return self.exposures(predictors, np.where(np.isnan(self.looked_up(predictors)), 0, volume))

    def _pooled(self, predictors: Predictors, volume: Array) -> tuple[Predictors, Array]:
        """For a one-way table, one row for each of the predictor's values says all that the rows do."""
        if len(self.axes) > 1:
            return predictors, volume
        predictor = predictors[self.axes[0].name]
        return {self.axes[0].name: replace(predictor, codes=np.arange(predictor.size))}, predictor.totals(volume)

    def with_relativities(self, relativities: Array) -> "RatingTable":
        """The same cells, with other relativities."""
        return self.model_copy(update={"relativities": relativities})


class TariffScorer(Scorer):
    """A multiplicative tariff: rate = base rate * the product of the row's relativities."""

    tag: ClassVar[str] = "TariffScorer"

    base_rate: float
    tables: list[RatingTable]

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """The log of each row's rate."""
        by_name = {predictor.name: predictor for predictor in predictors}
        eta = np.full(rows, np.log(self.base_rate))
        for table in self.tables:
            eta += np.log(table.relativities)[table.positions(by_name)]
        return eta

    def uses(self, predictor: str) -> bool:
        return any(axis.name == predictor for table in self.tables for axis in table.axes)
