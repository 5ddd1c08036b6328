"""Dates in any spelling read as their days, and damaged ones end without a traceback."""

from datetime import date

import numpy as np
import pyarrow as pa

from engine.reading.columns import ColumnReader
from engine.reading.sheet import Cells
from tests.fuzz.mangling import mangled

FORMS = ["%Y-%m-%d", "%Y/%m/%d 08:15", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y:00:00:00", "%B %d, %Y", "%Y%m%d"]


def feed(rng, folder):
    form = rng.choice(FORMS)
    last = date(rng.choice([2030, 9999]), 12, 31).toordinal()
    days = [date.fromordinal(rng.randint(date(1900, 1, 1).toordinal(), last)) for _ in range(rng.randint(1, 30))]
    words = [day.strftime(form) for day in days]
    reader = ColumnReader("LossDate", Cells.of(pa.array(words)), str)
    values = reader.read(None, ".", reader.order, keep_apart=False)
    assert reader.asks == "date_order" or np.array_equal(values, np.array(days, "datetime64[s]")), words

    chance = rng.choice([0.05, 0.5])
    words = [mangled(rng, rng.choice([word, word, str(rng.randint(0, 99_999))]), chance) for word in words]
    stored = np.array([np.nan if rng.random() < 0.9 else rng.choice([-1, 45_000.5, 2e7, 1e300]) for _ in words])
    cells = Cells.of(pa.array(words), rng.choice([None, stored]))
    reader = ColumnReader(rng.choice(["x", "LossDate"]), cells, str)
    values = reader.read(rng.choice([None, "date"]), rng.choice([None, "."]), reader.order, keep_apart=False)
    assert len(values) == len(words)
    assert values.dtype.kind != "M" or not (values >= np.datetime64("10000-01-01")).any()
