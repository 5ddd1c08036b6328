"""Predictors as coordinates, for the models that measure distances."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.results import Block
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor

# Rarer levels share no coordinate, which leaves them midway between the others.
MOST_LEVELS = 100
# Outliers would otherwise decide every distance and extrapolate without bound.
FURTHEST = 5.0


class Scaling(Block):
    """Numbers in standard deviations, with a flag if any were missing; one coordinate for each level."""

    centres: list[float]
    scales: list[float]
    flags: list[StoredArray]

    @classmethod
    def learn(cls, predictors: list[Predictor]) -> "Scaling":
        centres, scales, flags = [], [], []
        for predictor in predictors:
            counts, centre, scale = predictor.totals(), 0.0, 1.0
            if predictor.values is None:
                commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
                flags.append(np.sort(commonest[counts[commonest] > 0]))
            else:
                known = ~np.isnan(predictor.values)
                if counts[known].any():
                    centre = np.average(predictor.values[known], weights=counts[known])
                    scale = np.average((predictor.values[known] - centre) ** 2, weights=counts[known]) ** 0.5
                flags.append(np.zeros(int(counts[~known].any()), int))
            centres.append(centre)
            scales.append(scale if scale > 1e-12 * abs(centre) else 1.0)
        return cls(centres=centres, scales=scales, flags=flags)

    def matrix(self, predictors: list[Predictor], rows: Array) -> Array:
        parts = []
        for predictor, centre, scale, flags in zip(predictors, self.centres, self.scales, self.flags, strict=True):
            codes = predictor.codes[rows, None]
            if predictor.values is None:
                parts.append((codes == flags) * 1.0)
            else:
                values = np.clip((predictor.values[codes] - centre) / scale, -FURTHEST, FURTHEST)
                parts += [np.nan_to_num(values), np.isnan(values)[:, : len(flags)]]
        return np.hstack(parts)


def claim_rich_sample(portfolio: Portfolio, most: int, random: np.random.Generator) -> tuple[Portfolio, Array]:
    """About `most` rows, up to half of them with claims, weighted to stand for all."""
    if len(portfolio) <= most:
        return portfolio, np.ones(len(portfolio), bool)
    claimed = portfolio.response != 0
    claims, others = claimed.sum(), (~claimed).sum()
    kept = min(claims, max(most / 2, most - others))
    chances = np.where(claimed, kept / claims, (most - kept) / max(others, 1))
    drawn = random.random(len(portfolio)) < chances
    return replace(portfolio, weight=portfolio.prior / np.where(drawn, chances, 1)).take(drawn), drawn
