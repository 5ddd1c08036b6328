"""A stored formula goes into a workbook, so it may only do arithmetic on the cells of its own result."""

import re

from engine.core.results import PART, REFERENCE, Table
from engine.project.soundness.faults import Unsound, require

# None of these reaches outside the workbook.
FUNCTIONS = frozenset(
    {
        *("ABS", "EXP", "INT", "LN", "MAX", "MIN", "NORMSINV", "POWER", "ROUND", "SQRT"),
        *("AVERAGE", "COUNT", "GEOMEAN", "MEDIAN", "PRODUCT", "SUM", "SUMIF", "SUMPRODUCT", "SUMSQ"),
        *("AND", "EXACT", "IF", "IFERROR", "INDEX", "ISNUMBER", "MATCH", "N", "NA", "NOT", "OR"),
    }
)
_REFERENCE = re.compile(f"{REFERENCE}([^{REFERENCE}]*){REFERENCE}")
_TOKEN = re.compile(rf'"[^"{REFERENCE}]*"|(?P<function>[A-Z]+)\(|\d+(\.\d+)?([eE][+-]?\d+)?|[-+*/^&<>=(), {REFERENCE}]')


def check_formula(formula: str, tables: dict[str, Table]) -> None:
    """Check its references against the result's tables, and the rest against a list of what is allowed."""
    references = _REFERENCE.findall(formula)
    for reference in references:
        _check_reference(reference, tables)
    # No token but a reference may hold its mark: inside quotes, a sheet's name could close them.
    arithmetic = _REFERENCE.sub(REFERENCE, formula)
    for token in _TOKEN.finditer(arithmetic):
        function = token["function"]
        require(function is None or function in FUNCTIONS, f"a formula calls {function}")
    require(not _TOKEN.sub("", arithmetic), "a formula holds more than arithmetic")
    require(arithmetic.count(REFERENCE) == len(references), "a formula holds half a reference")


def _check_reference(reference: str, tables: dict[str, Table]) -> None:
    table_key, column_key, *rows = reference.split(PART)
    table = tables.get(table_key)
    if table is None or not table.has(column_key):
        raise Unsound("a formula refers to a table or column that does not exist")
    # The row after the last holds the total.
    within = [row == "None" or (row.isdecimal() and int(row) <= table.rows) for row in rows]
    require(len(rows) == 2 and all(within), "a formula refers to a row that does not exist")
