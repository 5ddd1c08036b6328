"""Triangles as workbooks hold them. Each layout holds the same figures, so each has the same right answer."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.book import build_book
from engine.data.load import load
from engine.opening import read_data
from engine.reading.grids.figures import ORIGIN, SEGMENT, headings
from engine.reading.periods import stated_valuation
from tests.support import fit, read, recalculated, recipe_for, write, write_sheets

PAID = [[100, 150, 170, 180], [110, 170, 190], [120, 175], [130]]
YEARS = [2021, 2022, 2023, 2024]
AGES = [12, 24, 36, 48]
LATEST = [180, 190, 175, 130]


def rows_of(scale=1, years=YEARS, future=None, cells=PAID):
    return [
        [year, *(scale * value for value in row), *[future] * (len(cells[0]) - len(row))]
        for year, row in zip(years, cells, strict=True)
    ]


def padded(rows):
    return np.array([[*row, *[np.nan] * (len(rows[0]) - len(row))] for row in rows])


def as_file(rows, kind="csv"):
    if kind == "xlsx":
        return write_sheets({"Sheet": rows})
    return write("".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows))


def book_in(path, **data):
    recipe = recipe_for("chain_ladder", path, None, data)
    return build_book(read_data(recipe, Progress()), recipe.data, recipe.roles)


def latest_in(path, **data):
    return {" ".join(key): triangle.latest.tolist() for key, triangle in book_in(path, **data).triangles.items()}


def figures(dataset):
    return dataset.frame[headings(dataset.frame)].to_numpy()


def found_in(path):
    return load(Source(path=str(path)), Progress())


def leaning(header, years=YEARS, blank=None):
    return [["Origin", *header], *([year, *[blank] * at, *PAID[at]] for at, year in enumerate(years))]


LAYOUTS = {
    "bare": PAID,
    "bare with zeros": [row[1:] for row in rows_of(future=0)],
    "bare with NA, under a title": [["Motor paid"], [], *(row[1:] for row in rows_of(future="NA"))],
    "no origins": [AGES, *PAID],
    "no ages": rows_of(),
    "no ages, newest first": rows_of()[::-1],
    "calendar years": leaning(YEARS),
    "calendar years, zeros before": leaning(YEARS, blank=0),
    "numbered calendar periods": leaning([1, 2, 3, 4], [1, 2, 3, 4]),
    "year and month": leaning([year * 100 + 12 for year in YEARS]),
    "compact dates": leaning([year * 10_000 + 1231 for year in YEARS]),
    "day counts": leaning([44561, 44926, 45291, 45657]),
    "named months": leaning([f"Dec-{year % 100}" for year in YEARS]),
    "fiscal years": leaning([f"FY{year % 100}" for year in YEARS], [f"{year - 1}/{year % 100}" for year in YEARS]),
    "newest valuation first": [[row[0], *row[:0:-1]] for row in leaning(YEARS)],
    "years made ready": [[*row, extra] for row, extra in zip(leaning(YEARS), [2025, 0, 0, 0, 0], strict=True)],
    "units": [["AY", *(f"Dev year {age}" for age in range(4))], *rows_of()],
    "published": [["AY", "At end of year", "One year later", "Two years later", "3 years later"], *rows_of()],
    "statutory": leaning(YEARS, blank="XXX"),
    "footnotes": [["AY", *AGES], *rows_of(years=["2021 (a)", 2022, "2023*", "2024 (b)"])],
    "R matrix": [["", "V1", "V2", "V3", "V4"], *rows_of(years=[1, 2, 3, 4], future="NA")],
    "premium below": [["AY", *AGES], *rows_of(), [], ["Premium"], *([year, 500] for year in YEARS)],
    "prior": [["AY", *AGES], *rows_of(years=["Prior", 2022, 2023, 2024])],
    "subtotal": [["AY", *AGES], *rows_of()[:2], ["Subtotal", 210, 320, 360, 180], *rows_of()[2:]],
    "out of order": [["AY", *AGES], *(rows_of()[at] for at in (0, 2, 1, 3))],
    "year and quarter apart": [
        ["Year", "Quarter", 3, 6, 9, 12],
        *(
            [year, *row]
            for year, row in zip([2023, None, 2024, None], rows_of(years=["Q3", "Q4", "Q1", "Q2"]), strict=True)
        ),
    ],
    "a table below": [
        ["AY", *AGES],
        *rows_of(),
        [],
        ["AY", "Premium", "Ultimate"],
        *([year, 500, 300] for year in YEARS),
    ],
    "ratios below": [
        ["AY", *AGES],
        *rows_of(),
        ["Link ratios"],
        [2021, 1.5, 1.13, 1.06],
        [2022, 1.55, 1.12],
        [2023, 1.46],
    ],
}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_triangle(layout, kind):
    (triangle,) = book_in(as_file(LAYOUTS[layout], kind)).triangles.values()
    assert triangle.cumulative == approx(padded(PAID), nan_ok=True)


def test_a_bare_triangle_is_reserved():
    metrics = {metric.key: metric.value for metric in fit("chain_ladder", as_file(PAID)).findings.metrics}
    assert metrics["reserve"] == approx(146.91, abs=0.005)


def under_names(names, blocks):
    return [
        [name, *row]
        for column, block in zip(names, blocks, strict=True)
        for name, row in zip(column, block, strict=True)
    ]


BLOCKS = [rows_of(), rows_of(2)]
HEADER = ["Line", "AY", *AGES]
STACKS = {
    "repeated": [HEADER, *under_names([["Motor"] * 4, ["Home"] * 4], BLOCKS)],
    "merged": [HEADER, *under_names([["Motor", None, None, None], ["Home", None, None, None]], BLOCKS)],
    "centred": [HEADER, *under_names([[None, "Motor", None, None], [None, "Home", None, None]], BLOCKS)],
    "zeros ahead": [HEADER, *under_names([["Motor"] * 4, ["Home"] * 4], [rows_of(1, future=0), rows_of(2, future=0)])],
    "captions": [["AY", *AGES], ["Motor"], *BLOCKS[0], ["Total", 460, 495, 360, 180], [], ["Home"], *BLOCKS[1]],
    "pivot table": [
        ["Row Labels", *AGES],
        ["Motor", 460, 495, 360, 180],
        *BLOCKS[0],
        ["Home", 920, 990, 720, 360],
        *BLOCKS[1],
        ["Grand Total", 1380, 1485, 1080, 540],
    ],
    "in turns": [
        ["AY", "Line", *AGES],
        *(
            row
            for motor, home in zip(*BLOCKS, strict=True)
            for row in ([motor[0], "Motor", *motor[1:]], [None, "Home", *home[1:]])
        ),
    ],
}


@pytest.mark.parametrize("stack", STACKS)
def test_segments_under_one_header_are_all_read(stack):
    assert latest_in(as_file(STACKS[stack], "xlsx")) == {"Motor": LATEST, "Home": [2 * value for value in LATEST]}


MEASURES = {
    "labelled": [HEADER, *under_names([["Paid"] * 4, ["Incurred"] * 4], BLOCKS)],
    "captions": [["Paid"], ["AY", *AGES], *BLOCKS[0], [], ["Incurred"], *BLOCKS[1]],
    "side by side": [
        [None, "Paid", None, None, None, "Incurred"],
        ["AY", *AGES, *AGES],
        *([*paid, *incurred[1:]] for paid, incurred in zip(*BLOCKS, strict=True)),
    ],
}


@pytest.mark.parametrize("layout", MEASURES)
def test_paid_and_incurred_are_never_added_up_as_segments(layout):
    path = as_file(MEASURES[layout], "xlsx")
    paid, incurred = found_in(path)
    assert (paid.title, incurred.title) == ("Paid", "Incurred")
    assert latest_in(path, block=paid.source.block) == {"": LATEST}
    for choice in ({"block": incurred.source.block}, {"basis": "reported"}):
        assert latest_in(path, **choice) == {"": [2 * value for value in LATEST]}


def test_a_block_of_totals_is_not_one_more_segment():
    rows = [HEADER, *under_names([["Motor"] * 4, ["Home"] * 4, ["Total"] * 4], [*BLOCKS, rows_of(3)])]
    segments, total = found_in(as_file(rows))
    assert (segments.levels(SEGMENT), total.title) == (("Motor", "Home"), "Total")


@pytest.mark.parametrize("years", [[2019, 2020, 2022, 2023], [1, 2, 4, 5]])
@pytest.mark.parametrize("future", [None, 0, "-", "#N/A"])
def test_a_skipped_origin_makes_a_double_step(future, years):
    cells = [[100, 150, 170, 180, 185], [110, 170, 190, 200], [120, 175], [130]]
    dataset = read(as_file([["AY", 12, 24, 36, 48, 60], *rows_of(years=years, future=future, cells=cells)]))
    assert not dataset.doubts
    assert figures(dataset) == approx(padded(cells), nan_ok=True)


def test_a_row_of_zeros_made_ready_for_next_year_adds_no_diagonal():
    dataset = read(as_file([["AY", *AGES], *rows_of(future=0), [2025, 0, 0, 0, 0]]))
    assert figures(dataset) == approx(padded([*PAID, []]), nan_ok=True)


@pytest.mark.parametrize("header", [["2021-12-31", "2022-12-31", "2023-12-31", "2024-06-30"], [*YEARS[:3], "Q2 2024"]])
def test_a_june_diagonal_may_follow_the_year_ends(header):
    book = book_in(as_file(leaning(header)))
    assert (str(book.valuation), book.triangles[()].latest.tolist()) == ("2024-06-30", LATEST)


def test_the_valuation_at_the_top_of_a_sheet_goes_with_every_triangle_on_it():
    rows = [["Reserve review as at 30 June 2024"], [], [], *MEASURES["captions"]]
    assert [stated_valuation(dataset.title).end for dataset in found_in(as_file(rows))] == [2024 * 12 + 6] * 2


def test_a_mark_that_could_be_either_is_asked():
    rows = [["AY", *AGES], *([year, *(f"1.{value}" for value in row)] for year, row in zip(YEARS, PAID, strict=True))]
    path = as_file(rows, "xlsx")
    assert read(path).is_ambiguous
    with pytest.raises(InputError, match="decimal mark or a thousands mark"):
        book_in(path)
    assert latest_in(path, decimal=",")[""] == [1000 + value for value in LATEST]


@pytest.mark.parametrize(("row", "label"), [(0, "Old years"), (2, "2O23"), (2, None), (3, "tbc")])
def test_an_origin_that_cannot_be_read_is_named(row, label):
    rows = rows_of()
    rows[row][0] = label
    assert f"Cell A{row + 2} " in read(as_file([["AY", *AGES], *rows])).doubts[ORIGIN]


@pytest.mark.parametrize("seed", range(8))
def test_a_long_table_is_not_taken_for_a_grid(seed):
    random = np.random.default_rng(seed)
    rows = [
        {
            "Company": company,
            "Origin": 2015 + origin,
            "Year": 2015 + origin + lag,
            "Lag": lag + 1,
            "Paid": random.poisson(10**company),
        }
        for company in range(3)
        for origin in range(6)
        for lag in range(6 - origin)
    ]
    frame = pd.DataFrame(rows).sample(frac=1, axis=1, random_state=seed)
    assert not read(frame.sort_values(["Year", "Lag", "Company", "Origin"][seed % 4], kind="stable")).is_grid


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_workbook_that_libreoffice_saved_with_formulas_and_merged_labels():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Paid claims as at 31 December 2024"])
    sheet.append(["Line", "AY", 12, "=C2+12", "=D2+12", "=E2+12"])
    for row in under_names([["Motor", None, None, None], ["Home", None, None, None]], BLOCKS):
        sheet.append(row)
    for row in range(3, 11):
        if row not in (3, 7):
            sheet[f"B{row}"] = f"=B{row - 1}+1"
        if row >= 7:
            for letter in "CDEF":
                sheet[f"{letter}{row}"] = f'=IF({letter}{row - 4}="","",2*{letter}{row - 4})'
    for cells in ("A1:F1", "A3:A6", "A7:A10"):
        sheet.merge_cells(cells)
    recalculated(book)
    path = Path("worked/formulas.xlsx").absolute()
    assert latest_in(path) == {"Motor": LATEST, "Home": [2 * value for value in LATEST]}
