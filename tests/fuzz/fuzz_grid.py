"""Sheets of triangles with cells, rows and columns knocked about, read as the window reads them on opening."""

import csv

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.load import load
from engine.understanding import triangle_table, understand
from tests.fuzz.fuzz_period import LABELS, mutated

ORIGINS = ["{year}", "{count}", "AY {year}", "{year}-12-31", "FY{short}", "2020Q{count}", "20200{count}"]
HEADINGS = ["{months}", "{count}", "Dev {count}", "{months}m", "{year}", "{year}12", "{year}-06-30", "Dec-{short}"]
CELLS = ["", "", "0", "-", "#N/A", "#REF!", "NA", "1.250", "(5)", "1e300", "Total", "Paid", "Premium", "Motor", "Q1"]


def label(form, at):
    return form.format(year=2018 + at, short=18 + at, count=at + 1, months=12 * at + 12)


def triangle(rng):
    size = rng.randint(1, 7)
    origin = rng.choice(ORIGINS)
    heading = rng.choice(HEADINGS)
    future = rng.choice(CELLS[:5])
    leans = "year" in heading or "short" in heading
    names = rng.choice([[None], [None], ["Motor", "Home"], ["Paid", "Incurred"], ["", ""]])
    rows = [["", "Origin", *(label(heading, at) for at in range(size))]]
    for name in names:
        for at in range(size):
            amounts = [str(rng.randint(0, 40) + 100 * (age + 1)) for age in range(size - at)]
            cells = [future] * at + amounts if leans else amounts + [future] * at
            rows.append([name if name and (at == 0 or leans) else "", label(origin, at), *cells])
    if rng.random() < 0.2:
        rows = [row[2:] for row in rows[rng.randint(0, 1) :]]
    return [list(row) for row in zip(*rows, strict=True)] if rng.random() < 0.2 else rows


def knock_about(rng, rows):
    row = rng.choice(rows)
    at = rng.randint(0, len(row))
    match rng.randrange(7):
        case 0 | 1:
            row[at : at + 1] = [rng.choice(CELLS)]
        case 2:
            row[at : at + 1] = [mutated(rng, rng.choice(LABELS)).replace("\x00", "")]
        case 3:
            rows.insert(rng.randint(0, len(rows)), rng.choice([[], [rng.choice(CELLS)], list(row)]))
        case 4:
            row.clear()
        case 5:
            width = rng.randint(0, 2)
            for each in rows:
                each[at : at + 1] = each[at : at + 1] * width
        case 6:
            rows[1:] = rows[:0:-1]


def feed(rng, folder):
    rows = [row for _ in range(rng.choice([1, 1, 2])) for row in triangle(rng)]
    for _ in range(rng.choice([0, 1, 1, 2, 6])):
        knock_about(rng, rows)
    path = folder / "grid.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=rng.choice(",;")).writerows(rows)
    block = rng.choice([None] * 6 + ["B1:F6", "C2:Z30", "A3:C4"])
    for dataset in load(Source(path=str(path), block=block), Progress()):
        understanding = understand(dataset, {})
        if understanding and understanding.book:
            for each in understanding.book.triangles.values():
                triangle_table(each)
