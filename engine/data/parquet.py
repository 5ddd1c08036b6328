"""A Parquet file as a sheet of cells."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.sheet import Cells, Sheet
from engine.errors import InputError
from engine.progress import Progress

MOST_CELLS = 500_000_000


def read_parquet(content: bytes, name: str, progress: Progress) -> Sheet:
    import pyarrow.parquet

    try:
        stored = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        if stored.metadata.num_rows * stored.metadata.num_columns > MOST_CELLS:
            raise InputError(f"{name} has over {MOST_CELLS:,} cells. Split it, or keep only the columns you need.")
        table = stored.read()
        names = [own for own in table.column_names if not own.startswith("__index_level")]
        return Sheet("", progress.map(lambda own: _cells(own, table[own]), names), is_typed=True)
    except pa.ArrowException as error:
        raise InputError(f"{name} cannot be read as a flat Parquet table ({error}). Export it again.") from None


def _cells(name: str, values: Any) -> Cells:
    kind = values.type
    if pa.types.is_timestamp(kind):
        values = values.cast(pa.date32(), safe=False)
    # Longer whole numbers are ids, which a float would round.
    exact = pa.types.is_integer(kind) and (pc.max(pc.abs(values)).as_py() or 0) < 10**15
    if exact or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = np.append(np.nan, values.cast(pa.float64()).to_numpy())
        numbers[np.isinf(numbers)] = np.nan
        return Cells(pa.array([name, ""]), np.minimum(np.arange(len(numbers), dtype=np.int32), 1), numbers)
    return Cells.of(pa.chunked_array([pa.array([name]), *values.cast(pa.string()).fill_null("").chunks]))
