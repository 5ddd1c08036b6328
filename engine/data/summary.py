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
    return {"f": "number", "i": "number", "M": "date"}.get(values.dtype.kind, "text")


def _distinct(known: pd.Series) -> int:
    return len(known) if known.dtype.kind == "i" and is_rising(known.to_numpy()) else known.nunique()


def _line(name: str, values: pd.Series) -> list[Cell]:
    known = values.dropna() if values.hasnans else values
    line: list[Cell] = [name, type_of(values), len(values) - len(known), _distinct(known)]
    if not len(known):
        return [*line, None, None, None, None, None]
    if type_of(values) == "number":
        return [*line, known.min(), known.mean(), known.max(), None if is_id(name) else known.sum(), None]
    if type_of(values) == "date":
        return [*line, str(known.min())[:10], None, str(known.max())[:10], None, None]
    return [
        *line,
        None,
        None,
        None,
        None,
        known.cat.categories[int(tally(known.cat.codes.to_numpy(), None, len(known.cat.categories)).argmax())],
    ]


def summarise(dataset: Dataset) -> Table:
    lines = [_line(name, dataset.frame[name]) for name in dataset.names]
    columns = [column(*about, values) for about, values in zip(_COLUMNS, zip(*lines, strict=True), strict=True)]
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
    coded = pd.DataFrame(
        {at: own.cat.codes if own.dtype == "category" else own for at, (_, own) in enumerate(frame.items())}, copy=False
    )
    hashes = [pd.util.hash_pandas_object(coded.iloc[rows], index=False) for rows in chunks(len(frame))]
    return pd.concat(hashes).duplicated().to_numpy()


def quality(dataset: Dataset, exposure: str | None) -> Table:
    named, policy = measures(dataset), policy_column(dataset)
    again = _repeats(dataset.frame[[policy]]) if policy else None
    # Rows cannot repeat unless their ids do.
    checks = {
        "Rows that repeat an earlier one exactly": again
        if again is not None and not again.any()
        else _repeats(dataset.frame)
    }
    if again is not None:
        checks[f"Rows that repeat an earlier {policy}"] = again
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
