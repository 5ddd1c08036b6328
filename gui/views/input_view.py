"""How input cells are drawn: boxed, and if changed with a marked corner and the old value struck out."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QPainter, QPaintEvent

from gui import theme
from gui.views.input_cells import InputCell, InputModel
from gui.views.table_view import LEFT, WIDEST, BlockView

# In pixels: the side of a changed cell's corner, and the room around the old value and the new.
MARK = 7
PADDING = 34
# With up to this many columns, inputs are made wide enough to show the old value beside the new.
ROOMY_COLUMNS = 9
# With more, each gives up this many pixels of its margins, so that twelve years fit a small screen.
SQUEEZE = 6


class InputView(BlockView):
    """The look of a grid that is typed into."""

    cells: InputModel

    def copies_header(self, rows: Sequence[int], columns: Sequence[int]) -> bool:
        """Inputs are copied bare, so that they can be pasted back."""
        only_inputs = all(self.cells.columns[column].inputs for column in columns)
        return not only_inputs and super().copies_header(rows, columns)

    def width_for(self, column: int, rows: set[int]) -> int:
        cells = self.cells
        typed_rows = [row for row in cells.columns[column].inputs if (row, column) in cells.inputs]
        is_crowded = len(cells.columns) > ROOMY_COLUMNS
        if not typed_rows:
            width = super().width_for(column, rows)
            return width - SQUEEZE if is_crowded and not cells.is_text[column] else width
        width = super().width_for(column, rows | {typed_rows[0], typed_rows[-1]})
        if is_crowded:
            return width - SQUEEZE
        longest = max((cells.text(row, column) for row in typed_rows), key=len)
        both_values = 2 * self.fontMetrics().horizontalAdvance(longest.ljust(5, "0")) + PADDING
        return max(width, min(both_values, WIDEST // 2))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            for cell in self._inputs_in_view():
                box = self.visualRect(self.cells.index(*cell.spot))
                painter.setPen(theme.shade(theme.INPUT_EDGE))
                painter.drawRect(box.adjusted(-1, -1, 0, 0))
                if self.cells.latest(cell).field.changed:
                    self._mark_corner(painter, box)
                    self._write_old_value(painter, box, cell)

    def _inputs_in_view(self) -> Iterator[InputCell]:
        last_row = self.rowAt(self.viewport().height())
        last_column = self.columnAt(self.viewport().width())
        rows = range(self.rowAt(0), self.cells.rows if last_row < 0 else last_row + 1)
        columns = range(self.columnAt(0), len(self.cells.columns) if last_column < 0 else last_column + 1)
        for row in rows:
            for column in columns:
                if cell := self.cells.inputs.get((row, column)):
                    yield cell

    def _mark_corner(self, painter: QPainter, box: QRect) -> None:
        corner = box.topLeft()
        painter.save()
        painter.setPen(theme.shade(theme.CHANGED_MARK))
        painter.setBrush(theme.shade(theme.CHANGED_MARK))
        painter.drawPolygon([corner, corner + QPoint(MARK, 0), corner + QPoint(0, MARK)])
        painter.restore()

    def _write_old_value(self, painter: QPainter, box: QRect, cell: InputCell) -> None:
        """Where there is room. The line under the grid always gives it."""
        old = self.cells.old_text(cell)
        needed = self.fontMetrics().horizontalAdvance(old + self.cells.text(*cell.spot)) + PADDING - MARK
        if self.cells.is_text[cell.spot[1]] or needed > box.width():
            return
        is_selected = self.selectionModel().isSelected(self.cells.index(*cell.spot))
        struck = self.font()
        struck.setStrikeOut(True)
        struck.setPointSizeF(struck.pointSizeF() * 0.9)
        painter.setFont(struck)
        painter.setPen(theme.colour(theme.Role.HighlightedText if is_selected else theme.Role.PlaceholderText))
        painter.drawText(box.adjusted(MARK, 0, 0, 0), LEFT, old)
