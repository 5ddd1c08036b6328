"""How long an edit to one line of fifty takes to reach the company's total, with a booked close behind it."""

from statistics import median
from time import perf_counter, process_time

import pandas as pd

from engine.core.model import TYPED, Edit, revised
from engine.core.progress import Progress
from engine.core.results import Entry
from engine.opening import read_data
from engine.project.closes import with_all_booked
from engine.project.contents import Project
from engine.project.links import following
from engine.registry import model_of
from engine.run import run
from tests.support import SHARED, recipe_for, write

LINES = 50
EDITS = 15
ROLES = {
    "origin": "origin",
    "age": "age",
    "value": "paid",
    "reported": "incurred",
    "premium": "premium_net",
    "segment": ["line", "company"],
}


def largest_lines():
    cells = pd.read_csv(SHARED / "triangles" / "clrd.csv")
    largest = cells.groupby(["line", "company"]).paid.sum().nlargest(LINES).index
    return cells.set_index(["line", "company"]).loc[largest].reset_index()


def main():
    cells = largest_lines()
    year = cells.origin + cells.age / cells.age.min() - 1
    last_year = recipe_for("booking", write(cells[year < cells.origin.max()], "last_year.csv"), ROLES)
    dataset = read_data(last_year, Progress())
    project = with_all_booked(Project().with_run(dataset, run(last_year, dataset, Progress())))

    shown = f"{cells.line[0]} {cells.company[0]}"
    recipe = recipe_for(
        "booking", cells[year <= cells.origin.max()], ROLES, segment=shown, discount=0.03, ulae_ratio=0.05
    )
    dataset = read_data(recipe, Progress())
    memory = {}
    started = perf_counter()
    result = run(following(project, recipe, ()), dataset, Progress(), memory)
    print(f"| First fit of {LINES} lines | {perf_counter() - started:.3g} s |")

    page = next(page for page in result.findings.tabs()["Development"] if page.tables[0].has_inputs)
    factors = [field for column in page.tables[0].columns for field in column.inputs.values() if field.old]
    seconds = []
    processor_seconds = []
    for edit in range(EDITS):
        unpaid = result.findings.value("unpaid")
        entry = Entry(factors[0].address, factors[0].old * (1.01 + edit / 100))
        started = perf_counter()
        processor_started = process_time()
        recipe = revised(model_of(result.recipe), result.recipe, Edit(TYPED, page, dataset, entries=(entry,)))
        result = run(following(project, recipe, ()), dataset, Progress(), memory, result)
        seconds.append(perf_counter() - started)
        processor_seconds.append(process_time() - processor_started)
        assert result.findings.value("unpaid") != unpaid
    print(f"| A typed factor to the total | {median(seconds):.3g} s | processor {median(processor_seconds):.3g} s |")
