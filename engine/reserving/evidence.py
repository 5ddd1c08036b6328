"""The figures of one segment that the reserve checks weigh. Each is worked out once, and only if a check asks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.data.triangle import Triangle
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.development import Development, develop
from engine.reserving.methods.occurrence import occurred_shares
from engine.reserving.model import ReservingModel
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection


@dataclass(frozen=True)
class Evidence:
    """A segment's projection, and the whole run's model."""

    model: ReservingModel
    projection: Projection

    @property
    def triangle(self) -> Triangle:
        """The main one."""
        return self.projection.triangle

    @cached_property
    def paid(self) -> Triangle | None:
        return self._measure("paid")

    @cached_property
    def reported(self) -> Triangle | None:
        return self._measure("reported")

    def _measure(self, name: str) -> Triangle | None:
        """None unless the projection is of claim amounts, which can be set against it."""
        if self.triangle.basis not in ("paid", "reported") or self.triangle.cells_of(name) is None:
            return None
        return self.triangle.need(name)

    @cached_property
    def reserves(self) -> Array:
        """By origin: unpaid if paid is known, and otherwise what is still to develop."""
        return np.asarray(self.projection.ultimates - (self.paid or self.triangle).latest)

    @cached_property
    def size(self) -> float:
        """What an amount is judged against. A book that is nearly run off is judged by a part of its ultimate."""
        return float(max(np.abs(self.reserves).sum(), 0.01 * np.abs(self.projection.ultimates).sum()))

    @cached_property
    def main_development(self) -> Development:
        return self._develop(self.triangle)

    @cached_property
    def paid_development(self) -> Development | None:
        return None if self.paid is None else self.development_of(self.paid)

    @cached_property
    def reported_development(self) -> Development | None:
        return None if self.reported is None else self.development_of(self.reported)

    def development_of(self, triangle: Triangle) -> Development:
        """That of the main triangle or a paired one, without a tail."""
        return self.main_development if triangle is self.triangle else self._develop(triangle)

    def _develop(self, triangle: Triangle) -> Development:
        """By the selected factors, up to the last age."""
        method = self.model.for_segment(triangle.segment)
        choices = method.selection(triangle) if isinstance(method, PatternedModel) else Choices()
        # The last close's factors are not at hand, so its picks are weighed as the default.
        picks = {step: pick for step, pick in choices.picks.items() if pick.average != "last_quarter"}
        without_tail = replace(choices, picks=picks, tail="none", tail_factor=None, typed_tail=None)
        return develop(triangle, without_tail, strict=False)

    def at_last_age(self, development: Development) -> Array:
        """Each origin's chain-ladder amount at the last age, for the part of its period that the projection covers."""
        return np.asarray(development.completed[:, -1] * self.projection.cover)

    def on_chain_ladder(self) -> Array:
        """The origins whose ultimate is the main triangle's chain ladder."""
        triangle = self.triangle
        ultimates = self.projection.ultimates
        to_ultimate = self.projection.patterns.get(triangle.basis or "")
        if to_ultimate is not None:
            # A booking. Its blend may come near the chain ladder by chance, so only the same figure counts.
            whole_periods = triangle.latest * to_ultimate[triangle.latest_age]
            occurred = occurred_shares(triangle, self.projection.premium)
            return np.asarray(np.isclose(ultimates, whole_periods * occurred, rtol=1e-9))
        # Every origin then has the oldest one's tail, but for any rounding of factors.
        at_last_age = self.at_last_age(self.main_development)
        return np.asarray(np.isclose(ultimates * at_last_age[0], at_last_age * ultimates[0], rtol=1e-3, atol=0))
