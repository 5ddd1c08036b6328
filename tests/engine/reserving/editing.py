"""Edits as the window makes them, without the window."""

from engine.core.model import TYPED, Edit, revised
from engine.core.progress import Progress
from engine.core.results import Entry
from engine.opening import read_data
from engine.registry import model_of
from engine.run import run


def refit(result, recipe):
    return run(recipe, read_data(recipe, Progress()), Progress(), previous=result)


def edited(result, tool, page, **parts):
    edit = Edit(tool, page, read_data(result.recipe, Progress()), **parts)
    return refit(result, revised(model_of(result.recipe), result.recipe, edit))


def use(result, tab, tool, cells=()):
    return edited(result, tool, result.findings.tabs()[tab][0], cells=cells)


def row_number(table, row):
    """Of a row that is given by its name or its number."""
    return table.columns[0].values.index(row) if isinstance(row, str) else row


def typed(result, table_key, row, entries, reason=""):
    """Type into one row of a grid, by the keys of its columns."""
    page = next(page for page in result.findings.pages if table_key in [table.key for table in page.tables])
    table = result.findings.table(table_key)
    row = row_number(table, row)
    made = tuple(Entry(table[key].inputs[row].address, value, reason) for key, value in entries.items())
    return edited(result, TYPED, page, entries=made)


def sheet_row(result, name, table_key="link_ratios"):
    table = result.findings.table(table_key)
    return [column.values[row_number(table, name)] for column in table.shown_columns[1:]]
