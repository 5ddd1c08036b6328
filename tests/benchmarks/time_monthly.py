"""Every reserving method on simulated monthly triangles, from the loaded table to the finished pages."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Recipe, Roles
from engine.export.report import write_report
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.registry import MODELS
from engine.run import is_reserving, run
from tests.benchmarks.common import best_of

ROLES = Roles(
    origin="Origin", age="Age", value="Paid", reported="Reported", count="Count", closed="Closed", premium="Premium"
)


def monthly_triangle(size, seed=1):
    """Payments follow a Weibull curve that is nearly complete at the last age, with gamma noise."""
    random = np.random.default_rng(seed)
    ages = np.arange(size + 1)
    growth = 1 - np.exp(-((ages / (size / 4)) ** 1.1))
    ultimates = 1e6 * 1.003 ** np.arange(size)[:, None]
    paid = (ultimates * np.diff(growth) * random.gamma(10, 0.1, (size, size))).cumsum(axis=1)
    case = ultimates * 0.6 * (1 - growth[1:]) * random.gamma(50, 0.02, (size, size))
    count = np.round(1000 * growth[1:] ** 0.3 * random.gamma(400, 1 / 400, (size, 1)))
    origins, steps = np.nonzero(np.add.outer(ages[:-1], ages[:-1]) < size)
    months = pd.period_range(end="2026-12", periods=size, freq="M").strftime("%Y-%m")
    columns = {
        "Origin": months[origins],
        "Age": steps + 1,
        "Paid": paid[origins, steps],
        "Reported": (paid + case)[origins, steps],
        "Count": count[origins, steps],
        "Closed": np.floor(count * growth[1:])[origins, steps],
        "Premium": ultimates[origins, 0] / 0.7,
    }
    path = Path(f"monthly_{size}.csv").absolute()
    pd.DataFrame(columns).to_csv(path, index=False)
    return Data(path=str(path))


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_method(model, data, size):
    recipe = Recipe(model=model, data=data, roles=ROLES)
    dataset = read_data(recipe, Progress())
    MODELS[model]().prepare()

    def fit():
        return run(recipe, dataset, Progress())

    try:
        seconds, result = best_of(2 if size < 200 else 1, fit)
    except InputError as error:
        print(f"| {size} | {model} | {error} |")
        return
    line = f"| {size} | {model} | {seconds:.2f} s |"
    if model in ("mack", "log_normal", "clark"):
        line += f" {peak_megabytes(fit):.0f} MB |"
    if model == "mack":
        workbook, _ = best_of(1, lambda: write_workbook([(dataset, result)], Path("mack.xlsx"), Progress()))
        report, _ = best_of(1, lambda: write_report([result], Path("mack.html"), Progress()))
        line += f" workbook {workbook:.1f} s | report {report:.1f} s, {Path('mack.html').stat().st_size / 1e6:.1f} MB |"
    print(line, flush=True)


def main():
    data = monthly_triangle(120)
    for model in filter(is_reserving, MODELS):
        time_method(model, data, 120)
    data = monthly_triangle(360)
    for model in ("mack", "log_normal", "clark", "reserving_glm"):
        time_method(model, data, 360)
