"""What the tables of one factor share: the order of hundreds of levels, and where the bands of a number start."""

import numpy as np

from engine.core.results import Table, column
from engine.data.predictors import Predictor, band_starts

# A shorter factor, such as age read as categories, keeps its own order.
SORTED_FROM_LEVELS = 101
# Beyond these, the levels with least exposure are shown as one.
MOST_LEVELS = 1_000


def finished(table: Table, predictor: Predictor, shown: Predictor, sort_by: str) -> Table:
    """A table of the `shown` levels of a predictor. A double-click finds the rows behind a band by its start."""
    if predictor.values is None:
        return sorted_if_long(table, sort_by)
    starts = column("start", "From", "number", band_starts(predictor, shown)).hidden()
    return table.model_copy(update={"columns": [*table.columns, starts]})


def sorted_if_long(table: Table, key: str) -> Table:
    """Highest first by that column. It must have no inputs or formulas yet, as those go by row."""
    if table.rows < SORTED_FROM_LEVELS:
        return table
    order = np.argsort(-np.array(table[key].values, float), kind="stable").tolist()
    columns = [old.model_copy(update={"values": [old.values[row] for row in order]}) for old in table.columns]
    return table.model_copy(update={"columns": columns})
