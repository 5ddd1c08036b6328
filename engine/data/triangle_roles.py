"""Guessing which columns of a long table make a triangle."""

from engine.data.dataset import Dataset
from engine.data.names import says
from engine.recipe import Roles


def guess_triangle_roles(dataset: Dataset) -> Roles:
    if dataset.is_grid:
        return Roles()

    def first(pattern: str, *besides: str | None) -> str | None:
        return next((name for name in dataset.names if name not in besides and says(name, pattern)), None)

    origin = first(r"origin|accident|underwriting|^(ay|uy|uwy)$|loss (year|date)|occurr")
    age = first(r"\blag", origin) or first(
        r"^age$|\bdev|^dy$|valuation|calendar|delay|maturity|(pay(ment)?|paid|trans\w*) date", origin
    )
    value = first(r"paid", origin, age) or first(r"incurred|reported|amount|value|loss|claims", origin, age)
    roles = Roles(origin=origin, age=age, value=value, premium=first(r"prem"))
    closed = first("closed", value)
    count = first(r"count|number", value, closed)
    if value and says(value, "paid"):
        roles = roles.but(
            reported=first(r"reported", value, count) or first(r"incurred", value), count=count, closed=closed
        )
    if origin and age and dataset.frame.duplicated([origin, age]).any():
        pattern = r"line|lob|segment|company|class|product|region|portfolio|peril|cover"
        return roles.but(segment=tuple(name for name in dataset.names if says(name, pattern)))
    return roles
