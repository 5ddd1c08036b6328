"""Expense provisions by the premium-based projection method (Werner and Modlin, chapter 7)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class ExpenseExhibit:
    """By category. Each is set against the premium that suits it, written or earned, over all its years."""

    categories: list[str]
    expense: Array
    premium: Array
    # The ratio to premium that is selected, and the share of it that does not vary with premium.
    selected: Array
    fixed_share: Array

    @property
    def average(self) -> Array:
        return self.expense / self.premium

    @property
    def fixed(self) -> Array:
        return np.asarray(self.selected * self.fixed_share)

    @property
    def variable(self) -> Array:
        return np.asarray(self.selected * (1 - self.fixed_share))
