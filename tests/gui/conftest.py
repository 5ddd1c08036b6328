import gc
import sys

import pytest
from PySide6.QtCore import QPointF, QSettings, QStandardPaths, Qt, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QMenu, QMessageBox

from gui.app import configure
from gui.forms.recipe_form import RecipeForm
from gui.forms.small_grid import SmallGrid
from gui.preferences import set_preference
from gui.state import RunDraft
from gui.window import MainWindow
from tests.support import plain_glm


class Analyst:
    """Works the real widgets, and waits for the engine as a person would."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self.monkeypatch, self.failures = qtbot, monkeypatch, []
        self.window = MainWindow()
        self.window.engine.failed.connect(lambda *parts: self.failures.append(" ".join(parts)))
        self.window.show()
        self.wait()
        self.space = self.window.workspace

    def wait(self):
        self.qtbot.waitUntil(lambda: self.window.workspace is not None and not self.window.engine.jobs, timeout=120_000)
        self.qtbot.wait(1)

    def finish(self):
        self.monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
        self.window.close()
        self.qtbot.waitUntil(self.window.isHidden, timeout=120_000)
        # In the app the process ends here. These connections would keep a closed window's project in memory.
        for signal in (
            self.window.engine.changed,
            self.window.engine.failed,
            self.space.state.changed,
            self.space.state.selected,
        ):
            signal.disconnect()
        self.window.deleteLater()
        self.qtbot.wait(1)
        gc.collect()
        assert not self.failures

    def click(self, widget):
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)
        self.wait()

    def _action(self, title, entry, file):
        if file is not None:
            self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(file)], ""))
            self.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(file), ""))
        actions = self.window.menus[title].actions()
        return next(action for action in actions if action.text().replace("&", "").startswith(entry))

    def trigger(self, title, entry, file=None):
        """A menu entry, without waiting for the engine. One that is greyed out does nothing."""
        self._action(title, entry, file).trigger()

    def choose(self, name):
        """Click on a data set, run or segment in the navigator."""
        navigator = self.space.navigator
        item = next(item for item, line in navigator.lines.items() if line.name == name)
        navigator.scrollToItem(item)
        self.qtbot.mouseClick(
            navigator.viewport(), Qt.MouseButton.LeftButton, pos=navigator.visualItemRect(item).center()
        )

    def settings(self):
        """The form, unfolded if it was folded away."""
        if self.space.form_pane.is_folded:
            self.qtbot.mouseClick(self.space.view.settings_button, Qt.MouseButton.LeftButton)
        return self.space.form

    def answer(self, *names):
        """Give these answers to the next questions, whose texts gather in the list that is returned."""
        answers = [QMessageBox.StandardButton[name] for name in names]
        asked = []
        self.monkeypatch.setattr(QMessageBox, "question", lambda *parts: asked.append(parts[2]) or answers.pop(0))
        return asked

    def menu(self, title, entry, file=None):
        menu = self.window.menus[title]
        action = self._action(title, entry, file)
        assert action.isEnabled()
        menu.popup(self.window.pos())
        self.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
        self.wait()

    def open(self, path):
        self.menu("File", "Open…", path)

    def enter(self, fields, **entries):
        for name, text in entries.items():
            widget = fields.fields[name].widget
            if isinstance(text, bool):
                widget.setChecked(text)
            elif hasattr(widget, "setCurrentText"):
                assert widget.findText(text) >= 0
                widget.setCurrentText(text)
            else:
                self.type_over(widget, text)

    def type_over(self, widget, text):
        """A line is typed into. A grid is emptied and pasted into: a block with labels goes below its first row."""
        if not isinstance(widget, SmallGrid):
            widget.clear()
            self.qtbot.keyClicks(widget, text)
            return
        widget = widget.grid
        widget.selectAll()
        self.qtbot.keyClick(widget, Qt.Key.Key_Delete)
        widget.clearSelection()
        spot = (1, 0) if "\t" in text else (0, widget.cells.columnCount() - 1)
        widget.setCurrentIndex(widget.cells.index(*spot))
        QApplication.clipboard().setText(text)
        self.qtbot.keyClick(widget, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)

    def fit(self, title=None, model=None, **entries):
        if title:
            self.menu(title, model)
        self.enter(self.settings().basic, **entries)
        self.click(self.space.form.fit_button)
        return self.space.run and self.space.run.result

    def plain_glm(self, name):
        """Fit a preset's response and factors as a plain GLM, under the preset's name."""
        dataset = self.space.dataset
        self.space.state.start_draft(RunDraft(plain_glm(name, dataset)), dataset)
        self.wait()
        return self.fit()

    def step(self, title, file=None, **entries):
        self.menu("Data", title, file)
        for name, text in entries.items():
            self.enter(self.space.pane.basic, **{name: text})
            self.wait()
        self.click(self.space.pane.apply_button)
        return self.space.dataset.frame

    def page(self, tab, name):
        view = self.tab(tab)
        view.chooser.setCurrentText(name)
        assert view.page.name == name
        return view

    def pick(self, view, *rows):
        """Click on some categories of the chart."""
        self.qtbot.wait(50)
        for row in rows:
            spot = view.chart.box.mapViewToScene(QPointF(view.chart.xs[row], view.chart.box.viewRect().center().y()))
            self.qtbot.mouseClick(view.chart.viewport(), Qt.MouseButton.LeftButton, pos=view.chart.mapFromScene(spot))

    def use(self, tool, *answers):
        answers = iter(answers)
        self.monkeypatch.setattr(QInputDialog, "getText", lambda *_: (next(answers), True))
        self.click(self.space.view.page_view.buttons[tool])
        return self.space.run.result

    def shape(self, predictor, *path):
        menu = self.space.form.columns.menu_for(predictor)
        *submenus, entry = path
        for title in submenus:
            # On PySide6 6.8 to 6.10, asking an action for its menu deletes the action.
            menu = next(submenu for submenu in menu.findChildren(QMenu) if submenu.title() == title)
        next(action for action in menu.actions() if action.text() == entry).trigger()
        self.wait()
        return self.space.run.result

    def dialog(self, kind):
        self.wait()
        return next(dialog for dialog in self.window.findChildren(kind) if dialog.isVisible())

    def tab(self, name):
        tabs = self.space.view.tabs
        tabs.setCurrentIndex([tabs.tabText(at) for at in range(tabs.count())].index(name))
        self.wait()
        return getattr(self.space.view, "page_view", None)

    def drag(self, chart, start, end):
        self.qtbot.wait(50)
        start, end = (chart.mapFromScene(chart.box.mapViewToScene(point)) for point in (start, end))
        self.qtbot.mouseMove(chart.viewport(), start)
        self.qtbot.wait(20)
        self.qtbot.mousePress(chart.viewport(), Qt.MouseButton.LeftButton, pos=start)
        for point in ((start + end) / 2, end):
            self.qtbot.wait(20)
            self.qtbot.mouseMove(chart.viewport(), point)
        self.qtbot.mouseRelease(chart.viewport(), Qt.MouseButton.LeftButton, pos=end)
        self.wait()


def print_qt_message(kind, context, text):
    """Apart from standard output, where a test may be reading a command's JSON."""
    if not text.startswith("This plugin"):
        print(text, file=sys.stderr)


@pytest.fixture(scope="session")
def _configured(qapp):
    qInstallMessageHandler(print_qt_message)
    configure(qapp)


@pytest.fixture
def new_analyst(qtbot, monkeypatch, tmp_path, _configured):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(tmp_path / "own"))
    monkeypatch.setattr(RecipeForm, "shows_advanced", False)
    set_preference("numbers", "1,234.5")
    latest = []

    def start():
        latest[:] = [Analyst(qtbot, monkeypatch)]
        return latest[0]

    yield start
    latest[0].finish()


@pytest.fixture
def analyst(new_analyst):
    return new_analyst()
