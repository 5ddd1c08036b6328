"""The tables of an indication by key, and the cells of them that are typed into."""

from collections.abc import Iterable, Sequence

from engine.core.results import Cell, Column, Input, Kind, Meaning, Table, column, ref
from engine.pricing.review.indication.options import IndicationOptions, address_of

YEARS = "indication_years"
PREMIUM = "indication_premium"
RATE_CHANGES = "indication_rate_changes"
TRENDS = "indication_trends"
PERIODS = "indication_periods"
PERIL_TRENDS = "indication_peril_trends"
DATES = "indication_dates"
MIX = "indication_mix"
LOADS = "indication_loads"
EXPENSES = "indication_expenses"
CREDIBILITY = "indication_credibility"
COMPLEMENT = "indication_complement"
# Blank rows under a grid, enough to paste a long history into.
SPARE_ROWS = 40


def losses_key(position: int) -> str:
    """The table of one peril's losses."""
    return f"indication_losses_{position}"


def typed_option(options: IndicationOptions, name: str, automatic: Cell = None, kind: Kind | None = None) -> Input:
    """The cell of an option. `automatic` is its value when it is not typed, unless that is its default."""
    default = type(options).model_fields[name].default
    address = address_of(name)
    return Input(
        address=address,
        kind=kind,
        changed=getattr(options, name) != default,
        old=default if automatic is None else automatic,
        reason=options.reason_for(address),
    )


def option_column(
    options: IndicationOptions, name: str, meaning: Meaning, value: Cell, automatic: Cell = None, formula: str = ""
) -> Column:
    """For a table of one row. `formula` gives the value while it is not typed."""
    field = typed_option(options, name, automatic)
    title = type(options).model_fields[name].title or name
    return column(name, title, meaning, [value]).typed([field]).live([None if field.changed else formula or None])


def typed_by_key(options: IndicationOptions, name: str, keys: Sequence[str], automatic: Iterable[float]) -> list[Input]:
    """The cells of an option that has a figure for each year or category."""
    inputs = []
    for key, old in zip(keys, automatic, strict=True):
        address = address_of(name, key)
        changed = key in getattr(options, name)
        inputs.append(Input(address=address, changed=changed, old=float(old), reason=options.reason_for(address)))
    return inputs


def unless_typed(inputs: Sequence[Input], formulas: Iterable[str | None]) -> list[str | None]:
    """A typed cell holds its value in the workbook too."""
    return [None if field.changed else formula for field, formula in zip(inputs, formulas, strict=True)]


def grid_input(options: IndicationOptions, name: str, part: str, row: int, kind: Kind | None = None) -> Input:
    """A cell of an option that is a list of rows."""
    rows = getattr(options, name)
    address = address_of(name, part, row)
    is_filled = row < len(rows) and getattr(rows[row], part) is not None
    reason = options.reason_for(address)
    # Pasted data is no judgement, so it is marked as changed only if it has a reason.
    return Input(address=address, kind=kind, changed=is_filled and bool(reason), removable=is_filled, reason=reason)


def data_grid(options: IndicationOptions, name: str, title: str, parts: dict[str, tuple[str, Meaning]]) -> Table:
    """A grid to type or paste data into. `parts` gives the title and meaning of each field of a row."""
    rows = getattr(options, name)
    count = len(rows) + SPARE_ROWS
    columns = []
    for part, (heading, meaning) in parts.items():
        values = [getattr(row, part) for row in rows] + [None] * SPARE_ROWS
        inputs = [grid_input(options, name, part, row) for row in range(count)]
        columns.append(column(part, heading, meaning, values).typed(inputs))
    return Table(key=f"indication_{name}", title=title, columns=columns)


def summed(table: str, key: str, title: str, meaning: Meaning, values: Iterable[float], each: str = "") -> Column:
    """With its total. `each` is the formula of every row, in which {name} is that row's cell in column `name`."""
    figures = list(values)
    formulas = [in_row(table, each, row) if each else None for row in range(len(figures))]
    return column(key, title, meaning, figures, total=sum(figures)).live([*formulas, f"SUM({ref(table, key)})"])


class _Row(dict[str, str]):
    def __init__(self, table: str, row: int) -> None:
        self.table = table
        self.row = row

    def __missing__(self, name: str) -> str:
        table, _, key = name.rpartition("/")
        return ref(table or self.table, key, self.row)


def in_row(table: str, formula: str, row: int) -> str:
    """With {name} as a cell of this row, and {other/name} as one of the same row of another table."""
    return formula.format_map(_Row(table, row))


def in_rows(table: str, formula: str, rows: int) -> list[str]:
    """The same, for each row from the top."""
    return [in_row(table, formula, row) for row in range(rows)]
