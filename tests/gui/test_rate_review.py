"""The rate review from files to memorandum, through the real widgets."""

import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QPushButton

from engine.core.recipe import write_recipe
from gui.forms.review_dialog import ReviewDialog
from tests.motor_book import motor_book, motor_files, review_recipe

IN_FORCE = 1_500


@pytest.fixture
def files(tmp_path):
    return motor_files(tmp_path, IN_FORCE)


def add_files(analyst, dialog, *paths):
    analyst.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, paths)), ""))
    analyst.click(dialog.choose_button)


def new_review(analyst, *paths):
    analyst.menu("Models", "New rate review")
    dialog = analyst.dialog(ReviewDialog)
    add_files(analyst, dialog, *paths)
    return dialog


def ready(analyst, dialog):
    analyst.qtbot.waitUntil(lambda: dialog.start_button.isEnabled() or bool(analyst.failures), timeout=60_000)
    return " ".join(label.text() for label in dialog.preview.content.findChildren(QLabel))


def start(analyst, dialog):
    ready(analyst, dialog)
    analyst.click(dialog.start_button)
    return analyst.space.run.result


def results(analyst):
    return {run.name: run.result for run in analyst.space.state.project.runs}


def tree(analyst):
    (data,) = [line for line in analyst.space.navigator.lines.values() if line.key.kind == "data"]
    return {line.name: [child.name for child in line.children] for line in data.children}


def test_the_readers_questions_are_asked_in_the_dialog(analyst, files):
    pd.DataFrame({"Effective": ["01/04/2023", "01/10/2024"], "Change": ["5%", "7%"]}).to_csv(
        files.rate_changes, index=False
    )
    policies = motor_book(IN_FORCE).policies.copy()
    policies.loc[::40, "DriverAge"] = -999
    policies.to_csv(files.policies, index=False)
    dialog = new_review(analyst, files.claims)
    assert not dialog.start_button.isEnabled()

    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path)) for path in (files.rate_changes, files.policies)])
    buttons = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    dialog.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *buttons))
    analyst.wait()
    assert list(dialog.uses.values().values()) == ["claims", "rate_changes", "policies"]
    for answer in ("Day first", "Yes, unknown"):
        assert not dialog.start_button.isEnabled()
        offered = dialog.preview.content.findChildren(QPushButton)
        analyst.click(next(button for button in offered if button.text() == answer))
    understood = ready(analyst, dialog)
    assert "31 December 2026" in understood and "DriverAge" in understood
    assert dialog.ready.dataset.frame["DriverAge"].min() == 18
    assert dialog.ready.dataset.steps[-1]["date_order"] == "dmy"
    dialog.reject()
    assert not analyst.space.state.project.datasets


def test_a_bare_recipe_is_one_step_to_undo_and_can_be_cancelled(analyst, files, tmp_path):
    write_recipe(review_recipe(files), tmp_path / "review.toml")
    analyst.open(tmp_path / "review.toml")
    assert analyst.space.run.recipe.model == "rate_review"
    assert not analyst.space.state.project.out_of_date
    analyst.menu("Edit", "Undo")
    assert not analyst.space.state.project.datasets

    dialog = new_review(analyst, files.policies, files.claims)
    ready(analyst, dialog)
    dialog.start_button.click()
    analyst.click(analyst.window.status.cancel)
    assert not analyst.space.state.project.datasets
