"""The rate review from files to memorandum, through the real widgets."""

import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QPushButton

from engine.core.recipe import write_recipe
from engine.data.sample_review import sample_book
from gui.forms.report_dialog import ReportDialog
from gui.forms.review_dialog import ReviewDialog
from tests.gui.pricing_sheet import Sheet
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


def rated_by(findings):
    return " ".join(findings.table("rating_tables").columns[0].values)


def base_rate(result):
    return result.findings.table("base_rates").columns[-1].values


def test_the_whole_job(analyst, new_analyst, files, tmp_path):
    dialog = new_review(analyst, *reversed(vars(files).values()))
    analyst.enter(dialog.basic, effective="1 Jan 2027", expenses="25%")
    review = start(analyst, dialog)
    space = analyst.space
    models = ["Frequency", "Severity"]
    assert tree(analyst) == {
        "Perils": [],
        **dict.fromkeys(["Collision", "Injury", "Theft"], models),
        **{run.name: [] for run in space.state.project.runs[-3:]},
    }
    assert review.findings.value("expected_loss_ratio") == pytest.approx(0.75, abs=0.01)

    Sheet(analyst, "Prices", "").enter(0, "max_increase", "15%\n")
    page = next(page for page in review.findings.pages if page.name.endswith("NoClaimsYears") and page.tools)
    bonus = Sheet(analyst, "Rating tables", page.name)
    bonus.enter(1, "relativity", "0.95\n")
    bonus.explain(1, "relativity", "Matches the market")
    before = results(analyst)

    # A cap typed at the end reaches the tariff with one click, and refits no other peril.
    analyst.choose("Perils")
    perils = Sheet(analyst, "Perils", "")
    injury = perils.pane.view.cells.table["peril"].values.index("Injury")
    perils.enter(injury, "cap", "8000\n")
    perils.explain(injury, "cap", "The retention")
    stale = {run.name for run in space.state.project.runs if space.state.project.is_stale(run)}
    assert {"Injury severity", "Risk premium", "Rate review"} <= stale
    assert not stale & {"Perils", "Injury frequency", "Collision severity", "Theft frequency"}
    analyst.click(space.refresh_button)
    after = results(analyst)
    assert not space.state.project.out_of_date and not space.refresh_button.isVisible()
    assert after["Collision severity"].fitted is before["Collision severity"].fitted
    assert after["Injury severity"].fitted is not before["Injury severity"].fitted
    assert base_rate(after["Rate review"]) != base_rate(before["Rate review"])
    assert after["Rate review"].findings.table(page.tables[0].key)["relativity"].values[1] == pytest.approx(0.95)
    assert after["Rate review"].findings.value("largest_rise") == pytest.approx(0.15)

    # The memorandum draws on the runs that are not ticked.
    analyst.menu("File", "Write a report", tmp_path / "memo.html")
    ticks = analyst.dialog(ReportDialog)
    assert ticks.runs.ticked() == ("Rate review",)
    analyst.click(ticks.write_button)
    memo = (tmp_path / "memo.html").read_text(encoding="utf-8")
    change = after["Rate review"].findings.value("achieved_change")
    for words in ("rates from 1 January 2027", f"of {abs(change):.1%} overall", "The retention", "Matches the market"):
        assert words in memo
    assert memo.count("<h3") == 8 and "<h2" not in memo
    assert memo.split("Selected by the analyst")[1].split("</table>")[0].count("Variable expenses") == 1

    # The project holds its files, and takes next year's.
    analyst.menu("File", "Save project", tmp_path / "review.lossworks")
    analyst.finish()
    for path in vars(files).values():
        path.unlink()
    analyst = new_analyst()
    analyst.open(tmp_path / "review.lossworks")
    assert base_rate(results(analyst)["Rate review"]) == base_rate(after["Rate review"])
    assert not analyst.space.state.project.out_of_date
    analyst.menu("Data", "Replace the data and rerun")
    dialog = analyst.dialog(ReviewDialog)
    later = motor_files(tmp_path, IN_FORCE, year=2027)
    add_files(analyst, dialog, later.policies, later.claims, later.renewals)
    assert "31 December 2027" in ready(analyst, dialog)
    analyst.click(dialog.start_button)
    rerun = results(analyst)
    findings = rerun["Rate review"].findings
    assert not analyst.space.state.project.out_of_date
    assert findings.value("effective") == "1 January 2028"
    assert findings.value("renewals") == len(motor_book(IN_FORCE, year=2027).renewals)
    assert findings.value("largest_rise") == pytest.approx(0.15)
    assert 8000 in rerun["Perils"].findings.table("perils")["cap"].values


def test_edits_in_quick_succession_and_other_models_reach_the_tariff(analyst, files):
    start(analyst, new_review(analyst, files.policies, files.claims, files.renewals))
    space = analyst.space
    analyst.choose("Perils")
    perils = Sheet(analyst, "Perils", "")
    perils.go(0, "severity")
    perils.type("9%\n1%\n")
    assert perils.result().findings.table("perils")["severity"].values[:2] == pytest.approx([0.09, 0.01])
    undone = perils.undo()
    assert undone.findings.table("perils")["severity"].values[0] == pytest.approx(0.09)
    assert undone.findings.table("perils")["severity"].values[1] != pytest.approx(0.01)
    assert not space.state.project.is_stale(space.run)
    analyst.click(space.refresh_button)

    # Opened as a GLM, a model takes the place of the automatic one, and an edit of it flows on.
    analyst.choose("Frequency")
    automatic = space.run
    first_tables = rated_by(results(analyst)["Rate review"].findings)
    analyst.tab("Tables")
    analyst.use("apply")
    assert space.run.recipe.model == "glm"
    roles = space.run.recipe.roles
    space.tools.fitting.revise(space.run.recipe.but(roles=roles.but(predictors=[*roles.predictors, "Colour"])))
    analyst.wait()
    assert "Colour" not in first_tables
    assert "Colour" in rated_by(results(analyst)["Rate review"].findings)

    space.state.select(space.state.project.successor(automatic))
    analyst.menu("Models", "Use this run in the rate review")
    assert not space.state.project.out_of_date
    assert rated_by(results(analyst)["Rate review"].findings) == first_tables


def test_the_sample_is_a_review_in_two_clicks(analyst):
    analyst.click(next(link for link in analyst.window.welcome.samples if "rate review" in link.text()))
    findings = start(analyst, analyst.dialog(ReviewDialog)).findings
    truth = sample_book().truth["Cost"].sum()
    assert findings.value("renewal_premium") * 0.75 == pytest.approx(truth, rel=0.05)
    assert "Colour" not in rated_by(findings)


def test_a_column_that_cannot_be_guessed_is_asked_for(analyst, files):
    claims = motor_book(IN_FORCE).claims
    claims.assign(IncurredA=claims["Paid"] + claims["CaseReserve"], IncurredB=1).to_csv(files.claims, index=False)
    dialog = new_review(analyst, files.policies, files.claims)
    assert not dialog.start_button.isEnabled() and dialog.columns.problem.isVisible()
    dialog.columns.fields["amount"].widget.entries["IncurredA"].setCheckState(0, Qt.CheckState.Checked)
    analyst.enter(dialog.basic, valuation="30 Jun 2026")
    understood = ready(analyst, dialog)
    assert "30 June 2026" in understood and "IncurredA" in understood
    dialog.reject()


def test_the_dialog_comes_back_if_a_run_refuses_a_file(analyst, tmp_path):
    files = motor_files(tmp_path, 300)
    pd.DataFrame({"Effective": ["2024-01-01"], "Change": ["a little"]}).to_csv(files.rate_changes, index=False)
    dialog = new_review(analyst, files.policies, files.claims, files.rate_changes)
    ready(analyst, dialog)
    analyst.click(dialog.start_button)
    assert dialog.isVisible() and not analyst.space.state.project.datasets
    assert "Rate changes.csv" in dialog.preview.content.findChild(QLabel, "problem").text()
    analyst.enter(dialog.uses, **{"2": "Leave out"})
    assert start(analyst, dialog).recipe.model == "rate_review"
