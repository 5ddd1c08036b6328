"""The methods that lean on an expected loss ratio, and the period that premium covers.

Bornhuetter and Ferguson (1972), "The actuary and IBNR", Proceedings of the CAS 59.
Mack (2000), "Credible claims reserves: the Benktander method", ASTIN Bulletin 30.

In Mack's notation an origin has the latest amount C, the share developed p = 1 / factor to ultimate, the share still
to come q = 1 - p, and the a priori ultimate U_0 = loss ratio * premium.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.cape_cod import Adjustments, cape_cod_ratios

# How many times each method updates the a priori ultimate by the claims: m in `Maturity.updated`.
EXPECTED_LOSS_RATIO_UPDATES = 0
BORNHUETTER_FERGUSON_UPDATES = 1
BENKTANDER_UPDATES = 2


def premium_of(triangle: Triangle) -> Array:
    """The premium by origin, for a method that cannot do without it."""
    if triangle.premium is None:
        raise InputError(
            "This method needs premium. Put a Premium column beside the triangle, or pair it with one.", "premium"
        )
    unusable = ~(triangle.premium >= 0)
    if unusable.any():
        origin = triangle.origins[int(unusable.argmax())]
        raise InputError(f"The premium of origin {origin} is missing or negative. Correct it.", "premium")
    return triangle.premium


def premium_is_to_date(triangle: Triangle) -> bool:
    """Whether the premium of an origin that is not over is that earned so far, and not a whole period's.

    It is whichever is nearer, as a ratio, to the premium of the last whole origin.
    """
    if triangle.premium is None:
        return True
    whole_premiums = triangle.premium[(triangle.elapsed == 1) & (triangle.premium > 0)]
    if not len(whole_premiums):
        return True
    # The geometric mean of a whole period's premium and its elapsed share.
    midway = whole_premiums[-1] * np.sqrt(triangle.elapsed[-1])
    return not triangle.premium[-1] > midway


@dataclass(frozen=True)
class Maturity:
    """How far each origin's latest amount has come towards the ultimate of the `covered` share of its period."""

    triangle: Triangle
    # By age, to a whole period's ultimate.
    to_ultimate: Array
    covered: Array

    @cached_property
    def floored(self) -> Array:
        """Where cutting an origin short must not take it below its latest amount. Reported amounts may truly fall."""
        to_whole_period = self.to_ultimate[self.triangle.latest_age]
        return np.asarray((self.covered < 1) & (to_whole_period >= 1) & (self.triangle.basis != "reported"))

    @cached_property
    def factors(self) -> Array:
        """Each origin's factor to the ultimate of its covered losses, which are taken to occur evenly."""
        to_covered = self.to_ultimate[self.triangle.latest_age] * self.covered
        return np.where(self.floored, np.maximum(to_covered, 1), to_covered)

    @property
    def developed(self) -> Array:
        """p, by origin. NaN where the factor is undefined, or zero or less."""
        return ratio(1, np.where(self.factors > 0, self.factors, np.nan))

    def chain_ladder(self) -> Array:
        """U = C / p. An origin at zero stays there, even with no factor."""
        return np.where(self.triangle.latest == 0, 0, self.triangle.latest * self.factors)

    def updated(self, a_priori: Array, times: int) -> Array:
        """U_m, where U_(m+1) = C + q * U_m.

        U_1 is Bornhuetter-Ferguson's ultimate and U_2 is Benktander's. As m grows it nears the chain ladder's.
        """
        still_to_come = 1 - self.developed
        ultimates = a_priori
        for _ in range(times):
            ultimates = self.triangle.latest + still_to_come * ultimates
        return ultimates


@dataclass(frozen=True)
class APriori:
    """Each origin's expected losses, before its claims are looked at."""

    # That behind the Cape Cod's loss ratio.
    maturity: Maturity
    premium: Array
    loss_ratios: Array
    # The origins that have the Cape Cod's loss ratio, and not a typed one.
    from_cape_cod: Array
    adjustments: Adjustments
    # At today's level, for each origin. NaN if there is none, and every origin's is typed.
    todays_ratios: Array

    @property
    def automatic_ratios(self) -> Array:
        """Each origin's, were it not typed."""
        return self.adjustments.at_own_level(self.todays_ratios)

    @property
    def used_up_premium(self) -> Array:
        """on-level premium * p"""
        return np.asarray(self.premium * self.adjustments.on_level * self.maturity.developed)

    @cached_property
    def ultimates(self) -> Array:
        """U_0 = loss ratio * premium"""
        return np.asarray(self.loss_ratios * self.premium)

    @property
    def overall_loss_ratio(self) -> float:
        """Of all origins together. NaN if there is no premium."""
        return float(self.ultimates.sum() / (self.premium.sum() or np.nan))


def expected_losses(
    maturity: Maturity, premium: Array, typed_ratios: Array, adjustments: Adjustments, todays_ratio: float | None = None
) -> APriori:
    """The typed loss ratios. Where one is NaN, it is restated from `todays_ratio`, or else from the Cape Cod's.

    `premium` covers what the maturity does.
    """
    if todays_ratio is None:
        todays_ratios = _cape_cod_ratios(maturity, premium, adjustments)
    else:
        todays_ratios = np.full(len(premium), todays_ratio)
    from_cape_cod = np.isnan(typed_ratios)
    loss_ratios = np.where(from_cape_cod, adjustments.at_own_level(todays_ratios), typed_ratios)
    if np.isnan(loss_ratios).any():
        raise InputError("The premium is all zero, so there is no loss ratio. Correct it.", "premium")
    return APriori(
        maturity=maturity,
        premium=premium,
        loss_ratios=loss_ratios,
        from_cape_cod=from_cape_cod,
        adjustments=adjustments,
        todays_ratios=todays_ratios,
    )


def _cape_cod_ratios(maturity: Maturity, premium: Array, adjustments: Adjustments) -> Array:
    """With a decay of 0, an origin without premium has no ratio of its own, and takes that of all origins."""
    latest = maturity.triangle.latest
    used_up_premium = premium * maturity.developed
    ratios = cape_cod_ratios(latest, used_up_premium, adjustments)
    if not np.isnan(ratios).any():
        return ratios
    return np.where(np.isnan(ratios), cape_cod_ratios(latest, used_up_premium, replace(adjustments, decay=1)), ratios)
