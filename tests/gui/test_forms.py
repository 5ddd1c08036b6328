"""Fields take entries as people write them, and a fitted run's form folds away."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from pytest import approx

from engine.data.samples import motor_portfolio
from gui.preferences import set_preference
from tests.gui.test_links import named, type_first_factor
from tests.gui.test_lost_work import start_refit
from tests.support import TABLE_T, grid, values, write

TRIANGLE = grid("1000 1500 1650 1700 / 1100 1600 1800 / 1200 1900 / 1300")
WITH_PREMIUM = "Origin,Premium,12,24,36\n2021,2000,1000,1500,1650\n2022,2000,1100,1600,\n2023,2000,1200,,\n"


@pytest.fixture
def ladder(analyst):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Chain ladder")
    return analyst


def widget(analyst, name):
    form = analyst.settings()
    return (form.basic.fields | form.advanced.fields)[name].widget


def type_into_grid(analyst, cells, *entries):
    """Each entry and then Enter, as keys."""
    for entry in entries:
        analyst.qtbot.keyClick(cells.grid, entry[0])
        analyst.qtbot.keyClicks(cells.grid.editor, entry[1:])
        analyst.qtbot.keyClick(cells.grid.editor, Qt.Key.Key_Return)
        analyst.wait()


def test_the_form_folds_away_once_fitted_and_comes_back_by_click_or_key(analyst):
    analyst.open(write(TRIANGLE))
    analyst.menu("Reserving", "Chain ladder")
    assert analyst.space.form.isVisible()
    analyst.fit()
    assert not analyst.space.form.isVisible() and analyst.window.focusWidget().isVisible()
    analyst.click(analyst.space.view.settings_button)
    analyst.fit(last="2")
    assert analyst.space.form.isVisible() and analyst.space.view.settings_button.isChecked()
    analyst.menu("View", "Show or hide")
    assert not analyst.space.form.isVisible() and not analyst.space.view.settings_button.isChecked()
    analyst.menu("View", "Show or hide")
    assert analyst.space.form.isAncestorOf(analyst.window.focusWidget())
    assert analyst.window.minimumSizeHint().width() <= 1366 and analyst.window.minimumSizeHint().height() <= 700


def test_a_folded_form_opens_to_show_a_problem(ladder):
    ladder.enter(ladder.space.form.basic, last="few")
    ladder.menu("Edit", "Fit")
    assert ladder.space.form.basic.problem.isVisible()


@pytest.mark.parametrize(
    ("entries", "refusal"),
    [
        ({"last": "few"}, "Last n only: 'few' is not a number."),
        ({"last": "2.5"}, "Last n only: It must be a whole number, and 2.5 is not."),
        ({"last": "0"}, "Last n only: It must be at least 1, and 0 is not."),
        ({"tail_factor": "5%"}, "Or typed tail: Write a tail as the factor to ultimate"),
        ({"valuation": "31/13/2026"}, "Valuation date: '31/13/2026' is not a date."),
    ],
)
def test_a_bad_entry_is_refused_in_plain_words(ladder, entries, refusal):
    before = ladder.space.run.result
    assert ladder.fit(**entries) is before
    assert ladder.space.form.basic.problem.text().startswith(refusal)


def test_percentages_thousands_and_dates_are_read_as_written(analyst):
    analyst.open(write(motor_portfolio(policies=1500, seed=2)[["Exposure", "Area", "ClaimCount"]]))
    analyst.fit("Models", "Claim frequency")
    options = analyst.fit("Models", "Tariff", expenses="25%").recipe.options
    assert options["expenses"] == 0.25
    analyst.type_over(widget(analyst, "target"), "1,250,000")
    assert analyst.fit().findings.value("premium") == approx(1_250_000)
    analyst.fit(expenses="100%")
    assert "It must be below 100%" in analyst.space.form.basic.problem.text()
    analyst.enter(analyst.space.form.basic, expenses="0.25")
    analyst.choose("Claim frequency")
    set_preference("numbers", "1.234,5")
    analyst.choose("Tariff")
    assert (widget(analyst, "expenses").text(), widget(analyst, "target").text()) == ("25%", "1.250.000")
    analyst.open(write(TRIANGLE, "paid.csv"))
    assert str(analyst.fit("Reserving", "Chain ladder", valuation="31/12/2023").recipe.data.valuation) == "2023-12-31"


def test_loss_ratios_are_typed_and_pasted_by_origin(analyst):
    analyst.open(write(WITH_PREMIUM))
    analyst.menu("Reserving", "Expected loss ratio")
    type_into_grid(analyst, widget(analyst, "loss_ratio"), "70")
    assert values(analyst.fit(), "priors", "loss_ratio") == [0.7, 0.7, 0.7]
    cells = widget(analyst, "loss_ratio")
    assert [row.label for row in cells.rows[1:-1]] == ["2021", "2022", "2023"]
    QApplication.clipboard().setText("0.8\r\n1.05\r\n")
    cells.grid.setCurrentIndex(cells.grid.cells.index(2, 1))
    analyst.qtbot.keyClick(cells.grid, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert values(analyst.fit(), "priors", "loss_ratio") == [0.7, 0.8, 1.05]


def test_discount_rates_are_a_grid_of_years_and_an_open_cell_counts(ladder):
    cells = widget(ladder, "discount")
    type_into_grid(ladder, cells, "3%", "3.5%")
    ladder.qtbot.keyClick(cells.grid, "4")
    ladder.menu("Edit", "Fit")
    assert ladder.space.run.recipe.options["discount"] == [0.03, 0.035, 0.04]


def test_edits_that_were_not_fitted_wait_with_their_run_and_keep_its_link(ladder):
    ladder.fit("Reserving", "Mack")
    ladder.enter(ladder.space.form.advanced, seed="5")
    ladder.choose("Chain ladder")
    reserve = type_first_factor(ladder, "1.8").findings.value("reserve")
    ladder.choose("Mack chain ladder")
    ladder.wait()
    assert widget(ladder, "seed").text() == "5" and ladder.space.view.stale.isVisible()
    assert ladder.fit().findings.value("reserve") == approx(reserve)
    assert ladder.space.state.project.sources(ladder.space.run) == [named(ladder, "Chain ladder")]


def test_a_half_typed_entry_outlives_a_refit(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    gate = start_refit(analyst)
    analyst.enter(analyst.space.form.advanced, seed="1e")
    gate.open()
    assert (analyst.space.run.recipe.seed, widget(analyst, "seed").text()) == (7, "1e")


def test_a_triangle_is_paired_with_a_file_that_is_not_open(analyst):
    analyst.open(write(TRIANGLE, "paid.csv"))
    analyst.step("Pair", write(grid("1500 1700 1720 1700 / 1600 1850 1900 / 1700 2000 / 1900"), "reported.csv"))
    assert analyst.fit("Reserving", "Munich").findings.value("reserve") > 0
