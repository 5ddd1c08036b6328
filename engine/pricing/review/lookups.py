"""The codes from which a quote reads its rating factors: a postcode's zone or place, and a vehicle's group."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Cell, Meaning, Page, Table, column
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor, categories
from engine.prepare.replay import step_of
from engine.prepare.zones import Zones
from engine.pricing.pages.calculator import value_of
from engine.pricing.review.priced_book import PricedBook
from engine.pricing.review.rerating import read_inputs, tariff_inputs
from engine.reading.names import says

TAB = "Look-ups"
NUMERIC_CODES = r"post ?code|postal|\bzip|\bplz\b|\bcode\b"
# A column with fewer codes is no list to look in, and one with more is too long for a drop-down.
FEWEST_CODES = 21
MOST_CODES = 10_000
# With fewer renewals to a code, it may seem to settle a factor by chance.
LEAST_ROWS_PER_CODE = 3


@dataclass(frozen=True)
class Lookup:
    """A table whose column `code` lists the values of the data's column `name`."""

    name: str
    key: str
    codes: list[str]
    # By the rating factor that it gives, the key of that column.
    gives: dict[str, str]
    # None if a step already shows the table.
    page: Page | None = None


def lookups_of(policies: Dataset, book: PricedBook) -> list[Lookup]:
    """The tables of the steps of zones, and then any other column of codes that settles some factors."""
    lookups = []
    for step in map(step_of, policies.preparation.learned if policies.preparation else ()):
        if isinstance(step, Zones) and step.name in book.tariff.factors and book.dataset.has(step.column or ""):
            lookups.append(Lookup(str(step.column), f"zones:{step.name}", list(step.table), {step.name: "zone"}))
    for code in _codes(book.dataset):
        taken = {name for lookup in lookups for name in (lookup.name, *lookup.gives)}
        if any(code.name in lookup.gives for lookup in lookups):
            continue
        open_factors = [name for name in book.tariff.factors if name not in taken and name != code.name]
        if settled := [name for name in open_factors if _settles(code, book.predictors[name])]:
            lookups.append(_lookup(code, settled, policies, book))
    return lookups


def _codes(renewals: Dataset) -> list[Predictor]:
    """The finest first."""
    names = [name for name in renewals.names if renewals.is_text(name) or says(name, NUMERIC_CODES)]
    codes = [categories(name, renewals.stored(name)) for name in names]
    most = min(MOST_CODES, len(renewals.frame) / LEAST_ROWS_PER_CODE)
    return sorted((code for code in codes if FEWEST_CODES <= code.size <= most), key=lambda code: -code.size)


def _row_of_each(code: Predictor) -> Array:
    """A row that has each code, or -1. A blank is no code."""
    rows = np.full(code.size, -1)
    rows[code.codes] = np.arange(len(code.codes))
    rows[np.array(code.levels) == MISSING] = -1
    return rows


def _settles(code: Predictor, factor: Predictor) -> bool:
    """Whether all the rows of each code have the same value of the factor."""
    rows = _row_of_each(code)[code.codes]
    return bool(((factor.codes[rows] == factor.codes) | (rows < 0)).all())


def _lookup(code: Predictor, factors: list[str], policies: Dataset, book: PricedBook) -> Lookup:
    """The renewals' codes, with any more that the experience has."""
    values: dict[str, list[Cell]] = {}
    if all(map(policies.has, [code.name, *factors])):
        past = categories(code.name, policies.stored(code.name))
        rows = _row_of_each(past)
        one_of_each = replace(policies, frame=policies.frame.take(rows[rows >= 0]), preparation=None)
        read = read_inputs([known for known in tariff_inputs(book.tariff) if known.name in factors], one_of_each)
        for row, level in enumerate(np.array(past.levels)[rows >= 0].tolist()):
            values[level] = [value_of(read[name], row) for name in factors]
    for level, row in zip(code.levels, _row_of_each(code).tolist(), strict=True):
        if row >= 0:
            values[level] = [value_of(book.predictors[name], row) for name in factors]

    codes = sorted(values)
    columns = [column("code", code.name, "text", codes)]
    for position, name in enumerate(factors):
        meaning: Meaning = "text" if book.predictors[name].values is None else "as_entered"
        columns.append(column(f"factor:{name}", name, meaning, [values[level][position] for level in codes]))
    table = Table(key=f"lookup:{code.name}", title=f"What each {code.name} has in the data", columns=columns)
    page = Page(tab=TAB, name=code.name, tables=[table])
    return Lookup(code.name, table.key, codes, {name: f"factor:{name}" for name in factors}, page)
