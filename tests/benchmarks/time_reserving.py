"""The messy-triangle counts, the back-test of the reserve range, and timings beside chainladder-python."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import kstest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Roles
from engine.data.book import build_book
from engine.registry import MODELS
from engine.run import is_reserving
from tests.benchmarks.common import best_of, fit_time, report
from tests.support import SHARED, read

FOLDER = SHARED / "triangles"
ROLES = {"origin": "origin", "age": "age", "value": "paid", "segment": ["line", "company"]}
SYSTEMIC = (0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.22, 0.25)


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
def outcomes(**options):
    """For each square: its company, where the outcome fell in the range, and the interval score."""
    squares = pd.read_csv(FOLDER / "backtest_1988.csv")
    upper = squares[squares.origin + squares.age // 12 <= 1998]
    finals = squares[squares.age == 120].groupby(["line", "company"])[["paid", "premium"]].sum()
    rows = []
    for (line, company), triangle in build_book(read(upper), Data(path=""), Roles(**ROLES)).triangles.items():
        ultimates = MODELS["reserve_range"](**options).project(triangle, 1, Progress()).outcomes + triangle.latest.sum()
        (low, high), (actual, premium) = np.quantile(ultimates, [0.05, 0.95]), finals.loc[line, int(company)]
        score = (high - low + 20 * max(low - actual, actual - high, 0)) / premium
        rows.append({"company": int(company), "share": (ultimates < actual).mean(), "score": score})
    return pd.DataFrame(rows)


def summary(frame):
    return frame.share.between(0.05, 0.95).mean(), 100 * kstest(frame.share, "uniform").statistic, frame.score.mean()


def back_test():
    return summary(outcomes())


def cross_validated():
    """The systemic error is chosen afresh without each fifth of the companies: the one that covers nearest 90%."""
    folds, parts = pd.factorize(outcomes().company, sort=True)[0] % 5, []
    for fold in range(5):
        best = min(SYSTEMIC, key=lambda own: abs(summary(outcomes(systemic=own)[folds != fold])[0] - 0.9))
        parts.append(outcomes(systemic=best)[folds == fold])
    return summary(pd.concat(parts))


def main():
    import chainladder

    for name, figures in (("As shipped", back_test()), ("Cross-validated by company", cross_validated())):
        print("| {} | {:.1%} | {:.1f} | {:.3f} |".format(name, *figures))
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
