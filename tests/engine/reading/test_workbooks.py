"""Workbooks as Excel and LibreOffice save them."""

import io
import shutil
import subprocess
import zipfile
from datetime import datetime, time
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.table import Table
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.reading.workbook import read_workbook
from tests.support import SHARED, fit, needs_shared, read, values, write_sheets

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def with_sheet_xml(rows, prefix=""):
    """A workbook with the columns a and b, whose cells from row 2 on are the XML given."""
    header = "".join(f'<c r="{name.upper()}1" t="inlineStr"><is><t>{name}</t></is></c>' for name in "ab")
    body = "".join(f'<row r="{at}" spans="1:2">{cells}</row>' for at, cells in enumerate([header, *rows], 1))
    xml = f'<worksheet xmlns="{MAIN}"><dimension ref="A1:B{len(rows) + 1}"/><sheetData>{body}</sheetData></worksheet>'
    if prefix:
        xml = xml.replace("<", f"<{prefix}:").replace(f"<{prefix}:/", f"</{prefix}:")
        xml = xml.replace("xmlns", f"xmlns:{prefix}")
    path = Path("written.xlsx").absolute()
    with zipfile.ZipFile(write_sheets({"Data": []})) as empty, zipfile.ZipFile(path, "w") as package:
        for name in empty.namelist():
            package.writestr(name, xml if name.endswith("sheet1.xml") else empty.read(name))
    return path


def book_of(rows, merges=(), change=None, name="data.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    if change:
        change(book.active)
    book.save(name)
    return Path(name).absolute()


def said(dataset):
    return " ".join(note.text for note in dataset.remarks)


@pytest.mark.parametrize("prefix", ["", "x"])
def test_formulas_keep_their_saved_values_and_those_without_one_are_named(prefix):
    formulas = [
        ('s="1"', '<f t="shared" ref="B2:B9" si="0">A2/2</f><v>1</v>'),
        ("", '<f t="shared" si="0"/><v>2</v>'),
        ("", '<f t="shared" si="0" />\n  <v>3</v>'),
        ("", '<f t="shared" ca="1" si="0"></f><v>4</v>'),
        ('cm="1"', '<f t="array" ref="B6">SUM(IF(A2:A3&gt;0,1))</f><v>5</v>'),
        ('t="str"', '<f>""</f><v></v>'),
        ("", '<f t="shared" si="0"/>'),
        ("", "<f>A9/2</f><v/>"),
        ("", "<v>9</v>"),
    ]
    rows = [f'<c r="A{at}"><v>7</v></c><c r="B{at}" {tag}>{xml}</c>' for at, (tag, xml) in enumerate(formulas, 2)]
    dataset = read(with_sheet_xml(rows, prefix))
    assert dataset.numbers("b") == approx([1, 2, 3, 4, 5, np.nan, np.nan, np.nan, 9], nan_ok=True)
    assert "missing: B8 ('#UNCALCULATED!'), B9 ('#UNCALCULATED!')." in said(dataset)


@needs_shared
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", sorted((SHARED / "excel").glob("*.xlsx")), ids=lambda path: path.name)
def test_every_cell_that_excel_saved_reads_as_its_stored_value(path):
    compared = 0
    for stored in openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets:
        (sheet,) = read_workbook(path.read_bytes(), path.name, stored.title, Progress())
        cells = {(row, at): column.at(row) for at, column in enumerate(sheet.columns) for row in range(sheet.height)}
        stored.reset_dimensions()
        wanted = {(row, at): as_read(value) for row, line in enumerate(stored.values) for at, value in enumerate(line)}
        for place in cells.keys() | wanted.keys():
            assert cells.get(place, "") == wanted.get(place, ""), (stored.title, place)
            compared += 1
    assert compared


def as_read(value):
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return value
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).strip()


ZONES = [
    ["Zone", "Cover", "Exposure", "Claims"],
    ["North", "Fire", 50, 5],
    [None, "Theft", 50, 10],
    ["South", "Fire", 50, 20],
    [None, "Theft", 50, 40],
]


def test_a_merged_label_covers_its_rows():
    result = fit("glm", book_of(ZONES, ["A2:A3", "A4:A5"]), {"response": "Claims", "exposure": "Exposure"})
    assert values(result, "coefficients", "relativity") == approx([0.1, 4, 2])


def test_merged_lines_and_origins_make_segments_and_a_merged_premium_counts_once():
    rows = [["Line", "Origin", "Age", "Paid", "Premium"]]
    for line, size in (("Motor", 1), ("Home", 3)):
        rows += [[line, 2024, 12, 10 * size, 70], [None, None, 24, 15 * size], [None, 2025, 12, 20 * size, 80]]
    dataset = read(book_of(rows, ["A2:A4", "A5:A7", "B2:B3", "B5:B6", "E2:E3", "E5:E6"]))
    assert dataset.frame.Line.tolist() == ["Motor"] * 3 + ["Home"] * 3
    assert dataset.frame.Origin.tolist() == [2024, 2024, 2025] * 2
    assert np.nansum(dataset.numbers("Premium")) == 300
    assert {note.level for note in dataset.remarks} == {"info"}


def test_a_merged_amount_is_never_repeated_in_silence():
    dataset = read(book_of(ZONES, ["D2:D3"]))
    assert dataset.frame.Claims.sum() == 65
    with pytest.raises(InputError, match="merged over several rows: D2:D3"):
        dataset.numbers("Claims")
    dataset = read(book_of([["Zone", "Cover", "Exposure", "Montant"], *ZONES[1:]], ["D2:D3"]))
    assert [note.level for note in dataset.notes if "D2:D3" in note.text] == ["warning"]


def test_merged_titles_headings_and_subtotals_are_not_data():
    rows = [["Motor book"], [], ZONES[0], ["Private"], *ZONES[1:3], [None, "Total", 100, 15], ["Fleet"], *ZONES[3:]]
    dataset = read(book_of(rows, ["A1:D2", "A4:D4", "A5:A7", "A8:D8", "A9:A10"]))
    assert dataset.frame.Zone.tolist() == ["North", "North", "South", "South"]
    assert dataset.frame.Claims.tolist() == [5, 10, 20, 40]
    assert "row 4 (a heading), row 7 (a total), row 8 (a heading)" in said(dataset)


def test_a_header_of_two_rows():
    rows = [
        ["Zone", "Fire", None, "Theft"],
        [None, "Count", "Paid", "Count", "Paid"],
        ["A", 1, 2, 3, 4],
        ["B", 5, 6, 7, 8],
    ]
    dataset = read(book_of(rows, ["A1:A2", "B1:C1", "D1:E1"]))
    assert dataset.names == ["Zone", "Fire Count", "Fire Paid", "Theft Count", "Theft Paid"]
    assert dataset.frame.iloc[0].tolist() == ["A", 1, 2, 3, 4]


def test_merges_are_kept_within_a_block():
    path = book_of([[], *([None, *row] for row in ZONES)], ["B3:B4", "B5:B6"])
    assert read(path, block="B2:E5").frame.Zone.tolist() == ["North", "North", "South"]


TABLE = [["Zone", "Exposure", "Claims"], *([f"Z{at % 3}", 0.5, at % 2] for at in range(12))]


@pytest.mark.parametrize(
    ("address", "value"),
    [("XFD1048576", "x"), ("Z1048576", 3), ("B900000", 3), ("XFD2", "x"), ("F5", "ok"), ("B30", 3)],
)
def test_a_stray_cell_is_named_and_not_read(address, value):
    dataset = read(book_of(TABLE, change=lambda sheet: sheet.__setitem__(address, value)))
    assert dataset.frame.to_numpy().tolist() == TABLE[1:]
    assert "stray" in said(dataset)
    assert address in said(dataset) or f"row {address[1:]}" in said(dataset)


@pytest.mark.parametrize("box", ["E1:F9", "E3:F11"])
def test_a_remark_merged_down_beside_the_table_takes_no_rows_and_adds_no_values(box):
    dataset = read(book_of(TABLE, [box], lambda sheet: sheet.__setitem__(box[:2], "Checked in May")))
    assert dataset.frame.dropna(axis=1, how="all").to_numpy().tolist() == TABLE[1:]


def test_merged_labels_without_a_header_are_a_column():
    rows = [[None, "Cover", "Exposure", "Claims"], *ZONES[1:]]
    assert read(book_of(rows, ["A2:A3", "A4:A5"])).frame["Column A"].tolist() == ["North", "North", "South", "South"]


def test_no_room_is_made_for_a_stray_cell_and_a_sheet_too_large_is_refused():
    path = book_of(TABLE, change=lambda sheet: sheet.cell(1_000_000, 20, "x"))
    (sheet,) = read_workbook(path.read_bytes(), path.name, None, Progress())
    assert (sheet.height, len(sheet.columns)) == (13, 3)
    with pytest.raises(InputError, match="stray cells"):
        read(book_of(TABLE, change=lambda sheet: [sheet.cell(1_000_000 + at, 16_000, 1) for at in range(50)]))


def hide(sheet):
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions["C"].hidden = True


def test_hidden_rows_and_columns_are_read_and_named():
    dataset = read(book_of(TABLE, change=hide))
    assert dataset.frame.shape == (12, 3)
    assert "(1 row: 3)" in said(dataset)
    assert "Hidden columns are read too: C." in said(dataset)
    assert not read(book_of(TABLE, change=hide), block="A1:B2").notes


def test_the_total_of_a_filtered_table_is_not_data():
    assert read(book_of([*TABLE, [None, 5.5, 5]], change=hide)).frame.to_numpy().tolist() == TABLE[1:]


def count_from_1904(sheet):
    sheet.parent.epoch = CALENDAR_MAC_1904


def test_day_counts_follow_the_workbook_and_dates_reach_9999():
    rows = [["StartDate", "EndDate"], [44_196, datetime(9999, 12, 31)], [44_197, 44_561]]
    frame = read(book_of(rows, change=count_from_1904)).frame
    assert frame.StartDate.tolist() == [datetime(2025, 1, 1), datetime(2025, 1, 2)]
    assert frame.EndDate.tolist() == [datetime(9999, 12, 31), datetime(2026, 1, 1)]
    assert read(book_of(rows)).frame.StartDate[0] == datetime(2020, 12, 31)


def test_long_ids_keep_their_digits_and_rounded_ones_are_refused():
    def book(ids):
        return with_sheet_xml(
            [f'<c r="A{at}"><v>{text}</v></c><c r="B{at}"><v>1</v></c>' for at, text in enumerate(ids, 2)]
        )

    ids = ["202600000000000001", "202600000000000000", "17"]
    assert read(book(ids)).trusted("a").tolist() == ids
    with pytest.raises(InputError, match="lost their last digits"):
        read(book(["2.026E+17", "2.026E+17"])).trusted("a")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice saves these")
@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_that_libreoffice_saved(suffix):
    def dress(sheet):
        count_from_1904(sheet)
        hide(sheet)
        sheet.add_table(Table(displayName="Policies", ref="B1:F5"))
        sheet.tables["Policies"]._initialise_columns()

    rows = [[*ZONES[0], "Rate", "StartDate"]]
    rows += [[*row, f"=D{at}/C{at}", 44_196] for at, row in enumerate(ZONES[1:], 2)]
    book = book_of(rows, ["A2:A3", "A4:A5"], dress)
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", "saved", book]
    subprocess.run(command, check=True, capture_output=True)
    dataset = read(Path(f"saved/data.{suffix}").absolute())
    assert dataset.frame.Zone.tolist() == ["North", "North", "South", "South"]
    assert dataset.numbers("Rate") == approx([0.1, 0.2, 0.4, 0.8])
    assert dataset.frame.StartDate[0] == datetime(2025, 1, 1)
    if suffix != "xls":
        assert "(1 row: 3)" in said(dataset)
        assert "Hidden columns are read too: C." in said(dataset)
