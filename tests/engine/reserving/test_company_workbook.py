"""One workbook for all lines, which recalculates from each triangle through to the company's totals."""

import shutil
from pathlib import Path

import openpyxl
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.export import company
from engine.export.company import with_workings
from engine.export.report import write_report
from engine.export.workbook import write_workbook
from engine.project.soundness.findings import check_findings
from engine.registry import MODELS
from engine.run import is_reserving
from tests.engine.reserving.company_support import LINES, ROLES, company_at
from tests.engine.reserving.test_close import DECEMBER, JUNE, MARCH, book, close_at
from tests.support import fit, notes, read, recalculated, write

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
# They need claim counts, which this company has not.
NEED_COUNTS = ("berquist_sherman", "frequency_severity")


def workbook_of(result, name):
    write_workbook([(read(Path(result.recipe.data.path)), result)], Path(name), Progress())
    return openpyxl.load_workbook(name)


def typed_cell(workbook, line, value):
    """The one cell of a line's sheets that holds this plain value."""
    sheets = [sheet for sheet in workbook if sheet.title.startswith(line)]
    (cell,) = [cell for sheet in sheets for row in sheet for cell in row if cell.value == value]
    return cell


def heading_of(cell):
    above = (cell.parent.cell(row, cell.column) for row in range(cell.row, 0, -1))
    return next((other.value for other in above if other.data_type == "s"), None)


@needs_libreoffice
@pytest.mark.parametrize(
    ("model", "basis", "measure"),
    [("booking", "paid", "reported"), ("booking", "reported", "paid"), ("cape_cod", "paid", "paid")],
)
def test_an_edited_factor_reaches_every_sheet_as_it_does_in_the_app(model, basis, measure):
    path = write(company_at(JUNE, noise=0.05), "june.csv")
    options = {"discount": 0.03, "tail_factor": 1.01}
    if model == "booking":
        options |= {"paid_ulae": {"2025": 1500}, "prior": book(close_at(MARCH), "march.lossworks")}
        # This company's reported amounts are so steady that the default gives the paid ones no weight.
        options["weighting"] = "evidence" if measure == "reported" else "equal"
        options["quota_share"] = 0.2
        options["line_errors"] = [{"segment": line, "share": 0.1} for line in LINES]

    def fitted(factor):
        picks = [{"segment": "Motor", "measure": measure, "months": [18, 30], "factor": factor, "reason": "Typed"}]
        return fit(model, path, ROLES, {"basis": basis}, picks=picks, **options)

    before = fitted(1.2987)
    after = fitted(1.4321)
    # The two workbooks are compared cell by cell, and another check would move the rows of the Summary.
    assert [check.id for check in before.findings.checks] == [check.id for check in after.findings.checks]
    assert after.findings.value("reserve") > before.findings.value("reserve") + 10
    edited = workbook_of(before, "before.xlsx")
    typed_cell(edited, "Motor", 1.2987).value = 1.4321
    worked = recalculated(edited)
    formulas = workbook_of(after, "after.xlsx")
    stored = openpyxl.load_workbook("after.xlsx", data_only=True)

    compared = set()
    for sheet in formulas:
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            if heading_of(cell) == "Error / reserve":
                # An origin's standard error is a model's estimate, which no formula repeats.
                continue
            expected = stored[sheet.title][cell.coordinate].value
            found = worked[sheet.title][cell.coordinate].value
            assert (found or 0) == approx(expected or 0, rel=1e-9, abs=1e-6), (sheet.title, cell.coordinate)
            compared.add(sheet.title)
    assert {"Summary", "Company" if model == "booking" else "Segments"} <= compared
    # No total is left behind as a plain value.
    for title in ("Summary", "Company", "Segments", "Movement"):
        if title in stored:
            for cell in (cell for row in stored[title] for cell in row if isinstance(cell.value, float)):
                is_timing = stored[title].cell(cell.row, 1).value == "Seconds to fit"
                assert is_timing or worked[title][cell.coordinate].value == approx(cell.value), (title, cell.coordinate)


@pytest.mark.parametrize("model", [name for name in MODELS if is_reserving(name) and name not in NEED_COUNTS])
def test_every_method_exports_every_lines_workings(model):
    frame = company_at(DECEMBER, ["Motor", "Liability"], noise=0.05)
    options = {"loss_ratio": 0.7} if "loss_ratio" in MODELS[model].model_fields else {}
    result = fit(model, frame, ROLES, **options)
    findings = with_workings(read(frame), result, Progress()).findings
    check_findings(findings)
    assert {"Motor Triangle", "Liability Triangle"} <= set(findings.tabs())
    assert findings.value("reserve") == approx(result.findings.value("reserve"))
    assert all(findings.table("segments")["reserve"].formulas)


def test_lines_with_long_and_like_names_keep_sheets_of_their_own():
    frame = company_at(DECEMBER).assign(Line=lambda frame: "Commercial [direct] business, O'Neil's: " + frame.Line)
    names = workbook_of(close_at(DECEMBER, frame), "out.xlsx").sheetnames
    assert len([name for name in names if name.endswith("Ultimates")]) == len(LINES)


def test_a_workbook_never_departs_from_the_figures_that_were_saved(monkeypatch):
    result = close_at(DECEMBER, segment="Motor")
    dataset = read(Path(result.recipe.data.path))
    moved = result.model_copy(update={"recipe": result.recipe.but(options=result.recipe.options | {"last": 2})})
    exported = with_workings(dataset, moved, Progress())
    assert exported.findings.value("unpaid") == result.findings.value("unpaid")
    assert "Press Fit" in notes(exported)
    monkeypatch.setattr(company, "MOST_WITH_WORKINGS", 2)
    tables = [table for page in with_workings(dataset, result, Progress()).findings.pages for table in page.tables]
    assert not any(column.formulas for table in tables for column in table.columns)


def test_the_committees_report_is_of_the_company_whichever_line_is_open():
    result = close_at(JUNE, prior=book(close_at(DECEMBER), "december.lossworks"), segment="Motor")
    write_report([result], Path("report.html"), Progress())
    report = Path("report.html").read_text(encoding="utf-8")
    assert "Booked, by line and origin" in report
    assert "From the reserve booked at 31 December 2025" in report
    assert "Completed paid triangle" not in report
    assert "prior_copy" not in report
