"""The cells of a table with inputs, and what has been typed into them but is not yet in the result."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtGui import QFont

from engine.core.errors import InputError
from engine.core.results import Address, Cell, Entry, Input, Kind, Table
from engine.reading.entries import Scale, as_entry, check_limits, read_entry
from gui import theme
from gui.preferences import figure
from gui.views.clipboard import Share
from gui.views.notation import notation
from gui.views.table_view import BACKGROUND, FONT, BlockModel, Role

FOREGROUND = Role.ForegroundRole.value
# A row and a column.
Spot = tuple[int, int]


def key_of(address: Address) -> str:
    """An address as something that can be looked up."""
    return json.dumps(address, sort_keys=True)


@dataclass(frozen=True)
class InputCell:
    """An input as the result has it."""

    spot: Spot
    key: str
    field: Input
    kind: Kind
    value: Cell


@dataclass(frozen=True)
class Refusal:
    """An entry that is not in use, kept as it was typed, and why."""

    text: str
    message: str


class InputModel(BlockModel):
    """Entries are held by address, so they stay with their cells however a refit moves those."""

    def __init__(self, table: Table) -> None:
        # Sent to the model, whose refit is still to come.
        self.pending: dict[str, Entry] = {}
        self.refused: dict[str, Refusal] = {}
        super().__init__(table)

    def _take(self, table: Table) -> None:
        super()._take(table)
        self.inputs: dict[Spot, InputCell] = {}
        for position, column in enumerate(self.columns):
            for row, value in enumerate(column.values):
                if field := column.inputs.get(row):
                    spot = (row, position)
                    self.inputs[spot] = InputCell(spot, key_of(field.address), field, column.kind_of(row), value)
        self.by_key = {cell.key: cell for cell in self.inputs.values()}
        self.pending = {}
        self.refused = {key: refusal for key, refusal in self.refused.items() if key in self.by_key}

    def latest(self, cell: InputCell) -> InputCell:
        """The cell as it will be once the refit is done."""
        entry = self.pending.get(cell.key)
        if entry is None:
            return cell
        automatic = cell.field.old if cell.field.changed else cell.value
        changed = entry.value is not None
        field = cell.field.model_copy(update={"changed": changed, "old": automatic, "reason": entry.reason})
        return replace(cell, field=field, value=entry.value if changed else automatic)

    def entry_text(self, cell: InputCell) -> str:
        """What the cell holds, in full, to be typed over."""
        if refusal := self.refused.get(cell.key):
            return refusal.text
        return as_entry(self.latest(cell).value, cell.kind, notation())

    def read(self, cell: InputCell, text: str, scale: Scale | None = None) -> Entry:
        """What a text means in a cell. A new value keeps the cell's reason."""
        value = read_entry(text, cell.kind, notation(), scale)
        check_limits(value, cell.field, cell.kind, notation())
        reason = "" if value is None else self.latest(cell).field.reason
        return Entry(cell.field.address, value, reason)

    def changes(self, cell: InputCell, entry: Entry) -> bool:
        """Whether an entry would make any difference."""
        now = self.latest(cell)
        if entry.value is None:
            return now.field.changed or now.field.removable
        return not now.field.changed or (entry.value, entry.reason) != (now.value, now.field.reason)

    def refuse(self, cell: InputCell, text: str, error: InputError) -> None:
        """Keep a bad entry in its cell."""
        self.refused[cell.key] = Refusal(text, str(error))
        self.redraw()

    def take_back(self, entries: Iterable[Entry], message: str) -> bool:
        """Mark entries that the model would not take. False if none of them is in this table."""
        found = False
        for entry in entries:
            cell = self.by_key.get(key_of(entry.address))
            if cell is None:
                continue
            found = True
            # What has been typed over it since is still on its way.
            if self.pending.get(cell.key, entry) == entry:
                self.pending.pop(cell.key, None)
                value = cell.value if entry.value is None else entry.value
                self.refused[cell.key] = Refusal(as_entry(value, cell.kind, notation()), message)
        self.redraw()
        return found

    def cell_name(self, spot: Spot) -> str:
        """Such as "2024, Loss ratio"."""
        row, column = spot
        if column == 0 or (row, 0) in self.inputs:
            return f"Row {row + 1}, {self.titles[column]}"
        return f"{self.text(row, 0)}, {self.titles[column]}".replace("\n", " ")

    def old_text(self, cell: InputCell) -> str:
        """The automatic value that a changed cell replaced."""
        return self._figure(cell, self.latest(cell).field.old)

    def _figure(self, cell: InputCell, value: Cell) -> str:
        """A share in a column of other figures, or a fraction among whole numbers, is written in full."""
        style = self.formats[cell.spot[1]]
        if isinstance(value, float | int):
            hides_fraction = style.decimals == 0 and value != int(value) and abs(value) < 1000
            if hides_fraction or (cell.kind == "share" and not style.percent):
                return as_entry(float(f"{value:.5g}"), cell.kind, notation())
        return figure(style, value)

    def value(self, row: int, column: int) -> Cell:
        cell = self.inputs.get((row, column))
        return self.latest(cell).value if cell else super().value(row, column)

    def copied(self, row: int, column: int) -> Cell:
        cell = self.inputs.get((row, column))
        value = self.value(row, column)
        if cell and cell.kind == "share" and isinstance(value, float | int):
            return Share(value)
        return value

    def text(self, row: int, column: int) -> str:
        cell = self.inputs.get((row, column))
        if cell is None:
            return super().text(row, column)
        if refusal := self.refused.get(cell.key):
            return refusal.text
        return self._figure(cell, self.latest(cell).value)

    def decoration(self, row: int, column: int, role: int) -> Any:
        cell = self.inputs.get((row, column))
        if cell is None:
            return super().decoration(row, column, role)
        is_refused = cell.key in self.refused
        if role == BACKGROUND:
            return theme.shade(theme.REFUSED_FILL if is_refused else theme.INPUT_FILL)
        if role == FOREGROUND:
            return theme.shade(theme.REFUSED_INK if is_refused else theme.INPUT_INK)
        if role == FONT:
            return self._input_font(cell)
        return None

    def _input_font(self, cell: InputCell) -> QFont:
        is_struck = cell.spot in self._struck
        return theme.font(bold=self.latest(cell).field.changed, italic=cell.key in self.pending, struck=is_struck)
