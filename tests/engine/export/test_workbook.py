from pathlib import Path

import openpyxl
from pytest import approx

from engine.export import workbook
from engine.progress import Progress
from tests.support import T_ROLES, TABLE_T, fit, read


def exported(content, roles=T_ROLES):
    workbook.write_workbook([(read(content), fit("glm", content, roles))], Path("out.xlsx"), Progress(), with_rows=True)
    return openpyxl.load_workbook("out.xlsx")


def test_users_text_never_becomes_a_formula_or_a_link():
    book = exported(TABLE_T.replace("B,", "=1+1,").replace("zone", "=zone!A1"), T_ROLES | {"predictors": ["=zone!A1"]})
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert "=1+1" in [cell.value for cell in cells]
    assert all(cell.data_type != "f" for cell in cells)


def test_a_chart_draws_the_cells_of_its_table():
    sheet = exported(TABLE_T)["Lift"]
    reference = sheet._charts[0].series[0].val.numRef.f.split("!")[1].replace("$", "")
    assert [cell.value for (cell,) in sheet[reference]] == [40, 10]


def test_scored_rows_continue_on_another_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    book = exported(TABLE_T)
    rows = [row for name in ("Scored rows", "Scored rows (2)") for row in list(book[name].values)[1:]]
    assert [row[-1] for row in rows] == approx([1, 3, 1.5, 1.5])
