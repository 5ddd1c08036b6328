"""How near the default indication comes to the truth: `uv run python -m tests.benchmarks.indication FOLDER...`.

Each folder holds a simulated book: policies, claims, renewals, rate_changes, current_tariff and truth, as CSV files.
"""

import sys
import time
from pathlib import Path

import pandas as pd

from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.new_review import plan_review
from engine.opening import read_data
from engine.run import run

EXPENSES = 0.25
FILES = {"claims": "claims", "renewals": "renewals", "rate_changes": "rate_changes", "current": "current_tariff"}
BASES = ("re_rated", "rate_changes", "parallelogram", "premiums")


def measure(folder):
    options = {name: str(folder / f"{file}.csv") for name, file in FILES.items()}
    options |= {"effective": "2027-01-01", "expenses": EXPENSES}
    recipe = Recipe(model="rate_review", data={"path": str(folder / "policies.csv")}, options=options)
    plan = plan_review(recipe, read_data(recipe, Progress()), Progress())
    *earlier, indication, _ = plan.recipes
    known = []
    for planned in earlier:
        known.append(run(planned, plan.dataset, Progress(), known=known))
    needed = pd.read_csv(folder / "truth.csv").Cost.sum() / (1 - EXPENSES)
    current = pd.read_csv(folder / "renewals.csv").CurrentPremium.sum()
    print(f"{folder.name}: the true change is {needed / current - 1:+.1%}")

    cases = {basis: {"on_level_basis": basis} for basis in BASES} | {"without mix": {"risk_premium": None}}
    for name, changes in cases.items():
        start = time.process_time()
        result = run(indication.but(options=indication.options | changes), plan.dataset, Progress(), known=known)
        seconds = time.process_time() - start
        factors = " ".join(f"{factor:.4f}" for factor in result.findings.table("indication_premium")["on_level"].values)
        print(f"  {name:14} {result.findings.value('indicated_change'):+.1%}  on-level {factors}  {seconds:.2f} s")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))
