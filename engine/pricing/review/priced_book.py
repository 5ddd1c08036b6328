"""A book of renewals with its prices, as the pages of a rate review read it."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Column, column
from engine.data.dataset import Dataset
from engine.data.predictors import Predictor
from engine.data.roles import policy_column
from engine.pricing.tariff.commercial import PriceRules, Prices, Risks
from engine.pricing.tariff.rating_tariff import RatingTariff


@dataclass(frozen=True)
class PricedBook:
    """Each array has an entry for each row of `dataset`."""

    dataset: Dataset
    # The tables as they state the claims, and the columns that they read.
    tariff: RatingTariff
    predictors: dict[str, Predictor]
    rules: PriceRules
    risks: Risks
    prices: Prices
    # The expected claims over each row's term.
    claims: Array
    # The rows in an order that does not depend on the file's.
    order: Array

    @property
    def charged(self) -> RatingTariff:
        """The tables as they state the premium of new business."""
        return self.rules.charged(self.tariff)

    @property
    def compared_rows(self) -> Array:
        """The positions of the rows that have a price and a current premium."""
        return np.asarray(self.order[self.risks.compared[self.order]])

    def names_of(self, rows: Array) -> Column:
        """The policy ids of some rows or, with none, their numbers in the file."""
        name = policy_column(self.dataset)
        if name is None:
            return column("policy", "Row of the file", "text", map(str, self.dataset.file_rows[rows]))
        ids = self.dataset.stored(name).iloc[rows].astype("str").fillna("")
        if self.dataset.is_number(name):
            ids = ids.str.removesuffix(".0")
        return column("policy", name, "text", ids)
