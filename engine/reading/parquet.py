"""A Parquet file as a sheet of cells."""

from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import smallest
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.reading.sheet import LONG_NUMBER, MOST_COLUMNS, Cells, Sheet

BATCH_ROWS = 1 << 20


def read_parquet(path: Path, progress: Progress) -> Sheet:
    """A column at a time, so that the table is never held in Parquet's own wide types."""
    import pyarrow.parquet

    def read(name: str) -> Cells:
        # In nanoseconds, the timestamps of Spark and Hive would wrap after 2262.
        with pyarrow.parquet.ParquetFile(path, coerce_int96_timestamp_unit="ms") as file:
            return _cells(name, lambda: (batch[0] for batch in file.iter_batches(BATCH_ROWS, columns=[name])))

    try:
        schema = pyarrow.parquet.read_schema(path)
        rows = pyarrow.parquet.read_metadata(path).num_rows
        fields = [field for field in schema if not field.name.startswith("__index_level")]
        if len(fields) > MOST_COLUMNS:
            raise InputError(f"{path.name} has over {MOST_COLUMNS:,} columns. Remove those you do not need.")
        needed = rows * (48 + sum(17 if pa.types.is_floating(field.type) else 4 for field in fields))
        require_memory(needed, f"Opening {path.name}", rows, "Keep fewer rows or columns in the file")
        columns = progress.map(read, [field.name for field in fields], "Reading column")
        if any(len(cells.codes) != rows + 1 for cells in columns):
            raise InputError(f"{path.name} is damaged: its columns differ in length. Export it again.")
        return Sheet("", columns, is_typed=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read as a flat Parquet table ({error}). Export it again.") from None


def _cells(name: str, batches: Callable[[], Iterator[Any]]) -> Cells:
    first = next(batches(), pa.array([], pa.string()))
    kind = first.type
    numeric = pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_integer(kind)
    # Few whole numbers are smallest as texts, and very long ones are ids that a float would round.
    if numeric and not (pa.types.is_integer(kind) and len(pc.unique(first)) < len(first) / 10):
        numbers = np.concatenate([[np.nan], *(_as_floats(batch) for batch in batches())])
        is_long = np.fmax.reduce(numbers) >= LONG_NUMBER or np.fmin.reduce(numbers) <= -LONG_NUMBER
        if pa.types.is_floating(kind) or not is_long:
            numbers[np.isinf(numbers)] = np.nan
            return Cells(pa.array([name, ""]), np.insert(np.ones(len(numbers) - 1, np.uint8), 0, 0), numbers)
    return Cells.joined([Cells.of(pa.array([name])), *map(_as_text, batches())])


def _as_floats(values: Any) -> Any:
    if pa.types.is_decimal(values.type):
        # The direct cast can be off in the last digit, so that a whole number is no longer whole.
        values = values.cast(pa.string())
    return values.cast(pa.float64(), safe=False)


def _as_text(values: Any) -> Cells:
    if pa.types.is_timestamp(values.type):
        # In a time zone east of Greenwich, the last moment of 9999 falls in the year after.
        values = pc.min_element_wise(values.cast(pa.date32(), safe=False), pa.scalar(date.max), skip_nulls=False)
    elif pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    coded = pc.dictionary_encode(values, null_encoding="encode")
    words = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string()).fill_null(""))
    return Cells(words, smallest(coded.indices.to_numpy(), len(words)))
