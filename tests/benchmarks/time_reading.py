"""Opening files of several shapes, beside pandas."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.export.workbook import write_rows
from tests.benchmarks.common import best_of, report
from tests.support import read, shared_frame, write

ROWS = 200_000


def other_shapes():
    """Each is written to a file, and given with the columns that pandas is to read as dates."""
    random = np.random.default_rng(11)

    def levels(count, stem):
        return np.array([f"{stem}{level}" for level in range(count)])[random.integers(count, size=ROWS)]

    def days(form):
        return pd.date_range("2018-01-01", periods=2500).strftime(form)[random.integers(2500, size=ROWS)]

    policies = {"Policy": [f"P{number:08}" for number in random.permutation(ROWS)]}
    amounts = {f"x{at}": random.gamma(2, 10.0**at, ROWS).round(8 - at) for at in range(6)}
    texts = {f"Text{at}": levels(40 * 5**at, "Smith, Jones and partners ") for at in range(4)}
    dates = {"Start": days("%Y-%m-%d"), "End": days("%Y-%m-%d"), "Birth date": days("%d %b %Y")}
    factors = {f"Factor{at}": levels(3 + at, "L") for at in range(28)}
    for name, columns, quoting, date_names in (
        ("six amounts that all differ", amounts, csv.QUOTE_MINIMAL, []),
        ("ids and quoted text", policies | texts, csv.QUOTE_ALL, []),
        ("three dates", dates, csv.QUOTE_MINIMAL, list(dates)),
        ("30 columns", policies | factors | {"Premium": amounts["x2"].round(2)}, csv.QUOTE_MINIMAL, []),
    ):
        path = Path(f"{name}.csv").absolute()
        pd.DataFrame(columns).to_csv(path, index=False, quoting=quoting)
        yield name, path, date_names


def compare(work, path, date_names):
    ours, _ = best_of(9, lambda: read(path))
    theirs, _ = best_of(9, lambda: pd.read_csv(path, parse_dates=date_names or None))
    report(work, ours, "pandas", theirs, f"{ours / theirs:.2f} of its time")


def main():
    frame = shared_frame("fremtpl2_freq.csv.gz")
    compare("Open a CSV of 678,013 rows", write(frame, "french.csv"), [])
    for name, path, date_names in other_shapes():
        compare(f"{ROWS:,} rows with {name}", path, date_names)
    book = Path("french.xlsx").absolute()
    write_rows(read(frame[:ROWS]), book, Progress())
    theirs = best_of(1, lambda: pd.read_excel(book, engine="openpyxl"))[0]
    report("Open a workbook of 200,000 rows", best_of(3, lambda: read(book))[0], "pandas with openpyxl", theirs)
