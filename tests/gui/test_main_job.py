import json
import threading
from pathlib import Path

import openpyxl
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QApplication, QFileDialog
from pytest import approx

from engine.cli import main
from engine.registry import MODELS
from engine.run import is_reserving
from tests.support import TABLE_T, values, write, write_sheets


def summary(book, sheet="Summary"):
    return {row[0]: row[1] for row in book[sheet].values}


def test_a_portfolio_from_file_to_workbook(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    analyst.menu("File", "Export run with scored", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert summary(book)["AIC"] == approx(13.945349)
    assert summary(book)["Exposure"] == "exposure"
    assert next(row for row in book["Coefficients"].values if row[1] == "B")[5] == approx(3)
    assert [row[-1] for row in book["Scored rows"].values][1:] == approx([1, 3, 1.5, 1.5])


def test_a_triangle_from_a_dropped_workbook_to_workbook(analyst):
    rows = [
        ["Paid claims"],
        [],
        ["AY", 12, 24, 36, 48],
        [2020, 100, 150, 165, 170],
        [2021, 110, 160, 180],
        [2022, 120, 190],
    ]
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(str(write_sheets({"Motor": rows})))])
    analyst.window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, content, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        )
    )
    analyst.wait()
    analyst.fit("Reserving", "Mack")
    cells = analyst.tab("Triangle").tables[0].model()
    assert [bool(cells.index(1, at).data(Qt.ItemDataRole.BackgroundRole)) for at in (3, 4)] == [False, True]
    analyst.menu("File", "Export all", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert summary(book)["Standard error"] == approx(4.69228, abs=1e-5)
    assert "Unpaid" in summary(book)
    projected = openpyxl.load_workbook("out.xlsx", data_only=True)["Triangle"]["E4"]
    assert (projected.value, projected.font.italic) == (approx(180 * 170 / 165), True)


def test_four_clicks_reach_a_chart(analyst):
    analyst.click(analyst.window.welcome.samples[0])
    analyst.fit("Models", "GLM")
    assert analyst.space.view.answer_view.chart.isVisible()


@pytest.mark.parametrize("model", MODELS)
def test_every_model_fits_from_its_menu_and_saves_a_recipe_that_repeats(analyst, motor, model, capsys):
    if is_reserving(model):
        analyst.click(analyst.window.welcome.samples[3])
    else:
        analyst.open(write(motor[:900]))
    result = analyst.fit("Reserving" if is_reserving(model) else "Models", MODELS[model].title)
    analyst.menu("File", "Save recipe", "saved.toml")
    assert main(["run", "saved.toml", "--json"]) == 0
    key = "reserve" if is_reserving(model) else "holdout_deviance"
    assert json.loads(capsys.readouterr().out)["metrics"][key] == result.findings.value(key)
    analyst.open(Path("saved.toml"))
    assert analyst.space.run.result is not result
    assert analyst.space.run.result.findings.value(key) == result.findings.value(key)


def test_roles_and_codes_can_be_corrected(analyst, motor):
    analyst.open(write(motor))
    analyst.fit("Models", "GLM")
    form = analyst.space.form
    form.columns.entries["Colour"].setCheckState(0, Qt.CheckState.Unchecked)
    next(
        action for action in form.columns.menu_for("NoClaimsYears").actions() if action.text() == "Categories"
    ).trigger()
    analyst.wait()
    analyst.enter(form.basic, response="ClaimAmount")
    assert analyst.space.view.stale.isVisible()
    terms = values(analyst.fit(response="ClaimAmount"), "coefficients", "term")
    assert "Colour" not in terms and "ClaimCount" not in terms and terms.count("NoClaimsYears") == 9
    assert not analyst.space.view.stale.isVisible()
    assert len(analyst.space.state.project.runs) == 1


@pytest.mark.parametrize("tab", ["Path", "CV error"])
def test_dragging_lambda_picks_that_model_and_undo_restores(analyst, motor, tab):
    analyst.open(write(motor))
    before = analyst.fit("Models", "LASSO")
    chart = analyst.tab(tab).chart
    height = chart.box.viewRect().center().y()
    analyst.drag(chart, QPointF(chart.handle.value(), height), QPointF(chart.xs[70], height))
    assert analyst.space.run.result.findings.value("lambda") == values(before, "cv", "lambda")[70]
    assert analyst.space.view.tab == tab
    analyst.menu("Edit", "Undo")
    assert analyst.space.run.result is before


def test_dragging_the_threshold_changes_the_confusion_matrix(analyst, motor):
    analyst.open(
        write(motor.drop(columns=["ClaimCount", "ClaimAmount", "Exposure"]).assign(Fraud=motor.ClaimCount > 0))
    )
    before = analyst.fit("Models", "GLM")
    chart = analyst.tab("ROC").chart
    assert "held-out" in chart.chart.title
    analyst.drag(chart, QPointF(chart.handle.value(), 0.5), QPointF(0.9, 0.5))
    matrix = analyst.space.run.result.findings.table("confusion")
    assert matrix["called_yes"].total > before.findings.table("confusion")["called_yes"].total
    assert analyst.fit().findings.table("confusion") == matrix


def test_a_chart_reads_out_zooms_copies_and_saves(analyst, monkeypatch):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    page = analyst.tab("Relativities")
    chart, whole = page.chart, page.chart.box.viewRange()
    chart.read_at(chart.box.mapViewToScene(QPointF(1, 3)))
    assert "Relativity: 3.0000" in chart.readout.toPlainText()
    chart.box.scaleBy((0.5, 0.5))
    page.tools["Reset zoom"].trigger()
    assert chart.box.viewRange() == whole
    page.tools["Copy chart"].trigger()
    assert QApplication.clipboard().image().width() == 2 * chart.width()
    for name in ("chart.png", "chart.svg"):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, name=name: (name, ""))
        page.tools["Save chart…"].trigger()
    assert not QImage("chart.png").isNull() and "Relativity" in Path("chart.svg").read_text("utf-8")
    page.tables[0].copy()
    assert QApplication.clipboard().text().splitlines()[2].split("\t")[:2] == ["B", "10"]


def test_the_grid_sorts_and_summarises(analyst):
    analyst.open(write(TABLE_T))
    view = analyst.space.view
    view.grid.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    analyst.wait()
    assert [view.cells.text(row, 1) for row in range(4)] == ["30", "10", "5", "5"]
    analyst.tab("Columns")
    assert view.summary.content.tables[0].cells.table["total"].values == [None, 50, 7]


def test_a_failure_is_shown_by_its_field_and_loses_nothing(analyst):
    analyst.open(write(TABLE_T))
    before = analyst.fit("Models", "GLM")
    assert analyst.fit(family="Binomial") is before
    assert "0 or 1" in analyst.space.form.basic.problem.text()
    analyst.open(write(b"not a workbook", "broken.xlsx"))
    assert "broken.xlsx" in analyst.failures.pop()
    analyst.window.engine.submit("Fault", lambda _: 1 / 0, print)
    analyst.wait()
    assert "unexpected" in analyst.failures.pop()
    assert analyst.space.run.result is before


def test_cancel_stops_the_running_job_and_the_queue_goes_on(analyst):
    started, finished = threading.Event(), []

    def endless(progress):
        while True:
            started.set()
            progress.report("Working", 0.5)

    analyst.window.engine.submit("First", endless, finished.append)
    analyst.window.engine.submit("Second", lambda _: "second", finished.append)
    started.wait()
    assert "1 waiting" in analyst.window.status.activity.text()
    analyst.click(analyst.window.status.cancel)
    assert finished == ["second"]


def test_a_project_reopens_without_its_data_file(analyst):
    source = write(TABLE_T)
    analyst.open(source)
    before = analyst.fit("Models", "GLM")
    analyst.menu("File", "Save project", "work.lossworks")
    assert not analyst.window.isWindowModified()
    analyst.menu("File", "New project")
    source.unlink()
    analyst.open(Path("work.lossworks"))
    assert analyst.space.run.result.findings == before.findings
    assert analyst.fit().findings.value("aic") == before.findings.value("aic")
