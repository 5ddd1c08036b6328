"""Real clicks and keys in a sheet, whose cells are named by their row and their column's title."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

Key = Qt.Key


class Sheet:
    def __init__(self, analyst, tab, name=None, table=0):
        self.analyst = analyst
        self.view = analyst.page(tab, name) if name else analyst.tab(tab)
        self.table = table

    @property
    def pane(self):
        return self.view.body.panes[self.table]

    @property
    def grid(self):
        return self.pane.view

    def spot(self, row, title):
        cells = self.grid.cells
        return cells.columns[0].values.index(row) if isinstance(row, str) else row, cells.titles.index(title)

    def value(self, row, title):
        return self.grid.cells.value(*self.spot(row, title))

    def click(self, row, title):
        index = self.grid.model().index(*self.spot(row, title))
        self.grid.scrollTo(index)
        spot = self.grid.visualRect(index).center()
        self.analyst.qtbot.mouseClick(self.grid.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        return self.result()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.analyst.qtbot.keyClick(self.grid.window().focusWidget(), key, modifier)

    def enter(self, text):
        for letter in text:
            self.press(letter)
        self.press(Key.Key_Return)
        return self.result()

    def type(self, row, title, text, reason=""):
        self.click(row, title)
        self.enter(text)
        return self.explain(row, title, reason) if reason else self.result()

    def explain(self, row, title, reason):
        self.click(row, title)
        self.pane.reason.setFocus()
        return self.enter(reason)

    def paste(self, row, title, text):
        self.click(row, title)
        QApplication.clipboard().setText(text)
        self.press(Key.Key_V, Qt.KeyboardModifier.ControlModifier)
        return self.result()

    def delete(self, row, title):
        self.click(row, title)
        self.press(Key.Key_Delete)
        return self.result()

    def result(self):
        self.analyst.wait()
        return self.analyst.space.run.result
