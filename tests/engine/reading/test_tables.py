import gzip
import shutil
import subprocess
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.reading import workbook
from tests.support import T_ROLES, fit, read, values, write, write_sheets

ROWS = [
    ["00123", "Île-de-France", "0.435", "1250.5", "2025-01-31"],
    ["00124", "NA", "1", "-20", "2025-02-01"],
    ["00125", "Nord", "0.5", "0", "2025-12-13"],
]
HEADER = ["id", "region", "expo", "paid", "start"]
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])
EUROPEAN = (
    "id;region;expo;paid;start\n00123;Île-de-France;0,435;1.250,50 €;31.01.2025\n"
    "00124;NA;1;-20;01.02.2025\n00125;Nord;0,5;0;13.12.2025\n"
)
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "marked utf-8": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "bars": CLEAN.replace(",", "|"),
    "european": EUROPEAN,
    "stated separator": "sep=;\n" + EUROPEAN,
    "titles": "Motor book, 2025\nPrepared by,Pricing\n\n" + CLEAN,
    "padded titles": "Motor book,,,,\n,,,,\n" + CLEAN + ",,,,\n",
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "totals": CLEAN + "Total,,1.935,1230.5,\n\nSource: policy system\n",
    "unlabelled totals": CLEAN + ",,1.935,1230.5,\n",
    "units": CLEAN.replace("start\n", "start\n,,years,EUR,\n"),
    "repeated header": CLEAN.replace("00125", ",".join(HEADER) + "\n00125"),
    "trailing separator": CLEAN.replace("\n", ",\n").replace("start,", "start"),
    "padded": CLEAN.replace(",", " , "),
    "accounting": CLEAN.replace("1250.5", '"$1,250.50"').replace("-20", "(20)").replace("0.435", "43.5%"),
    "month first": CLEAN.replace("2025-01-31", "1/31/2025")
    .replace("2025-02-01", "2/1/2025")
    .replace("2025-12-13", "12/13/2025"),
    "named months": CLEAN.replace("2025-01-31", "31-Jan-25")
    .replace("2025-02-01", "1 February 2025")
    .replace("-13", "-13 00:00:00"),
    "day counts": CLEAN.replace("2025-01-31", "45688").replace("2025-02-01", "45689").replace("2025-12-13", "46004"),
}


def test_codes_stay_as_written():
    frame = read(CLEAN).frame
    assert frame.id.tolist() == ["00123", "00124", "00125"]
    assert frame.region.tolist() == ["Île-de-France", "NA", "Nord"]
    assert frame.paid.tolist() == [1250.5, -20, 0]
    assert frame.start[2] == datetime(2025, 12, 13)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way):
    pd.testing.assert_frame_equal(read(SAVED[way]).frame, read(CLEAN).frame)


def test_compressed_text_and_a_workbook_read_as_the_clean_one():
    typed = [
        [None, a, b, float(c), d if at else float(d), date.fromisoformat(e)] for at, (a, b, c, d, e) in enumerate(ROWS)
    ]
    book = write_sheets({"Policies": [[], [None, "Motor book"], [None, *HEADER], *typed]})
    for dataset in (read(book), read(gzip.compress(CLEAN.encode()), "data.csv.gz")):
        pd.testing.assert_frame_equal(dataset.frame, read(CLEAN).frame)


def test_decimal_commas():
    frame = read("id;expo;paid\n1;0,435;1.250,50\n2;1;0\n").frame
    assert (frame.expo[0], frame.paid[0]) == (0.435, 1250.5)


@pytest.mark.parametrize(
    ("content", "setting", "wanted"),
    [
        ("zone;x\nA;1.250\nB;2.500\n", {"decimal": ","}, 1250),
        ("zone,x\nA,01/02/2025\nB,03/04/2025\n", {"date_order": "mdy"}, datetime(2025, 1, 2)),
    ],
)
def test_a_real_ambiguity_names_the_setting_that_settles_it(content, setting, wanted):
    with pytest.raises(InputError, match=next(iter(setting))):
        read(content).trusted("x")
    assert read(content, **setting).trusted("x")[0] == wanted


def test_a_stray_word_among_numbers_is_named_by_its_cell():
    dataset = read("zone,expo\nA,0.5\nB,about 1\nC,0.25\n")
    with pytest.raises(InputError, match=r"B3 \('about 1'\)"):
        dataset.numbers("expo")


def test_spellings_merge_but_ids_and_short_codes_do_not():
    content = "fuel,code,policy_id\nDiesel,a,abcd\nDIESEL,A,ABCD\n Diesel,a,abcd\nPetrol,b,efgh\n"
    dataset = read(content)
    assert [dataset.frame[name].nunique() for name in dataset.names] == [2, 3, 3]
    assert "DIESEL as Diesel" in dataset.notes[0].text
    assert read(content, keep_apart=["fuel"]).frame.fuel.nunique() == 3


@pytest.mark.parametrize("answers", [("Yes", "no"), ("Y", "N"), ("TRUE", "FALSE")])
def test_yes_and_no(answers):
    assert read("a,b\n1,{}\n2,{}\n3,\n".format(*answers)).numbers("b") == approx([1, 0, np.nan], nan_ok=True)


def test_duplicate_headers_are_both_kept():
    assert read("age, age ,x\n1,2,3\n4,5,6\n").frame.iloc[0].to_dict() == {"age": 1, "age (2)": 2, "x": 3}


def test_a_level_named_total_is_data():
    assert len(read("cover,claims\nTotal,1\nPartial,2\nTotal,3\n").frame) == 3


def test_error_cells_and_formulas_without_values_are_reported_by_address():
    book = write_sheets({"Data": [["zone", "expo"], ["A", 1], ["B", "#DIV/0!"], ["C", "=1+1"], ["D", 2]]})
    (note,) = read(book).notes
    assert note.level == "warning" and "B3 ('#DIV/0!')" in note.text and "B4" in note.text


def test_the_sheet_with_the_columns_is_found_and_a_tie_is_refused():
    table = [["zone", "exposure", "claims"], ["A", 40, 4], ["B", 10, 3]]
    cover = [["Item", "Detail"], ["Author", "Pricing"]]
    result = fit("glm", write_sheets({"Cover": cover, "Data": table}), T_ROLES)
    assert values(result, "coefficients", "relativity") == approx([0.1, 3])
    with pytest.raises(InputError, match='sheet = "2026"'):
        fit("glm", write_sheets({"2025": table, "2026": table}), T_ROLES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has more values"),
        ('a,b\n1,"x\n2,y\n3,z\n4,w\n', "quotation mark"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        (bytes(range(256)) * 3, "not text"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_workbook_that_unpacks_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_UNPACKED_BYTES", 1000)
    path = write(b"", "big.xlsx")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/workbook.xml", " " * 2000)
    with pytest.raises(InputError, match="unpacks to over"):
        read(path)


def test_a_dash_is_an_accountants_zero_among_amounts_and_missing_elsewhere():
    frame = read("age,claim_amount\n30,-\n-,250\n").frame
    assert frame.to_numpy().ravel() == approx([30, 0, np.nan, 250], nan_ok=True)


def test_parquet_reads_as_the_clean_file():
    read(CLEAN).frame.to_parquet("data.parquet")
    pd.testing.assert_frame_equal(read(Path("data.parquet").absolute()).frame, read(CLEAN).frame)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice writes these formats")
@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_older_spreadsheets_and_their_error_cells(suffix):
    book = write_sheets(
        {"Data": [[], [None, "code", "expo"], [None, "007", 1.5], [None, "NA", "=1/0"], [None, "9", "=1+1"]]}
    )
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", suffix, book], check=True, capture_output=True)
    dataset = read(book.with_suffix(f".{suffix}"))
    assert dataset.frame.code.tolist() == ["007", "NA", "9"]
    assert dataset.frame.expo.tolist() == approx([1.5, np.nan, 2], nan_ok=True)
    assert "C4" in dataset.notes[0].text
