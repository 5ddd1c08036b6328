"""The GLM with its standard errors, beside glum."""

import numpy as np
from glum import GeneralizedLinearRegressor, TweedieDistribution

from tests.benchmarks.common import best_of, fit_time, report
from tests.benchmarks.portfolios import ROLES, factors, table
from tests.support import write

SHAPES = ("banded factors", "fine factors", "continuous predictors", "a 5,000-level factor")
# The loosest of glum's tolerances that gives predictions within this is the one timed.
AGREEMENT = 1e-4


def glum(frame, shape, family, ours):
    roles, predictors = ROLES[family], factors(shape)
    predictors = predictors.astype(dict.fromkeys(predictors.select_dtypes(exclude="number"), "category"))
    exposure = frame[roles["exposure"]].to_numpy() if "exposure" in roles else np.ones(len(frame))
    rate = frame[roles["response"]].to_numpy() / exposure
    for tolerance in (1e-4, 1e-6, 1e-8, 1e-10):
        peer = GeneralizedLinearRegressor(
            family=TweedieDistribution(1.5) if family == "tweedie" else family,
            alpha=0,
            drop_first=True,
            gradient_tol=tolerance,
            robust=False,
            expected_information=True,
        )

        def work(peer=peer):
            return peer.fit(predictors, rate, sample_weight=exposure, store_covariance_matrix=True)

        seconds, _ = best_of(1, work)
        if (gap := np.abs(peer.predict(predictors) * exposure / ours - 1).max()) < AGREEMENT:
            break
    return min(seconds, best_of(2, work)[0]) if seconds < 5 else seconds, gap


def main():
    for shape in SHAPES:
        frame = table(shape)
        path = write(frame)
        for family, roles in ROLES.items():
            ours, result = fit_time(3, "glm", path, roles | {"predictors": list(factors(shape))}, family=family)
            theirs, gap = glum(frame, shape, family, result.predictions)
            report(f"GLM, {family}, {shape}", ours, "glum", theirs, f"predictions within {gap:.0e}")
