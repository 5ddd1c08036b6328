"""The tariff's pages. In the workbook, prices are live formulas over the factor tables."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Cell, Chart, Column, Mark, Page, Table, Tool, column, ref
from engine.data.predictors import MISSING
from engine.pricing.glm.terms import Predictors
from engine.pricing.tariff.rating import RatingTable, TariffScorer

SAMPLE_POLICIES = 200
TOOLS = [
    Tool(
        key="override",
        label="Override…",
        about="Set the selected relativities.",
        least_rows=1,
        asks=("Relativity", "Reason"),
    ),
    Tool(
        key="smooth",
        label="Smooth…",
        about="Average the selected levels, or all, with their neighbours.",
        asks=("Reason",),
    ),
    Tool(
        key="round",
        label="Round…",
        about="Round the selected levels, or all.",
        asks=("Round to, such as 0.05", "Reason"),
    ),
    Tool(key="clear", label="Clear", about="Remove this table's adjustments."),
]


def _key(table: RatingTable) -> str:
    return f"factors:{table.name}"


def table_page(table: RatingTable, fitted: RatingTable, exposures: Array) -> Page:
    columns, cells = [], table.cells
    for at, axis in enumerate(table.axes):
        columns.append(column(f"level_{at}", axis.coding.predictor, "text", [cell[at] for cell in cells]))
        if axis.coding.edges is not None:
            bounds = dict(zip(axis.levels, axis.bounds(), strict=True))
            for side, (key, title) in enumerate((("from", "From"), ("below", "Below"))):
                columns.append(
                    column(f"{key}_{at}", title, "number", [bounds[cell[at]][side] for cell in cells]).hidden()
                )
    columns += [
        column("exposure", "Exposure", "money", exposures, exposures.sum()),
        column("fitted", "Fitted", "factor", fitted.relativities),
        column("relativity", "Tariff", "factor", table.relativities).as_input(),
    ]
    title, chart = f"Relativities by {table.name}", None
    if len(table.axes) == 1 and len(cells) <= 300:
        marks = [
            Mark(kind="bars", y="exposure", backdrop=True),
            Mark(kind="line", y="relativity"),
            Mark(kind="crosses", y="fitted"),
        ]
        chart = Chart(title=title, x="level_0", y_title="Relativity", marks=marks)
    return Page(
        tab="Factor tables",
        name=table.name,
        chart=chart,
        tables=[Table(key=_key(table), title=title, columns=columns)],
        tools=TOOLS,
    )


def _lookup(table: RatingTable, inputs: dict[str, str]) -> str:
    """MATCH would take * and < in a level for wildcards and a for A. An unknown level gives an error, never 0."""
    key, tests = _key(table), []
    for at, axis in enumerate(table.axes):
        value = inputs[axis.coding.predictor]
        test = f"EXACT({ref(key, f'level_{at}')},{value})"
        if axis.coding.edges is not None:
            low, high = ref(key, f"from_{at}"), ref(key, f"below_{at}")
            test = f'({test}+ISNUMBER({value})*(({low}="")+({low}<={value})>0)*(({high}="")+({high}>{value})>0))'
        tests.append(test)
    found = "*".join(tests)
    return f"SUMPRODUCT({found}*{ref(key, 'relativity')})/SUMPRODUCT({found}*1)"


def _value(predictors: Predictors, name: str, row: int) -> Cell:
    own = predictors[name]
    if own.values is None:
        return own.levels[int(own.codes[row])]
    return MISSING if np.isnan(own.values[own.codes[row]]) else float(own.values[own.codes[row]])


def quote_page(tariff: TariffScorer, predictors: Predictors, row: int, base: str) -> Page:
    names = list(predictors)
    # Each category's drop-down list. Its own table, which lists each level once, comes last and so wins.
    levels = {
        axis.coding.predictor: ref(_key(table), f"level_{at}")
        for table in sorted(tariff.tables, key=lambda table: -len(table.axes))
        for at, axis in enumerate(table.axes)
        if axis.coding.edges is None
    }
    entered = column(
        "value", "Enter here", "number", [*(_value(predictors, name, row) for name in names), 1]
    ).as_input()
    entries = Table(
        key="quote_inputs",
        title="Quote: in the workbook, change the shaded cells",
        columns=[
            column("item", "Rating factor", "text", [*names, "Exposure"]),
            entered.model_copy(update={"choices": [levels.get(name) for name in [*names, None]]}),  # type: ignore[arg-type]
        ],
    )
    inputs = {name: ref("quote_inputs", "value", at) for at, name in enumerate(names)}
    one = {name: own.take(np.array([row])) for name, own in predictors.items()}
    factors = [tariff.base_rate, *(table.relativities[table.positions(one)[0]] for table in tariff.tables), 1]
    formulas = [base, *(_lookup(table, inputs) for table in tariff.tables), ref("quote_inputs", "value", len(names))]
    price = f"PRODUCT({ref('quote', 'value', 0, len(factors) - 1)})"
    columns = [
        column("item", "Price", "text", ["Base rate", *(table.name for table in tariff.tables), "Exposure", "Premium"]),
        column("value", "Value", "factor", [*factors, np.prod(factors)]).live([*formulas, price]),
    ]
    return Page(tab="Quote", tables=[entries, Table(key="quote", title="How the premium is built", columns=columns)])


def sample_page(
    tariff: TariffScorer,
    predictors: Predictors,
    rows: Array,
    file_rows: Array,
    exposure: Array,
    prices: Array,
    base: str,
) -> Page:
    """`exposure` and `prices` are those of `rows`."""
    key, count = "sample_policies", len(rows)
    sampled = {name: own.take(rows) for name, own in predictors.items()}
    columns: list[Column] = [column("row", "Row of the file", "count", file_rows[rows])]
    for name, own in sampled.items():
        values = [_value(sampled, name, row) for row in range(count)]
        columns.append(column(f"input:{name}", name, "text" if own.values is None else "number", values))
    columns.append(column("exposure", "Exposure", "number", exposure))
    worked = tariff.base_rate * exposure
    for table in tariff.tables:
        formulas = [_lookup(table, {name: ref(key, f"input:{name}", row) for name in sampled}) for row in range(count)]
        relativities = table.relativities[table.positions(sampled)]
        columns.append(column(_key(table), f"{table.name} factor", "factor", relativities).live(formulas))
        worked = worked * relativities
    terms = ["exposure", *map(_key, tariff.tables)]
    pairs = [(ref(key, "formula_price", row), ref(key, "app_price", row)) for row in range(count)]
    columns += [
        column("formula_price", "Price by formula", "money", worked).live(
            ["*".join([base, *(ref(key, own, row) for own in terms)]) for row in range(count)]
        ),
        column("app_price", "Price in Lossworks", "money", prices),
        column("check", "Check", "text", np.where(np.isclose(worked, prices, rtol=1e-9, atol=0), "OK", "Differs")).live(
            [f'IF(ABS({ours}-{theirs})<=1E-9*{theirs},"OK","Differs")' for ours, theirs in pairs]
        ),
    ]
    return Page(
        tab="Sample policies",
        tables=[Table(key=key, title="Sample policies, priced by formula and by Lossworks", columns=columns)],
    )
