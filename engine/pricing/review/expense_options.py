"""Expenses and loads. They are typed once, on the indication, and the prices read them from its result."""

from dataclasses import dataclass

from engine.core.arrays import Array
from engine.core.model import Model, option
from engine.core.results import Findings


class ExpenseOptions(Model):
    """What a premium must cover beside the claims."""

    expenses: float = option(0.0, "Expenses", "As a share of the premium: 0.25 is 25%.", advanced=False, ge=0, lt=1)
    commission: float = option(0.0, "Commission", "A share of premium, beside the expenses.", picks="kept", ge=0, lt=1)
    profit: float = option(0.0, "Profit", "As a share of the premium.", picks="kept", gt=-1, lt=1)
    fixed_expense: float = option(0.0, "Fixed expense", "An amount for each policy, for a year.", picks="kept", ge=0)
    lae: float = option(
        0.0, "Loss adjustment expenses", "Those not in the claims, as a share of them.", picks="kept", ge=0, le=1
    )
    catastrophe_load: float | None = option(
        None, "Catastrophe load", "A share of other losses. Automatic restores any taken out.", picks="kept", ge=0, le=5
    )


@dataclass(frozen=True)
class Loadings:
    """All that an indication adds to expected claims."""

    # The factor for loss adjustment expenses and catastrophes.
    on_losses: float = 1.0
    # Fixed expenses, modelled catastrophes and the net cost of reinsurance, for a year.
    per_policy: float = 0.0
    # Variable expenses, commission and profit, as a share of premium.
    variable: float = 0.0

    def premium(self, risk_premium: Array) -> Array:
        """The fundamental insurance equation (Werner and Modlin, chapter 7)."""
        return (risk_premium * self.on_losses + self.per_policy) / (1 - self.variable)


def loadings_of(indication: Findings) -> Loadings:
    """From the metrics of an indication run."""
    return Loadings(
        on_losses=float(indication.value("load_on_losses") or 1),
        per_policy=float(indication.value("load_per_policy") or 0),
        variable=float(indication.value("variable_share") or 0),
    )
