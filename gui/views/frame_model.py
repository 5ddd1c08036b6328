"""The rows of a data set, as the cells of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt

from engine.core.arrays import Array
from engine.core.results import Cell
from engine.data.dataset import Dataset
from engine.reading.names import is_id
from gui.preferences import local
from gui.views.table_view import CellModel

ROWS_SAMPLED = 2000
MOST_DECIMALS = 6
# Numbers with more decimals than this were worked out. From this size up they are shown as money.
UNROUNDED_DECIMALS = 9
LEAST_AMOUNT = 10
# A column whose numbers all lie between these is taken for years.
YEARS = (1800, 2200)
DATE_LENGTH = len("2026-12-31")


@dataclass(frozen=True)
class ShownColumn:
    """A column in the form that is quickest to look a cell up in."""

    # Its values, or the codes of its levels.
    values: Array
    levels: pd.Index | None = None
    # Empty unless it holds numbers.
    number_format: str = ""


class FrameModel(CellModel):
    """Cells are looked up as they come into view, so a million rows cost no more than a hundred."""

    def __init__(self, dataset: Dataset) -> None:
        is_text = [not dataset.is_number(name) for name in dataset.names]
        super().__init__(dataset.name, dataset.names, is_text, len(dataset.frame))
        self.source = dataset
        self._dataset = dataset
        self._order: Array | None = None
        self._shown: dict[int, ShownColumn] = {}

    def value(self, row: int, column: int) -> Cell:
        """None for a blank."""
        shown = self._column(column)
        value = shown.values[self._frame_row(row)]
        if shown.levels is not None:
            return str(shown.levels[value]) if value >= 0 else None
        if pd.isna(value):
            return None
        return float(value) if shown.number_format else str(value)[:DATE_LENGTH]

    def text(self, row: int, column: int) -> str:
        """With the user's marks."""
        value = self.value(row, column)
        if isinstance(value, float):
            return local(format(value, self._column(column).number_format))
        return str(value or "")

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        """A row keeps the number that it has in the file."""
        if orientation == Qt.Orientation.Vertical and role == Qt.ItemDataRole.DisplayRole:
            return str(self._dataset.file_rows[self._frame_row(section)])
        return super().headerData(section, orientation, role)

    def reorder(self, order: Array | None) -> None:
        """Show the rows in this order, or with None in the file's."""
        self.beginResetModel()
        self._order = order
        self.endResetModel()

    def _frame_row(self, row: int) -> int:
        return row if self._order is None else int(self._order[row])

    def _column(self, position: int) -> ShownColumn:
        if position not in self._shown:
            values = self._dataset.frame.iloc[:, position]
            if isinstance(values.dtype, pd.CategoricalDtype):
                shown = ShownColumn(values.cat.codes.to_numpy(), levels=values.cat.categories)
            elif self.is_text[position]:
                shown = ShownColumn(values.to_numpy())
            else:
                shown = ShownColumn(values.to_numpy(), number_format=_number_format(values))
            self._shown[position] = shown
        return self._shown[position]


def _number_format(values: pd.Series) -> str:
    """As many decimals as the column uses. Ids and years get no thousands marks."""
    sample = values.iloc[:: len(values) // ROWS_SAMPLED + 1].dropna().to_numpy()
    decimals = 0
    while decimals < MOST_DECIMALS and (sample.round(decimals) != sample).any():
        decimals += 1
    if (sample.round(UNROUNDED_DECIMALS) != sample).any() and np.median(np.abs(sample)) >= LEAST_AMOUNT:
        decimals = 2
    earliest, latest = YEARS
    is_label = is_id(str(values.name)) or ((sample > earliest) & (sample < latest)).all()
    thousands = "" if is_label else ","
    if decimals or values.dtype.kind == "i":
        return f"{thousands}.{decimals}f"
    # A row outside the sample may have a fraction.
    return f"{thousands}.15g"
