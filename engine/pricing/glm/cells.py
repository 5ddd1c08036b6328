"""Merging rows that a model cannot tell apart.

A GLM's loss is linear in each row's weight and total response. So rows with the same levels and offset can be added
into one cell, and the estimates do not change.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from engine.core.arrays import Array, borrowed, chunks, looked_up, smallest
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, numbers
from engine.pricing.glm import kernels
from engine.pricing.glm.families import Family
from engine.pricing.glm.terms import Coding

# A predictor with more distinct values than both of these leaves too few rows alike to be worth finding.
LEAST_UNMERGED = 1_000
CONTINUOUS_SHARE = 0.6
LARGEST_KEY = 1 << 62
# In a large book, merging is not worth its time if it would leave this share of the rows.
SAMPLED_FROM = 200_000
UNMERGED_SHARE = 0.85


@dataclass(frozen=True)
class Load:
    """What each cell holds of some rows: the likelihood's weight, the total response, and the volume."""

    weight: Array
    actual: Array
    volume: Array

    def at(self, cells: slice) -> "Load":
        """That of a stretch of the cells."""
        return Load(weight=self.weight[cells], actual=self.actual[cells], volume=self.volume[cells])


@dataclass(frozen=True)
class Cells:
    """A portfolio's rows, merged. `of_row` is each row's cell; the predictors and the offset are by cell."""

    portfolio: Portfolio
    family: Family
    of_row: Array
    size: int
    predictors: dict[str, Predictor]
    offset: Array | None

    def total(self, amounts: Array, rows: Array | None = None) -> Array:
        """Each cell's sum of `amounts`, over all rows or the flagged `rows`."""
        if rows is None and self.size == len(amounts):
            return borrowed(np.asarray(amounts, float))
        return kernels.totals_of(self.of_row, amounts, self.size, rows)

    def load(self, rows: Array | None = None) -> Load:
        """What the cells hold of all rows, or of the flagged `rows`."""
        volume = self.total(self.portfolio.volume, rows)
        weight = self.total(self.portfolio.prior, rows) if self.family.takes_offset else volume
        return Load(weight=weight, actual=self.total(self.portfolio.actual, rows), volume=volume)


def _digit(predictor: Predictor, codings: list[dict[str, Coding | None]]) -> Predictor:
    """The predictor with only the distinctions that some term draws."""
    uses = [of_term[predictor.name] for of_term in codings if predictor.name in of_term]
    cuts = [coding for coding in uses if coding is not None]
    keeps_every_value = len(cuts) < len(uses)
    if keeps_every_value or not any(coding.groups or coding.edges is not None for coding in cuts):
        return predictor
    signatures = np.column_stack([coding.by_code(predictor)[0] for coding in cuts])
    distinct, codes = np.unique(signatures, axis=0, return_inverse=True)
    return Predictor("", looked_up(smallest(codes, len(distinct)), predictor.codes), ("",) * len(distinct))


def _offset(portfolio: Portfolio, family: Family) -> Array | None:
    """The user's offset, plus log exposure where the family takes it so."""
    if not family.takes_offset or portfolio.exposure is None:
        return portfolio.offset
    log_exposure: Array = np.log(portfolio.exposure)
    return log_exposure if portfolio.offset is None else log_exposure + portfolio.offset


def _number_cells(digits: list[Predictor], rows: int) -> tuple[Array, Array]:
    """Each row's cell, and each cell's first row. A row's key is a number with one digit for each predictor."""
    keys = np.zeros(rows, np.int64)
    span = 1
    for digit in digits:
        if span * digit.size >= LARGEST_KEY:
            renumbered, first_rows = kernels.number_keys(keys, span)
            keys = renumbered.astype(np.int64)
            span = len(first_rows)
        kernels.append_digit(keys, np.require(digit.codes, requirements=["C", "W"]), digit.size)
        span *= digit.size
    of_row, first_rows = kernels.number_keys(keys, span)
    return of_row, first_rows.astype(np.intp)


def _few_are_alike(digits: list[Predictor], rows: int) -> bool:
    """Judged by a predictor's distinct values, or else on a sample of the keys, which keeps like rows together."""
    if any(digit.size > CONTINUOUS_SHARE * rows > LEAST_UNMERGED for digit in digits):
        return True
    # With under three possible keys to a row, even rows drawn at random would merge enough.
    if rows < SAMPLED_FROM or prod(digit.size for digit in digits) < 3 * rows:
        return False
    sample = []
    for part in chunks(rows):
        keys = np.zeros(len(digits[0].codes[part]), np.int64)
        for digit in digits:
            # Keys may overflow here. In an odd base, every digit still counts.
            kernels.append_digit(keys, np.require(digit.codes[part], requirements=["C", "W"]), digit.size | 1)
        sample.append(keys[(keys * kernels.SCRAMBLER) >> 58 == 0])
    sampled = np.concatenate(sample)
    return len(pd.unique(sampled)) > UNMERGED_SHARE * len(sampled)


def merge(portfolio: Portfolio, family: Family, codings: list[dict[str, Coding | None]]) -> Cells:
    """One cell for each combination of offset and of the levels that `codings` tell apart."""
    rows = len(portfolio)
    offset = _offset(portfolio, family)
    digits = [_digit(predictor, codings) for predictor in portfolio.predictors]
    if offset is not None:
        digits.append(numbers("", offset))
    if _few_are_alike(digits, rows):
        of_row = np.arange(rows, dtype=np.uint32)
        return Cells(portfolio, family, of_row=of_row, size=rows, predictors=portfolio.by_name, offset=offset)
    of_row, first_rows = _number_cells(digits, rows)
    return Cells(
        portfolio,
        family,
        of_row=of_row,
        size=len(first_rows),
        predictors={predictor.name: predictor.take(first_rows) for predictor in portfolio.predictors},
        offset=None if offset is None else offset[first_rows],
    )
