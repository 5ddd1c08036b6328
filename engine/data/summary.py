"""One line about each column, and the order of the rows when sorted by one."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array, chunks, is_rising, tally
from engine.core.errors import listing
from engine.core.results import Cell, Meaning, Table, column
from engine.data.dataset import Dataset
from engine.data.roles import measures, policy_column
from engine.reading.names import is_id

_COLUMNS: list[tuple[str, str, Meaning]] = [
    ("column", "Column", "text"),
    ("type", "Type", "text"),
    ("missing", "Missing", "count"),
    ("distinct", "Distinct", "count"),
    ("minimum", "Minimum", "number"),
    ("mean", "Mean", "number"),
    ("maximum", "Maximum", "number"),
    ("total", "Total", "number"),
    ("commonest", "Commonest", "text"),
]


def type_of(values: pd.Series) -> str:
    """Number, date or text."""
    return {"f": "number", "i": "number", "M": "date"}.get(values.dtype.kind, "text")


def _distinct(known: pd.Series) -> int:
    return len(known) if known.dtype.kind == "i" and is_rising(known.to_numpy()) else known.nunique()


def _line(name: str, values: pd.Series) -> dict[str, Cell]:
    """By the key of each column of the summary that applies."""
    known = values.dropna() if values.hasnans else values
    kind = type_of(values)
    line: dict[str, Cell] = {
        "column": name,
        "type": kind,
        "missing": len(values) - len(known),
        "distinct": _distinct(known),
    }
    if not len(known):
        return line
    if kind == "number":
        line.update(minimum=known.min(), mean=known.mean(), maximum=known.max())
        if not is_id(name):
            line["total"] = known.sum()
    elif kind == "date":
        line.update(minimum=str(known.min())[:10], maximum=str(known.max())[:10])
    else:
        levels = known.cat.categories
        rows_by_level = tally(known.cat.codes.to_numpy(), None, len(levels))
        line["commonest"] = levels[int(rows_by_level.argmax())]
    return line


def summarise(dataset: Dataset) -> Table:
    """A line about each column."""
    lines = [_line(name, dataset.frame[name]) for name in dataset.names]
    columns = [column(key, title, meaning, [line.get(key) for line in lines]) for key, title, meaning in _COLUMNS]
    return Table(key="columns", title="Columns", columns=columns)


def sorted_rows(dataset: Dataset, name: str, descending: bool) -> Array:
    """Missing values come last either way."""
    values = dataset.frame[name]
    keys = values.cat.codes.to_numpy(float) if dataset.is_text(name) else values.to_numpy().astype(float)
    keys = np.where(values.isna(), np.nan, -keys if descending else keys)
    return np.argsort(keys, kind="stable")


def _repeats(frame: pd.DataFrame) -> Array:
    """By hashes, as comparing the rows themselves takes eight bytes for every cell."""
    first = frame.iloc[:, 0].to_numpy() if frame.dtypes.iloc[0].kind in "fi" else None
    if first is not None and is_rising(first):
        return np.zeros(len(frame), bool)
    columns = [values.cat.codes if values.dtype == "category" else values for _, values in frame.items()]
    coded = pd.DataFrame(dict(enumerate(columns)), copy=False)
    hashes = [pd.util.hash_pandas_object(coded.iloc[rows], index=False) for rows in chunks(len(frame))]
    return pd.concat(hashes).duplicated().to_numpy()


def quality(dataset: Dataset, exposure: str | None) -> Table:
    """How many rows fail each of the usual checks on a policy file, and the first of them."""
    named = measures(dataset)
    policy = policy_column(dataset)
    repeated_ids = _repeats(dataset.frame[[policy]]) if policy else None
    if repeated_ids is None or repeated_ids.any():
        repeated_rows = _repeats(dataset.frame)
    else:
        # Rows cannot repeat unless their ids do.
        repeated_rows = repeated_ids
    checks = {"Rows that repeat an earlier one exactly": repeated_rows}
    if repeated_ids is not None:
        checks[f"Rows that repeat an earlier {policy}"] = repeated_ids
    if exposure:
        checks[f"{exposure} is zero or less"] = dataset.numbers(exposure) <= 0
        checks[f"{exposure} is over 1"] = dataset.numbers(exposure) > 1
    checks |= {
        f"{name} is negative": dataset.numbers(name) < 0 for name in (named.count, named.amount, named.premium) if name
    }
    if named.count and named.amount:
        claimed, paid = (np.nan_to_num(dataset.numbers(name)) != 0 for name in (named.count, named.amount))
        checks |= {"Claims without an amount": claimed & ~paid, "An amount without claims": paid & ~claimed}
    checks["Rows with a missing value"] = dataset.frame.isna().any(axis=1).to_numpy()
    columns = [
        column("check", "Check", "text", checks),
        column("rows", "Rows", "count", [rows.sum() for rows in checks.values()]),
        column(
            "first", "In the file", "text", [listing(dataset.file_rows[rows][:5]) or None for rows in checks.values()]
        ),
    ]
    return Table(key="quality", title="Data quality", columns=columns)
