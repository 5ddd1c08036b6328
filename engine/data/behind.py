"""The rows of a data set that lie behind a level of a factor, or behind an origin or a cell of a triangle.

A table's first column says what its rows are: `origin`, or `level` under the name of a column of the data. A banded
number also has `start`, the lowest value of each band. A triangle's columns are keyed by their ages.
"""

from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.core.results import Page, Table
from engine.data.book import build_book
from engine.data.building.account import Account
from engine.data.building.placing import place_rows
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, categories, of_column
from engine.data.triangle import Triangle
from engine.reading.sheet import number_label


@dataclass(frozen=True)
class Pointed:
    """A cell that the user pointed at. `column` is its key."""

    page: Page
    table: Table
    row: int
    column: str


def has_rows_behind(table: Table) -> bool:
    """Whether its rows are levels or origins."""
    return table.columns[0].key in ("level", "origin")


def pointed_on_chart(page: Page, row: int) -> Pointed | None:
    """A category of the page's chart, if there are rows behind those."""
    table = page.tables[0]
    if page.chart and page.chart.x == table.columns[0].key and has_rows_behind(table):
        return Pointed(page, table, row, page.chart.x)
    return None


def rows_behind(dataset: Dataset, recipe: Recipe, pointed: Pointed) -> Dataset:
    """Those rows alone, with a `label` that says which they are. Any that a fit held out are among them."""
    if pointed.table.columns[0].key == "level":
        chosen, label = _of_level(dataset, pointed.table, pointed.row)
    else:
        chosen, label = _of_origin(dataset, recipe, pointed)
    frame = dataset.frame[chosen].reset_index(drop=True)
    return replace(
        dataset, frame=frame, file_rows=dataset.file_rows[chosen], label=label, preparation=None, key=uuid4().hex
    )


def _of_level(dataset: Dataset, table: Table, row: int) -> tuple[Array, str]:
    levels = table.columns[0]
    name = levels.title
    level = levels.values[row]
    label = f"{name} {level}"
    if name not in dataset.names:
        raise InputError(f"{name} is not a column of the data, so its rows cannot be listed.")
    if table.has("start") and level != MISSING:
        return _in_band(dataset, name, np.array(table["start"].values, float), row), label
    coded = categories(name, dataset.frame[name])
    in_data = set(coded.levels)
    not_in_data = [shown for shown in levels.values if shown not in in_data]
    if level in in_data:
        return coded.codes == coded.levels.index(str(level)), label
    # One row of a long list of categories stands for all those too small to show.
    if not_in_data == [levels.values[-1]] and not dataset.is_number(name):
        return ~np.isin(coded.levels, [str(shown) for shown in levels.values])[coded.codes], label
    raise InputError(f"This table does not say which values of {name} make up {level}.")


def _in_band(dataset: Dataset, name: str, starts: Array, row: int) -> Array:
    """From its own start up to the next band's. The first and last bands are open."""
    predictor = of_column(name, dataset.frame[name], as_categories=False)
    assert predictor.values is not None
    values = predictor.values[predictor.codes]
    low = starts[row] if (starts < starts[row]).any() else -np.inf
    high = starts[starts > starts[row]].min(initial=np.inf)
    return np.asarray((values >= low) & (values < high))


def _of_origin(dataset: Dataset, recipe: Recipe, pointed: Pointed) -> tuple[Array, str]:
    """For a cell, the rows dated since the age before it. For any other column, all of the origin's rows."""
    if dataset.is_grid:
        raise InputError(f"{dataset.name} is itself a triangle, so there are no rows behind its cells.")
    triangle = _triangle_of(dataset, recipe, pointed.page)
    origin = str(pointed.table.columns[0].values[pointed.row])
    if origin not in triangle.origins:
        raise InputError(f"{origin} is not an origin of the data, so there are no rows behind it.")
    start = triangle.starts[triangle.origins.index(origin)]
    placed = place_rows(dataset, recipe.data, recipe.roles, Account())
    in_segment = np.array([" ".join(key) == triangle.segment for key in placed.keys])[placed.segments]
    in_origin = (placed.origins.starts >= start) & (placed.origins.starts < start + triangle.origin_months)
    chosen = in_segment & in_origin & (placed.valuations <= triangle.valuation_month)
    label = f"{triangle.segment} {origin}".strip()
    ages = [number_label(age) for age in triangle.ages]
    if pointed.column not in ages:
        return chosen, label
    age = ages.index(pointed.column)
    months = placed.valuations - start
    chosen &= months <= triangle.months[age]
    if age == 0:
        return chosen, f"{label}, up to age {ages[age]}"
    return chosen & (months > triangle.months[age - 1]), f"{label}, after age {ages[age - 1]} and up to {ages[age]}"


def _triangle_of(dataset: Dataset, recipe: Recipe, page: Page) -> Triangle:
    triangles = list(build_book(dataset, recipe.data, recipe.roles).triangles.values())
    segment = page.scope or (page.context.segment if page.context else "")
    found = [triangle for triangle in triangles if len(triangles) == 1 or triangle.segment == segment]
    if not found:
        raise InputError("This page adds up several segments. Open one of them to see its rows.")
    return found[0]
