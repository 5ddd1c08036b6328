"""The LASSO with 100 lambdas and 10 folds, beside R's glmnet where Rscript is on the path."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from engine.core.progress import THREADS
from engine.pricing.models.lasso import Lasso
from tests.benchmarks.common import report
from tests.benchmarks.linear_fits import saved, timed
from tests.benchmarks.portfolios import dense_table, factors, postcode_table, table


def ours(frame, predictors, family="poisson", response="ClaimNb", times=2, bases=None):
    """The shortest time, and the path. Each factor's base is its first level, as in R, unless `bases` are given."""
    roles = {"response": response, "exposure": "Exposure", "predictors": predictors, "fold": "fold"}
    if bases is None:
        bases = {name: min(frame[name]) for name in frame[predictors].select_dtypes(exclude="number")}
    data = {"base_levels": bases}
    model = Lasso(family=family, rule="minimum")
    seconds, task = timed(times, model, "lasso", saved(frame.assign(fold=frame.index % 10)), roles, data)
    (path,) = task.memory.values()
    return seconds, path


def compare(title, frame, predictors, family="poisson", response="ClaimNb"):
    seconds, path = ours(frame, predictors, family, response)
    if not shutil.which("Rscript"):
        print(f"| LASSO, {title} | {seconds:.3g} s | R is not installed | | |")
        return
    frame[[*predictors, response, "Exposure"]].assign(fold=frame.index % 10).to_csv("lasso.csv", index=False)
    np.savetxt("lambdas.txt", path.lambdas)
    Path("predictors.txt").write_text("\n".join([*predictors, ""]))
    subprocess.run(["Rscript", Path(__file__).with_name("glmnet.R"), family, response, str(THREADS)], check=True)
    theirs, cores, *curve = np.loadtxt("glmnet.txt")
    our_curve = path.fold_deviances.sum(axis=0) / path.fold_volumes.sum()
    gap = np.abs(our_curve[: len(curve)] / curve - 1).max()
    report(f"LASSO, {title}", seconds, f"cv.glmnet on {cores:.0f} cores", theirs, f"CV curves within {gap:.0e}")


def main():
    dense = dense_table()
    compare("gaussian, 5,000 rows by 500", dense, list(dense)[:500], "gaussian", "Score")
    compare("poisson, 5,000 rows by 500", dense, list(dense)[:500])
    compare("poisson, fine factors", table("fine factors"), list(factors("fine factors")))
    for levels in (2_000, 20_000):
        frame = postcode_table(levels)
        seconds, _ = ours(frame, [*factors("banded factors"), "Postcode"], times=1, bases={})
        print(f"| LASSO, poisson, {len(frame):,} rows with {levels:,} postcodes | {seconds:.3g} s | | | |", flush=True)
