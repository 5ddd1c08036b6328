"""Runs follow those that they are built on, and nothing out of date leaves the app."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from pytest import approx

import engine.project.refresh
import gui.actions.preparing
from engine.core.progress import Progress
from engine.core.recipe import read_recipe
from engine.data.samples import motor_portfolio
from engine.opening import read_data
from engine.project.archive import open_project
from engine.run import run
from gui.outline import Condition
from tests.gui.sheets import Sheet
from tests.gui.test_lost_work import WORK, Gate, rename, start_refit
from tests.support import grid, write

TRIANGLE = grid("1000 1500 1650 1700 / 1100 1600 1800 / 1200 1900 / 1300")


def named(analyst, name):
    return next(run for run in analyst.space.state.project.runs if run.name == name)


def marked(analyst):
    return [line.name for line in analyst.space.navigator.lines.values() if line.condition is Condition.OUT_OF_DATE]


def factors(run):
    return {page.name for page in run.result.findings.pages if page.tab == "Factor tables"}


def untick(analyst, predictor):
    analyst.space.form.columns.entries[predictor].setCheckState(0, Qt.CheckState.Unchecked)


def type_first_factor(analyst, factor):
    return Sheet(analyst, "Development").type("Selected", "12-24", factor)


@pytest.fixture
def priced(analyst):
    """A tariff, with its frequency model selected."""
    analyst.open(write(motor_portfolio(policies=3000, seed=2)[["Exposure", "Area", "Fuel", "ClaimCount"]]))
    analyst.plain_glm("Claim frequency")
    analyst.fit("Models", "Tariff")
    assert "Fuel" in factors(analyst.space.run)
    analyst.choose("Claim frequency")
    return analyst


@pytest.fixture
def unrefreshed(priced):
    """The tariff's refresh was cancelled."""
    gate = Gate(priced, engine.project.refresh, "run")
    untick(priced, "Fuel")
    gate.wait()
    priced.click(priced.window.status.cancel)
    gate.open()
    priced.choose("Tariff")
    assert marked(priced) == ["Tariff"]
    return priced


def test_a_tariff_follows_its_renamed_model_at_once_and_is_undone_with_it(priced):
    rename(priced, "Counts")
    untick(priced, "Fuel")
    priced.wait()
    assert "Fuel" not in factors(named(priced, "Tariff")) and not marked(priced)
    assert named(priced, "Tariff").recipe.options["frequency"]["name"] == "Counts"
    priced.menu("Edit", "Undo")
    assert "Fuel" in factors(named(priced, "Tariff")) and not marked(priced)


def test_a_slow_study_is_marked_and_refreshes_with_one_click(priced):
    priced.fit("Assess", "Learning curve", run="Claim frequency")
    priced.choose("Claim frequency")
    untick(priced, "Fuel")
    priced.wait()
    assert marked(priced) == ["Learning curve"]
    priced.choose("Learning curve")
    assert "Claim frequency has changed" in priced.space.view.stale.text()
    priced.click(priced.space.view.refresh_button)
    assert not marked(priced) and not priced.space.view.stale.isVisible()
    assert priced.space.run.recipe.options["run"]["roles"]["predictors"] == ["Area"]


@pytest.mark.parametrize("entry", ["Export run to", "Export all"])
def test_an_export_refreshes_first_or_does_not_happen(unrefreshed, entry):
    name = "out.xlsx"
    asked = unrefreshed.answer("Cancel", "Yes")
    unrefreshed.menu("File", entry, name)
    assert "Tariff is out of date" in asked[0] and not Path(name).exists()
    unrefreshed.menu("File", entry, name)
    assert Path(name).exists() and "Fuel" not in factors(unrefreshed.space.run)


def test_an_export_is_refused_if_its_refresh_is_cancelled(unrefreshed):
    gate = Gate(unrefreshed, engine.project.refresh, "run")
    unrefreshed.answer("Yes")
    unrefreshed.trigger("File", "Export run to", "out.xlsx")
    gate.wait()
    unrefreshed.click(unrefreshed.window.status.cancel)
    assert "out of date" in unrefreshed.failures.pop() and not Path("out.xlsx").exists()


def test_scoring_uses_the_refreshed_tariff(unrefreshed):
    unrefreshed.answer("Yes")
    unrefreshed.menu("Data", "Score", write("Area,Fuel,Exposure\nCity,Diesel,1\nCity,Petrol,1\n", "new.csv"))
    diesel, petrol = unrefreshed.space.dataset.frame.prediction
    assert diesel == approx(petrol)


def test_a_saved_recipe_holds_the_current_model_and_runs_alone(unrefreshed):
    unrefreshed.menu("File", "Save recipe", "tariff.toml")
    unrefreshed.menu("Data", "Refresh all")
    recipe = read_recipe(Path("tariff.toml"))
    alone = run(recipe, read_data(recipe, Progress()), Progress())
    assert alone.predictions == approx(unrefreshed.space.run.result.predictions)


def test_the_mark_is_still_there_when_the_project_is_opened_again(unrefreshed):
    unrefreshed.menu("File", "Save project", WORK)
    unrefreshed.menu("File", "New project")
    unrefreshed.open(WORK)
    assert marked(unrefreshed) == ["Tariff"]


def test_a_step_refreshes_the_quick_runs_at_once_and_marks_the_slow(priced):
    priced.fit("Models", "Decision tree")
    before = named(priced, "Tariff").result
    priced.step("Cap and floor", column="ClaimCount", cap="1")
    assert marked(priced) == ["Decision tree"]
    assert named(priced, "Tariff").result.predictions.sum() < before.predictions.sum()
    priced.menu("Edit", "Undo")
    assert named(priced, "Tariff").result is before and not marked(priced) and not priced.space.dataset.steps
    priced.menu("Edit", "Redo")
    priced.choose("Decision tree")
    priced.click(priced.space.view.refresh_button)
    assert not marked(priced)


def test_quitting_asks_about_a_step_that_is_running(priced):
    priced.menu("File", "Save project", WORK)
    priced.menu("Data", "Filter")
    priced.enter(priced.space.pane.basic, keep="Exposure > 0.5")
    gate = Gate(priced, gui.actions.preparing, "with_steps")
    priced.space.pane.apply_button.click()
    gate.wait()
    asked = priced.answer("Cancel")
    priced.trigger("File", "Quit")
    gate.open()
    assert "Preparing the data has not finished" in asked[0] and priced.space.dataset.steps


def test_a_scored_file_is_marked_when_its_run_changes_and_is_scored_again(priced):
    priced.menu("Data", "Score", write("Area,Fuel,Exposure\nCity,Diesel,1\nCity,Petrol,1\n", "new.csv"))
    scored = priced.space.dataset
    priced.choose("Claim frequency")
    untick(priced, "Fuel")
    priced.wait()
    (name,) = marked(priced)
    priced.choose(name)
    priced.wait()
    assert priced.space.dataset is scored and priced.space.view.stale.isVisible()
    priced.menu("Data", "Refresh all")
    diesel, petrol = priced.space.dataset.frame.prediction
    assert diesel == approx(petrol) and not marked(priced) and len(priced.space.state.project.datasets) == 2


def test_a_tariff_stands_alone_when_its_model_is_deleted(priced):
    asked = priced.answer("Yes")
    priced.menu("Edit", "Delete")
    priced.choose("Tariff")
    before = priced.space.run.result
    assert "Tariff" in asked[0] and not marked(priced)
    assert priced.fit().predictions == approx(before.predictions)


def test_a_refresh_does_not_take_a_stranger_that_has_the_deleted_models_name(priced):
    priced.menu("Edit", "Duplicate")
    untick(priced, "Fuel")
    priced.wait()
    priced.choose("Claim frequency")
    priced.menu("Edit", "Delete")
    priced.choose("Claim frequency 2")
    rename(priced, "Claim frequency")
    priced.step("Cap and floor", column="ClaimCount", cap="1")
    assert "Fuel" in factors(named(priced, "Tariff")) and not marked(priced)


def test_a_waiting_fit_keeps_its_link_to_a_model_that_is_renamed(priced):
    gate = start_refit(priced)
    priced.choose("Tariff")
    priced.enter(priced.space.form.basic, expenses="0.2")
    priced.trigger("Edit", "Fit")
    priced.choose("Claim frequency")
    rename(priced, "Counts")
    gate.open()
    options = named(priced, "Tariff").recipe.options
    assert (options["expenses"], options["frequency"]["name"], options["frequency"]["seed"]) == (0.2, "Counts", 7)


def test_refresh_keeps_what_was_typed_into_the_form(unrefreshed):
    unrefreshed.enter(unrefreshed.space.form.basic, expenses="0.2")
    unrefreshed.click(unrefreshed.space.view.refresh_button)
    assert unrefreshed.space.run.recipe.options["expenses"] == 0.2 and not marked(unrefreshed)


def test_a_range_follows_the_chain_ladder_until_it_has_selections_of_its_own(analyst):
    analyst.open(write(TRIANGLE))
    analyst.fit("Reserving", "Chain ladder")
    analyst.fit("Reserving", "Reserve range")
    assert analyst.space.view.sources.text() == "Built on Chain ladder"
    analyst.choose("Chain ladder")
    reserve = type_first_factor(analyst, "1.8").findings.value("reserve")
    assert named(analyst, "Reserve range").result.findings.value("chain_ladder_reserve") == approx(reserve)
    analyst.choose("Reserve range")
    apart = type_first_factor(analyst, "2.5")
    analyst.choose("Chain ladder")
    type_first_factor(analyst, "1.9")
    assert named(analyst, "Reserve range").result is apart and not marked(analyst)


def test_a_method_follows_one_segments_tail_and_keeps_its_own_loss_ratio(analyst):
    def set_for_motor(**given):
        recipe = analyst.space.run.recipe
        analyst.space.tools.fitting.revise(recipe.but(options=recipe.options | {"segments": {"Motor": given}}))
        analyst.wait()

    analyst.click(next(link for link in analyst.window.welcome.samples if "reserving book" in link.text()))
    analyst.fit("Reserving", "Chain ladder")
    analyst.fit("Reserving", "Bornhuetter")
    set_for_motor(loss_ratio=0.7)
    before = analyst.space.run
    analyst.choose("Chain ladder")
    set_for_motor(tail_factor=1.1)
    after = named(analyst, before.name)
    assert after.recipe.options["segments"] == {"Motor": {"loss_ratio": 0.7, "tail_factor": 1.1}}
    assert after.result.findings.value("reserve") > before.result.findings.value("reserve") and not marked(analyst)


def test_a_develop_step_follows_its_reserving_run(analyst):
    analyst.open(write(TRIANGLE, "triangle.csv"))
    analyst.fit("Reserving", "Chain ladder")
    analyst.open(write("year,zone,exposure,amount\n2023,A,1,100\n2023,B,1,200\n2023,A,1,300\n2023,B,1,100\n"))
    analyst.menu("Data", "Develop")
    form = analyst.space.pane
    analyst.enter(form.basic, valuation="2023-12-31")
    form.basic.fields["columns"].widget.entries["amount"].setCheckState(0, Qt.CheckState.Checked)
    analyst.click(form.apply_button)
    analyst.fit("Models", "GLM", response="amount")
    analyst.choose("Chain ladder")
    to_ultimate = type_first_factor(analyst, "2").pattern()[0][1]
    assert marked(analyst) == ["data.csv", "GLM"]
    analyst.choose("data.csv")
    analyst.menu("File", "Export the data", "rows.csv")
    assert "out of date" in analyst.failures.pop()
    analyst.menu("Data", "Refresh all")
    assert not marked(analyst) and named(analyst, "GLM").dataset.frame.amount[0] == approx(100 * to_ultimate)


def test_the_first_formats_copies_become_links():
    path = Path(__file__).parents[1] / "engine" / "project" / "format_1.lossworks"
    project = open_project(path, Progress())
    (reserve_range,) = (run for run in project.runs if run.recipe.model == "reserve_range")
    assert [source.name for source in project.sources(reserve_range)] == ["Chain ladder"] and not project.out_of_date
