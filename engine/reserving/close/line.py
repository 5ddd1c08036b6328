"""One line of a close, as it has been worked out."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.triangle import Triangle
from engine.reserving.close.booked import Booked
from engine.reserving.close.booking import Blend, Weighting
from engine.reserving.close.evidence import Evidence
from engine.reserving.close.record import measures_of
from engine.reserving.methods.development import Development
from engine.reserving.methods.loss_ratios import APriori

# The share of a line's reserve that must be at stake for a choice of method to be warned of.
MATERIAL = 0.05


@dataclass(frozen=True)
class Line:
    """What its pages are drawn from. Every figure is for the losses that had occurred by the valuation date."""

    # The main triangle's first.
    developments: list[Development]
    evidence: Evidence
    earned_premium: Array | None
    # The share of each origin period's losses that has occurred.
    occurred: Array
    a_priori: APriori | None
    # Whether the default weights go by the evidence, and are not merely equal.
    weighs_evidence: bool
    # By origin, what is booked where the analyst has not chosen.
    defaults: list[Weighting]
    chosen: dict[int, Booked]
    blend: Blend
    # The keys of the methods that were asked for as further columns, and why any of them cannot apply.
    added: tuple[str, ...]
    refusals: dict[str, str]

    @property
    def triangle(self) -> Triangle:
        """The main one."""
        return self.developments[0].triangle

    def is_material(self, rows: list[int]) -> bool:
        """Whether these origins' reserves, or their gaps from a chain ladder, are a material part of the line's."""
        ultimates = self.blend.ultimates
        reserved_on = next(iter(measures_of(self.triangle).values()))
        reserves = np.abs(ultimates - reserved_on.latest)
        at_stake = reserves
        for candidate in self.blend.candidates:
            if candidate.method == "chain_ladder":
                at_stake = np.fmax(at_stake, np.abs(candidate.ultimates - ultimates))
        return bool(at_stake[rows].sum() >= MATERIAL * reserves.sum())
