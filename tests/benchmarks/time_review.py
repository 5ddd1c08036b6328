"""A whole rate review with no choices made, on simulated books whose true costs are known, and on a real one."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter, process_time

import pandas as pd

from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.new_review import plan_review, with_review
from engine.opening import read_data
from engine.project.contents import Project
from engine.score import predicted_rows
from tests.support import SHARED

SEEDS = range(1, 9)
SIMULATOR = SHARED.parent / "scenarios" / "motor.py"


def reviewed(policies, **options):
    """From the files to the prices: the review's result, its rows, and how long they took."""
    recipe = Recipe(model="rate_review", data={"path": str(policies)}, options=options)
    progress = Progress()
    started = perf_counter()
    processor_started = process_time()
    plan = plan_review(recipe, read_data(recipe, progress), progress)
    review = with_review(Project(), plan, progress).runs[-1]
    prices = predicted_rows(review.dataset, review.result, progress).frame
    return review.result, prices, f"{perf_counter() - started:.0f} s | {process_time() - processor_started:.0f} s"


def error_by_policy(prices, truth):
    """The sum of the absolute errors as a share of the truth, after scaling to the same total."""
    return (prices * truth.sum() / prices.sum() - truth).abs().sum() / truth.sum()


def simulated(folder):
    files = {name: str(folder / f"{name}.csv") for name in ("claims", "renewals", "rate_changes")}
    options = files | {"current": str(folder / "current_tariff.csv"), "effective": "2027-01-01", "expenses": 0.25}
    result, prices, seconds = reviewed(folder / "policies.csv", **options)
    truth = pd.read_csv(folder / "truth.csv")["Cost"]
    level = prices["risk_premium"].sum() / truth.sum() - 1
    errors = [f"{error_by_policy(prices[name], truth):.1%}" for name in ("risk_premium", "tariff_premium")]
    colour = "yes" if result.fitted.scorer.uses("Colour") else "no"
    print(f"| Seed {folder.name} | {seconds} | {level:+.1%} | {' | '.join(errors)} | {colour} |", flush=True)


def main():
    print("| Book | Time | Processor | Total | Error of the risk premium | Of the tariff | Colour rated |")
    for seed in SEEDS:
        folder = Path(str(seed)).absolute()
        subprocess.run([sys.executable, SIMULATOR, folder, str(seed)], check=True)
        simulated(folder)
    books = SHARED / "books"
    _, _, seconds = reviewed(books / "perils_policies.csv.gz", claims=str(books / "perils_claims.csv.gz"))
    print(f"| Six real perils | {seconds} |")
