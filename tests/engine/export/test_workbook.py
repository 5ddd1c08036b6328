import os
import tempfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from pytest import approx

from engine.core.progress import Cancelled, Progress
from engine.export import excel_file, workbook
from tests.support import FREQUENCY, T_ROLES, TABLE_T, fit, read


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
    monkeypatch.setattr(excel_file, "SHEET_ROWS", 4)
    book = exported(TABLE_T)
    rows = [row for name in ("Scored rows", "Scored rows (2)") for row in list(book[name].values)[1:]]
    assert [row[-1] for row in rows] == approx([1, 3, 1.5, 1.5])


def test_a_chart_caches_its_cells_for_viewers_that_do_not_recalculate():
    (bars, *_) = exported(TABLE_T)["Lift"]._charts[0].series
    assert [float(point.v) for point in bars.val.numRef.numCache.pt] == [40, 10]


def open_files():
    """By descriptor, as psutil's list of them hangs under Wine."""
    count = 0
    for descriptor in range(512):
        with suppress(OSError):
            os.fstat(descriptor)
            count += 1
    return count


def test_many_runs_hold_few_files_open():
    counts = []
    progress = Progress(lambda *_: counts.append(open_files()))
    run = read(TABLE_T), fit("glm", TABLE_T, T_ROLES)
    before = open_files()
    workbook.write_workbook([run] * 30, Path("out.xlsx"), progress)
    assert max(counts) < before + 5


@pytest.mark.parametrize("stage", ["Writing row", "Packing", "never"])
def test_no_policy_rows_stay_in_the_temporary_folder(monkeypatch, tmp_path, stage):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    progress = Progress(lambda text, _: text.startswith(stage) and progress.cancel())
    with suppress(Cancelled):
        workbook.write_rows(read(TABLE_T), Path("out.xlsx"), progress)
    assert Path("out.xlsx").exists() == (stage == "never")
    assert not list(scratch.iterdir())


def test_the_quote_takes_codes_as_text_and_shows_numbers_whole(motor):
    frame = motor.assign(Band=motor.VehicleAge.mod(2).map({0: "02", 1: "1-5"}))
    roles = FREQUENCY | {"predictors": ["Band", "DriverAge"]}
    tariff = fit("tariff", frame, frequency={"model": "glm", "roles": roles})
    workbook.write_workbook([(read(frame), tariff)], Path("out.xlsx"), Progress())
    rows = openpyxl.load_workbook("out.xlsx")["Quote"].iter_rows(min_row=3, max_row=5)
    assert {name.value: cell.number_format for name, cell in rows} == {
        "Band": "@",
        "DriverAge": "General",
        "Exposure": "General",
    }
