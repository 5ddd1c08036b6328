"""No order of opening, undoing, recovering, deleting and saving loses work unasked."""

import tempfile
import threading
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

import gui.actions.autosaving
import gui.actions.files
import gui.actions.fitting
import gui.actions.preparing
import gui.actions.saving
from engine.core.progress import Progress
from engine.export.workbook import Workbook
from engine.project.archive import open_project
from gui.recovery import abandoned, app_folder
from tests.gui.conftest import Analyst
from tests.support import TABLE_T, write

WORK = "work.lossworks"


class Gate:
    """Holds a job in the middle of its work, until the test lets it go or it is cancelled."""

    def __init__(self, analyst, holder, name):
        self.analyst = analyst
        self.reached = threading.Event()
        self.opened = threading.Event()
        work = getattr(holder, name)

        def held(*arguments, **named):
            progress = next((part for part in arguments if isinstance(part, Progress)), None) or arguments[0].progress
            self.reached.set()
            while not self.opened.wait(0.005):
                progress.check()
            return work(*arguments, **named)

        analyst.monkeypatch.setattr(holder, name, held)

    def wait(self):
        self.analyst.qtbot.waitUntil(self.reached.is_set, timeout=60_000)

    def open(self):
        self.opened.set()
        self.analyst.wait()


def names(analyst):
    return [run.name for run in analyst.space.state.project.runs]


def saved_names(path=WORK):
    return [run.name for run in open_project(Path(path), Progress()).runs]


def rename(analyst, name):
    analyst.monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (name, True))
    analyst.trigger("Edit", "Rename")


def start_refit(analyst, seed="7"):
    gate = Gate(analyst, gui.actions.fitting, "run")
    analyst.enter(analyst.space.form.advanced, seed=seed)
    analyst.trigger("Edit", "Fit")
    gate.wait()
    return gate


def start_save(analyst):
    gate = Gate(analyst, gui.actions.saving, "save_project")
    analyst.trigger("File", "Save project", WORK)
    gate.wait()
    return gate


def press(analyst, text):
    box = analyst.dialog(QMessageBox)
    analyst.click(next(button for button in box.buttons() if button.text() == text))


@pytest.fixture
def fitted(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    return analyst


@pytest.fixture
def second(qtbot, monkeypatch, analyst):
    opened = []

    def start():
        opened.append(Analyst(qtbot, monkeypatch))
        return opened[-1]

    yield start
    for other in opened:
        other.finish()


def test_work_done_while_a_project_opens_is_asked_about(fitted):
    fitted.menu("File", "Save project", WORK)
    gate = Gate(fitted, gui.actions.files, "open_project")
    fitted.trigger("File", "Open…", WORK)
    rename(fitted, "Made meanwhile")
    asked = fitted.answer("Cancel")
    gate.open()
    assert len(asked) == 1 and names(fitted) == ["Made meanwhile"]


def test_saving_to_the_file_that_is_opening_shows_what_was_saved(fitted):
    fitted.menu("File", "Save project", WORK)
    gate = Gate(fitted, gui.actions.files, "open_project")
    fitted.trigger("File", "Open…", WORK)
    rename(fitted, "Made meanwhile")
    fitted.answer("Save")
    gate.open()
    assert names(fitted) == saved_names() == ["Made meanwhile"] and not fitted.window.isWindowModified()


@pytest.mark.parametrize("entry", ["Open…", "New project", "Quit"])
def test_leaving_a_saved_project_asks_about_a_running_fit(fitted, entry):
    fitted.menu("File", "Save project", WORK)
    gate = start_refit(fitted)
    asked = fitted.answer("Cancel")
    fitted.trigger("File", entry, WORK)
    gate.open()
    assert "Fitting GLM has not finished" in asked[0]
    assert fitted.window.isVisible() and fitted.space.run.recipe.seed == 7


def test_a_second_window_does_not_erase_the_firsts_save(fitted, second):
    fitted.menu("File", "Save project", WORK)
    other = second()
    other.open(WORK)
    rename(fitted, "First")
    fitted.menu("File", "Save project")
    rename(other, "Second")
    other.menu("File", "Save project", "copy.lossworks")
    assert saved_names() == ["First"] and other.window.isWindowModified()
    press(other, "Save as…")
    assert (saved_names(), saved_names("copy.lossworks")) == (["First"], ["Second"])
    other.menu("File", "Save project as", WORK)
    fitted.menu("File", "Save project")
    assert saved_names() == ["Second"]
    press(fitted, "Replace")
    assert saved_names() == ["First"]


def test_recovered_work_survives_undo_and_goes_to_one_window(fitted, second):
    fitted.space.tools.autosaving.timer.timeout.emit()
    fitted.wait()
    fitted.space.tools.autosaving.autosave.release()
    (left,) = abandoned()
    one, other = second(), second()
    one.click(one.window.welcome.recoveries[0])
    one.trigger("Edit", "Undo")
    assert names(one) == ["GLM"] and left.exists() and one.window.isWindowModified()
    rename(one, "Renamed")
    one.trigger("Edit", "Undo")
    assert left.exists() and one.window.isWindowModified()
    other.click(other.window.welcome.recoveries[0])
    assert "already recovered" in other.failures.pop()
    one.menu("File", "Save project", WORK)
    assert not left.exists()


def test_a_run_deleted_during_its_refit_stays_deleted_and_replaces_no_other(fitted):
    fitted.menu("Edit", "Duplicate")
    colour = fitted.space.run.colour
    gate = start_refit(fitted)
    fitted.trigger("Edit", "Delete")
    fitted.choose("GLM")
    fitted.trigger("Edit", "Duplicate")
    assert fitted.space.run.colour == colour
    gate.open()
    assert [run.recipe.seed for run in fitted.space.state.project.runs] == [1, 1]


def test_a_run_renamed_during_its_refit_keeps_the_name_and_the_fit(fitted):
    gate = start_refit(fitted)
    rename(fitted, "Renamed")
    assert fitted.space.form.recipe().seed == 7
    gate.open()
    assert names(fitted) == ["Renamed"] and fitted.space.run.recipe.seed == 7


def test_what_is_typed_during_a_refit_stays_in_the_form(fitted):
    gate = start_refit(fitted)
    fitted.enter(fitted.space.form.advanced, seed="8")
    gate.open()
    assert (fitted.space.run.recipe.seed, fitted.space.form.recipe().seed) == (7, 8)
    assert fitted.space.view.stale.isVisible()


def test_what_is_undone_during_a_fit_can_be_redone(fitted):
    gate = start_refit(fitted)
    fitted.trigger("Edit", "Duplicate")
    fitted.trigger("Edit", "Undo")
    gate.open()
    fitted.menu("Edit", "Redo")
    assert [run.recipe.seed for run in fitted.space.state.project.runs] == [7, 1]


def test_a_data_set_deleted_during_a_step_stays_deleted_until_undo(fitted):
    fitted.menu("Data", "Cap and floor")
    fitted.enter(fitted.space.pane.basic, column="claims")
    fitted.wait()
    fitted.enter(fitted.space.pane.basic, cap="2")
    gate = Gate(fitted, gui.actions.preparing, "with_steps")
    fitted.space.pane.apply_button.click()
    gate.wait()
    fitted.choose("GLM")
    fitted.choose("data.csv")
    asked = fitted.answer("Yes")
    fitted.trigger("Edit", "Delete")
    gate.open()
    assert "and its 1 run" in asked[0] and not fitted.space.state.project.datasets
    fitted.menu("Edit", "Undo")
    assert names(fitted) == ["GLM"]


def test_save_and_autosave_do_not_wait_behind_a_fit(fitted):
    gate = start_refit(fitted)
    fitted.space.tools.autosaving.timer.timeout.emit()
    fitted.qtbot.waitUntil(fitted.space.tools.autosaving.autosave.path.exists, timeout=60_000)
    fitted.trigger("File", "Save project", WORK)
    fitted.qtbot.waitUntil(lambda: not fitted.window.isWindowModified(), timeout=60_000)
    assert saved_names() == ["GLM"] and fitted.window.engine.queued
    gate.open()
    assert fitted.window.isWindowModified()


def test_cancel_does_not_stop_a_save_and_an_edit_during_it_is_still_unsaved(fitted):
    gate = start_save(fitted)
    fitted.window.status.cancel.click()
    rename(fitted, "Later")
    gate.open()
    assert saved_names() == ["GLM"] and fitted.window.isWindowModified()


@pytest.mark.parametrize("entry", ["New project", "Quit"])
def test_leaving_waits_for_a_save(fitted, entry):
    gate = start_save(fitted)
    asked = fitted.answer()
    fitted.trigger("File", entry)
    assert fitted.window.isVisible() and names(fitted) == ["GLM"]
    gate.open()
    assert saved_names() == ["GLM"] and not asked
    if entry == "Quit":
        assert not fitted.window.isVisible()
    else:
        assert not names(fitted) and fitted.space.state.path is None


def test_a_failed_save_stops_a_quit(fitted):
    fitted.answer("Save")
    fitted.menu("File", "Quit", f"no such folder/{WORK}")
    assert "Could not write" in fitted.failures.pop()
    assert fitted.window.isVisible() and fitted.window.isWindowModified()


def test_an_autosave_that_ends_after_the_work_is_discarded_is_not_left_behind(fitted):
    gate = Gate(fitted, gui.actions.autosaving, "save_project")
    fitted.space.tools.autosaving.timer.timeout.emit()
    gate.wait()
    fitted.trigger("File", "New project")
    gate.open()
    assert not list(app_folder("autosave").glob("*.lossworks"))


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("Save project", WORK),
        ("Export run to", "out.xlsx"),
        ("Write a report", "out.html"),
        ("Save recipe", "out.toml"),
    ],
)
def test_a_read_only_file_is_not_overwritten(fitted, entry, name):
    signed = write("signed", name)
    signed.chmod(0o444)
    fitted.menu("File", entry, name)
    assert "read-only" in fitted.failures.pop() and signed.read_text() == "signed"


@pytest.mark.parametrize("ending", ["Cancel", "Quit"])
def test_a_stopped_export_leaves_no_rows_behind(fitted, monkeypatch, tmp_path, ending):
    folder = tmp_path / "export"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(folder / "out.xlsx"), ""))
    gate = Gate(fitted, Workbook, "rows")
    fitted.trigger("File", "Export run with scored")
    gate.wait()
    assert list(folder.iterdir())
    if ending == "Quit":
        fitted.trigger("File", "Quit")
    else:
        fitted.click(fitted.window.status.cancel)
    assert not list(folder.iterdir())
