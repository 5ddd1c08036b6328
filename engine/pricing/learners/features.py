"""Predictors as coordinates, for the models that measure distances."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, StoredArray, chunks
from engine.core.stored import Stored
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor

# Rarer levels share no coordinate, which leaves them midway between the others.
MOST_LEVELS = 100
# In standard deviations. Outliers would otherwise decide every distance and extrapolate without bound.
FURTHEST = 5.0
# A standard deviation below this share of the mean is rounding error in a constant.
ROUNDING = 1e-12
ROWS_AT_A_TIME = 4096


class Scaling(Stored):
    """Numbers in standard deviations, with a flag if any were missing; one coordinate for each level."""

    centres: list[float]
    scales: list[float]
    # For a category, the levels that have a coordinate. For a number, one entry if any were missing.
    flags: list[StoredArray]

    @classmethod
    def learn(cls, predictors: list[Predictor]) -> "Scaling":
        """From the training rows, each counted once."""
        centres = []
        scales = []
        flags = []
        for predictor in predictors:
            counts = predictor.totals()
            centre = 0.0
            scale = 1.0
            if predictor.values is None:
                commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
                flags.append(np.sort(commonest[counts[commonest] > 0]))
            else:
                known = ~np.isnan(predictor.values)
                if counts[known].any():
                    centre = np.average(predictor.values[known], weights=counts[known])
                    scale = np.average((predictor.values[known] - centre) ** 2, weights=counts[known]) ** 0.5
                any_missing = counts[~known].any()
                flags.append(np.zeros(1 if any_missing else 0, int))
            centres.append(centre)
            scales.append(scale if scale > ROUNDING * abs(centre) else 1.0)
        return cls(centres=centres, scales=scales, flags=flags)

    def matrix(self, predictors: list[Predictor], rows: Array) -> Array:
        """The coordinates of the rows at some positions. A missing number stands at the mean."""
        columns = []
        for predictor, centre, scale, flags in zip(predictors, self.centres, self.scales, self.flags, strict=True):
            codes = predictor.codes[rows, None]
            if predictor.values is None:
                columns.append((codes == flags).astype(float))
                continue
            standardised = np.clip((predictor.values[codes] - centre) / scale, -FURTHEST, FURTHEST)
            columns.append(np.nan_to_num(standardised))
            if len(flags):
                columns.append(np.isnan(standardised))
        return np.hstack(columns)


def slices(rows: int) -> list[slice]:
    """Stretches of rows whose coordinates take little memory."""
    return chunks(rows, ROWS_AT_A_TIME)


@dataclass(frozen=True)
class Sample:
    """Some of a portfolio's rows, weighted to stand for all, and their positions in it."""

    portfolio: Portfolio
    rows: Array


def claim_rich_sample(portfolio: Portfolio, most: int, random: np.random.Generator) -> Sample:
    """About `most` rows, favouring those with claims. Each is weighted by 1 / its chance of being drawn."""
    if len(portfolio) <= most:
        return Sample(portfolio=portfolio, rows=np.arange(len(portfolio)))
    has_claim = portfolio.response != 0
    with_claims = has_claim.sum()
    without_claims = (~has_claim).sum()
    # Claims fill half of the sample, or more if the other rows are too few.
    claims_kept = min(with_claims, max(most / 2, most - without_claims))
    chances = np.where(has_claim, claims_kept / with_claims, (most - claims_kept) / max(without_claims, 1))
    drawn = random.random(len(portfolio)) < chances
    weighted = replace(portfolio, weight=portfolio.prior / np.where(drawn, chances, 1))
    return Sample(portfolio=weighted.take(drawn), rows=np.flatnonzero(drawn))
