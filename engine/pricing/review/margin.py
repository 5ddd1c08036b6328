"""What is left of the premium once the claims and expenses that the indication allows for are paid."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Cell, Findings, Input, ref
from engine.pricing.review.expense_options import loadings_of
from engine.pricing.review.indication.options import address_of


@dataclass(frozen=True)
class Margin:
    """Totals over the rows priced."""

    premium: float
    # With loss adjustment expenses and catastrophes.
    claims: float
    # With commission and the net cost of reinsurance, and without profit.
    expenses: float

    @classmethod
    def of(cls, prices: Array, claims: Array, term: Array, indication: Findings) -> "Margin | None":
        """`claims` are `loaded_claims` over each term. None if no row has both a price and a cost."""
        costed = np.isfinite(prices) & np.isfinite(claims)
        if not costed.any():
            return None
        loadings = loadings_of(indication)
        premium = float(prices[costed].sum())
        variable = loadings.variable - _provision(indication, "profit")
        fixed = loadings.per_policy - _provision(indication, "catastrophe_cost")
        expenses = variable * premium + fixed * float(term[costed].sum())
        return cls(premium=premium, claims=float(claims[costed].sum()), expenses=expenses)

    @property
    def loss_ratio(self) -> float:
        return self.claims / self.premium

    @property
    def combined_ratio(self) -> float:
        return (self.claims + self.expenses) / self.premium

    @property
    def profit(self) -> float:
        """Before investment income. A shortfall is negative."""
        return self.premium - self.claims - self.expenses


def loaded_claims(risk_premium: Array, indication: Findings) -> Array:
    """On the basis of the indication's loss and LAE ratio: risk premium * loads + modelled catastrophes."""
    return risk_premium * loadings_of(indication).on_losses + _provision(indication, "catastrophe_cost")


def _provision(indication: Findings, name: str) -> float:
    found = indications_cell(indication, name)
    return float(found[1] or 0) if found else 0.0


def indications_cell(indication: Findings, name: str) -> tuple[str, Cell, Input] | None:
    """The first in which this option is typed: its reference, its value and its input."""
    address = address_of(name)
    for table in (table for page in indication.pages for table in page.tables):
        for cells in table.columns:
            for row, field in cells.inputs.items():
                if field.address == address:
                    return ref(table.key, cells.key, row), cells.values[row], field
    return None
