"""The tree of data, runs and segments, and the order in which edits land."""

import pytest
from PySide6.QtCore import Qt

import gui.actions.fitting
from gui.outline import Condition
from tests.gui.test_lost_work import Gate, start_refit
from tests.support import grid, values, write

TRIANGLE = grid("1000 1500 1650 1700 / 1100 1600 1800 / 1200 1900 / 1300")
BOOK = """Line,Origin,Age,Paid,Premium
Motor,2022,12,100,200
Motor,2022,24,150,200
Motor,2023,12,110,200
Unpriced,2022,12,200,
Unpriced,2022,24,220,
Unpriced,2023,12,210,
"""


def line(analyst, name):
    return next(line for line in analyst.space.navigator.lines.values() if line.name == name)


@pytest.fixture
def book(analyst):
    analyst.click(analyst.window.welcome.samples[3])
    analyst.fit("Reserving", "Chain ladder")
    return analyst


def test_a_click_or_enter_shows_a_segment(book):
    (data,) = (item for item in book.space.navigator.lines if item.parent() is None)
    (run,) = book.space.navigator.lines[data].children
    assert [segment.name for segment in run.children] == ["All segments", "Liability", "Motor", "Property"]
    book.choose("Motor")
    book.wait()
    assert book.space.run.recipe.options["segment"] == "Motor" and line(book, "Motor").is_shown
    book.qtbot.keyClick(book.space.navigator, Qt.Key.Key_Down)
    assert not book.window.engine.jobs
    book.qtbot.keyClick(book.space.navigator, Qt.Key.Key_Return)
    book.wait()
    assert book.space.run.recipe.options["segment"] == "Property"
    book.choose("All segments")
    book.wait()
    assert "Development" not in book.space.run.result.findings.tabs()


def test_a_run_is_marked_while_it_is_fitted(book):
    before = line(book, "Chain ladder").condition
    gate = start_refit(book)
    assert line(book, "Chain ladder").condition is Condition.FITTING
    gate.open()
    assert line(book, "Chain ladder").condition is before is not Condition.FITTING


def test_a_segment_that_cannot_be_projected_needs_attention(analyst):
    analyst.open(write(BOOK))
    analyst.fit("Reserving", "Cape Cod")
    assert None in values(analyst.space.run.result, "segments", "ultimate")
    assert line(analyst, "Unpriced").condition is line(analyst, "Cape Cod").condition is Condition.NEEDS_ATTENTION
    assert line(analyst, "Motor").condition is Condition.UNJUDGED


def strike(analyst, row):
    page_view = analyst.space.view.page_view
    page_view.used.emit(page_view.page, "strike", ((row, 1),), ())


def struck(analyst):
    return [entry["origin"] for entry in analyst.space.run.recipe.options["struck"]]


@pytest.fixture
def ratios(analyst):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Chain ladder")
    analyst.tab("Development")
    return analyst


def test_edits_made_during_a_refit_all_land_and_are_undone_one_by_one(ratios):
    gate = Gate(ratios, gui.actions.fitting, "run")
    strike(ratios, 0)
    gate.wait()
    strike(ratios, 1)
    gate.open()
    assert struck(ratios) == ["2020", "2021"] and not ratios.space.view.stale.isVisible()
    ratios.menu("Edit", "Undo")
    assert struck(ratios) == ["2020"] and ratios.space.form.shows(ratios.space.run.recipe)


def test_a_cancelled_edit_is_dropped_and_the_next_is_made_without_it(ratios):
    gate = Gate(ratios, gui.actions.fitting, "run")
    strike(ratios, 0)
    gate.wait()
    strike(ratios, 1)
    ratios.window.status.cancel.click()
    gate.open()
    assert struck(ratios) == ["2021"] and ratios.space.form.shows(ratios.space.run.recipe)
