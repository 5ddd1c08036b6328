"""Each peril's trend, and the level of the prepared claims, against the truth of the simulated motor book."""

import runpy
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.prepare.perils import experience_steps, perils_of
from engine.prepare.replay import with_steps
from tests.support import SHARED, read

SEEDS = range(1, 13)


def true_cost(scenario, seed):
    """The expected cost of the earned exposure at the level priced. It repeats the scenario's first draws."""
    random = np.random.default_rng(seed)
    count = scenario["MODELS"]
    models = pd.DataFrame({"VehModel": range(count), "VehGroup": random.integers(1, 21, count)})
    models = models.assign(model=random.normal(0, 0.15, count), share=random.dirichlet(np.full(count, 1.2)))
    policies, _ = scenario["terms"](scenario["customers"](models, random), models, random)
    exposure = ((policies.EndDate.clip(upper=scenario["VALUATION"]) - policies.StartDate).dt.days + 1) / 365.25
    return sum(
        (frequency * size * exposure).sum() * scenario["inflated"](peril, scenario["PRICED_AT"])
        for peril, (frequency, size) in scenario["risk"](policies).items()
    )


def main():
    scenario = runpy.run_path(str(SHARED.parent / "scenarios" / "motor.py"))
    rows = {}
    for seed in SEEDS:
        scenario["write"](Path(), seed)
        policies = read(Path("policies.csv"))
        claims = read(Path("claims.csv"))
        started = process_time()
        dataset = with_steps(policies, experience_steps(policies, claims), Progress(), known=[claims])
        seconds = process_time() - started
        perils = perils_of(dataset)
        cost = sum(dataset.numbers(peril.amount).sum() * (1 + peril.loading) for peril in perils)
        rows[seed] = {"CPU seconds": seconds, "Cost / truth": cost / true_cost(scenario, seed)}
        rows[seed] |= {f"{peril.name} severity": peril.record.trend.severity.selected for peril in perils}
        rows[seed] |= {f"{peril.name} frequency": peril.record.trend.frequency.selected for peril in perils}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"True severity trends: {scenario['INFLATION']}. Frequency is level.")
    print(pd.concat([table, table.agg(["mean", "std"])]).round(4).to_string())
