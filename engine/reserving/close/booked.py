"""The analyst's choice of an origin's ultimate: as it is stored, as it is made by mouse, and as weights."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from engine.core.errors import InputError, unknown
from engine.core.model import Edit
from engine.core.recipe import checked
from engine.reserving.addresses import BadAssumption, Choice, Place, row_of
from engine.reserving.close.booking import Candidate, Weighting
from engine.reserving.pages.booking import BOOK_DEFAULT, NOT_METHODS, TYPE_ULTIMATE


class Booked(Choice):
    """An origin's weights on the methods, or its typed ultimate."""

    origin: str
    weights: dict[str, NonNegativeFloat] = {}
    ultimate: float | None = None
    reason: str = Field(min_length=1)

    @model_validator(mode="after")
    def _says_how(self) -> Self:
        if self.ultimate is None and not sum(self.weights.values()) > 0:
            raise ValueError(f"Origin {self.origin} needs a weight above zero, or a typed ultimate")
        return self

    def row(self, place: Place) -> int | None:
        """The row of its origin, if it is for this triangle."""
        return row_of(self.origin, place.origins) if self.is_for(place) else None

    def is_in(self, place: Place) -> bool:
        return self.row(place) is not None

    def weighting(self, candidates: list[Candidate], row: int) -> Weighting:
        """The typed ultimate, or the weights scaled to add up to 1. Each must be on a method with an ultimate."""
        if self.ultimate is not None:
            return Weighting(weights={}, typed_ultimate=self.ultimate, reason=self.reason)
        offered = [candidate.key for candidate in candidates if np.isfinite(candidate.ultimates[row])]
        for key in self.weights:
            if key not in offered:
                raise BadAssumption(f"For {self}: {unknown('method to weight named', key, offered)}", "booked")
        total = np.sum([self.weights.get(candidate.key, 0) for candidate in candidates])
        return Weighting(weights={key: weight / total for key, weight in self.weights.items()}, reason=self.reason)

    def __str__(self) -> str:
        how = ", ".join(f"{name} {weight:g}" for name, weight in self.weights.items()) or self.ultimate
        return self.worded(f"{self.origin}: {how} ({self.reason})")


def rebooked(booked: tuple[Booked, ...], edit: Edit, place: Place) -> list[Booked]:
    """The choices after a tool of the Methods tab was used on some origins."""
    untouched = [
        choice
        for choice in booked
        if choice.segment != place.segment or row_of(choice.origin, place.origins) not in edit.rows
    ]
    if edit.tool == BOOK_DEFAULT.key:
        return untouched
    return [*untouched, *(_from_edit(edit, place, row) for row in edit.rows)]


def _from_edit(edit: Edit, place: Place, row: int) -> Booked:
    answer, reason = edit.answers
    origin = place.origins[row]
    fields: dict[str, Any] = {"origin": origin, "reason": reason}
    if edit.tool == TYPE_ULTIMATE.key:
        fields["ultimate"] = answer
    else:
        fields["weights"] = _typed_weights(answer, _selected_methods(edit, row), origin)
    return checked(Booked, fields).pinned(place)


def _selected_methods(edit: Edit, row: int) -> list[str]:
    """Their keys, from left to right."""
    columns = edit.page.tables[0].columns
    keys = [columns[cell_column].key for cell_row, cell_column in sorted(edit.cells) if cell_row == row]
    return [key for key in keys if key not in NOT_METHODS]


def _typed_weights(answer: str, methods: list[str], origin: str) -> dict[str, str]:
    """Equal weights, if none is typed."""
    weights = answer.replace(";", " ").replace(", ", " ").replace("%", "").split()
    if not weights:
        return dict.fromkeys(methods, "1")
    if len(weights) != len(methods):
        raise InputError(f"{len(methods)} methods are selected for {origin}, so give {len(methods)} weights.", "booked")
    return dict(zip(methods, weights, strict=True))
