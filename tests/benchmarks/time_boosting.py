"""Default boosting on five real books, beside LightGBM tuned by cross-validation and timed in the same run.

The score is a share of the held-out deviance that LightGBM explained in the reference data.
"""

import json

import lightgbm
import numpy as np
import pandas as pd

from engine.core.progress import THREADS
from tests.benchmarks.common import best_of, fit_time
from tests.support import SHARED

OBJECTIVES = {"poisson": "poisson", "gamma": "gamma", "binomial": "binary"}


def tuned_lightgbm(frame, book):
    """Rate 0.04, with 4 or 16 leaves and the rounds chosen in five folds, and the folds' models averaged."""
    roles = book["roles"]
    table = frame[roles["predictors"]]
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    exposure = frame[roles["exposure"]] if "exposure" in roles else pd.Series(1.0, frame.index)
    rate = frame[roles["response"]] / exposure
    fitted = frame[roles["holdout"]] == 0
    rows = lightgbm.Dataset(table[fitted], rate[fitted], weight=exposure[fitted], free_raw_data=False)
    fixed = {"objective": OBJECTIVES[book["family"]], "learning_rate": 0.04, "num_threads": THREADS, "verbosity": -1}
    trials = []
    for leaves in (4, 16):
        stopping = [lightgbm.early_stopping(50, verbose=False)]
        parameters = fixed | {"num_leaves": leaves}
        trials.append(lightgbm.cv(parameters, rows, 3000, stratified=False, callbacks=stopping, return_cvbooster=True))
    return min(trials, key=lambda trial: min(next(iter(trial.values()))))["cvbooster"]


def main():
    shares = []
    ours = []
    theirs = []
    print("| Book | Explained | Over LightGBM's | Lossworks | LightGBM | Ratio |")
    for name, book in json.loads((SHARED / "books" / "books.json").read_text()).items():
        path = SHARED / "books" / f"{name}.csv.gz"
        seconds, result = fit_time(1, "boosting", path, book["roles"], family=book["family"])
        frame = pd.read_csv(path)
        peer_seconds, _ = best_of(1, lambda frame=frame, book=book: tuned_lightgbm(frame, book))
        explained = 100 * result.findings.value("holdout_deviance_explained")
        shares.append(explained / book["explained"]["lightgbm"])
        ours.append(seconds)
        theirs.append(peer_seconds)
        times = f"{seconds:.1f} s | {peer_seconds:.1f} s | {peer_seconds / seconds:.2f}x"
        print(f"| {name} | {explained:.3f} | {shares[-1]:.3f} | {times} |", flush=True)
    times = f"{sum(ours):.1f} s | {sum(theirs):.1f} s | {sum(theirs) / sum(ours):.2f}x"
    print(f"| All | | {np.mean(shares):.3f} | {times} |")
