import numpy as np
from glum import GeneralizedLinearRegressorCV
from sklearn.model_selection import PredefinedSplit

from tests.benchmarks.common import best_of, report
from tests.benchmarks.portfolios import factors, table
from tests.benchmarks.time_lasso import compare, ours


def main():
    frame, predictors = table("banded factors"), factors("banded factors").astype("category")
    compare("poisson, banded factors", frame, list(predictors))
    seconds, path = ours(frame, list(predictors))
    peer = GeneralizedLinearRegressorCV(
        family="poisson",
        l1_ratio=1,
        alphas=path.lambdas,
        cv=PredefinedSplit(frame.index % 10),
        drop_first=True,
        scale_predictors=True,
    )
    theirs, _ = best_of(1, lambda: peer.fit(predictors, frame.ClaimNb / frame.Exposure, sample_weight=frame.Exposure))
    cells = path.problem.cells
    rates = path.path.solver.at(path.betas[path.fold_deviances.sum(axis=0).argmin()]).mean[cells.of_row]
    gap = np.abs(peer.predict(predictors)[cells.portfolio.rows] / rates - 1).max()
    report("LASSO, poisson, banded factors", seconds, "glum", theirs, f"predictions within {gap:.0e}")
