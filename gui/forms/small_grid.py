"""A few cells in a form that are typed into as in a spreadsheet."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QHeaderView, QWidget

from engine.core.errors import InputError
from engine.core.results import Column, Entry, Input, Table, column
from gui.forms.fields import Field
from gui.forms.figures import FigureRule
from gui.views.filling import pasted_block
from gui.views.typed_grid import TypedGrid
from gui.widgets import down, label, say

MOST_ROWS_SHOWN = 6


@dataclass
class Row:
    """Either part may be blank."""

    label: str = ""
    figure: float | None = None


class GrowingGrid(TypedGrid):
    """Asks for room before a paste, which would otherwise run off its end."""

    rows_needed = Signal(int)

    def paste(self) -> None:
        """From the current cell down."""
        row, _ = self.spot
        self.rows_needed.emit(row + len(pasted_block(QApplication.clipboard().text())))
        super().paste()


class SmallGrid(QWidget):
    """A column of figures that always ends in a blank row. A subclass may put labels before it."""

    edited = Signal()
    # Without this, it keeps the rows that it is given.
    grows = True

    def __init__(self, title: str, rule: FigureRule, rows: list[Row]) -> None:
        super().__init__()
        self._title = title
        self._rule = rule
        self.rows = rows if rows and not self.grows else [*rows, Row()]
        self.grid = GrowingGrid(self._table())
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.grid.setCurrentIndex(self.grid.cells.index(0, self.grid.cells.columnCount() - 1))
        self.grid.clearSelection()
        self.grid.entered.connect(self._take)
        self.grid.rows_needed.connect(self.show_rows)
        self.grid.updated.connect(self._show_problem)
        self.problem = label(look="problem", wrap=True)
        self.setLayout(down(self.grid, self.problem))
        self.setFocusProxy(self.grid)
        self.show_rows()

    def as_field(self) -> Field:
        """Its header is its title."""
        return Field(self, self._accepted_value, self.edited, is_wide=True)

    def value(self) -> Any:
        """As a recipe holds it."""
        raise NotImplementedError

    def label_columns(self) -> list[Column]:
        """What stands before the figures."""
        return []

    def show_rows(self, at_least: int = 0) -> None:
        """Draw the rows as they now are, with one blank at the end, or as many as make `at_least`."""
        if self.grows:
            while len(self.rows) > 1 and self.rows[-1] == Row():
                self.rows.pop()
            if self.rows[-1] != Row():
                self.rows.append(Row())
            self.rows += [Row() for _ in range(at_least - len(self.rows))]
        grid = self.grid
        grid.show_table(self._table())
        rows_height = min(len(self.rows), MOST_ROWS_SHOWN) * grid.verticalHeader().defaultSectionSize()
        grid.setFixedHeight(grid.horizontalHeader().sizeHint().height() + rows_height + 2 * grid.frameWidth())

    def _table(self) -> Table:
        limits = self._rule.limits
        inputs = [
            Input(
                address={"row": position, "part": "figure"},
                kind="share" if self._rule.is_share else "number",
                changed=row.figure is not None,
                above=limits.get("exclusiveMinimum"),
                at_least=limits.get("minimum"),
                at_most=limits.get("maximum"),
            )
            for position, row in enumerate(self.rows)
        ]
        figures = column("figure", self._title, "number", [row.figure for row in self.rows]).typed(inputs)
        return Table(key="figures", title=self._title, columns=[*self.label_columns(), figures])

    def _take(self, entries: tuple[Entry, ...]) -> None:
        for entry in entries:
            row = self.rows[entry.address["row"]]
            if entry.address["part"] == "label":
                row.label = str(entry.value or "")
            else:
                row.figure = None if entry.value is None else float(entry.value)
        self.show_rows()
        self.edited.emit()

    def _show_problem(self) -> None:
        problem = self.grid.problem()
        say(self.problem, problem[1] if problem else "")

    def _accepted_value(self) -> Any:
        if self.grid.cells.refused:
            raise InputError("An entry in red was refused. Type over it, or press Esc on it.")
        return self.value()


def commit_grids(form: QWidget) -> None:
    """Enter whatever is still being typed into the grids of a form that is about to be used."""
    for grid in form.findChildren(GrowingGrid):
        grid.commit()
