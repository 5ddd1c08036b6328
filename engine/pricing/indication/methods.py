"""The overall indication, by the loss ratio and the pure premium method (Werner and Modlin, chapters 8 and 12)."""

from dataclasses import dataclass
from math import sqrt

# For 90% odds that a Poisson count lies within 5% of its mean.
FULL_CREDIBILITY = 1082


@dataclass(frozen=True)
class Provisions:
    """What the premium must cover beside ordinary losses."""

    # As shares of losses.
    lae: float = 0.0
    catastrophe_load: float = 0.0
    # As amounts for each unit of exposure.
    catastrophe_cost: float = 0.0
    reinsurance_cost: float = 0.0
    fixed_expense: float = 0.0
    # As shares of premium. The fixed one is a share of the premium at current rates.
    fixed_expense_ratio: float = 0.0
    expenses: float = 0.0
    commission: float = 0.0
    profit: float = 0.0

    @property
    def permissible(self) -> float:
        """The variable permissible loss ratio, 1 - V - Q."""
        return 1 - self.expenses - self.commission - self.profit


def classical_credibility(claims: float, standard: float) -> float:
    """Z = min(1, sqrt(claims / the standard for full credibility))"""
    return min(1.0, sqrt(max(claims, 0) / standard))


def trended_present_rates(last_indicated: float, last_taken: float, net_trend: float, years: float) -> float:
    """The complement: what the last review left untaken, and the net trend since."""
    return float((1 + last_indicated) / (1 + last_taken) * (1 + net_trend) ** years - 1)


@dataclass(frozen=True)
class LossRatioMethod:
    """indicated change = (loss and LAE ratio + fixed ratio) / (1 - V - Q) - 1"""

    loss_ratio: float
    # None where exposure is unknown, and there are then no amounts for each unit of it.
    average_premium: float | None
    provisions: Provisions
    credibility: float
    complement: float

    def _of_premium(self, amount: float) -> float:
        return amount / self.average_premium if self.average_premium else 0.0

    @property
    def loss_and_lae_ratio(self) -> float:
        provisions = self.provisions
        loaded = self.loss_ratio * (1 + provisions.lae) * (1 + provisions.catastrophe_load)
        return loaded + self._of_premium(provisions.catastrophe_cost)

    @property
    def fixed_ratio(self) -> float:
        provisions = self.provisions
        return provisions.fixed_expense_ratio + self._of_premium(provisions.fixed_expense + provisions.reinsurance_cost)

    @property
    def experience_change(self) -> float:
        """Before credibility."""
        return (self.loss_and_lae_ratio + self.fixed_ratio) / self.provisions.permissible - 1

    @property
    def break_even(self) -> float:
        """The loss ratio at which the experience would indicate no change."""
        provisions = self.provisions
        on_losses = (1 + provisions.lae) * (1 + provisions.catastrophe_load)
        return self.loss_ratio - self.experience_change * provisions.permissible / on_losses

    @property
    def change(self) -> float:
        return self.credibility * self.experience_change + (1 - self.credibility) * self.complement


def fixed_costs(provisions: Provisions, average_premium: float | None) -> float:
    """Fixed expenses and the net cost of reinsurance, for each unit of exposure."""
    from_ratio = provisions.fixed_expense_ratio * (average_premium or 0)
    return provisions.fixed_expense + from_ratio + provisions.reinsurance_cost


def implied_pure_premium(change: float, average_premium: float, provisions: Provisions) -> float:
    """The pure premium with LAE that would indicate this change. With it as the complement, the two methods agree."""
    for_losses = average_premium * (1 + change) * provisions.permissible - fixed_costs(provisions, average_premium)
    return (for_losses - provisions.catastrophe_cost) / (1 + provisions.catastrophe_load)


@dataclass(frozen=True)
class PurePremiumMethod:
    """indicated average premium = (pure premium with LAE + fixed costs) / (1 - V - Q)"""

    pure_premium: float
    # None where premium is unknown.
    average_premium: float | None
    provisions: Provisions
    credibility: float
    # With LAE, and without catastrophes. None leaves the experience to stand alone.
    complement: float | None

    @property
    def with_lae(self) -> float:
        return self.pure_premium * (1 + self.provisions.lae)

    @property
    def weighted(self) -> float:
        if self.complement is None:
            return self.with_lae
        return self.credibility * self.with_lae + (1 - self.credibility) * self.complement

    @property
    def total(self) -> float:
        """With catastrophes."""
        return self.weighted * (1 + self.provisions.catastrophe_load) + self.provisions.catastrophe_cost

    @property
    def fixed(self) -> float:
        return fixed_costs(self.provisions, self.average_premium)

    @property
    def premium(self) -> float:
        return (self.total + self.fixed) / self.provisions.permissible

    @property
    def change(self) -> float | None:
        return self.premium / self.average_premium - 1 if self.average_premium else None
