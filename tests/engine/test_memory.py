"""What saves memory on a large book changes no figure and no data."""

import sys

import numpy as np
import pandas as pd
import pytest

import engine.core.memory
from engine.core.arrays import borrowed
from engine.core.memory import sparse_zeros
from engine.data.predictors import categories
from engine.reading.columns import categorical

needs_pandas_3 = pytest.mark.skipif(
    int(pd.__version__.split(".")[0]) < 3, reason="Older pandas has writeable columns, and text as Python strings"
)


def test_sparse_zeros_of_a_long_table_serve_as_a_column(monkeypatch):
    monkeypatch.setattr(engine.core.memory, "LONG_TABLE_ROWS", 10)
    ratios = sparse_zeros(5000)
    ratios[[3, 4999]] = [0.5, 2]
    column = pd.Series(ratios, copy=False)
    del ratios
    assert len(column) == 5000
    assert column[column != 0].to_dict() == {3: 0.5, 4999: 2}


@needs_pandas_3
def test_a_column_is_borrowed_unless_its_memory_is_read_only():
    column = pd.Series([1.0, 2.0]).to_numpy()
    locked = np.frombuffer(column.tobytes())
    assert np.shares_memory(borrowed(column), column)
    assert not column.flags.writeable
    assert borrowed(locked).flags.writeable
    assert borrowed(locked).tolist() == [1, 2]


@pytest.mark.parametrize(("size", "kind"), [(3, np.uint8), (200, np.uint8), (300, np.uint16), (40_000, np.uint16)])
def test_levels_have_the_same_codes_at_every_width(size, kind):
    codes = np.arange(size)[::-1]
    column = pd.Series(pd.Categorical.from_codes(codes, [f"L{code}" for code in range(size)]))
    found = categories("Level", column).codes
    assert found.dtype == kind
    assert np.array_equal(found, codes)


@needs_pandas_3
def test_a_column_of_ids_keeps_no_python_string_for_each():
    ids = np.array([f"P{number:06}" for number in range(50_000)], object)
    categorical(ids[:10])
    objects_before = sys.getallocatedblocks()
    column = pd.Series(categorical(ids))
    assert sys.getallocatedblocks() - objects_before < len(ids) / 10
    assert column.dtype == pd.CategoricalDtype(pd.Index(ids, dtype="str"))
    assert column.tolist() == ids.tolist()
