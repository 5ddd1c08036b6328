"""What each form of tariff loses against the risk premium and the truth, on the simulated motor book."""

import runpy
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.new_review import plan_review, with_review
from engine.opening import read_data
from engine.project.contents import Project
from engine.run import run
from engine.score import predicted_rows
from tests.support import SHARED

SEED = 1
FILES = {"claims": "claims.csv", "renewals": "renewals.csv", "current": "current_tariff.csv"}
CASES = {
    "By peril": {"tariff_form": "by_peril"},
    "One set": {"tariff_form": "one_set"},
    "One set, NCD restricted": {"tariff_form": "one_set", "restricted": ["NCD"]},
}


def gap(prices, target):
    return np.abs(prices * target.sum() / prices.sum() - target).sum() / target.sum()


def main():
    runpy.run_path(str(SHARED.parent / "scenarios" / "motor.py"))["write"](Path(), SEED)
    truth = pd.read_csv("truth.csv").Cost
    progress = Progress()
    recipe = Recipe(model="rate_review", data={"path": "policies.csv"}, options=FILES | {"effective": "2027-01-01"})
    project = with_review(Project(), plan_review(recipe, read_data(recipe, progress), progress), progress)
    review = project.runs[-1]
    for name, options in CASES.items():
        start = process_time()
        edited = review.recipe.but(options=review.recipe.options | options)
        result = run(edited, review.dataset, progress, known=project.results_on(review.dataset))
        seconds = process_time() - start
        rows = predicted_rows(review.dataset, result, progress).frame
        print(
            f"{name}: {gap(rows.tariff_premium, rows.risk_premium):.1%} from the risk premium, "
            f"{gap(rows.tariff_premium, truth):.1%} from the truth (risk premium {gap(rows.risk_premium, truth):.1%}), "
            f"{seconds:.2f} s of CPU"
        )
