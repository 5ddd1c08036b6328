"""The GLM with its standard errors, beside glum without them."""

import numpy as np
from glum import GeneralizedLinearRegressor, TweedieDistribution

from tests.benchmarks.common import best_of, report
from tests.benchmarks.linear_fits import saved, timed_glm
from tests.benchmarks.portfolios import ROLES, factors, table

CONTINUOUS = "continuous predictors"
FAMILIES = {
    "banded factors": list(ROLES),
    "decile bands": ["poisson", "gamma"],
    "fine factors": ["poisson", "tweedie"],
    CONTINUOUS: list(ROLES),
    "thirty factors, no rows alike": ["poisson"],
    "a 5,000-level factor": ["poisson"],
}
# The loosest of glum's tolerances that gives predictions within this is the one timed.
AGREEMENT = 1e-4


def glum(frame, predictors, family, our_rates, with_errors):
    roles = ROLES[family]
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
            return peer.fit(predictors, rate, sample_weight=exposure, store_covariance_matrix=with_errors)

        seconds, _ = best_of(1, work)
        gap = np.abs(peer.predict(predictors) / our_rates - 1).max()
        if gap < AGREEMENT or seconds > 10:
            break
    if seconds < 2:
        seconds = min(seconds, best_of(1, work)[0])
    return seconds, gap


def main():
    for shape, families in FAMILIES.items():
        frame = table(shape)
        path = saved(frame)
        predictors = factors(shape)
        predictors = predictors.astype(dict.fromkeys(predictors.select_dtypes(exclude="number"), "category"))
        # With continuous predictors, the comparison is like for like.
        with_errors = shape == CONTINUOUS
        peer = "glum with errors" if with_errors else "glum without errors"
        for family in families:
            ours, fit, rates = timed_glm(4, path, ROLES[family] | {"predictors": list(predictors)}, family=family)
            theirs, gap = glum(frame, predictors, family, rates, with_errors)
            remarks = f"{fit.problem.cells.size:,} cells, predictions within {gap:.0e}"
            report(f"GLM, {family}, {shape}", ours, peer, theirs, remarks)
