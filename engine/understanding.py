"""A triangle as it was understood on opening, and the user's answers about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.recipe import Data, Recipe, Roles
from engine.core.results import Table, column
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.roles import measures
from engine.data.triangle import Triangle
from engine.data.triangle_roles import guess_triangle_roles
from engine.reading.names import says
from engine.run import is_reserving

# Settings under [data] and roles, by name, as JSON holds them.
Choices = dict[str, Any]

TIMES = (
    r"origin|accident|underwriting|occurr|cohort|year|yr|quarter|qtr|month|period|date|\b(dt|ay|uy|uwy|dy|cy|dol|age)\b"
    r"|\bdev|\blag|valuation|\beval|calendar|delay|maturity|as (at|of)"
)
DEVELOPMENT = r"\bdev|\blag|^d[yq]$|delay|maturity|valuation|\beval|calendar|\bas ?(at|of)\b|snapshot|pay|paid|trans"
OLDEST_FIRST_AGE = 15
MEASURE_NAMES = {"paid": "Paid", "reported": "Reported", "case": "Case reserves", "count": "Claim count"}


@dataclass(frozen=True)
class Understanding:
    """The triangles that these settings and roles give, or else the question or fault that stops them."""

    data: Data
    roles: Roles
    book: Book | None = None
    problem: InputError | None = None

    @property
    def settings(self) -> Choices:
        return self.data.model_dump(mode="json") | self.roles.model_dump(mode="json")


def may_hold_triangle(dataset: Dataset) -> bool:
    """From its columns' names alone, so that opening a policy file costs nothing more."""
    return dataset.is_grid or sum(says(name, TIMES) for name in dataset.names) >= 2


def understand(dataset: Dataset, choices: Choices) -> Understanding | None:
    """As a reserving method would read it. None for a table that does not seem to be a triangle."""
    data = Data(**dict(dataset.source))
    roles = guess_triangle_roles(dataset)
    if not (dataset.is_grid or choices or _is_long_triangle(dataset, roles)):
        return None
    try:
        data = data.but(**_part_of(choices, Data))
        roles = roles.but(**_part_of(choices, Roles))
        return Understanding(data, roles, book=build_book(dataset, data, roles))
    except InputError as problem:
        return Understanding(data, roles, problem=problem)


def _is_long_triangle(dataset: Dataset, roles: Roles) -> bool:
    if not (roles.origin and roles.age and roles.value):
        return False
    if says(roles.age, DEVELOPMENT):
        return True
    # A plain age or date may be a driver's, or a policy's.
    if measures(dataset).exposure:
        return False
    return not dataset.is_number(roles.age) or not OLDEST_FIRST_AGE < dataset.stored(roles.age).min() < 150


def _part_of(choices: Choices, section: type[Data] | type[Roles]) -> Choices:
    return {name: value for name, value in choices.items() if name in section.model_fields}


def with_choices(recipe: Recipe, choices: Choices) -> Recipe:
    """A reserving recipe with what the user said of its triangle."""
    if not is_reserving(recipe.model):
        return recipe
    data = recipe.data.but(**_part_of(choices, Data))
    return recipe.but(data=data, roles=recipe.roles.but(**_part_of(choices, Roles)))


def measure_name(basis: str | None) -> str:
    return MEASURE_NAMES.get(basis or "", "Not stated")


def latest_total(triangles: list[Triangle]) -> float:
    return float(sum(np.nansum(triangle.latest) for triangle in triangles))


def triangle_table(triangle: Triangle) -> Table:
    """The cumulative figures by origin and age in months, after each origin's latest."""
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        column("latest", "Latest", "money", triangle.latest, total=latest_total([triangle])),
        *(
            column(f"age_{months:g}", f"{months:g}", "money", triangle.cumulative[:, position])
            for position, months in enumerate(triangle.months)
        ),
    ]
    if triangle.premium is not None:
        columns.append(column("premium", "Premium", "money", triangle.premium, total=np.nansum(triangle.premium)))
    return Table(key="triangle", title=f"{triangle.segment} triangle".strip().capitalize(), columns=columns)
