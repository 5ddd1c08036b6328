import numpy as np
from glum import GeneralizedLinearRegressor

from tests.benchmarks.common import banded, best_of, fit_time, report


def main():
    case, frame, path = banded()
    roles = {"response": "ClaimNb", "exposure": "Exposure", "predictors": case["predictors"]}
    ours, result = fit_time(5, "glm", path, roles, family="poisson")
    factors, rate = frame[case["predictors"]].astype("category"), frame.ClaimNb / frame.Exposure
    peer = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True, gradient_tol=1e-6)
    theirs, _ = best_of(5, lambda: peer.fit(factors, rate, sample_weight=frame.Exposure))
    gap = np.abs(peer.predict(factors) * frame.Exposure / result.predictions - 1).max()
    report("Poisson GLM, 8 banded factors", ours, "glum", theirs, f"predictions within {gap:.0e}")
