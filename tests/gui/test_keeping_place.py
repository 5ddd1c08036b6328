"""Keys mean one thing, a sheet is in sight, and the user's place in it is kept."""

from pathlib import Path

import pandas as pd
import pytest
from PySide6.QtWidgets import QPushButton

from tests.engine.reserving.company_support import company_at
from tests.gui.sheets import Sheet
from tests.gui.test_new_close import new_close, start
from tests.gui.test_two_closes import book, navigator_names
from tests.support import write


def triangle(years):
    cells = [
        (2010 + origin, 12 * age, 1000 * (1 - 0.6**age) + origin * age)
        for origin in range(years)
        for age in range(1, years - origin + 1)
    ]
    return pd.DataFrame(cells, columns=["Origin", "Age", "Paid"])


def development(analyst, years):
    analyst.window.resize(1366, 740)
    analyst.open(write(triangle(years)))
    analyst.fit("Reserving", "Chain ladder")
    return Sheet(analyst, "Development")


def test_no_menu_shortcut_is_one_that_a_grid_takes(analyst):
    grid = development(analyst, 4).grid
    in_menus = [action.shortcut().toString() for menu in analyst.window.menus.values() for action in menu.actions()]
    in_menus = [keys for keys in in_menus if keys]
    assert len(set(in_menus)) == len(in_menus)
    # Paste means the same in both: into whatever has the keyboard.
    assert set(in_menus) & {action.shortcut().toString() for action in grid.actions()} == {"Ctrl+V"}


@pytest.mark.parametrize("years", [10, 12, 14])
def test_the_whole_development_sheet_is_in_sight(analyst, years):
    grid = development(analyst, years).grid
    analyst.qtbot.waitUntil(lambda: grid.horizontalHeader().length() <= grid.viewport().width())


def test_the_cell_is_kept_on_returning_to_a_tab(analyst):
    development(analyst, 5).click("Selected", "36-48")
    analyst.tab("Summary")
    sheet = Sheet(analyst, "Development")
    assert sheet.grid.selected_cells() == [sheet.spot("Selected", "36-48")]


def test_undo_stays_on_the_tab_though_it_brings_another_back(analyst):
    development(analyst, 5)
    analyst.menu("Data", "Replace the data", write(triangle(6), "later.csv"))
    tabs = set(analyst.space.run.result.findings.tabs())
    edited = Sheet(analyst, "Development").type("Selected", "12-24", "1.9")
    assert tabs - set(edited.findings.tabs())
    analyst.menu("Edit", "Undo")
    assert analyst.space.view.tab == "Development"


def test_a_close_is_named_shows_its_bookings_and_is_recent_once_saved(analyst):
    assert start(analyst, new_close(analyst, write(company_at("2025-12-31"), "december.csv"))).name == "Close"
    book(analyst)
    analyst.menu("Reserving", "Roll forward", write(company_at("2026-06-30"), "june.csv"))
    assert [name for name in navigator_names(analyst) if "ooked" in name] == ["Booked Dec 2025"]
    analyst.menu("File", "Save project", Path("closes.lossworks").absolute())
    analyst.menu("File", "New")
    assert analyst.window.welcome.recent.content.findChild(QPushButton).text() == "closes.lossworks"


def test_a_long_table_under_a_chart_shows_nine_rows(analyst, motor):
    analyst.window.resize(1366, 740)
    analyst.open(write(motor))
    analyst.fit("Data", "Explore")
    (table,) = analyst.page("Frequency", "DriverAge").tables
    analyst.qtbot.waitUntil(lambda: table.viewport().height() >= 9 * table.rowHeight(0))
