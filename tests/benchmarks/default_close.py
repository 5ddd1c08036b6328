"""How near the close's default comes to what was later paid: `uv run python -m tests.benchmarks.default_close`."""

import importlib.util
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.models.booking import Booking
from engine.reserving.models.chain_ladder import ChainLadder
from tests.support import SHARED, fit, values

TRANSACTIONS = {
    "origin": "LossDate",
    "age": "Date",
    "value": "Paid",
    "case": "CaseMovement",
    "claim": "ClaimId",
    "segment": ["Line"],
}


def triangle_of(cells, premium=None, basis="paid"):
    """The upper half of an annual square."""
    size = len(cells)
    months = 12.0 * np.arange(1, size + 1)
    years = 1988 + np.arange(size)
    upper = np.where(np.add.outer(range(size), range(size)) < size, cells, np.nan)
    return Triangle(list(map(str, years)), months, upper, premium, basis, starts=12 * years, months=months)


def back_test_errors(every=1):
    """For each real square, the error of the total paid by 120 months, over premium."""
    models = {
        "default": Booking(tail="none"),
        "equal weights": Booking(tail="none", paired_tail=1, weighting="equal"),
        "paid chain ladder": ChainLadder(),
    }
    frame = pd.read_csv(SHARED / "triangles" / "backtest_1988.csv").sort_values(["origin", "age"])
    rows = []
    for _, square in list(frame.groupby(["line", "company"]))[::every]:
        paid, reported, premium = (
            square[key].to_numpy(float).reshape(10, 10) for key in ("paid", "reported", "premium")
        )
        paired = replace(triangle_of(reported, premium[:, 0], "reported"), paired="reported")
        triangle = replace(triangle_of(paid, premium[:, 0]), companions={"reported": paired})
        totals = {name: model.project(triangle, 1, Progress()).ultimates.sum() for name, model in models.items()}
        rows.append((pd.Series(totals) - paid[:, -1].sum()) / premium[:, 0].sum())
    return pd.DataFrame(rows)


def simulated_errors(seed):
    """For each close and line of the simulated insurer, default unpaid over the truth, less 1."""
    spec = importlib.util.spec_from_file_location("insurer", SHARED.parent / "scenarios" / "insurer.py")
    insurer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(insurer)
    errors = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        insurer.write(folder, seed)
        truth = pd.read_csv(folder / "truth.csv").set_index(["close", "Line"]).unpaid
        for close in insurer.CLOSES:
            steps = [{"kind": "pair", "role": "premium", "path": str(folder / f"premium_{close}.csv")}]
            result = fit("booking", folder / f"transactions_{close}.csv", TRANSACTIONS, steps=steps)
            lines = result.findings.table("segments").columns[0].values
            for line, unpaid in zip(lines, values(result, "segments", "unpaid"), strict=True):
                errors[line, close] = unpaid / truth[close, line] - 1
    return pd.Series(errors).sort_index()


if __name__ == "__main__":
    print("Mean absolute error over premium", back_test_errors().abs().mean().round(4), sep="\n")
    seeds = [int(seed) for seed in sys.argv[1:]] or range(1, 6)
    print(pd.DataFrame({f"seed {seed}": simulated_errors(seed) for seed in seeds}).map("{:+.1%}".format))
