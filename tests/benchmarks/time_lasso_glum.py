import numpy as np
from glum import GeneralizedLinearRegressorCV
from sklearn.model_selection import PredefinedSplit

from tests.benchmarks.common import best_of, report
from tests.benchmarks.portfolios import factors, table
from tests.benchmarks.time_lasso import ours
from tests.support import values


def main():
    frame, predictors = table("banded factors"), factors("banded factors").astype("category")
    seconds, result = ours(frame, list(predictors), "poisson", "ClaimNb")
    peer = GeneralizedLinearRegressorCV(
        family="poisson",
        l1_ratio=1,
        alphas=np.array(values(result, "cv", "lambda")),
        cv=PredefinedSplit(frame.index % 10),
        drop_first=True,
        scale_predictors=True,
    )
    theirs, _ = best_of(1, lambda: peer.fit(predictors, frame.ClaimNb / frame.Exposure, sample_weight=frame.Exposure))
    gap = np.abs(peer.predict(predictors) * frame.Exposure / result.predictions - 1).max()
    report("LASSO, poisson, banded factors", seconds, "glum", theirs, f"predictions within {gap:.0e}")
