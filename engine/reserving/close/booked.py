"""The analyst's choice of an origin's ultimate: as it is stored, as it is typed, and as weights."""

from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from engine.core.errors import unknown
from engine.core.results import Entry
from engine.reserving.addresses import BadAssumption, Choice, Place, row_of
from engine.reserving.close.booking import Candidate, Weighting

# What a typed cell of the ultimates sheet sets.
WEIGHT = "method_weight"
ULTIMATE = "booked_ultimate"


class Booked(Choice):
    """An origin's weights on the methods, or its typed ultimate, which comes first."""

    origin: str
    weights: dict[str, NonNegativeFloat] = {}
    # Whether the methods that it does not name share what is left of 100%, as the default weights them.
    share_rest: bool = False
    ultimate: float | None = None
    reason: str = ""

    @model_validator(mode="after")
    def _says_how(self) -> Self:
        has_weights = sum(self.weights.values()) > 0 or (self.weights and self.share_rest)
        if self.ultimate is None and not has_weights:
            raise ValueError(f"Origin {self.origin} needs a weight above zero, or a typed ultimate")
        return self

    def row(self, place: Place) -> int | None:
        """The row of its origin, if it is for this triangle."""
        return row_of(self.origin, place.origins) if self.is_for(place) else None

    def is_in(self, place: Place) -> bool:
        return self.row(place) is not None

    def weighting(self, candidates: list[Candidate], row: int, default: Weighting) -> Weighting:
        """The weights, scaled to add up to 1. Each must be on a method with an ultimate."""
        offered = [candidate.key for candidate in candidates if np.isfinite(candidate.ultimates[row])]
        weights = {key: weight for key, weight in self.weights.items() if weight}
        unusable = [key for key in weights if key not in offered]
        if self.ultimate is not None and (unusable or not weights):
            return Weighting(weights=default.weights, typed_ultimate=self.ultimate, reason=self.reason)
        if unusable:
            raise BadAssumption(f"For {self}: {unknown('method to weight named', unusable[0], offered)}", "booked")
        if self.share_rest:
            weights |= self._rest(candidates, row, default)
        total = sum(weights.values())
        if not total:
            raise BadAssumption(f"Origin {self.origin} has no weight left. Type one on another method first.", "booked")
        scaled = {key: weight / total for key, weight in weights.items()}
        return Weighting(weights=scaled, typed_ultimate=self.ultimate, reason=self.reason)

    def _rest(self, candidates: list[Candidate], row: int, default: Weighting) -> dict[str, float]:
        """If the default weights none of the others, the chain ladders among them share it."""
        others = {key: weight for key, weight in default.weights.items() if key not in self.weights}
        if not others:
            ladders = [candidate.key for candidate in candidates if candidate.projects(row)]
            others = {key: 1.0 for key in ladders if key not in self.weights}
        left = max(1 - sum(self.weights.values()), 0)
        return {key: left * weight / sum(others.values()) for key, weight in others.items()}

    def __str__(self) -> str:
        how = ", ".join(f"{name} {weight:g}" for name, weight in self.weights.items())
        if self.ultimate is not None:
            how = f"{self.ultimate:,.10g}"
        return self.worded(f"{self.origin}: {how} ({self.reason})" if self.reason else f"{self.origin}: {how}")


def rebooked(booked: tuple[Booked, ...], entries: list[Entry], place: Place) -> list[Booked]:
    """The choices after some cells of the ultimates sheet were typed into."""
    choices = list(booked)
    for entry in entries:
        origin = entry.address["origin"]
        earlier = [
            choice for choice in choices if choice.segment == place.segment and row_of(choice.origin, [origin]) == 0
        ]
        choices = [choice for choice in choices if choice not in earlier]
        if choice := _after_entry(earlier[-1] if earlier else None, entry):
            choices.append(choice.pinned(place))
    return choices


def _after_entry(earlier: Booked | None, entry: Entry) -> Booked | None:
    """None if nothing is left of the analyst's. A weight takes away a typed ultimate, which would hide it."""
    weights = dict(earlier.weights) if earlier else {}
    ultimate = earlier.ultimate if earlier else None
    if earlier and not earlier.share_rest and any(weights.values()):
        weights = {key: weight / sum(weights.values()) for key, weight in weights.items()}
    if entry.address["sets"] == ULTIMATE:
        ultimate = None if entry.value is None else float(entry.value)
    elif entry.value is None:
        weights.pop(entry.address["method"], None)
    else:
        weights[entry.address["method"]] = float(entry.value)
        ultimate = None
    if ultimate is None and not weights:
        return None
    reason = earlier.reason if earlier and entry.value is None else entry.reason
    return Booked(origin=entry.address["origin"], weights=weights, share_rest=True, ultimate=ultimate, reason=reason)
