"""Merging rows that a model cannot tell apart."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, looked_up, smallest
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, numbers
from engine.pricing.glm import kernels
from engine.pricing.glm.families import Family
from engine.pricing.glm.terms import Coding

LEAST_UNMERGED = 1_000


@dataclass(frozen=True)
class Load:
    """What each cell holds of some rows: the likelihood's weight, the total response, and the volume."""

    weight: Array
    actual: Array
    volume: Array


@dataclass(frozen=True)
class Cells:
    portfolio: Portfolio
    family: Family
    of_row: Array
    size: int
    predictors: dict[str, Predictor]
    offset: Array | None

    def total(self, amounts: Array, rows: Array | None = None) -> Array:
        # numba compiles afresh for a read-only array, which is what pandas hands out, so all are made so.
        amounts = amounts.astype(float, copy=False).view()
        amounts.flags.writeable = False
        if rows is None and self.size == len(amounts):
            return amounts.copy()
        return kernels.totals(self.of_row, amounts, np.empty(0, bool) if rows is None else rows, self.size)

    def load(self, rows: Array | None = None) -> Load:
        volume = self.total(self.portfolio.volume, rows)
        weight = volume if not self.family.takes_offset else self.total(self.portfolio.prior, rows)
        return Load(weight, self.total(self.portfolio.actual, rows), volume)


def _digit(predictor: Predictor, codings: list[Coding | None]) -> Predictor:
    """The predictor with only the distinctions that some term draws."""
    if None in codings or not any(own and (own.groups or own.edges is not None) for own in codings):
        return predictor
    signatures = np.column_stack([own.by_code(predictor)[0] for own in codings if own])
    distinct, codes = np.unique(signatures, axis=0, return_inverse=True)
    return Predictor("", looked_up(smallest(codes, len(distinct)), predictor.codes), ("",) * len(distinct))


def merge(portfolio: Portfolio, family: Family, codings: list[dict[str, Coding | None]]) -> Cells:
    offset = portfolio.offset
    if family.takes_offset and portfolio.exposure is not None:
        offset = np.log(portfolio.exposure) + (0 if offset is None else offset)
    digits = [_digit(own, [each[own.name] for each in codings if own.name in each]) for own in portfolio.predictors]
    digits += [] if offset is None else [numbers("", offset)]
    if any(digit.size > 0.6 * len(portfolio) > LEAST_UNMERGED for digit in digits):
        # A continuous predictor leaves too few rows alike to be worth finding.
        rows = np.arange(len(portfolio), dtype=np.uint32)
        return Cells(portfolio, family, rows, len(rows), portfolio.by_name, offset)
    keys, span = np.zeros(len(portfolio), np.int64), 1
    for digit in digits:
        if span * digit.size >= 1 << 62:
            renumbered, firsts = kernels.number_keys(keys, span)
            keys, span = renumbered.astype(np.int64), len(firsts)
        kernels.append_digit(keys, np.require(digit.codes, requirements=["C", "W"]), digit.size)
        span *= digit.size
    of_row, firsts = kernels.number_keys(keys, span)
    firsts = firsts.astype(np.intp)
    predictors = {predictor.name: predictor.take(firsts) for predictor in portfolio.predictors}
    return Cells(portfolio, family, of_row, len(firsts), predictors, None if offset is None else offset[firsts])
