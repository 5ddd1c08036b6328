"""Merging rows that a model cannot tell apart."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, numbers
from engine.glm import kernels
from engine.glm.families import Family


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
    predictors: list[Predictor]
    offset: Array | None

    def total(self, amounts: Array) -> Array:
        size = len(self.predictors[0].codes) if self.predictors else int(self.of_row.max()) + 1
        # numba compiles afresh for a read-only array, which is what pandas hands out.
        return kernels.totals(self.of_row, np.require(amounts, float, ["C", "W"]), size)

    def load(self, rows: Array | None = None) -> Load:
        def total(amounts: Array) -> Array:
            return self.total(amounts if rows is None else amounts * rows)

        volume = total(self.portfolio.volume)
        weight = volume if self.offset is None else total(self.portfolio.prior)
        return Load(weight, total(self.portfolio.actual), volume)


def merge(portfolio: Portfolio, family: Family) -> Cells:
    exposure = portfolio.exposure if family.takes_offset else None
    digits = portfolio.predictors + ([] if exposure is None else [numbers("", exposure)])
    keys, span = np.zeros(len(portfolio), np.int64), 1
    for digit in digits:
        if span * digit.size >= 1 << 62:
            renumbered, firsts = kernels.number_keys(keys, span)
            keys, span = renumbered.astype(np.int64), len(firsts)
        kernels.append_digit(keys, np.require(digit.codes, requirements=["C", "W"]), digit.size)
        span *= digit.size
    of_row, firsts = kernels.number_keys(keys, span)
    firsts = firsts.astype(np.intp)
    predictors = [predictor.take(firsts) for predictor in portfolio.predictors]
    return Cells(portfolio, family, of_row, predictors, None if exposure is None else np.log(exposure[firsts]))
