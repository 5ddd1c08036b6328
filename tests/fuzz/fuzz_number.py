"""Numbers in any spelling read as their values, and damaged ones end without a traceback."""

import numpy as np
import pyarrow as pa

from engine.reading.columns import ColumnReader
from engine.reading.sheet import Cells
from tests.fuzz.mangling import mangled


def spelt(rng, value, mark, group):
    digits = f"{abs(value):,.2f}".translate({ord(","): group, ord("."): mark})
    if value < 0:
        return rng.choice(["-{}", "({})", "\u2212{}", "-€{}"]).format(digits)
    return rng.choice(["{}", "+{}", "${}", "{} €", "EUR {}", " {} "]).format(digits)


def feed(rng, folder):
    mark, group = rng.choice([(".", ","), (".", ""), (".", "'"), (",", "."), (",", " "), (",", "\u202f")])
    numbers = [round(rng.uniform(-1, 3) * 10 ** rng.randint(0, 11), 2) for _ in range(rng.randint(1, 30))]
    words = [spelt(rng, number, mark, group) for number in numbers]
    reader = ColumnReader("x", Cells.of(pa.array(words)), str)
    assert np.array_equal(reader.read(None, reader.spelling.mark(), None, keep_apart=False), numbers), words

    chance = rng.choice([0.05, 0.5])
    name = rng.choice(["x", "Paid", "PolicyId", "EndDate"])
    reader = ColumnReader(name, Cells.of(pa.array([mangled(rng, word, chance) for word in words])), str)
    values = reader.read(rng.choice([None, None, "number", "text", "date"]), rng.choice([None, ".", ","]), None, False)
    assert len(values) == len(words)
    assert values.dtype.kind != "f" or not np.isinf(values).any()
