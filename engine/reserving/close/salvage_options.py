"""The options of a line's salvage and subrogation."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine.core.arrays import Array
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Findings, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import Choice, Place, row_of
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.salvage import salvage_by_ratio
from engine.reserving.model import ReservingModel
from engine.reserving.pages.salvage import SALVAGE_RATIO, salvage_findings
from engine.reserving.shares import Share


class SalvageRatio(Choice):
    """An origin's ultimate recoveries, as a share of its gross ultimate."""

    origin: str
    ratio: Annotated[Share, Field(ge=0, le=1)]
    reason: str = ""

    def is_in(self, place: Place) -> bool:
        return self.is_for(place) and row_of(self.origin, place.origins) is not None

    def __str__(self) -> str:
        return self.worded(f"{self.origin}: {self.ratio:.1%} ({self.reason})")


class SalvageOptions(ReservingModel):
    """Recoveries are shown beside the booked figures, which stay gross of them."""

    salvage_last: int = option(
        5, "Salvage's last n", "Its factors average so many of the latest, less the highest and the lowest.", ge=1
    )
    salvage_ratios: tuple[SalvageRatio, ...] = option(
        (), "Typed salvage ratios", "An origin's recoveries over its gross ultimate, with the reason.", picks="kept"
    )

    def salvage_findings(self, triangle: Triangle, gross_ultimates: Array) -> Findings:
        """Nothing, unless the line has recoveries."""
        if "recoveries" not in triangle.companions:
            return Findings()
        if triangle.cells_of("paid") is None:
            return Findings(notes=[warning("Salvage is a ratio to paid claims, so it needs a paid triangle.")])
        typed_ratios = np.full(len(triangle.origins), np.nan)
        reasons = {}
        for typed in self.salvage_ratios:
            row = row_of(typed.origin, triangle.origins)
            if row is not None and any(typed.is_for(Place.of(pattern)) for pattern in self.patterns(triangle)):
                typed_ratios[row] = typed.ratio
                reasons[row] = typed.reason
        choices = Choices(average="simple", last=self.salvage_last, drop_high_low=True)
        paid = triangle.need("paid")
        salvage = salvage_by_ratio(paid, triangle.companions["recoveries"], gross_ultimates, choices, typed_ratios)
        return salvage_findings(triangle, salvage, gross_ultimates, reasons)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        entries = [entry for entry in edit.entries if entry.address.get("sets") == SALVAGE_RATIO]
        place = Place.on(edit.page) if entries else None
        if place is None:
            return super().revise(recipe, edit)
        ratios = list(self.salvage_ratios)
        for entry in entries:
            origin = entry.address["origin"]
            ratios = [
                typed for typed in ratios if typed.segment != place.segment or row_of(typed.origin, [origin]) != 0
            ]
            if entry.value is not None:
                ratios.append(SalvageRatio(origin=origin, ratio=float(entry.value), reason=entry.reason).pinned(place))
        return recipe.but(options=self.but(salvage_ratios=ratios).as_options())
