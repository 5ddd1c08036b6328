"""The methods that lean on an expected loss ratio, and the period that premium covers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle


def premium_of(triangle: Triangle) -> Array:
    if triangle.premium is None:
        raise InputError(
            "This method needs premium. Put a Premium column beside the triangle, or pair it with one.", "premium"
        )
    unusable = np.flatnonzero(~(triangle.premium >= 0))
    if len(unusable):
        origin = triangle.origins[unusable[0]]
        raise InputError(f"The premium of origin {origin} is missing or negative. Correct it.", "premium")
    return triangle.premium


def premium_is_to_date(triangle: Triangle) -> bool:
    """Whether the premium of an origin that is not over is that earned so far, and not a whole period's.

    It is whichever is nearer, as a ratio, to the premium of the last whole origin.
    """
    if triangle.premium is None:
        return True
    whole = triangle.premium[(triangle.elapsed == 1) & (triangle.premium > 0)]
    return not (len(whole) and triangle.premium[-1] > whole[-1] * np.sqrt(triangle.elapsed[-1]))


@dataclass(frozen=True)
class Maturity:
    """How far each origin's latest amount has come towards the ultimate of the `covered` share of its period."""

    triangle: Triangle
    to_ultimate: Array
    covered: Array

    @cached_property
    def floored(self) -> Array:
        """Where cutting an origin short must not take it below its latest amount. Reported amounts may truly fall."""
        whole = self.to_ultimate[self.triangle.latest_age]
        return np.asarray((self.covered < 1) & (whole >= 1) & (self.triangle.basis != "reported"))

    @cached_property
    def factors(self) -> Array:
        """Factors to ultimate lead to a whole period's losses, which are taken to occur evenly through it."""
        part = self.to_ultimate[self.triangle.latest_age] * self.covered
        return np.where(self.floored, np.maximum(part, 1), part)

    @property
    def developed(self) -> Array:
        """NaN where the factor is undefined, or zero or less."""
        return ratio(1, np.where(self.factors > 0, self.factors, np.nan))

    def chain_ladder(self) -> Array:
        return np.where(self.triangle.latest == 0, 0, self.triangle.latest * self.factors)

    def cape_cod_ratio(self, premium: Array) -> float:
        """Stanard and Bühlmann: total latest / the sum of premium * share developed."""
        used_up = premium @ self.developed
        if not used_up > 0:
            raise InputError("The premium is all zero, so there is no loss ratio. Correct it.", "premium")
        return float(self.triangle.latest.sum() / used_up)

    def updated(self, a_priori: Array, times: int) -> Array:
        """ultimate = latest + (1 - share developed) * a priori: once is Bornhuetter-Ferguson, twice is Benktander."""
        ultimates = a_priori
        for _ in range(times):
            ultimates = self.triangle.latest + (1 - self.developed) * ultimates
        return ultimates
