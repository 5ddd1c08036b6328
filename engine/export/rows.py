"""A table as CSV."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from engine.files import replacing


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    columns = [pa.array(frame[name], from_pandas=True) for name in frame]
    plain = [_plain(column) for column in columns]
    with replacing(path) as stream:
        pyarrow.csv.write_csv(pa.table(plain, names=list(frame.columns)), stream)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.date32())
    if pa.types.is_floating(column.type):
        # Long ids would otherwise be written with an exponent.
        values = column.drop_null().to_numpy()
        if not (values % 1).any() and abs(values).max(initial=0) < 2**53:
            return column.cast(pa.int64())
    return column
