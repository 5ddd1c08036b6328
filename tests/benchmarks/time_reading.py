from pathlib import Path

import pandas as pd

from engine.core.progress import Progress
from engine.export.workbook import write_rows
from tests.benchmarks.common import best_of, report
from tests.support import read, shared_frame, write


def main():
    frame = shared_frame("fremtpl2_freq.csv.gz")
    text, book = write(frame, "french.csv"), Path("french.xlsx").absolute()
    report(
        "Open a CSV of 678,013 rows",
        best_of(9, lambda: read(text))[0],
        "pandas",
        best_of(9, lambda: pd.read_csv(text))[0],
    )
    write_rows(read(frame[:200_000]), book, Progress())
    theirs = best_of(1, lambda: pd.read_excel(book, engine="openpyxl"))[0]
    report("Open a workbook of 200,000 rows", best_of(3, lambda: read(book))[0], "pandas with openpyxl", theirs)
