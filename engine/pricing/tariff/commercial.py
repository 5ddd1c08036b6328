"""From the rate of the rating tables to the price that a customer is asked for.

    tariff premium = term * (level * rate * load on losses + fixed expense) / (1 - expenses - commission - profit)
    price          = the greater of that and term * minimum, then held within the caps on the current premium

The premium of any cover that is not under review is added to the tariff premium as it is, so the minimum, the caps and
the target are of all that a customer pays.

The first line is the rate with an additive expense fee of Werner and Modlin (2016), chapter 14. The caps come last, so
where the minimum premium would break a cap, the cap wins.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.stored import Stored
from engine.pricing.tariff.rating_tariff import RatingTariff

# A total within this share of its target meets it.
EXACT = 1e-12
# Dividing by the rounding step may land this far on the wrong side of a whole number.
ROUNDING_SLACK = 1e-9
# The level is sought within these multiples of the free level, which take every renewal to its cap.
LEAST_REBALANCING = 0.01
MOST_REBALANCING = 100.0


@dataclass(frozen=True)
class Risks:
    """The rows to be priced."""

    # A year's rate from the tables, or NaN where there is none.
    rate: Array
    # In years.
    term: Array
    # The premium now charged for that term, or NaN where there is none above zero.
    current: Array
    # The premium for that term of the covers that are not under review. It is part of every price, unchanged.
    passed: Array | float = 0.0

    @property
    def row_passed(self) -> Array:
        """`passed`, with an entry for each row."""
        return np.broadcast_to(self.passed, self.rate.shape)

    @property
    def compared(self) -> Array:
        """Which rows have both a price and a current premium, and so a change."""
        return np.asarray(np.isfinite(self.rate * self.term * self.current))

    def take(self, rows: Array) -> "Risks":
        """Some of the rows."""
        return Risks(
            rate=self.rate[rows], term=self.term[rows], current=self.current[rows], passed=self.row_passed[rows]
        )


@dataclass(frozen=True)
class Prices:
    """Each row's premium for its term, at each step."""

    tariff_premium: Array
    with_minimum: Array
    capped: Array
    # After any rounding.
    final: Array


@dataclass(frozen=True)
class Limits:
    """The least and the most that the caps allow each row to be charged."""

    lower: Array
    upper: Array


class PriceRules(Stored):
    """All that turns a rate into a price. The fixed expense and the minimum are for a year."""

    level: float = 1.0
    # The factor for loss adjustment expenses and catastrophes.
    on_losses: float = 1.0
    fixed_expense: float = 0.0
    # Expenses, commission and profit, as a share of the premium.
    variable_share: float = 0.0
    minimum: float = 0.0
    max_increase: float | None = None
    max_decrease: float | None = None
    round_to: float | None = None

    @property
    def load(self) -> float:
        """What each unit of the tables' claims adds to the premium."""
        return self.level * self.on_losses / (1 - self.variable_share)

    def at_level(self, level: float) -> "PriceRules":
        """The same rules at another level."""
        return self.model_copy(update={"level": float(level)})

    def tariff_premium(self, risks: Risks) -> Array:
        """term * (level * rate * load on losses + fixed expense) / (1 - variable share) + premium passed through."""
        losses = self.level * risks.rate * self.on_losses
        return np.asarray(risks.term * (losses + self.fixed_expense) / (1 - self.variable_share) + risks.passed)

    def charged(self, tariff: RatingTariff) -> RatingTariff:
        """Tables of claims as tables of premium, which price new business as these rules do, but for rounding."""
        return tariff.loaded(self.load, self.fixed_expense / (1 - self.variable_share), self.minimum)

    def limits(self, current: Array) -> Limits:
        """A row with no current premium has none. Each is drawn in by a hair, so that no division finds it broken."""
        lower = np.zeros(len(current))
        upper = np.full(len(current), np.inf)
        if self.max_decrease is not None:
            lower = np.fmax(lower, np.minimum(current * (1 - self.max_decrease) * (1 + 1e-15), current))
        if self.max_increase is not None:
            upper = np.fmin(upper, np.maximum(current * (1 + self.max_increase) * (1 - 1e-15), current))
        return Limits(lower=lower, upper=upper)

    def prices(self, risks: Risks) -> Prices:
        """The tariff premium, then the minimum, then the caps, then rounding."""
        limits = self.limits(risks.current)
        tariff_premium = self.tariff_premium(risks)
        least = self.minimum * risks.term
        with_minimum = np.maximum(tariff_premium, least)
        capped = np.clip(with_minimum, limits.lower, limits.upper)
        final = capped
        if self.round_to:
            final = _rounded(capped, least, limits, self.round_to)
        return Prices(tariff_premium=tariff_premium, with_minimum=with_minimum, capped=capped, final=final)


def _rounded(prices: Array, least: Array, limits: Limits, step: float) -> Array:
    """To the nearest step that keeps to the minimum and the caps. Where the caps hold no step, they still win."""
    nearest = np.floor(prices / step + 0.5 + ROUNDING_SLACK)
    lowest = np.maximum(np.ceil(np.maximum(limits.lower, least) / step - ROUNDING_SLACK), 1)
    highest = np.floor(limits.upper / step + ROUNDING_SLACK)
    steps = np.minimum(np.maximum(nearest, lowest), highest)
    return np.asarray(np.clip(steps * step, limits.lower, limits.upper))


@dataclass(frozen=True)
class Balance:
    """The level that meets a target."""

    rules: PriceRules
    # The level that would meet it with no cap and no minimum.
    free_level: float
    # Set where the target cannot be met: whether it lies above or below what the rules allow.
    out_of_reach: Literal["above", "below"] | None = None


def balance(rules: PriceRules, risks: Risks, target_change: float) -> Balance:
    """Solve sum of prices = (1 + target change) * sum of current premiums for the level, on the rows that have both.

    The total never falls as the level rises, so the root is bracketed. As the target nears a cap, the level runs away
    to move the last few renewals. A target beyond the caps is out of reach, and leaves the free level.
    """
    from scipy.optimize import brentq

    risks = risks.take(risks.compared)
    target = (1 + target_change) * risks.current.sum()
    under_review = target - risks.row_passed.sum()
    left_for_losses = under_review * (1 - rules.variable_share) - rules.fixed_expense * risks.term.sum()
    free_level = float(left_for_losses / (risks.term @ risks.rate * rules.on_losses))
    if not free_level > 0:
        raise InputError(
            "The fixed expenses alone come to more than the target premium. Lower them, or raise the target.",
            "target_change",
        )

    def excess(level: float) -> float:
        return float(rules.at_level(level).prices(risks).final.sum() / target - 1)

    if abs(excess(free_level)) <= EXACT:
        return Balance(rules.at_level(free_level), free_level)

    is_short = excess(free_level) < 0
    bound = free_level * (MOST_REBALANCING if is_short else LEAST_REBALANCING)
    if is_short and excess(bound) < -EXACT:
        return Balance(rules.at_level(free_level), free_level, "above")
    if not is_short and excess(bound) > EXACT:
        return Balance(rules.at_level(free_level), free_level, "below")

    def past_target(level: float) -> float:
        """A target at a cap is met by every level beyond some point, and the nearest of those is wanted."""
        return excess(level) + (EXACT if is_short else -EXACT)

    aim = past_target if abs(excess(bound)) <= EXACT else excess
    level = brentq(aim, free_level, bound, xtol=free_level * 1e-15, rtol=1e-14, maxiter=500)
    return Balance(rules.at_level(level), free_level)
