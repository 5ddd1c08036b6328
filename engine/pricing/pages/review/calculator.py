"""The quote and the sample renewals. In the workbook, each price is a live formula over the tables and expenses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Column, Meaning, Page, Table, column, ref
from engine.data.predictors import categories
from engine.pricing.pages.calculator import agreement, agreement_formula, level_lists, lookup, value_of
from engine.pricing.pages.review.prices import FIXED_FORMULA, LOAD_FORMULA, cell_of
from engine.pricing.pages.review.rating_tables import base_rate_cell, part_table_key
from engine.pricing.review.lookups import Lookup
from engine.pricing.review.priced_book import PricedBook
from engine.pricing.tariff.commercial import ROUNDING_SLACK
from engine.pricing.tariff.rating import RatingTable
from engine.pricing.tariff.rating_tariff import TariffPart
from engine.pricing.validation.inputs import spelling

TAB = "Quote"
SAMPLE_RENEWALS = 100
# So many of the sample are taken from each kind of renewal that a rule treats apart.
OF_EACH_KIND = 5
# Gives the cell that holds a policy's line of this key.
Cells = Callable[[str], str]


@dataclass(frozen=True)
class Line:
    """One step of the price of some policies: a row of the quote, and a column of the sample."""

    key: str
    title: str
    meaning: Meaning
    values: Sequence[Any]
    # An input has none.
    formula: Callable[[Cells], str] | None = None
    # The range that an input is picked from.
    choices: str | None = None


def calculator_pages(book: PricedBook, lookups: Sequence[Lookup], seed: int) -> list[Page]:
    """A quote, the sample, and the tables of codes that they look in."""
    rows = _sample(book, lookups, seed)
    if not len(rows):
        return []
    lines = [*_inputs(book, lookups, rows), *_rates(book, rows), *_prices(book, rows)]
    return [
        Page(tab=TAB, name="One policy", tables=_quote(lines), abreast=True, table_leads=True),
        Page(tab=TAB, name="Sample renewals", tables=[_sample_table(book, lines, rows)]),
        *(codes.page for codes in lookups if codes.page),
    ]


def _sample(book: PricedBook, lookups: Sequence[Lookup], seed: int) -> Array:
    """At random, with some that are capped, at the minimum, new, or not for a year. A typical one comes first."""
    prices = book.prices
    usable = np.isfinite(prices.final)
    for codes in lookups:
        # The workbook has the table of codes, and not the rule that places any other.
        code = categories(codes.name, book.dataset.stored(codes.name))
        listed = set(map(spelling, codes.codes))
        usable &= np.array([spelling(level) in listed for level in code.levels])[code.codes]
    drawn = np.random.default_rng(seed).permutation(book.order[usable[book.order]])
    kinds = [
        prices.capped == prices.tariff_premium,
        prices.capped < prices.with_minimum,
        prices.capped > prices.with_minimum,
        prices.with_minimum > prices.tariff_premium,
        np.isnan(book.risks.current),
        book.risks.term != 1,
    ]
    chosen = np.concatenate([*(drawn[kind[drawn]][:OF_EACH_KIND] for kind in kinds), drawn[:SAMPLE_RENEWALS]])
    return np.array(list(dict.fromkeys(chosen.tolist()))[:SAMPLE_RENEWALS], int)


def _inputs(book: PricedBook, lookups: Sequence[Lookup], rows: Array) -> list[Line]:
    choices = level_lists(
        (part_table_key(part, table), table) for part in book.tariff.parts for table in part.scorer.tables
    )
    lines = {codes.name: _code_input(book, codes, rows) for codes in lookups}
    given_by = {name: codes for codes in lookups for name in codes.gives}
    for name in book.tariff.factors:
        predictor = book.predictors[name]
        values = [value_of(predictor, row) for row in rows]
        meaning: Meaning = "text" if predictor.values is None else "as_entered"
        if name in given_by:
            formula = partial(_looked_up_formula, given_by[name], name)
            lines[name] = Line(f"input:{name}", name, meaning, values, formula)
        else:
            lines[name] = Line(f"input:{name}", name, meaning, values, choices=choices.get(name))
    for position, part in enumerate(book.tariff.parts):
        if part.cover:
            covered = part.covered(book.predictors, len(book.order))[rows].astype(int)
            title = f"{part.name or part.cover} is covered (1 or 0)"
            lines[f"cover:{position}"] = Line(f"cover:{position}", title, "count", covered.tolist())
    if book.risks.row_passed.any():
        passed = book.risks.row_passed[rows].tolist()
        lines["passed:"] = Line("passed", "Premium of the covers not under review", "money", passed)
    return [
        *lines.values(),
        Line("term", "Term in years", "number", book.risks.term[rows].tolist()),
        Line("current", "Current premium (0 if new)", "money", np.nan_to_num(book.risks.current[rows]).tolist()),
    ]


def _code_input(book: PricedBook, codes: Lookup, rows: Array) -> Line:
    """The rows' codes, as the table spells them."""
    code = categories(codes.name, book.dataset.stored(codes.name).iloc[rows])
    as_listed = {spelling(level): level for level in codes.codes} | {level: level for level in codes.codes}
    levels = [code.levels[at] for at in code.codes]
    values = [as_listed.get(level) or as_listed[spelling(level)] for level in levels]
    return Line(f"input:{codes.name}", codes.name, "text", values, choices=ref(codes.key, "code"))


def _looked_up_formula(codes: Lookup, factor: str, cell: Cells) -> str:
    """SUMPRODUCT makes MATCH take a whole column. A code that is not listed gives an error."""
    position = f"SUMPRODUCT(MATCH(1,EXACT({ref(codes.key, 'code')},{cell(f'input:{codes.name}')})*1,0))"
    return f"INDEX({ref(codes.key, codes.gives[factor])},{position})"


def _rates(book: PricedBook, rows: Array) -> list[Line]:
    """Each part's relativities, and then its rate."""
    policies = {name: predictor.take(rows) for name, predictor in book.predictors.items()}
    lines = []
    for position, part in enumerate(book.tariff.parts):
        prefix = f"{part.name}: " if part.name else ""
        base_rates = [part.scorer.base_rate] * len(rows)
        lines.append(
            Line(f"base:{position}", f"{prefix}Base rate", "money", base_rates, _always(base_rate_cell(position)))
        )
        for table in part.scorer.tables:
            title = f"{prefix}{table.name} factor"
            formula = partial(_relativity_formula, part, table)
            lines.append(
                Line(part_table_key(part, table), title, "factor", table.looked_up(policies).tolist(), formula)
            )
        rates = part.rates(policies, len(rows)).tolist()
        formula = partial(_rate_formula, part, position)
        lines.append(Line(f"rate:{position}", f"{prefix}Claims a year", "money", rates, formula))
    return lines


def _always(formula: str) -> Callable[[Cells], str]:
    """For a line that is the same on every policy."""
    return lambda cell: formula


def _relativity_formula(part: TariffPart, table: RatingTable, cell: Cells) -> str:
    return lookup(part_table_key(part, table), table, {axis.name: cell(f"input:{axis.name}") for axis in table.axes})


def _rate_formula(part: TariffPart, position: int, cell: Cells) -> str:
    product = "*".join([cell(f"base:{position}"), *(cell(part_table_key(part, table)) for table in part.scorer.tables)])
    return f"IF({cell(f'cover:{position}')}>0,{product},0)" if part.cover else product


def _prices(book: PricedBook, rows: Array) -> list[Line]:
    """The same steps as `PriceRules.prices`. Every rule has its formula, so one that is off can be switched on."""

    def tariff_premium(cell: Cells) -> str:
        rate = "+".join(cell(f"rate:{position}") for position in range(len(book.tariff.parts)))
        premium = f"{cell('term')}*(({rate})*{cell('load')}+{cell('fixed')})"
        return f"{premium}+{cell('passed')}" if book.risks.row_passed.any() else premium

    def least(cell: Cells) -> str:
        return f"{cell_of('minimum_premium')}*{cell('term')}"

    def limit(option: str, sign: str, otherwise: str, cell: Cells) -> str:
        applies = f"AND(N({cell('current')})>0,ISNUMBER({cell_of(option)}))"
        return f"IF({applies},{cell('current')}*(1{sign}{cell_of(option)}),{otherwise})"

    def capped(cell: Cells) -> str:
        # MIN passes over a cell of text, which is how no upper limit is shown.
        return f"MIN(MAX({cell('tariff_premium')},{cell('least')},{cell('lower')}),{cell('upper')})"

    def rounded(cell: Cells) -> str:
        step = cell_of("round_to")
        nearest = f"INT({cell('capped')}/{step}+0.5+{ROUNDING_SLACK})"
        lowest = f"-INT({ROUNDING_SLACK}-MAX({cell('lower')},{cell('least')})/{step})"
        highest = f"IF(ISNUMBER({cell('upper')}),INT({cell('upper')}/{step}+{ROUNDING_SLACK}),1E+99)"
        in_steps = f"{step}*MIN(MAX({nearest},{lowest},1),{highest})"
        return f"IF(N({step})>0,MIN(MAX({in_steps},{cell('lower')}),{cell('upper')}),{cell('capped')})"

    risks = book.risks.take(rows)
    limits = book.rules.limits(risks.current)
    prices = book.rules.prices(risks)
    steps: list[tuple[str, str, Array, Callable[[Cells], str]]] = [
        ("tariff_premium", "Tariff premium", prices.tariff_premium, tariff_premium),
        ("least", "Minimum premium", book.rules.minimum * risks.term, least),
        ("lower", "Lowest that the cap allows", limits.lower, partial(limit, "max_decrease", "-", "0")),
        ("upper", "Highest that the cap allows", limits.upper, partial(limit, "max_increase", "+", '""')),
        ("capped", "After minimum and caps", prices.capped, capped),
        ("price", "Price by formula", prices.final, rounded),
    ]
    return [
        Line("load", "Level and expenses", "factor", [book.rules.load] * len(rows), _always(LOAD_FORMULA)),
        Line("fixed", "Fixed amount", "money", [book.charged.fixed] * len(rows), _always(FIXED_FORMULA)),
        *(Line(key, title, "money", values.tolist(), formula) for key, title, values, formula in steps),
    ]


def _quote(lines: list[Line]) -> list[Table]:
    """The first policy of the sample, with its lines as rows."""
    inputs = [line for line in lines if line.formula is None]
    workings = [line for line in lines if line.formula]
    places = {line.key: ref("quote_inputs", "value", row) for row, line in enumerate(inputs)}
    for row, line in enumerate(workings):
        places[line.key] = ref("quote", _quote_column(line), row)

    entered = column("value", "Value", "as_entered", [line.values[0] for line in inputs]).as_input()
    entered = entered.model_copy(update={"choices": [line.choices for line in inputs]})
    items = column("item", "Policy", "text", [line.title for line in inputs])
    columns = [column("item", "Step", "text", [*(line.title for line in workings[:-1]), "Price"])]
    kinds: list[tuple[str, str, Meaning]] = [
        ("level", "Looked up", "as_entered"),
        ("factor", "Factor", "factor"),
        ("amount", "Amount", "money"),
    ]
    for key, title, meaning in kinds:
        shown = [line if _quote_column(line) == key else None for line in workings]
        if any(shown):
            values = column(key, title, meaning, [line.values[0] if line else None for line in shown])
            columns.append(
                values.live(line.formula(places.__getitem__) if line and line.formula else None for line in shown)
            )
    return [
        Table(key="quote_inputs", title="A sample policy, to be changed in the workbook", columns=[items, entered]),
        Table(key="quote", title="How the price is built", columns=columns),
    ]


def _quote_column(line: Line) -> str:
    return {"text": "level", "as_entered": "level", "factor": "factor"}.get(line.meaning, "amount")


def _sample_table(book: PricedBook, lines: list[Line], rows: Array) -> Table:
    key = "sample_renewals"
    by_row: list[Cells] = [partial(ref, key, row=row) for row in range(len(rows))]

    def formulas(line: Line) -> Iterable[str]:
        return map(line.formula, by_row) if line.formula else ()

    columns: list[Column] = [
        column(line.key, line.title, line.meaning, line.values).live(formulas(line)) for line in lines
    ]
    *workings, by_formula = columns
    in_app = book.prices.final[rows]
    check = column("check", "Check", "text", agreement(np.array(by_formula.values, float), in_app))
    check = check.live(agreement_formula(cell("price"), cell("app_price")) for cell in by_row)
    leading = [book.names_of(rows), by_formula, column("app_price", "Price in Lossworks", "money", in_app), check]
    return Table(key=key, title="Sample renewals, priced by formula and by Lossworks", columns=[*leading, *workings])
