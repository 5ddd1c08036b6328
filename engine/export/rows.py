"""A table as CSV."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from engine.core.files import replacing
from engine.export.plain_text import defused

# Beyond this a float no longer holds every whole number.
LARGEST_WHOLE_FLOAT = 2**53


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 in which no text is a formula."""
    names = [defused(name) for name in frame.columns]
    columns = [_plain(pa.array(frame[name], from_pandas=True)) for name in frame]
    levels = [column.dictionary.to_pylist() for column in columns if pa.types.is_dictionary(column.type)]
    with replacing(path) as stream:
        # Excel needs the mark to read accents. Plain ASCII goes without, as some rating engines trip on it.
        if not all("".join(texts).isascii() for texts in [names, *levels]):
            stream.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.table(columns, names=names), stream)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        levels = pa.array([defused(level) for level in column.dictionary.to_pylist()], pa.string())
        return pa.DictionaryArray.from_arrays(column.indices, levels)
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.date32())
    if pa.types.is_floating(column.type):
        # Long ids would otherwise be written with an exponent.
        values = column.drop_null().to_numpy()
        if abs(values).max(initial=0) < LARGEST_WHOLE_FLOAT and not (values % 1).any():
            return column.cast(pa.int64())
    return column
