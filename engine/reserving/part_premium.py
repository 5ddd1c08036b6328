"""The option that says what the premium of an origin that is not over is for."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Note, info
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import premium_is_to_date

PartPremium = Literal["to_date", "whole_period"] | None


def part_premium_option() -> Any:
    """The field, for each model that uses premium."""
    return option(
        None,
        "Part period's premium",
        "Whether an origin that is not over has the premium earned to date, or a whole period's. Automatic goes by "
        "the origin before.",
    )


@dataclass(frozen=True)
class PremiumCover:
    """The share of each origin period that its premium is for, and a note of that where it matters."""

    shares: Array
    notes: list[Note]


def premium_cover(triangle: Triangle, stated: PartPremium) -> PremiumCover:
    """As the option states, or else as the size of the premium suggests."""
    whole_periods = np.ones(len(triangle.origins))
    if triangle.premium is None or triangle.elapsed[-1] == 1:
        return PremiumCover(shares=whole_periods, notes=[])
    to_date = premium_is_to_date(triangle) if stated is None else stated == "to_date"
    taken = "earned to the valuation date" if to_date else "a whole period's"
    text = f"The premium of origin {triangle.origins[-1]} is taken as {taken}. Part period's premium changes that."
    return PremiumCover(shares=triangle.elapsed if to_date else whole_periods, notes=[info(text)])
