"""The automatic tariff on five real books, beside the explainable boosting machine's recorded scores.

The machine is timed too where interpret-core is installed.
"""

import json
from importlib.util import find_spec
from time import process_time

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.opening import read_data
from engine.run import run
from tests.support import SHARED, recipe_for

BOOKS = SHARED / "books"


def machine_seconds(frame, family, roles):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    settings = {"interactions": 8, "outer_bags": 4, "n_jobs": 1}
    if family == "binomial":
        machine = ExplainableBoostingClassifier(**settings)
    else:
        machine = ExplainableBoostingRegressor(objective=f"{family}_deviance", **settings)
    training = frame[frame.test == 0]
    predictors = training[roles["predictors"]]
    predictors = predictors.astype(dict.fromkeys(predictors.select_dtypes(exclude="number"), object))
    exposure = training[roles["exposure"]] if "exposure" in roles else None
    rate = training[roles["response"]] if exposure is None else training[roles["response"]] / exposure
    started = process_time()
    machine.fit(predictors, rate, sample_weight=exposure)
    return process_time() - started


def main():
    ratios = []
    for name, book in json.loads((BOOKS / "books.json").read_text()).items():
        frame = pd.read_csv(BOOKS / f"{name}.csv.gz")
        recipe = recipe_for("auto_tariff", frame, book["roles"], family=book["family"])
        dataset = read_data(recipe, Progress())
        # The first run loads the kernels.
        run(recipe, dataset, Progress())
        started = process_time()
        findings = run(recipe, dataset, Progress()).findings
        seconds = process_time() - started
        explained = 100 * findings.value("holdout_deviance_explained")
        ratios.append(explained / book["explained"]["ebm"])
        line = f"| {name} | {explained:.3f} | {book['explained']['ebm']} | {ratios[-1]:.3f} | {seconds:.2f} s |"
        if find_spec("interpret"):
            line += f" {machine_seconds(frame, book['family'], book['roles']):.2f} s |"
        print(line, flush=True)
    print(f"Mean ratio {np.mean(ratios):.3f}")
