"""The options that take a close from gross to net."""

from typing import Literal

from pydantic import Field

from engine.core.model import Edit, option
from engine.core.recipe import Recipe, Value
from engine.reserving.model import ReservingModel
from engine.reserving.shares import Share

# What a typed cell of the Net tab sets: the share ceded to a quota share, or the share of IBNR that is kept.
Term = Literal["quota_share", "kept_share"]
TERM_NAMES: dict[Term, str] = {"quota_share": "quota share", "kept_share": "IBNR kept"}


class Cession(Value):
    """A share that was typed for one origin of one line."""

    sets: Term
    segment: str = ""
    origin: str
    share: Share = Field(ge=0, le=1)
    reason: str = ""

    @property
    def address(self) -> dict[str, str]:
        return {"sets": self.sets, "segment": self.segment, "origin": self.origin}

    def __str__(self) -> str:
        return f"{self.segment} {self.origin}, {TERM_NAMES[self.sets]}: {self.share:.1%} ({self.reason})".strip()


class NetOptions(ReservingModel):
    """A method whose figures are also given net of reinsurance."""

    quota_share: Share | None = option(
        None, "Quota share", "The share ceded, after any other cover. Type one origin's on Net.", ge=0, le=1
    )
    cessions: tuple[Cession, ...] = option(
        (), "Typed cessions", "An origin's quota share or share of IBNR kept, with the reason.", picks="kept"
    )

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if not edit.entries or any(entry.address.get("sets") not in TERM_NAMES for entry in edit.entries):
            return super().revise(recipe, edit)
        retyped = [entry.address for entry in edit.entries]
        cessions = [cession for cession in self.cessions if cession.address not in retyped]
        for entry in edit.entries:
            if entry.value is not None:
                cessions.append(Cession(**entry.address, share=float(entry.value), reason=entry.reason))
        return recipe.but(options=self.but(cessions=cessions).as_options())
