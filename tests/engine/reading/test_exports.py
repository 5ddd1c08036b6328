"""Files as databases, R and SAS write them."""

import gzip
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.load import load
from engine.data.unknown_codes import as_answered, suspected_codes
from tests.support import SHARED, TABLE_T, coefficients, fit, needs_shared, read, write, write_sheets

IDS = [202600000000000001, 202600000000000002, None]


def parquet(columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), "data.parquet", **options)
    return Path("data.parquet").absolute()


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(38, 0), pa.decimal128(38, 10), pa.string()])
def test_long_ids_in_parquet_keep_their_digits(kind):
    ids = read(parquet({"Key": pa.array(IDS).cast(kind), "x": [1, 2, 3]})).trusted("Key")
    assert ids[:2].tolist() == ["202600000000000001", "202600000000000002"]
    assert pd.isna(ids[2])


@pytest.mark.parametrize("first", ["202600000000000001", "-9223372036854775807", "2026000000000001.0"])
def test_long_ids_in_text_keep_their_digits(first):
    assert read(f"Key,x\n{first},1\n,2\n12,3\n").trusted("Key")[0] == first.removesuffix(".0")


def test_ids_that_were_rounded_on_the_way_are_refused():
    floats = parquet({"PolicyId": [2.026e17, None]})
    for content in ("PolicyId,x\n1.23457E+11,1\n1.23457E+11,2\n", floats):
        with pytest.raises(InputError, match="lost their last digits"):
            read(content).trusted("PolicyId")
    assert read("PolicyId,x\n1e+05,1\n100001,2\n").trusted("PolicyId").tolist() == [100_000, 100_001]


def test_decimal_amounts_are_exact():
    amounts = pa.array([Decimal("1234.56"), Decimal("7")], pa.decimal128(38, 18))
    assert read(parquet({"Paid": amounts})).numbers("Paid").tolist() == [1234.56, 7]


@pytest.mark.parametrize("spark", [False, True])
def test_far_dates_in_parquet_do_not_wrap(spark):
    ends = [datetime(9999, 12, 31), datetime(2026, 3, 1), datetime(1, 1, 1)]
    path = parquet({"End": pa.array(ends, pa.timestamp("us"))}, use_deprecated_int96_timestamps=spark)
    assert read(path).dates("End").astype(str).tolist() == ["9999-12-31", "2026-03-01", "0001-01-01"]


def test_the_end_of_time_in_another_time_zone():
    ends = pa.array([datetime(9999, 12, 31, 23, 59), None], pa.timestamp("us", "+01:00"))
    assert read(parquet({"End": ends, "x": [1, 2]})).dates("End").astype(str).tolist() == ["9999-12-31", "NaT"]


@pytest.mark.parametrize(
    "written",
    [
        ("01JAN2020:00:00:00", "31DEC9999:23:59:59.999"),
        ("01JAN20:08:30", "31DEC9999"),
        ("20200101", "99991231"),
        ("43831", "2958465"),
        ("43831", "9999-12-31"),
        ("2020-01-01 00:00:00+00", "9999-12-31 00:00:00 UTC"),
    ],
)
def test_dates_as_systems_write_them(written):
    dataset = read("x,EndDate\n1,{}\n2,{}\n3,\n".format(*written))
    assert dataset.dates("EndDate").astype(str).tolist() == ["2020-01-01", "9999-12-31", "NaT"]


def test_paid_to_date_is_an_amount():
    assert read("x,PaidToDate\n1,45000\n2,46000\n").numbers("PaidToDate").tolist() == [45_000, 46_000]


def test_a_number_that_is_no_date_is_named():
    with pytest.raises(InputError, match=r"B3 \('7'\)"):
        read("x,EndDate\n1,2020-01-01\n2,7\n3,2021-01-01\n").dates("EndDate")


@pytest.mark.parametrize(
    "content",
    [
        "zone\tclaims\n1\tA\t0\n2\tB\t3\n7\tA\t1\n",
        '"zone" "claims"\n"1" "A" 0\n"2" "B" 3\n"7" "A" 1\n',
        '"zone";"claims"\r\n"Ann";"A";0\r\n"Bo";"B";3\r\n"Cy";"A";1\r\n',
    ],
)
def test_the_row_names_of_r(content):
    frame = read(content).frame
    assert list(frame) == ["Row", "zone", "claims"]
    assert frame[["zone", "claims"]].to_numpy().tolist() == [["A", 0], ["B", 3], ["A", 1]]


@pytest.mark.parametrize("content", ["id,expo\n1,0,5\n2,0,7\n3,1,0\n", "zone,expo\nA,0,5\nB,0,7\nC,1,0\n"])
def test_a_split_cell_on_every_row_is_not_taken_for_row_names(content):
    with pytest.raises(InputError, match="more values than the header"):
        read(content)


def test_a_file_is_known_by_its_content():
    clean = read(TABLE_T).frame
    book = write_sheets({"Data": [list(clean), *clean.to_numpy().tolist()]}).read_bytes()
    text = TABLE_T.encode()
    misnamed = {"a.csv": book, "b.xls": book, "c.xls": text, "d.csv": gzip.compress(text), "e.gz": text}
    for name, content in (misnamed | {"f.txt": clean.to_parquet()}).items():
        pd.testing.assert_frame_equal(read(content, name).frame, clean)


def test_a_web_page_or_an_archive_is_named_as_one():
    with pytest.raises(InputError, match="web page"):
        read("<html><table><tr><td>1</td></tr></table></html>", "report.xls")
    with zipfile.ZipFile("book.csv", "w") as archive:
        archive.writestr("inner.csv", TABLE_T)
    with pytest.raises(InputError, match="zip archive"):
        read(Path("book.csv").absolute())


@pytest.mark.parametrize("units", ["year,months,EUR", ",,£000", ",(months),'000", ",,USD 000s", "yyyy,m,k€", ",-,-"])
@pytest.mark.parametrize("origin", ["{}", "AY{}"])
def test_units_under_the_header_of_a_long_triangle(units, origin):
    cells = [(2023, 12, 100), (2023, 24, 150), (2023, 36, 165), (2024, 12, 110), (2024, 24, 165), (2025, 12, 80)]
    rows = "".join(f"{origin.format(year)},{age},{paid}\n" for year, age, paid in cells)
    roles = {"origin": "Origin", "age": "Age", "value": "Paid"}
    result = fit("chain_ladder", f"Origin,Age,Paid\n{units}\n{rows}", roles)
    assert result.findings.table("origins")["ultimate"].values == pytest.approx([165, 181.5, 132])
    assert read(f"Origin,Age,Paid\n{units}\n{rows}").frame.Paid.tolist() == [paid for *_, paid in cells]


def test_the_apostrophe_that_guards_a_text_is_dropped():
    frame = read("code,town\n'00123,'s-Hertogenbosch\n'1-5,'=1+1\n").frame
    assert frame.to_numpy().tolist() == [["00123", "'s-Hertogenbosch"], ["1-5", "=1+1"]]


AGES = [*range(18, 91)] * 2


@pytest.mark.parametrize(
    ("name", "column", "codes"),
    [
        *(("Age", [*AGES, code], (code,)) for code in (999, 9999, 99999, -1, -9, -999)),
        ("Age", [*AGES, 99, 998, 999, -1, np.nan], (-1, 998, 999)),
        ("VehicleAge", [*range(20), -1, 99], (-1, 99)),
        ("BuildYear", [*range(1950, 2020), 9999], (9999,)),
        ("Value", [*range(1000, 90_000, 70), *[99_999] * 9], (99_999,)),
        ("Paid", [*range(0, 900, 7), *[-999] * 3], (-999,)),
        ("Age", [*AGES, 99], ()),
        ("Zone", list(range(100, 1000)), ()),
        ("Value", [*range(1000, 9990, 7), 9999], ()),
        ("BonusMalus", [*range(-1, 14)], ()),
        ("Margin", [*range(-9, 14)], ()),
        ("Trend", [-1, 0, 1] * 9, ()),
        ("Paid", [*range(0, 900, 7), -1, -1, -1, 9999], ()),
        ("Exposure", [*[0.5, 1] * 9, -1, -1, -1], ()),
        ("Claims", [*[0, 1, 2] * 9, -1], ()),
        ("PolicyId", [*AGES, 9999], ()),
    ],
)
def test_which_numbers_may_mean_unknown(name, column, codes):
    assert suspected_codes(name, np.array(column, float)) == codes


def test_a_run_asks_whether_9999_means_unknown_and_follows_the_answer():
    rng = np.random.default_rng(4)
    age = rng.integers(18, 80, 500)
    book = pd.DataFrame({"Age": age, "Claims": rng.poisson(np.exp(1 - age / 50))})
    coded = write(book.assign(Age=book.Age.mask(book.index < 9, 9999)), "coded.csv")
    blank = write(book.assign(Age=book.Age.mask(book.index < 9)), "blank.csv")
    roles = {"response": "Claims", "predictors": ["Age"]}
    with pytest.raises(InputError, match=r"9999 in 9 rows, and otherwise 18 to 79\. Does 9999 mean unknown"):
        fit("glm", coded, roles)
    assert coefficients(fit("glm", coded, roles, {"unknown": {"Age": [9999]}})) == coefficients(
        fit("glm", blank, roles)
    )
    assert read(coded, unknown={"Age": []}).numbers("Age").max() == 9999
    assert np.isnan(as_answered(read(coded), {"AGE": (9999,)}).numbers("Age")).sum() == 9
    assert as_answered(read(coded), {}).numbers("Age").max() == 9999


@needs_shared
def test_real_data_raises_no_question_about_unknown_values():
    paths = sorted(SHARED.glob("*/*.csv*"))
    assert paths
    for path in paths:
        for dataset in load(Source(path=str(path)), Progress(), triangles=False):
            assert not dataset.suspects, path.name
