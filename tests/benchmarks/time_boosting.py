"""Default boosting on five real books, as a share of the held-out deviance that tuned LightGBM explains."""

import json

import numpy as np

from tests.benchmarks.common import fit_time
from tests.support import SHARED


def main():
    shares = []
    for name, book in json.loads((SHARED / "books" / "books.json").read_text()).items():
        path = SHARED / "books" / f"{name}.csv.gz"
        seconds, result = fit_time(1, "boosting", path, book["roles"], family=book["family"])
        explained = 100 * result.findings.value("holdout_deviance_explained")
        shares.append(explained / book["explained"]["lightgbm"])
        print(f"| {name} | {explained:.3f} | {shares[-1]:.3f} | {seconds:.1f} s |")
    print(f"| Average | | {np.mean(shares):.3f} | |")
