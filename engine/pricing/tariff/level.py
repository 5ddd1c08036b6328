"""The level of a tariff: the claims that it must cover, and the steps from the models' base rate to its own."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class Losses:
    """Each row's claims. Blank where they are not known."""

    # Before any cap, after those of the steps, and after that of the model too.
    whole: Array
    prepared: Array
    capped: Array
    # The model's own cap, and the loading for it that the model's predictions include.
    model_cap: float | None
    model_loading: float

    def loading(self, rows: Array) -> float:
        """Large-loss loading = the excess over the cap / what is left under it."""
        return _loading(self.whole[rows], self.capped[rows])

    def loading_as_fitted(self, rows: Array) -> float:
        """The same, with the model's own cap loaded as it was on the fitted rows."""
        return (1 + _loading(self.whole[rows], self.prepared[rows])) * (1 + self.model_loading) - 1


def _loading(whole: Array, capped: Array) -> float:
    kept = capped.sum()
    if kept > 0:
        return float(whole.sum() / kept - 1)
    return 0.0


@dataclass(frozen=True)
class Level:
    """The factors whose product is the base rate, and the totals that they aim at."""

    fitted_base_rate: float
    large_loss_factor: float
    expense_factor: float
    claims_balance: float
    target_balance: float
    expected_claims: float
    target: float

    @property
    def factors(self) -> list[float]:
        """In the order in which they are applied."""
        return [
            self.fitted_base_rate,
            self.large_loss_factor,
            self.expense_factor,
            self.claims_balance,
            self.target_balance,
        ]

    @property
    def base_rate(self) -> float:
        """The tariff's own."""
        return float(np.prod(self.factors))


def set_level(
    *,
    fitted_base_rate: float,
    modelled_total: float,
    tables_total: float,
    claims_balance: float,
    large_loss_loading: float,
    expense_ratio: float,
    target: float | None,
) -> Level:
    """Load the expected claims, and balance the tables' total to the target.

    expected claims = claims balance * the models' total
    loading         = (1 + large-loss loading) / (1 - expense ratio)
    target          = expected claims * loading, unless one is given
    target balance  = target / (claims balance * loading * the tables' total)
    """
    expected_claims = claims_balance * modelled_total
    large_loss_factor = 1 + large_loss_loading
    expense_factor = 1 / (1 - expense_ratio)
    loading = large_loss_factor * expense_factor
    if target is None:
        target = expected_claims * loading
    return Level(
        fitted_base_rate=fitted_base_rate,
        large_loss_factor=large_loss_factor,
        expense_factor=expense_factor,
        claims_balance=claims_balance,
        target_balance=target / (claims_balance * loading * tables_total),
        expected_claims=expected_claims,
        target=target,
    )
