"""Zones and groups against the true effects of the simulated motor book, net of its other rating factors."""

import runpy
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.opening import read_data
from engine.prepare.replay import prepared_for
from engine.presets import suggest
from engine.run import run
from tests.support import SHARED, recipe_for, values

SEED = 2
STEPS = [{"kind": "earn", "start": "StartDate", "end": "EndDate"}, {"kind": "join", "path": "claims.csv"}]


def true_rates(scenario, policies):
    """Each code's claim frequency, for one ordinary driver."""
    random = np.random.default_rng(SEED)
    random.integers(1, 21, scenario["MODELS"])
    own_effects = random.normal(0, 0.15, scenario["MODELS"])
    ordinary = {"DriverAge": 45, "NCD": 3, "Use": "Social", "Deductible": 250, "SumInsured": 1e4, "VehGroup": 10}
    places = policies.groupby("Postcode", observed=True)[["Longitude", "Latitude"]].first()
    place = 0.3 * np.sin(places.Longitude + 4) * np.cos(4 * (places.Latitude - 50) / 5)
    models = pd.DataFrame({"model": own_effects}, [f"Model {at:03d}" for at in range(len(own_effects))])
    models["VehGroup"] = policies.groupby("VehModel", observed=True).VehGroup.first()
    rows = {
        "territory": places.assign(**ordinary, place=place, model=0),
        "vehicle_groups": models.assign(**ordinary | {"VehGroup": models.VehGroup}, place=0),
    }
    return {study: sum(rate for rate, _ in scenario["risk"](codes).values()) for study, codes in rows.items()}


def main():
    scenario = runpy.run_path(str(SHARED.parent / "scenarios" / "motor.py"))
    scenario["write"](Path(), SEED)
    recipe = recipe_for("glm", Path("policies.csv").absolute(), steps=STEPS)
    dataset = prepared_for(recipe, read_data(recipe, Progress()), Progress())
    for study, rates in true_rates(scenario, dataset.frame).items():
        recipe = suggest(study, dataset)
        # The sum insured is made from the vehicle's group, and so would take that part of its true effect.
        factors = [name for name in recipe.roles.predictors if name != "SumInsured"]
        started = process_time()
        result = run(recipe.but(roles=recipe.roles.but(predictors=factors)), dataset, Progress())
        seconds = process_time() - started
        exposure = np.array(values(result, "codes", "exposure"))
        true = rates[values(result, "codes", "code")].to_numpy()
        true = true / np.average(true, weights=exposure)
        by_zone = dict(zip(values(result, "zones", "zone"), values(result, "zones", "relativity"), strict=True))
        estimates = {
            "flat": 1,
            "observed": values(result, "codes", "observed"),
            "credible": values(result, "codes", "relativity"),
            "ten zones": [by_zone[zone] for zone in values(result, "codes", "zone")],
        }
        errors = [
            f"{name} {np.average(abs(estimate - true), weights=exposure):.1%}" for name, estimate in estimates.items()
        ]
        print(f"| {study} | mean absolute error: {', '.join(errors)} | {seconds:.1f} s |", flush=True)
