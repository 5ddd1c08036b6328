"""What the plain and the penalised GLM share: the link, the terms, and editing them on a chart."""

from dataclasses import replace
from typing import ClassVar

from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family, FamilyName, family_of
from engine.pricing.glm.links import LinkName
from engine.pricing.glm.shapes import InteractionOptions, TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.linear import RELATIVITIES_KEY
from engine.pricing.pages.term_grids import with_term_grids
from engine.pricing.tariff.capping import Capped, capped
from engine.pricing.term_edits import edited


def load_solver() -> None:
    """Import the solver and load its kernels, before anyone is waiting for them."""
    from engine.pricing.glm import kernels, path, plain  # noqa: F401

    kernels.load()


class LinearModel(PortfolioModel):
    """A model whose terms the user shapes, and edits on its charts."""

    roles: ClassVar[tuple[str, ...]] = (*PortfolioModel.roles, "offset", "controls")
    row_bytes = (70, 3)

    link: LinkName | None = option(
        None, "Link", "Log makes a multiplicative tariff. Automatic follows the family.", advanced=False
    )
    terms: dict[str, TermOptions] = option(
        {}, "Terms", "Each predictor's shape, edges, groups and fixed levels.", picks="terms"
    )
    interactions: tuple[InteractionOptions, ...] = option((), "Interactions", "Two-way tables.", picks="pairs")
    cap_large_losses: bool = option(
        False, "Cap large losses", "For amounts: fit to capped claims, with the excess spread as a loading."
    )
    large_loss_cap: float | None = option(None, "Cap at", "Automatic is ten times the mean claim, or more.", gt=0)

    def with_large_losses(self, training: Portfolio, family: Family, is_capped: bool) -> Capped | None:
        if family.power <= 1:
            return None
        if self.large_loss_cap is not None or (self.cap_large_losses and not is_capped):
            return capped(training, self.large_loss_cap)
        return None

    def prepare(self) -> None:
        load_solver()

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        link = self.link
        if link is None and name == "binomial" and has_exposure:
            link = "cloglog"
        family = family_of(name, link, self.power)
        if not family.is_binary and family.link not in ("identity", "log"):
            raise InputError(f"The {link} link is for yes/no responses. Choose log or identity.", "link")
        if name == "negative_binomial" and has_exposure and family.link != "log":
            raise InputError("Negative binomial counts take exposure as a log offset. Choose the log link.", "link")
        return family

    def columns_named(self) -> set[str]:
        return set(self.terms).union(*(interaction.between for interaction in self.interactions))

    def structure(self, task: Task, surface: tuple[str, ...] = ()) -> Structure:
        """Terms are kept for predictors that are ticked out, so that ticking one back in restores it."""
        in_model = set(task.portfolio.by_name)
        interactions = tuple(interaction for interaction in self.interactions if set(interaction.between) <= in_model)
        controls = set(task.recipe.roles.controls)
        for names in (surface, *(interaction.between for interaction in interactions)):
            if controls.intersection(names) and not controls.issuperset(names):
                raise InputError(
                    f"A control cannot share a table or a map with a rating factor, as in {' by '.join(names)}. "
                    "Remove that term, or make the control a predictor.",
                    "controls",
                )
        return Structure(self.terms, interactions, surface, task.recipe.data.base_levels)

    def with_grids(self, fit: Fit) -> Fit:
        """With its edges to be typed, and its relativities too, unless a penalty rules out fixing them."""
        may_fix = not self.shrinks
        return replace(fit, describe=lambda expected: with_term_grids(fit.describe(expected), self.terms, may_fix))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """The recipe after an edit on a predictor's relativities."""
        if not edit.page.tables or not edit.page.tables[0].key.startswith(RELATIVITIES_KEY):
            return super().revise(recipe, edit)
        return edited(recipe, edit)
