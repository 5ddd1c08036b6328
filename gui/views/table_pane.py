"""One table of a page under its title. A grid that is typed into also has its reason box and its messages."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.results import Table
from gui.views.input_cells import InputCell
from gui.views.table_view import BlockModel, BlockView
from gui.views.typed_grid import TypedGrid
from gui.widgets import across, down, label

HINT = "Type, paste or fill the blue cells. Delete brings back the automatic value."
SHORT_HINT = "Type in the blue cells."
REASON_HINT = "Reason, if you wish (Shift+F2)"
REASON_PADDING = 24
# On a crowded page a table shows at least the first of these, and gets no more room for rows beyond the second.
LEAST_ROWS = 3
MOST_COUNTED_ROWS = 20
TALLEST = 10_000
WIDEST_MESSAGE = 460
GAP = 3


class TablePane(QWidget):
    """A table that is only read."""

    def __init__(self, view: BlockView) -> None:
        super().__init__()
        self.view = view
        self.title = label(view.cells.name, "section")
        self.title.setMinimumWidth(1)
        self.box = down(self.title, view)
        self.box.setSpacing(GAP)
        self.setLayout(self.box)

    def show_table(self, table: Table) -> None:
        """A refit's figures."""
        self.title.setText(table.title)
        self.view.show_table(table)

    def full_height(self) -> int:
        """The pixels that it takes to show every row."""
        view = self.view
        around = self.box.sizeHint().height() - view.sizeHint().height()
        return around + self._frame_height() + view.verticalHeader().length()

    def _frame_height(self) -> int:
        view = self.view
        return view.horizontalHeader().sizeHint().height() + view.horizontalScrollBar().sizeHint().height() + GAP

    def fit_height(self) -> int:
        """Take no more room than the rows need. Returns how many of them count towards a share of the page."""
        view = self.view
        counted = min(view.cells.rows, MOST_COUNTED_ROWS)
        frame = self._frame_height()
        view.setMinimumHeight(frame + sum(map(view.rowHeight, range(min(counted, LEAST_ROWS)))))
        around = self.box.minimumSize().height() - view.minimumHeight()
        self.setMaximumHeight(min(around + frame + view.verticalHeader().length(), TALLEST))
        return counted + 1


class GridPane(TablePane):
    """A grid, and a line under it that gives the current cell's old value and takes its reason."""

    view: TypedGrid

    def __init__(self, grid: TypedGrid) -> None:
        super().__init__(grid)
        self.about = label(HINT, "quiet")
        self.about.setMinimumWidth(1)
        self.about.setToolTip(HINT)
        self.reason = QLineEdit()
        self.reason.setAccessibleName("Reason")
        self.reason.setPlaceholderText(REASON_HINT)
        self.reason.editingFinished.connect(self._give_reason)
        self.reason.returnPressed.connect(grid.setFocus)
        # Or the grid would jump as the box comes and goes.
        self.about.setFixedHeight(self.reason.sizeHint().height())
        self.box.addLayout(across(self.about, self.reason))
        # The cells that were selected when the reason was begun.
        self._explained: list[InputCell] = []
        self.reason.textEdited.connect(self._begin_reason)
        self.message = label(look="refusal", wrap=True)
        self.message.setParent(self)
        self.message.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        grid.updated.connect(self._follow_grid)
        grid.reason_asked.connect(self._ask_reason)
        self._follow_grid()

    @property
    def is_busy(self) -> bool:
        """Whether the user is at work in it."""
        return self.view.is_busy or bool(self._explained)

    def commit(self) -> None:
        """Enter whatever is being typed."""
        self.view.commit()
        self._give_reason()

    def _begin_reason(self) -> None:
        self._explained = self._explained or self.view.selected_inputs()

    def _ask_reason(self) -> None:
        if self.reason.isVisible():
            self.reason.setFocus()
            self.reason.selectAll()

    def _give_reason(self) -> None:
        cells = self._explained
        self._explained = []
        if cells and self.isVisible():
            self.view.give_reason(cells, self.reason.text().strip())

    def _follow_grid(self) -> None:
        self._show_problem()
        if self._explained:
            return
        cells = self.view.cells
        cell = self.view.current
        if cell is None or not cells.latest(cell).field.changed:
            has_room = self.fontMetrics().horizontalAdvance(HINT) <= self.width()
            self.about.setText(HINT if has_room else SHORT_HINT)
            self.reason.hide()
            return
        old = cells.old_text(cell)
        change = f"was {old}" if old else "typed in"
        named = f"{cells.cell_name(cell.spot)}: {change}"
        leaves_room = self.fontMetrics().horizontalAdvance(named + REASON_HINT) + REASON_PADDING <= self.width()
        self.about.setText(named if leaves_room else change)
        reason = cells.latest(cell).field.reason
        if self.reason.text() != reason:
            self.reason.setText(reason)
        self.reason.show()

    def _show_problem(self) -> None:
        """Just under its cell, or over it where there is no room."""
        problem = self.view.problem()
        self.message.setVisible(problem is not None)
        if problem is None:
            return
        spot, text = problem
        self.message.setText(text)
        width = min(self.fontMetrics().horizontalAdvance(text) + 30, WIDEST_MESSAGE, self.width())
        height = self.message.heightForWidth(width)
        cell = self.view.visualRect(self.view.cells.index(*spot))
        cell.translate(self.view.viewport().mapTo(self, QPoint()))
        top = cell.bottom() + GAP
        if top + height > self.height():
            top = cell.top() - GAP - height
        left = max(min(cell.left(), self.width() - width), 0)
        self.message.setGeometry(left, max(min(top, self.height() - height), 0), width, height)
        self.message.raise_()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_grid()


def pane_for(table: Table) -> TablePane:
    """A grid if the table has inputs."""
    if table.has_inputs:
        return GridPane(TypedGrid(table))
    return TablePane(BlockView(BlockModel(table)))
