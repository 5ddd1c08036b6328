from pathlib import Path

import pytest
from PySide6.QtCore import qWarning
from PySide6.QtWidgets import QFileDialog, QMessageBox

from tests.excel_hold import open_in_excel
from tests.support import TABLE_T, write


@pytest.fixture
def fitted(analyst):
    analyst.open(write(TABLE_T))
    analyst.fit("Models", "GLM")
    return analyst


def press(analyst, label):
    box = analyst.dialog(QMessageBox)
    assert "is open in Excel" in box.text()
    analyst.click(next(button for button in box.buttons() if button.text() == label))


def test_every_export_and_the_project_offer_another_name(fitted):
    for entry, name in (
        ("Export run to", "run.xlsx"),
        ("Export run with scored", "scored.xlsx"),
        ("Export all runs", "all.xlsx"),
        ("Write a report", "report.html"),
        ("Write a report", "report.pdf"),
        ("Export the data", "rows.csv"),
        ("Save recipe", "recipe.toml"),
        ("Save project", "work.lossworks"),
    ):
        held = write("signed", name)
        other = held.with_stem(f"{held.stem} (2)")
        with open_in_excel(held):
            fitted.menu("File", entry, held)
            press(fitted, f"Save as {other.name}")
        assert held.read_text() == "signed" and other.stat().st_size > 20
    assert fitted.space.state.path == other and not fitted.window.isWindowModified()


def test_an_export_is_tried_again_once_the_workbook_is_closed(fitted):
    held = write("signed", "run.xlsx")
    with open_in_excel(held):
        fitted.menu("File", "Export run to", held)
        press(fitted, "Try again")
    press(fitted, "Try again")
    assert held.read_bytes().startswith(b"PK") and not Path("run (2).xlsx").exists()


@pytest.mark.parametrize(("label", "stays_open"), [("Cancel", True), ("Save as work (2).lossworks", False)])
def test_quitting_waits_for_the_answer(fitted, label, stays_open):
    fitted.answer("Save")
    with open_in_excel(write("signed", "work.lossworks")):
        fitted.menu("File", "Quit", "work.lossworks")
        press(fitted, label)
    assert fitted.window.isVisible() == stays_open
    assert Path("work (2).lossworks").exists() != stays_open


def test_a_chart_offers_another_name(fitted, monkeypatch):
    page = fitted.tab("Relativities")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: ("chart.png", ""))
    with open_in_excel(write("signed", "chart.png")):
        page.tools["Save chart…"].trigger()
        press(fitted, "Save as chart (2).png")
    assert Path("chart (2).png").read_bytes().startswith(b"\x89PNG")


def test_qt_warnings_stay_out_of_standard_output(analyst, capsys):
    qWarning("No such font")
    printed = capsys.readouterr()
    assert not printed.out and "No such font" in printed.err
