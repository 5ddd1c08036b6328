"""The messy-triangle counts, the back-test of the reserve range, and timings beside chainladder-python."""

import warnings
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import kstest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Roles
from engine.data.book import build_book
from engine.registry import MODELS
from engine.reserving.methods import reserve_range
from engine.reserving.methods.development import develop
from engine.run import is_reserving
from tests.benchmarks.common import best_of, fit_time, report
from tests.support import SHARED, read

FOLDER = SHARED / "triangles"
ROLES = {"origin": "origin", "age": "age", "value": "paid", "segment": ["line", "company"]}
BESIDE_PAID = ("reported", "premium")
# The range's fitted constants, and the values among which cross-validation chooses them afresh.
CONSTANTS = {"GAP_SHARE": (0, 0.2, 0.4), "SYSTEMIC_SCALE": (0.45, 0.55, 0.65, 0.75), "MOST_SYSTEMIC": (0.2, 0.3, 0.4)}


def figures_or_reasons(model, every=1):
    """How many of the CAS paid triangles give finite figures, and how many a reason. Anything else raises."""
    roles = Roles(**ROLES, premium="premium_net", reported="incurred")
    triangles = list(build_book(read(FOLDER / "clrd.csv"), Data(path=""), roles).triangles.values())[::every]
    figures = 0
    for triangle in triangles:
        try:
            projection = MODELS[model]().project(triangle, 1, Progress())
        except InputError:
            continue
        assert np.isfinite(projection.ultimates).all() and np.isfinite(projection.completed[triangle.future]).all()
        assert projection.errors is None or np.isfinite([*projection.errors, projection.total_error]).all()
        projection.describe()
        figures += 1
    return figures, len(triangles) - figures


@cache
def squares(beside):
    """Each square's company, upper triangle, total paid at 120 months, and premium."""
    cells = pd.read_csv(FOLDER / "backtest_1988.csv")
    upper = cells.loc[cells.origin + cells.age // 12 <= 1998, ["line", "company", "origin", "age", "paid", *beside]]
    finals = cells[cells.age == 120].groupby(["line", "company"])[["paid", "premium"]].sum()
    book = build_book(read(upper), Data(path=""), Roles(**ROLES, **{role: role for role in beside}))
    return [
        (int(company), triangle, *finals.loc[line, int(company)])
        for (line, company), triangle in book.triangles.items()
    ]


def outcomes(beside=BESIDE_PAID):
    """For each square: where the outcome fell in the range, the interval score, and the miss of two centres."""
    rows = []
    for company, triangle, actual, premium in squares(beside):
        projection = MODELS["reserve_range"](tail="none").project(triangle, 1, Progress())
        ultimates = projection.outcomes + triangle.latest.sum()
        low, high = np.quantile(ultimates, [0.05, 0.95])
        rows.append(
            {
                "company": company,
                "premium": premium,
                "share": (ultimates < actual).mean(),
                "score": (high - low + 20 * max(low - actual, actual - high, 0)) / premium,
                "miss": abs(projection.ultimates.sum() - actual) / premium,
                "chain_ladder_miss": abs(develop(triangle).ultimates.sum() - actual) / premium,
            }
        )
    return pd.DataFrame(rows)


def summary(frame):
    inside = frame.share.between(0.05, 0.95)
    return {
        "inside": inside.mean(),
        "worst_quarter": inside.groupby(pd.qcut(frame.premium, 4, labels=False)).mean().min(),
        "distance": 100 * kstest(frame.share, "uniform").statistic,
        "score": frame.score.mean(),
        "nearer": 1 - frame.miss.mean() / frame.chain_ladder_miss.mean(),
    }


def back_test(beside=BESIDE_PAID):
    return summary(outcomes(beside))


def cross_validated():
    """Each fifth of the companies is scored with the constants that give the other four the best interval score."""
    trials = []
    for values in product(*CONSTANTS.values()):
        with patch.multiple(reserve_range, **dict(zip(CONSTANTS, values, strict=True))):
            trials.append(outcomes())
    folds = pd.factorize(trials[0].company, sort=True)[0] % 5
    held_out = []
    for fold in range(5):
        best = min(trials, key=lambda trial: trial.score[folds != fold].mean())
        held_out.append(best[folds == fold])
    return summary(pd.concat(held_out))


def report_ranges():
    ranges = {
        "Paid, reported and premium": back_test(),
        "The same, cross-validated by company": cross_validated(),
        "Paid and reported": back_test(("reported",)),
        "Paid and premium": back_test(("premium",)),
        "Paid alone": back_test(()),
    }
    for name, figures in ranges.items():
        row = "{inside:.1%} | {worst_quarter:.0%} | {distance:.1f} | {score:.3f} | {nearer:.0%}".format(**figures)
        print(f"| {name} | {row} |")


def main():
    import chainladder

    report_ranges()
    print("| One triangle's range | {:.2g} s |".format(fit_time(3, "reserve_range", FOLDER / "taylor_ashe.csv")[0]))
    for model in filter(is_reserving, MODELS):
        print("| {} | {} | {} |".format(model, *figures_or_reasons(model)), flush=True)
    with warnings.catch_warnings(action="ignore"):
        sample, book = chainladder.load_sample("genins"), chainladder.load_sample("clrd")["CumPaidLoss"]
        resampler = chainladder.BootstrapODPSample(n_sims=10_000, random_state=1)
        theirs, reserves = best_of(
            3, lambda: chainladder.Chainladder().fit(resampler.fit_transform(sample)).ibnr_.sum("origin").values
        )
        ours, result = fit_time(7, "odp_bootstrap", FOLDER / "taylor_ashe.csv")
        report(
            "ODP bootstrap, 10,000 runs",
            ours,
            "chainladder",
            theirs,
            f"means within {abs(reserves.mean() / result.findings.value('reserve') - 1):.1%}",
        )
        theirs, _ = best_of(3, lambda: chainladder.MackChainladder().fit(book).total_mack_std_err_)
    report("Mack on the CAS database", fit_time(3, "mack", FOLDER / "clrd.csv", ROLES)[0], "chainladder", theirs)
