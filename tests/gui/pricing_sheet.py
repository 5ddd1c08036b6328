"""Typing into the grids of a pricing page by real keys."""

from PySide6.QtCore import Qt

from tests.gui.test_typed_grids import Desk


class Sheet(Desk):
    def __init__(self, analyst, tab, name, grid=0):
        super().__init__(analyst.qtbot, analyst.space.view)
        self.analyst = analyst
        self.pane = analyst.page(tab, name).body.grids[grid]
        self.grid = self.pane.view
        analyst.qtbot.wait(1)

    def go(self, row, key):
        self.click(row, [column.key for column in self.grid.cells.columns].index(key))

    def result(self):
        self.analyst.wait()
        return self.analyst.space.run.result

    def enter(self, row, key, text):
        self.go(row, key)
        self.type(text)
        return self.result()

    def paste_at(self, row, key, text):
        self.go(row, key)
        self.paste(text)
        return self.result()

    def delete(self, row, key):
        self.go(row, key)
        self.press(Qt.Key.Key_Delete)
        return self.result()

    def explain(self, row, key, reason):
        self.go(row, key)
        self.press(Qt.Key.Key_F2, Qt.KeyboardModifier.ShiftModifier)
        self.type(f"{reason}\n")
        return self.result()

    def undo(self):
        self.analyst.menu("Edit", "Undo")
        return self.result()
