"""An analyst with only a summary by year works the indication by mouse and keys."""

from pathlib import Path

from pytest import approx

from engine.core.progress import Progress
from engine.project.archive import open_project
from tests.engine.pricing.indication.test_textbook import EXAM
from tests.gui.test_typed_grids import Desk
from tests.support import write


def test_the_exams_indication_is_typed_where_it_stands_and_saved(analyst, qtbot):
    analyst.open(write(EXAM))
    analyst.fit("Models", "Rate indication", expenses="26%", effective="2020-01-01")
    analyst.window.activateWindow()
    desk = Desk(qtbot, analyst.space.view)

    def paste(tab, page, grid, row, column, text):
        view = analyst.page(tab, page) if page else analyst.tab(tab)
        analyst.wait()
        desk.grid = view.body.grids[grid].view
        desk.click(row, column)
        desk.paste(text)
        analyst.wait()

    paste("Premium", "Rate changes", 0, 0, 0, "2016-01-01\t-2%\n2018-07-01\t3%")
    paste("Losses", "", 1, 0, 1, "65%")
    paste("Trend", "Selected", 0, 0, 4, "3%\n4%")
    paste("Credibility", "", 0, 0, 2, "70%")
    paste("Credibility", "", 1, 0, 4, "8%")
    for row, text in {1: "8%", 4: "6%", 7: "5%"}.items():
        paste("Indication", "", 0, row, 1, text)
    findings = analyst.space.run.result.findings
    assert findings.value("indicated_change") == approx(0.1124, abs=0.001)
    assert not findings.checks

    analyst.menu("File", "Save", Path("indication.lossworks").absolute())
    (saved,) = open_project(Path("indication.lossworks"), Progress()).runs
    assert saved.result.findings.value("indicated_change") == findings.value("indicated_change")
