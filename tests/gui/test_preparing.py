from pathlib import Path

import openpyxl
import pandas as pd
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox
from pytest import approx

from gui.forms.import_dialog import ImportDialog
from gui.forms.unseen_dialog import UnseenDialog
from gui.recovery import abandoned
from tests.gui.conftest import Analyst
from tests.support import TABLE_T, grid, values, write, write_sheets

POLICIES = (
    "PolicyId,Start,End,Zone,Age\n1,2025-01-01,2025-12-31,A,20\n2,2025-07-01,2026-06-30,B,\n"
    "3,2025-01-01,2025-12-31,C,60\n"
)
CLAIMS = "PolicyId,LossDate,Amount\n1,2025-03-04,1000\n2,2026-02-03,9000\n9,2025-05-06,700\n"


def test_raw_files_to_a_ledger_in_the_workbook(analyst):
    analyst.open(write(POLICIES))
    assert analyst.step("Earn exposure", by_year=True).Year.tolist() == [2025, 2025, 2026, 2025]
    assert analyst.step("Join", write(CLAIMS, "claims.csv")).ClaimAmount.tolist() == [1000, 0, 9000, 0]
    analyst.step("Cap large", column="ClaimAmount", cap="4000")
    assert analyst.step("Missing", column="Age").Age.tolist() == [20, 40, 40, 60]
    analyst.step("Cap and floor", column="Age", cap="50")
    assert analyst.step("Derive", name="Young", formula="Age < 25").Young.sum() == 1
    assert len(analyst.step("Filter", keep='Zone <> "C"')) == 3
    analyst.tab("Ledger")
    assert analyst.space.view.ledger.content.page.tables[0]["total:ClaimAmount"].values[-1] == 5000
    assert analyst.fit("Models", "GLM").findings.value("large_loss_loading") == approx(1)
    analyst.menu("File", "Export run to", "out.xlsx")
    lines = {row[0]: row[1:5] for row in openpyxl.load_workbook("out.xlsx")["Ledger"].values}
    assert lines["2. Join claims.csv: claims that match no policy"] == (0, 0, -1, -700)
    assert lines["Fitted"] == approx((3, 2, 2, 5000))


def test_steps_can_be_corrected_edited_removed_and_undone(analyst):
    analyst.open(write(TABLE_T))
    analyst.step("Filter", keep="exposur > 5")
    assert "Did you mean 'exposure'" in analyst.space.pane.basic.problem.text()
    assert len(analyst.step("Filter", keep="exposure > 5")) == 2
    analyst.click(analyst.space.pane.buttons["Edit"])
    analyst.enter(analyst.space.pane.basic, keep="exposure < 30")
    analyst.click(analyst.space.pane.apply_button)
    assert len(analyst.space.dataset.frame) == 3
    analyst.click(analyst.space.pane.buttons["Remove"])
    assert len(analyst.space.dataset.frame) == 4
    analyst.menu("Edit", "Undo")
    assert len(analyst.space.dataset.frame) == 3
    analyst.menu("Edit", "Redo")
    assert not analyst.space.dataset.steps


def test_bands_are_dragged_on_the_chart_and_levels_are_merged(analyst, motor):
    analyst.open(write(motor))
    analyst.menu("Data", "Band")
    analyst.enter(analyst.space.pane.basic, column="NoClaimsYears")
    analyst.wait()
    analyst.enter(analyst.space.pane.basic, edges="2")
    chart = analyst.space.view.chart
    height = chart.box.viewRect().center().y()
    analyst.drag(chart, QPointF(1.5, height), QPointF(3.4, height))
    spot = chart.mapFromScene(chart.box.mapViewToScene(QPointF(7.6, height)))
    analyst.qtbot.mouseDClick(chart.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    analyst.qtbot.mouseRelease(chart.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    analyst.click(analyst.space.pane.apply_button)
    assert analyst.space.dataset.levels("NoClaimsYears") == ("< 4", "4 to < 8", "8+")
    analyst.menu("Data", "Group")
    analyst.enter(analyst.space.pane.basic, column="Area")
    analyst.wait()
    editor = analyst.space.pane.basic.fields["groups"].widget
    for level in ("Suburb", "Town"):
        editor.entries[level].setSelected(True)
    analyst.click(editor.merge)
    analyst.click(analyst.space.pane.apply_button)
    assert analyst.space.dataset.levels("Area") == ("City", "Rural", "Suburb + Town")


def test_an_ambiguous_file_asks_and_the_preview_changes_types(analyst):
    analyst.open(write("zone;paid;code\nA;1.250;1\nB;2.500;2\n"))
    dialog = analyst.dialog(ImportDialog)
    assert dialog.basic.fields["separator"].widget.currentText() == "Automatic: Semicolon"
    analyst.enter(dialog.basic, decimal="Comma")
    next(action for action in dialog.menu_for("code").actions() if action.text() == "Text").trigger()
    analyst.qtbot.waitUntil(dialog.use_button.isEnabled)
    analyst.click(dialog.use_button)
    assert analyst.space.dataset.frame.iloc[0].tolist() == ["A", 1250, "1"]
    assert len(analyst.space.state.project.datasets) == 1


def test_a_block_pasted_from_excel(analyst):
    QApplication.clipboard().setText(grid("100 150 165 / 110 160 / 80").replace(",", "\t"))
    analyst.menu("Edit", "Paste")
    assert values(analyst.fit("Reserving", "Chain"), "origins", "ultimate")[1] == approx(176)


def test_explore(analyst, motor):
    analyst.open(write(motor.assign(Premium=300 * motor.Exposure)))
    result = analyst.fit("Data", "Explore", by="Fuel")
    totals = motor.groupby("Area")[["ClaimAmount", "ClaimCount", "Exposure"]].sum()
    assert values(result, "severity:Area", "rate") == approx((totals.ClaimAmount / totals.ClaimCount).tolist())
    assert values(result, "loss_ratio:Area", "rate") == approx((totals.ClaimAmount / totals.Exposure / 300).tolist())
    for tab in result.findings.tabs():
        assert analyst.tab(tab).isVisible()
    analyst.menu("File", "Export run to", "out.xlsx")
    assert {"Frequency", "Two-way", "Association", "Quality"} < set(openpyxl.load_workbook("out.xlsx").sheetnames)


def test_next_quarters_file_reruns_with_old_and_new_side_by_side(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    analyst.step("Cap and floor", column="claims", cap="4")
    analyst.menu("Data", "Replace", write_sheets({"Q2": [["Zone", "Exposure", "Claims"], ["A", 40, 9], ["B", 10, 2]]}))
    project = analyst.space.state.project
    (run,) = project.runs
    assert not project.is_stale(run)
    assert [values(run.result, "changes:coefficients", key)[1] for key in ("old", "new")] == approx(
        [1.098612, 0.693147]
    )


def test_scoring_asks_about_unseen_levels(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    analyst.menu("Data", "Score", write("zone,exposure\nB,2\nC,1\nD,1\n", "new.csv"))
    dialog = analyst.dialog(UnseenDialog)
    analyst.enter(dialog.basic, **{"zone C": "Price as B"})
    analyst.click(dialog.score_button)
    analyst.menu("File", "Export the data", "scored.csv")
    assert pd.read_csv("scored.csv").prediction.tolist() == approx([0.6, 0.3, float("nan")], nan_ok=True)
    analyst.menu("File", "Export the data", "new.csv")
    assert "Choose another name" in analyst.failures.pop()


def test_work_is_recovered_after_a_crash(analyst, qtbot, monkeypatch):
    analyst.open(write(TABLE_T))
    before = analyst.fit("Models", "GLM")
    assert analyst.space.tools.autosaving.timer.isActive()
    analyst.space.tools.autosaving.timer.timeout.emit()
    analyst.wait()
    assert not abandoned()
    analyst.space.tools.autosaving.autosave.release()
    later = Analyst(qtbot, monkeypatch)
    later.click(later.window.welcome.recoveries[0])
    assert later.space.run.result.findings == before.findings
    assert later.window.isWindowModified()
    later.window.close()
    assert not abandoned()


def test_closing_asks_about_unsaved_work(analyst, monkeypatch):
    analyst.open(write(TABLE_T))
    analyst.menu("File", "Save project", "work.lossworks")
    analyst.fit("Models", "GLM")
    size = Path("work.lossworks").stat().st_size
    for answer in (QMessageBox.StandardButton.Cancel, QMessageBox.StandardButton.Save):
        assert analyst.window.isVisible()
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        analyst.window.close()
        analyst.wait()
    assert not analyst.window.isVisible()
    assert Path("work.lossworks").stat().st_size > size


def test_replacing_joined_data_asks_for_both_files(analyst):
    def files(quarter, amount):
        policies = write("PolicyId,zone,exposure\n1,A,1\n2,B,1\n3,A,1\n", f"policies {quarter}.csv")
        return policies, write(f"PolicyId,amount\n2,{amount}\n", f"claims {quarter}.csv")

    policies, claims = files("old", 500)
    analyst.open(policies)
    analyst.step("Join", claims)
    answers = iter(files("new", 700))
    analyst.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(next(answers))], ""))
    analyst.menu("Data", "Replace")
    assert analyst.space.dataset.frame.ClaimAmount.tolist() == [0, 700, 0]
