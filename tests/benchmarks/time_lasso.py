"""The LASSO with 100 lambdas and 10 folds, beside R's glmnet where Rscript is on the path."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from engine.core.progress import THREADS
from tests.benchmarks.common import fit_time, report
from tests.benchmarks.portfolios import dense_table, factors, table
from tests.support import values, write


def ours(frame, predictors, family, response):
    roles = {"response": response, "exposure": "Exposure", "predictors": predictors, "fold": "fold"}
    data = {"base_levels": {name: min(frame[name]) for name in frame[predictors].select_dtypes(exclude="number")}}
    path = write(frame.assign(fold=frame.index % 10), "lasso.csv")
    return fit_time(2, "lasso", path, roles, data, family=family, rule="minimum")


def compare(title, frame, predictors, family="poisson", response="ClaimNb"):
    seconds, result = ours(frame, predictors, family, response)
    if not shutil.which("Rscript"):
        print(f"| LASSO, {title} | {seconds:.3g} s | R is not installed | | |")
        return
    np.savetxt("lambdas.txt", values(result, "cv", "lambda"))
    Path("predictors.txt").write_text("\n".join([*predictors, ""]))
    subprocess.run(["Rscript", Path(__file__).with_name("glmnet.R"), family, response, str(THREADS)], check=True)
    theirs, cores, *curve = np.loadtxt("glmnet.txt")
    gap = np.abs(np.array(values(result, "cv", "mean"))[: len(curve)] / curve - 1).max()
    report(f"LASSO, {title}", seconds, f"cv.glmnet on {cores:.0f} cores", theirs, f"CV curves within {gap:.0e}")


def main():
    dense = dense_table()
    compare("gaussian, 5,000 rows by 500", dense, list(dense)[:500], "gaussian", "Score")
    compare("poisson, 5,000 rows by 500", dense, list(dense)[:500])
    for shape in ("banded factors", "fine factors"):
        compare(f"poisson, {shape}", table(shape), list(factors(shape)))
