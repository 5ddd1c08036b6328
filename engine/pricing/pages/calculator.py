"""The tariff as a calculator. In the workbook, prices are live formulas over the factor tables."""

from collections.abc import Iterable

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Cell, Page, Table, column, ref
from engine.data.predictors import MISSING, Predictor
from engine.pricing.glm.terms import NEW_LEVEL, Predictors
from engine.pricing.pages.factor_tables import table_key
from engine.pricing.rated_book import RatedBook
from engine.pricing.tariff.rating import RatingTable, TariffScorer

SAMPLE_POLICIES = 200


def lookup(key: str, table: RatingTable, inputs: dict[str, str]) -> str:
    """The formula for a policy's relativity in the table of this `key`. `inputs` are the cells of its rating factors.

    MATCH would take * and < in a level for wildcards and a for A. An unknown level gives an error, never 0.
    """
    tests = []
    for side, axis in enumerate(table.axes):
        value = inputs[axis.name]
        test = f"EXACT({ref(key, f'level_{side}')},{value})"
        if axis.is_banded:
            lower = ref(key, f"from_{side}")
            upper = ref(key, f"below_{side}")
            in_band = f'(({lower}="")+({lower}<={value})>0)*(({upper}="")+({upper}>{value})>0)'
            test = f"({test}+ISNUMBER({value})*{in_band})"
        elif NEW_LEVEL in axis.levels:
            is_unlisted = f"(SUMPRODUCT({test}*1)=0)"
            test = f'({test}+EXACT({ref(key, f"level_{side}")},"{NEW_LEVEL}")*{is_unlisted})'
        tests.append(test)
    matches = "*".join(tests)
    return f"SUMPRODUCT({matches}*{ref(key, 'relativity')})/SUMPRODUCT({matches}*1)"


def value_of(predictor: Predictor, row: int) -> Cell:
    """A row's level or number, as a cell holds it."""
    code = int(predictor.codes[row])
    if predictor.values is None:
        return predictor.levels[code]
    if np.isnan(predictor.values[code]):
        return MISSING
    return float(predictor.values[code])


def quote_page(tariff: TariffScorer, predictors: Predictors, row: int, base_rate_cell: str) -> Page:
    """The price of one policy, whose rating factors can be changed in the workbook. It starts as the given row."""
    inputs = {name: ref("quote_inputs", "value", line) for line, name in enumerate(predictors)}
    policy = {name: predictor.take(np.array([row])) for name, predictor in predictors.items()}
    relativities = [table.relativities[table.positions(policy)[0]] for table in tariff.tables]
    factors = [tariff.base_rate, *relativities, 1]
    formulas = [
        base_rate_cell,
        *(lookup(table_key(table), table, inputs) for table in tariff.tables),
        ref("quote_inputs", "value", len(predictors)),
        f"PRODUCT({ref('quote', 'value', 0, len(factors) - 1)})",
    ]
    columns = [
        column("item", "Price", "text", ["Base rate", *(table.name for table in tariff.tables), "Exposure", "Premium"]),
        column("value", "Value", "factor", [*factors, np.prod(factors)]).live([*formulas]),
    ]
    build_up = Table(key="quote", title="How the premium is built", columns=columns)
    return Page(tab="Quote", tables=[_quote_inputs(tariff, predictors, row), build_up])


def level_lists(keyed_tables: Iterable[tuple[str, RatingTable]]) -> dict[str, str]:
    """Each category's drop-down list. Its one-way table, which lists each level once, comes last and so wins."""
    lists = {}
    for key, table in sorted(keyed_tables, key=lambda keyed: -len(keyed[1].axes)):
        for side, axis in enumerate(table.axes):
            if not axis.is_banded:
                lists[axis.name] = ref(key, f"level_{side}")
    return lists


def agreement(by_formula: Array, in_app: Array) -> Array:
    """Whether each pair of prices agrees, in a word."""
    return np.where(np.isclose(by_formula, in_app, rtol=1e-9, atol=0), "OK", "Differs")


def agreement_formula(by_formula: str, in_app: str) -> str:
    """The same of two cells."""
    return f'IF(ABS({by_formula}-{in_app})<=1E-9*{in_app},"OK","Differs")'


def _quote_inputs(tariff: TariffScorer, predictors: Predictors, row: int) -> Table:
    lists = level_lists((table_key(table), table) for table in tariff.tables)
    choices = [lists.get(name) for name in predictors]
    values = [value_of(predictor, row) for predictor in predictors.values()]
    entered = column("value", "Enter here", "as_entered", [*values, 1]).as_input()
    columns = [
        column("item", "Rating factor", "text", [*predictors, "Exposure"]),
        entered.model_copy(update={"choices": [*choices, None]}),
    ]
    return Table(key="quote_inputs", title="Quote: in the workbook, change the shaded cells", columns=columns)


def sample_page(tariff: TariffScorer, book: RatedBook, rows: Array, prices: Array, base_rate_cell: str) -> Page:
    """Some rows of the book priced by the workbook's formulas, and checked against their `prices` here."""
    key = "sample_policies"
    lines = range(len(rows))
    exposure = book.exposure[rows]
    policies = {name: predictor.take(rows) for name, predictor in book.predictors.items()}
    columns = [column("row", "Row of the file", "count", book.file_rows[rows])]
    for name, predictor in policies.items():
        values = [value_of(predictor, line) for line in lines]
        columns.append(column(f"input:{name}", name, "text" if predictor.values is None else "number", values))
    columns.append(column("exposure", "Exposure", "number", exposure))

    inputs = []
    for line in lines:
        inputs.append({name: ref(key, f"input:{name}", line) for name in policies})
    formula_prices = tariff.base_rate * exposure
    for table in tariff.tables:
        relativities = table.relativities[table.positions(policies)]
        factor = column(table_key(table), f"{table.name} factor", "factor", relativities)
        columns.append(factor.live([lookup(table_key(table), table, cells) for cells in inputs]))
        formula_prices = formula_prices * relativities

    multiplied = ["exposure", *map(table_key, tariff.tables)]
    products: list[str | None] = []
    checks: list[str | None] = []
    for line in lines:
        products.append("*".join([base_rate_cell, *(ref(key, term, line) for term in multiplied)]))
        checks.append(agreement_formula(ref(key, "formula_price", line), ref(key, "app_price", line)))
    columns += [
        column("formula_price", "Price by formula", "money", formula_prices).live(products),
        column("app_price", "Price in Lossworks", "money", prices),
        column("check", "Check", "text", agreement(formula_prices, prices)).live(checks),
    ]
    title = "Sample policies, priced by formula and by Lossworks"
    return Page(tab="Sample policies", tables=[Table(key=key, title=title, columns=columns)])
