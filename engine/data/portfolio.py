"""The rows that a portfolio model sees, and an account of those it does not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, chunks, rows_of
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Roles
from engine.data.dataset import Dataset
from engine.data.predictors import Predictor, of_column

MOST_LEVELS = 50_000


@dataclass(frozen=True)
class Portfolio:
    """The response, its exposure and weight, and the predictors, with an entry for each row."""

    response: Array
    exposure: Array | None
    weight: Array | None
    predictors: list[Predictor]
    # Each row's position in the data set.
    rows: Array
    # Added to the linear predictor.
    offset: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, keep: Array) -> "Portfolio":
        """The rows where `keep` is true."""
        return self if keep.all() else self.at(np.flatnonzero(keep))

    def at(self, rows: Array | slice) -> "Portfolio":
        """The rows at these positions."""

        def part(values: Array | None) -> Array | None:
            return None if values is None else rows_of(values, rows)

        copied = 0 if isinstance(rows, slice) else len(rows)
        return Portfolio(
            response=rows_of(self.response, rows),
            exposure=part(self.exposure),
            weight=part(self.weight),
            predictors=Progress().in_parts(lambda predictor: predictor.take(rows), self.predictors, copied),
            rows=rows_of(self.rows, rows),
            offset=part(self.offset),
        )

    @property
    def bare(self) -> "Portfolio":
        """Without its predictors, which makes it quick to slice."""
        return replace(self, predictors=[])

    def total(self, amounts: Callable[["Portfolio", slice], Array | float]) -> float:
        """Of something worked out row by row, given each chunk of the rows and where it lies."""
        return float(sum(np.sum(amounts(self.bare.at(rows), rows)) for rows in chunks(len(self))))

    @property
    def by_name(self) -> dict[str, Predictor]:
        return {predictor.name: predictor for predictor in self.predictors}

    @cached_property
    def prior(self) -> Array:
        """The prior weights: 1 where none is given."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def volume(self) -> Array:
        """What a rate is weighted by: exposure times any weight."""
        if self.exposure is None:
            return self.prior
        return self.exposure if self.weight is None else self.exposure * self.weight

    @cached_property
    def actual(self) -> Array:
        """Each row's part of the total response."""
        return self.response if self.weight is None else self.response * self.weight

    @cached_property
    def rate(self) -> Array:
        """The response for each unit of exposure."""
        return self.response if self.exposure is None else self.response / self.exposure


def read_predictors(dataset: Dataset, names: tuple[str, ...], categorical: tuple[str, ...]) -> list[Predictor]:
    """The named columns as codes. Those in `categorical` are levels even if they hold numbers."""
    coded = {dataset.find(name, "categorical") for name in categorical}

    def read(name: str) -> Predictor:
        as_categories = dataset.find(name, "predictors") in coded
        if not as_categories:
            dataset.check_trusted(name, "predictors")
        predictor = of_column(name, dataset.stored(name), as_categories)
        if len(predictor.levels) > MOST_LEVELS:
            raise InputError(
                f"'{name}' has {len(predictor.levels):,} levels, and the limit is {MOST_LEVELS:,}. "
                "Group them, or leave it out if it is an id.",
                "predictors",
            )
        return predictor

    return Progress().over_rows(read, names, len(dataset.frame))


def build_portfolio(dataset: Dataset, data: Data, roles: Roles) -> Portfolio:
    """Every row of the data set, usable or not."""
    if not roles.response:
        raise InputError("Choose the response: the column that the model is to predict.", "response")
    names = tuple(dict.fromkeys([*(roles.predictors or ()), *roles.controls]))
    if dataset.find(roles.response, "response") in [dataset.find(name, "controls") for name in roles.controls]:
        raise InputError(f"'{roles.response}' is the response, so remove it from the controls.", "controls")
    if dataset.find(roles.response, "response") in [dataset.find(name, "predictors") for name in names]:
        raise InputError(f"'{roles.response}' is the response, so remove it from the predictors.", "predictors")
    if roles.exposure and roles.exposure in (roles.weight, roles.response):
        raise InputError(f"'{roles.exposure}' is the exposure, so it cannot have a second role.", "exposure")
    return Portfolio(
        response=dataset.numbers(roles.response, "response"),
        exposure=dataset.numbers(roles.exposure, "exposure") if roles.exposure else None,
        weight=dataset.numbers(roles.weight, "weight") if roles.weight else None,
        predictors=read_predictors(dataset, names, data.categorical),
        rows=np.arange(len(dataset.frame), dtype=np.int32),
        offset=dataset.numbers(roles.offset, "offset") if roles.offset else None,
    )


def unusable(portfolio: Portfolio, roles: Roles) -> dict[str, Array]:
    """The rows that cannot be fitted, each under the first reason that applies."""
    tests: dict[str, Array] = {}
    for name, values in ((roles.exposure, portfolio.exposure), (roles.weight, portfolio.weight)):
        if values is not None and not values.min(initial=1) > 0:
            tests |= {
                f"{name} is missing": np.isnan(values),
                f"{name} is zero": values == 0,
                f"{name} is negative": values < 0,
            }
    if portfolio.offset is not None:
        tests[f"{roles.offset} is missing"] = np.isnan(portfolio.offset)
    tests[f"{roles.response} is missing"] = np.isnan(portfolio.response)
    reasons = {}
    taken = np.zeros(len(portfolio), bool)
    for reason, rows in tests.items():
        fresh = rows & ~taken
        if fresh.any():
            reasons[reason] = fresh
            taken |= fresh
    return reasons
