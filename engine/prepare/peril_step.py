"""What the steps on perils have in common."""

from collections.abc import Iterable
from typing import Any

from engine.core.errors import listing
from engine.core.recipe import setting
from engine.core.results import warning
from engine.data.experience import Experience, PerilRecord
from engine.prepare.context import StepContext
from engine.prepare.splitting import peril_key
from engine.prepare.step import Step


class PerilStep(Step):
    """It works on the claims of the last join, and describes the past, so a file to be priced skips it."""

    about_claims = True

    def reads(self) -> list[str]:
        return []


def reasons_setting() -> Any:
    """The field in which a step keeps why each figure was typed."""
    return setting("Reasons", "Why each figure was typed.", {}, picks="kept")


def with_perils(experience: Experience, perils: Iterable[PerilRecord], **changes: Any) -> Experience:
    """With its perils' records replaced."""
    return experience.model_copy(update={"perils": tuple(perils)} | changes)


def list_strays(context: StepContext, experience: Experience, named: Iterable[str], what: str) -> None:
    """An assumption for a peril that the claims no longer have is listed, and never moved to another."""
    known = {peril_key(peril.name) for peril in experience.perils}
    strays = [name for name in dict.fromkeys(named) if peril_key(name) not in known]
    if strays:
        perils = listing(peril.name for peril in experience.perils)
        context.tell(warning(f"The {what} given for {listing(strays)} is not used, as the perils are {perils}."))
