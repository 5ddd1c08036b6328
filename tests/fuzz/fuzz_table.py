"""Untidy and damaged text files, workbooks and Parquet files are read or refused with a message."""

import gzip
import io
import re
import zipfile
from datetime import date

import openpyxl
import pandas as pd
from openpyxl.worksheet.cell_range import CellRange

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.load import load
from engine.data.summary import summarise
from tests.fuzz.mangling import mangled

NAMES = ["PolicyId", "Zone", "Age", "Claims", "Paid", "Premium", "StartDate", "Age", "", "2025"]
ODD_CELLS = [None, "", "Total", "NA", "-", "#N/A", "=1+1", 9999, -1, 1e300, 2**60, "007", "£000", "a note here", True]


def column(rng, rows):
    make = rng.choice(
        [
            lambda: rng.randint(0, 90),
            lambda: round(rng.uniform(-5, 5000), 3),
            lambda: rng.choice("ABC"),
            lambda: date(rng.choice([2020, 9999]), rng.randint(1, 12), rng.randint(1, 28)),
        ]
    )
    return [make() for _ in range(rows)]


def untidy(rng, table):
    rows = [list(table), *table.astype(object).to_numpy().tolist()]
    for _ in range(rng.choice([0, 1, 5])):
        row = rng.choice(rows)
        row[rng.randrange(len(row))] = rng.choice(ODD_CELLS)
    for _ in range(rng.choice([0, 1, 3])):
        rows.insert(rng.randint(0, len(rows)), rng.choices(ODD_CELLS, k=rng.randint(0, 8)))
    return rows


def as_text(rng, rows):
    separator = rng.choice(",;\t|")
    lines = [mangled(rng, separator.join("" if cell is None else str(cell) for cell in row), 0.03) for row in rows]
    content = rng.choice(["\n", "\r\n"]).join(lines).encode(rng.choice(["utf-8", "utf-16", "cp1252"]), "replace")
    return gzip.compress(content, mtime=0) if rng.random() < 0.1 else content


def as_workbook(rng, rows):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append(row)
    if rng.random() < 0.2:
        sheet.cell(rng.choice([3, 60, 900_000]), rng.choice([2, 12, 16_000]), "stray")
    sheet.row_dimensions[rng.randint(1, 40)].hidden = True
    for _ in range(rng.choice([0, 1, 4])):
        top = rng.randint(1, len(rows) + 1)
        left = rng.randint(1, 5)
        bottom = top + rng.randint(0, 3)
        right = left + rng.choice([0, 0, 2])
        sheet.merged_cells.add(CellRange(min_col=left, min_row=top, max_col=right, max_row=bottom))
    saved = io.BytesIO()
    book.save(saved)
    if rng.random() < 0.7:
        return saved.getvalue()
    damaged = io.BytesIO()
    with zipfile.ZipFile(saved) as package, zipfile.ZipFile(damaged, "w") as copy:
        for name in package.namelist():
            xml = package.read(name).decode()
            if re.search("sheet1|workbook", name):
                xml = re.sub(r'(?<==")[^"]*|(?<=<v>)[^<]*', lambda value: mangled(rng, value[0], 0.01), xml)
            copy.writestr(name, xml)
    return damaged.getvalue()


def feed(rng, folder):
    height = rng.choice([0, 1, 3, 30])
    table = pd.DataFrame({name: column(rng, height) for name in rng.sample(NAMES, rng.randint(1, 6))})
    writer = rng.choice([as_text, as_text, as_workbook, as_workbook, None])
    content = bytearray(writer(rng, untidy(rng, table)) if writer else table.to_parquet())
    if content and rng.random() < 0.1:
        content[rng.randrange(len(content))] = rng.randrange(256)
    if rng.random() < 0.03:
        del content[rng.randint(0, len(content)) :]
    path = folder / rng.choice(["data.csv", "data.xlsx"])
    path.write_bytes(content)
    settings = rng.choice([{}, {}, {}, {"header_row": rng.randint(0, 4)}, {"block": f"B{rng.randint(1, 9)}:E5"}])
    for dataset in load(Source(path=str(path), **settings), Progress(), triangles=False):
        assert len(dataset.file_rows) == len(dataset.frame) > 0
        summarise(dataset)
