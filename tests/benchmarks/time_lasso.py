import numpy as np
from glum import GeneralizedLinearRegressorCV
from sklearn.model_selection import PredefinedSplit

from tests.benchmarks.common import banded, best_of, fit_time, report
from tests.support import values


def main():
    case, frame, _ = banded()
    frame = frame.assign(fold=frame.index % 10)
    roles = {"response": "ClaimNb", "exposure": "Exposure", "predictors": case["predictors"], "fold": "fold"}
    data = {"base_levels": {name: min(frame[name]) for name in case["predictors"]}}
    ours, result = fit_time(3, "lasso", frame, roles, data, family="poisson", rule="minimum")
    factors, rate = frame[case["predictors"]].astype("category"), frame.ClaimNb / frame.Exposure
    peer = GeneralizedLinearRegressorCV(
        family="poisson",
        l1_ratio=1,
        alphas=np.array(values(result, "cv", "lambda")),
        cv=PredefinedSplit(frame.fold),
        drop_first=True,
        scale_predictors=True,
    )
    theirs, _ = best_of(1, lambda: peer.fit(factors, rate, sample_weight=frame.Exposure))
    gap = np.abs(peer.predict(factors) * frame.Exposure / result.predictions - 1).max()
    report("LASSO, 8 banded factors, 100 lambdas, 10 folds", ours, "glum", theirs, f"predictions within {gap:.0e}")
