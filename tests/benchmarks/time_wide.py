"""Whole runs on very many predictors, and their exports."""

from pathlib import Path

from engine.core.progress import Progress
from engine.export.report import write_report
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.run import run
from tests.benchmarks.common import best_of
from tests.support import recipe_for
from tests.wide_book import ROLES, wide_book


def time_one(model, rows, predictors):
    recipe = recipe_for(model, wide_book(rows, predictors), ROLES, split={"holdout": 0.2})
    dataset = read_data(recipe, Progress())
    whole, result = best_of(3, lambda: run(recipe, dataset, Progress()))
    workbook, _ = best_of(1, lambda: write_workbook([(dataset, result)], Path("wide.xlsx"), Progress()))
    report, _ = best_of(1, lambda: write_report([result], Path("wide.html"), Progress()))
    print(
        f"| {model}, {rows:,} rows, {predictors:,} predictors | fit {result.findings.value('fit_seconds'):.2g} s "
        f"| whole run {whole:.2g} s | workbook {workbook:.2g} s | report {report:.2g} s |",
        flush=True,
    )


def main():
    time_one("glm", 20_000, 200)
    time_one("tree", 2_000, 2_000)
