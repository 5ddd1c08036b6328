"""A table whose input cells take typing, pasting, filling and Delete, as a spreadsheet's do."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication

from engine.core.errors import InputError, counted
from engine.core.results import Entry, Table
from engine.reading.entries import as_entry, scale_of
from gui.views.cell_editor import ENTER, TABS, CellEditor, Key
from gui.views.filling import fill_sources, laid_over, pasted_block
from gui.views.input_cells import InputCell, InputModel, Spot
from gui.views.input_view import InputView
from gui.views.notation import notation
from gui.views.table_view import Index

Modifier = Qt.KeyboardModifier


class TypedGrid(InputView):
    """Whoever holds it answers each `entered` with `show_table` or `refuse`. Until then it shows what was typed."""

    # The entries of one edit.
    entered = Signal(object)
    # The current cell, a message or what a cell holds has changed.
    updated = Signal()
    reason_asked = Signal()

    def __init__(self, table: Table) -> None:
        # The cell that the editor lies over, and a remark on the last key or paste with the cell that it is about.
        self._editing: InputCell | None = None
        self._remark: tuple[Spot, str] | None = None
        super().__init__(InputModel(table))
        # For a sheet whose inputs lie along rows.
        self.enter_goes_right = False
        self.editor = CellEditor(self.viewport())
        self.editor.finished.connect(self._finish_typing)
        self.editor.abandoned.connect(self._close_editor)
        self.doubleClicked.connect(self.amend)
        self._commands = [
            self.offer("Paste", self.paste, QKeySequence(QKeySequence.StandardKey.Paste)),
            self.offer("Fill down", self.fill_down, QKeySequence("Ctrl+D")),
            self.offer("Fill right", self.fill_right, QKeySequence("Ctrl+R")),
            self.offer("Back to automatic", self.restore, QKeySequence("Del")),
            self.offer("Give a reason", self.reason_asked, QKeySequence("Shift+F2")),
        ]
        if self.cells.inputs:
            first = self.cells.index(*min(self.cells.inputs))
            self.selectionModel().setCurrentIndex(first, self.selectionModel().SelectionFlag.NoUpdate)

    @property
    def spot(self) -> Spot:
        """Of the current cell."""
        return self.currentIndex().row(), self.currentIndex().column()

    @property
    def current(self) -> InputCell | None:
        """The current cell, if it is an input."""
        return self.cells.inputs.get(self.spot)

    @property
    def is_busy(self) -> bool:
        """Whether an entry is being typed, or waits for its refit."""
        return self._editing is not None or bool(self.cells.pending)

    def problem(self) -> tuple[Spot, str] | None:
        """What to say, and beside which cell: the current one's refusal comes before any other's."""
        if self._remark:
            return self._remark
        refused = self.cells.refused
        if not refused:
            return None
        key = self.current.key if self.current and self.current.key in refused else next(iter(refused))
        return self.cells.by_key[key].spot, refused[key].message

    def show_table(self, table: Table) -> None:
        """A refit's figures. What is being typed stays, with its cell, wherever that now is."""
        current = self.current
        super().show_table(table)
        moved = current and self.cells.by_key.get(current.key)
        if moved and moved.spot != self.spot:
            self._go_to(moved.spot)
        if self._editing:
            self._editing = self.cells.by_key.get(self._editing.key, self._editing)
            self._place_editor()
        self.updated.emit()

    def refuse(self, entries: Sequence[Entry], message: str) -> bool:
        """Show why the model would not take an edit. False if the edit was not made here."""
        found = self.cells.take_back(entries, message)
        self.updated.emit()
        return found

    # Edits. Each sends its entries at once, as one step to undo.

    def paste(self) -> None:
        """A block from a spreadsheet goes in whole or not at all."""
        if block := pasted_block(QApplication.clipboard().text()):
            texts = laid_over(block, self._targets())
            if len(block) == 1 and len(block[0]) == 1:
                texts = self._in_inputs(texts)
            self._enter_block(texts, "Nothing was pasted")

    def fill_down(self) -> None:
        """Copy the top of the selection into the inputs below it."""
        self._fill(downwards=True)

    def fill_right(self) -> None:
        """Copy the left of the selection into the inputs beside it."""
        self._fill(downwards=False)

    def restore(self) -> None:
        """Put the selected inputs back to their automatic values."""
        self._enter_block(dict.fromkeys(self._targets(), ""), "Nothing was changed")

    def give_reason(self, cells: Sequence[InputCell], reason: str) -> None:
        """To those of the cells that are changed."""
        latest = [self.cells.latest(self.cells.by_key.get(cell.key, cell)) for cell in cells]
        self._send([(cell, Entry(cell.field.address, cell.value, reason)) for cell in latest if cell.field.changed])

    def selected_inputs(self) -> list[InputCell]:
        """The inputs that an edit would act on."""
        return [self.cells.inputs[spot] for spot in self._targets() if spot in self.cells.inputs]

    def _targets(self) -> list[Spot]:
        return sorted(self.selected_cells()) or [self.spot]

    def _in_inputs(self, texts: dict[Spot, str]) -> dict[Spot, str]:
        """Filling passes over the results in a selection, unless it holds nothing else."""
        return {spot: text for spot, text in texts.items() if spot in self.cells.inputs} or texts

    def _fill(self, downwards: bool) -> None:
        texts = {}
        for spot, source in fill_sources(self._targets(), downwards).items():
            cell = self.cells.inputs.get(spot)
            texts[spot] = as_entry(self.cells.value(*source), cell.kind if cell else "number", notation())
        self._enter_block(self._in_inputs(texts), "Nothing was filled")

    def _enter_block(self, texts: dict[Spot, str], failure: str) -> None:
        inputs = self.cells.inputs
        strays = [spot for spot, text in texts.items() if spot not in inputs and text.strip()]
        if strays:
            self._say(self.spot, f"{failure}, as {counted(len(strays), 'value')} would fall outside the input cells.")
            return
        typed = [(inputs[spot], text) for spot, text in texts.items() if spot in inputs]
        scale = scale_of((text for cell, text in typed if cell.kind == "share"), notation())
        entries = []
        for cell, text in typed:
            try:
                entries.append((cell, self.cells.read(cell, text, scale)))
            except InputError as error:
                self.scrollTo(self.cells.index(*cell.spot))
                self._say(cell.spot, f"{failure}. {self.cells.cell_name(cell.spot)}: {error}")
                return
        self._send(entries)

    def _send(self, entries: list[tuple[InputCell, Entry]]) -> None:
        cells = self.cells
        changes = {cell.key: entry for cell, entry in entries if cells.changes(cells.by_key.get(cell.key, cell), entry)}
        for cell, _ in entries:
            cells.refused.pop(cell.key, None)
        cells.pending |= changes
        cells.redraw()
        self._remark = None
        self.updated.emit()
        if changes:
            self.entered.emit(tuple(changes.values()))

    def _say(self, spot: Spot, remark: str) -> None:
        self._remark = (spot, remark)
        self.updated.emit()

    # Typing.

    def amend(self) -> None:
        """Open the current cell with what it holds."""
        if self.current:
            self._open_editor(self.current, self.cells.entry_text(self.current), amending=True)

    def commit(self) -> None:
        """Enter what is being typed, as a click elsewhere does."""
        self._finish_typing(None)

    def _open_editor(self, cell: InputCell, text: str, amending: bool) -> None:
        self.scrollTo(self.currentIndex())
        self._editing = cell
        self._remark = None
        self.editor.amending = amending
        self.editor.setAccessibleName(self.cells.cell_name(cell.spot))
        self.editor.setText(text)
        # A cell that is opened and left as it was stays automatic.
        self.editor.setModified(not amending or cell.key in self.cells.refused)
        self._place_editor()
        self.editor.show()
        self.editor.setFocus()
        self.updated.emit()

    def _place_editor(self) -> None:
        if self._editing:
            self.editor.setGeometry(self.visualRect(self.cells.index(*self._editing.spot)))

    def _close_editor(self) -> None:
        self._editing = None
        if self.window().focusWidget() is self.editor:
            self.setFocus()
        self.editor.hide()

    def _finish_typing(self, key: QKeyEvent | None) -> None:
        cell = self._editing
        if cell is None:
            return
        text = self.editor.text()
        was_typed = self.editor.isModified()
        self._close_editor()
        if key and key.key() in ENTER and key.modifiers() & Modifier.ControlModifier:
            targets = self.selected_inputs()
            key = None
        else:
            targets = [cell] if was_typed else []
        try:
            entries = [(target, self.cells.read(target, text)) for target in targets]
        except InputError as error:
            if cell.key in self.cells.by_key:
                self.cells.refuse(cell, text, error)
            self.updated.emit()
            return
        self._send(entries)
        if key:
            self.keyPressEvent(key)

    # Keys.

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and self._editing is None:
            if event.type() == QEvent.Type.ShortcutOverride and self._claims(event):
                event.accept()
                return True
            if event.type() == QEvent.Type.KeyPress and event.key() in TABS and self._tab(event):
                return True
        return super().event(event)

    def _claims(self, event: QKeyEvent) -> bool:
        """The window has its own uses for these keys, which give way while the grid has the focus."""
        keys = QKeySequence(event.keyCombination())
        dismisses = event.key() == Key.Key_Escape and self.problem() is not None
        amends = event.key() == Key.Key_F2 and self.current is not None
        return dismisses or amends or any(command.shortcut() == keys for command in self._commands)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        keys = QKeySequence(event.keyCombination())
        command = next((command for command in self._commands if command.shortcut() == keys), None)
        if command:
            command.trigger()
        elif key in TABS:
            self._tab(event)
        elif key in ENTER:
            order = _by_row if self.enter_goes_right else _by_column
            self._step(order, backwards=bool(event.modifiers() & Modifier.ShiftModifier))
        elif key == Key.Key_F2:
            self.amend()
        elif key in (Key.Key_Delete, Key.Key_Backspace):
            self.restore()
        elif key == Key.Key_Escape and self.problem():
            self._dismiss()
        elif not _is_character(event):
            super().keyPressEvent(event)
        elif self.current:
            self._open_editor(self.current, event.text(), amending=False)
        else:
            self._say(self.spot, "This cell is worked out. Type into the blue cells.")

    def _dismiss(self) -> None:
        """Esc drops a remark, or else the entries that were refused."""
        if self._remark is None:
            self.cells.refused.clear()
            self.cells.redraw()
        self._remark = None
        self.updated.emit()

    def _tab(self, event: QKeyEvent) -> bool:
        backwards = event.key() == Key.Key_Backtab or bool(event.modifiers() & Modifier.ShiftModifier)
        return self._step(_by_row, backwards)

    def _step(self, order: Callable[[Spot], Spot], backwards: bool) -> bool:
        """Go to the next input. False at the last, from where Tab leaves the grid."""
        here = order(self.spot)
        if backwards:
            target = max((spot for spot in self.cells.inputs if order(spot) < here), key=order, default=None)
        else:
            target = min((spot for spot in self.cells.inputs if order(spot) > here), key=order, default=None)
        if target is not None:
            self._go_to(target)
        return target is not None

    def _go_to(self, spot: Spot) -> None:
        how = self.selectionModel().SelectionFlag.ClearAndSelect
        self.selectionModel().setCurrentIndex(self.cells.index(*spot), how)

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self._remark = None
        self.updated.emit()

    def scrollContentsBy(self, across: int, down: int) -> None:
        super().scrollContentsBy(across, down)
        self.updated.emit()


def _by_row(spot: Spot) -> Spot:
    return spot


def _by_column(spot: Spot) -> Spot:
    row, column = spot
    return column, row


def _is_character(event: QKeyEvent) -> bool:
    """Ctrl with Alt is how some keyboards type a character such as the euro sign."""
    held = event.modifiers()
    is_command = bool(held & Modifier.ControlModifier) != bool(held & Modifier.AltModifier)
    return bool(event.text().strip()) and event.text().isprintable() and not is_command
