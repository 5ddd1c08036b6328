"""A stored data set must be one that reading and preparing could have made."""

import pandas as pd

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.prepare.replay import step_of
from engine.project.soundness.faults import require


def check_dataset(dataset: Dataset) -> None:
    frame = dataset.frame
    require(frame.columns.is_unique and len(frame.columns), "its columns are missing or repeated")
    for name in frame.columns:
        require(_is_known_type(frame[name]), f"column '{name}' is of an unknown type")
    require(_is_integer_by_row(dataset.file_rows, len(frame)), "its row numbers do not match its rows")
    preparation = dataset.preparation
    if preparation is None:
        return
    parents = preparation.parents
    require(_is_integer_by_row(parents, len(frame)), "its links to the raw rows do not match its rows")
    require(((parents >= 0) & (parents < len(preparation.raw.frame))).all(), "it links to raw rows that do not exist")
    require(len(preparation.learned) == len(preparation.steps), "its steps do not match what they learned")
    for settings in (*preparation.steps, *preparation.learned):
        step_of(settings)


def _is_known_type(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.categories.inferred_type in ("string", "empty")
    return column.dtype.kind in "fiM"


def _is_integer_by_row(values: Array, rows: int) -> bool:
    return values.dtype.kind in "iu" and values.shape == (rows,)
