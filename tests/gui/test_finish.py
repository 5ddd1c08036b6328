"""The report, help, preferences, the keyboard and unexpected errors."""

from pathlib import Path

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog

import gui.actions.fitting
import gui.engine_thread
from engine.core.progress import Progress
from engine.registry import ANALYSES
from gui import theme
from gui.forms.preferences_dialog import PreferencesDialog
from gui.forms.report_dialog import ReportDialog
from gui.help import HelpWindow
from gui.widgets import tab_stops
from tests.gui.sheets import Sheet
from tests.support import TABLE_T, grid, write

TRIANGLE = grid("1000 1500 1650 1700 / 1100 1600 1800 / 1200 1900")


def prefer(analyst, **entries):
    analyst.menu("Edit", "Preferences")
    dialog = analyst.dialog(PreferencesDialog)
    analyst.enter(dialog.basic, **entries)
    analyst.click(dialog.save_button)


def test_a_report_holds_the_chosen_runs_and_their_reasons(analyst):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Chain ladder")
    analyst.fit("Reserving", "Mack")
    result = Sheet(analyst, "Development").type("Selected", "12-24", "1.6", "Slower <settlement>")
    analyst.menu("File", "Write a report", "review.html")
    dialog = analyst.dialog(ReportDialog)
    dialog.runs.entries["Chain ladder"].setCheckState(0, Qt.CheckState.Unchecked)
    analyst.click(dialog.write_button)
    page = Path("review.html").read_text(encoding="utf-8")
    assert "<h1>Mack chain ladder" in page and 'id="run2"' not in page
    assert "Slower &lt;settlement&gt;" in page and analyst.space.dataset.fingerprint in page
    assert f"{result.findings.value('reserve'):.1f}" in page


def test_f1_opens_the_help_of_the_model_in_hand(analyst):
    analyst.open(write(TRIANGLE))
    analyst.menu("Reserving", "Mack")
    analyst.menu("Help", "Help on this")
    window = analyst.dialog(HelpWindow)
    assert window.page.toPlainText().startswith("Mack chain ladder")
    for row, model in enumerate(ANALYSES.values(), 1):
        window.topics.setCurrentRow(row)
        text = window.page.toPlainText()
        assert len(model.paragraphs()) == 3 and all(paragraph in text for paragraph in model.paragraphs())
        assert all(field.description and field.description in text for field in model.model_fields.values())


def test_figures_are_shown_typed_and_copied_in_the_users_format(analyst):
    analyst.open(write(TRIANGLE))
    prefer(analyst, numbers="1.234,5")
    result = analyst.fit("Reserving", "Chain ladder", tail_factor="1,05")
    assert result.recipe.options["tail_factor"] == 1.05
    view = analyst.tab("Reserves").tables[0]
    assert (view.cells.text(0, 1), view.cells.text(0, 2)) == ("1.700", "95,2%")
    view.copy()
    assert "\t0,952380952" in QApplication.clipboard().text()
    analyst.space.state.select(analyst.space.dataset)
    analyst.space.state.select(analyst.space.state.project.runs[0])
    assert analyst.space.form.shows(result.recipe)


def test_dark_colours_reach_an_open_chart(analyst):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Mack")
    for name, dark in (("Dark", True), ("Light", False)):
        prefer(analyst, theme=name)
        assert (analyst.space.view.answer_view.chart.backgroundBrush().color().lightness() < 60) == dark
        assert (theme.colour(theme.Role.Text).lightness() > 200) == dark


def test_the_cluster_address_reaches_the_runner(analyst, monkeypatch):
    addresses = []
    monkeypatch.setattr(
        gui.engine_thread, "progress_for", lambda listener, address: addresses.append(address) or Progress(listener)
    )
    analyst.open(write(TRIANGLE))
    prefer(analyst, cluster="tcp://127.0.0.1:1")
    analyst.fit("Reserving", "Mack")
    assert (addresses[0], addresses[-1]) == ("", "tcp://127.0.0.1:1")


def test_the_layout_is_remembered(new_analyst):
    first = new_analyst()
    first.open(write(TABLE_T))
    first.window.resize(780, 560)
    first.space.moveSplitter(110, 1)
    first.wait()
    size, width = first.window.size(), first.space.sizes()[0]
    first.finish()
    second = new_analyst()
    second.open(write(TABLE_T))
    assert second.window.height() == size.height() and second.space.sizes()[0] == pytest.approx(width, abs=8)


def test_a_table_exports_from_its_own_menu(analyst, monkeypatch):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Mack")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: ("table.xlsx", ""))
    next(
        action for action in analyst.tab("Reserves").tables[0].actions() if action.text().startswith("Export")
    ).trigger()
    analyst.wait()
    assert list(openpyxl.load_workbook("table.xlsx").active.values)[2][:4] == ("2020", 1700, 1, 1700)


def test_tab_runs_through_the_panes_in_order_and_every_stop_is_named(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    analyst.settings()
    analyst.tab("Relativities")
    space = analyst.space
    visited = []
    space.navigator.setFocus()
    while not visited or visited[-1] is not space.navigator:
        analyst.qtbot.keyClick(analyst.window.focusWidget(), Qt.Key.Key_Tab)
        visited.append(analyst.window.focusWidget())
        assert len(visited) < 60
    assert [stop.objectName() for stop in visited[:4]] == ["response", "exposure", "weight", "predictors"]
    assert visited.index(space.form.fit_button) + 1 == visited.index(space.view.settings_button)
    assert visited[-2] is space.view.page_view.tables[0]
    stops = [*visited, *tab_stops(space.form.advanced)]
    assert all(stop.accessibleName() or (isinstance(stop, QAbstractButton) and stop.text()) for stop in stops)
    analyst.menu("View", "Next pane")
    assert analyst.window.focusWidget() is visited[0]


def test_no_two_commands_share_a_shortcut_or_a_letter(analyst):
    menus = analyst.window.menus.values()
    keys = [
        action.shortcut().toString() for menu in menus for action in menu.actions() if not action.shortcut().isEmpty()
    ]
    assert len(keys) == len(set(keys))
    for menu in menus:
        letters = [action.text().partition("&")[2][:1].lower() for action in menu.actions() if "&" in action.text()]
        assert len(letters) == len(set(letters)), menu.title()


def test_an_unexpected_error_is_logged_without_the_data(analyst, monkeypatch, tmp_path):
    def fail(recipe, dataset, *_):
        raise KeyError(dataset.frame.zone[0])

    analyst.open(write(TABLE_T.replace("A,", "Secret,"), "Confidential.csv"))
    monkeypatch.setattr(gui.actions.fitting, "run", fail)
    analyst.fit("Models", "GLM")
    assert "unharmed" in analyst.failures.pop()
    log = (tmp_path / "own" / "logs" / "errors.log").read_text()
    assert "KeyError" in log and "in fail" in log and "Secret" not in log and "Confidential" not in log
