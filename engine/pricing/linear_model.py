"""What the plain and the penalised GLM share: the link, the terms, and editing them on a chart."""

from typing import TYPE_CHECKING, Any, ClassVar

from engine.core.errors import InputError, listing
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Note, info
from engine.pricing.glm.families import Family, FamilyName, family_of
from engine.pricing.glm.links import LinkName
from engine.pricing.glm.shapes import InteractionOptions, TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.model import PortfolioModel, Task

if TYPE_CHECKING:
    from engine.pricing.glm.shrinkage import Shrunk


def balance_notes(shrunk: "Shrunk") -> list[Note]:
    """Says so if the base rate was moved."""
    if shrunk.off_balance is None:
        return []
    return [info(f"The expected total was {shrunk.off_balance:.1%} of the actual, so the base rate is moved to match.")]


class LinearModel(PortfolioModel):
    roles: ClassVar[tuple[str, ...]] = (*PortfolioModel.roles, "offset")
    row_bytes = (70, 3)

    link: LinkName | None = option(
        None, "Link", "Log makes a multiplicative tariff. Automatic follows the family.", advanced=False
    )
    terms: dict[str, TermOptions] = option(
        {}, "Terms", "Each predictor's shape, edges, groups and fixed levels.", picks="terms"
    )
    interactions: tuple[InteractionOptions, ...] = option((), "Interactions", "Two-way tables.", picks="pairs")

    def prepare(self) -> None:
        from engine.pricing.glm import (
            kernels,
            path,  # noqa: F401
            plain,  # noqa: F401
        )

        kernels.load()

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        link = self.link or ("cloglog" if name == "binomial" and has_exposure else None)
        family = family_of(name, link, self.power)
        if not family.is_binary and family.link not in ("identity", "log"):
            raise InputError(f"The {link} link is for yes/no responses. Choose log or identity.", "link")
        if name == "negative_binomial" and has_exposure and family.link != "log":
            raise InputError("Negative binomial counts take exposure as a log offset. Choose the log link.", "link")
        return family

    def structure(self, task: Task, surface: tuple[str, ...] = ()) -> Structure:
        """Terms are kept for predictors that are ticked out, so that ticking one back in restores it."""
        names = task.portfolio.by_name
        interactions = tuple(own for own in self.interactions if set(own.between) <= set(names))
        for name in {*self.terms, *(name for own in self.interactions for name in own.between)} - set(names):
            task.dataset.find(name, "predictors")
        return Structure(self.terms, interactions, surface, task.recipe.data.base_levels)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.page.tab != "Relativities":
            return super().revise(recipe, edit)
        name, table = edit.page.name, edit.page.tables[0]
        term = self.terms.get(name, TermOptions())
        bases = {other: level for other, level in recipe.data.base_levels.items() if other != name}
        groups = list(dict.fromkeys(str(table["group"].values[row]) for row in edit.rows))
        changes: dict[str, Any] = {}
        if edit.tool == "edges":
            changes = {
                "shape": term.shape if term.shape in ("piecewise", "spline") else "bands",
                "edges": edit.edges,
                "fixed": {},
                "groups": {},
            }
        elif edit.tool in ("merge", "split"):
            kept = {group: levels for group, levels in term.groups.items() if group not in groups}
            members = [level for group in groups for level in term.groups.get(group, (group,))]
            merged = (
                {" + ".join(members) if len(members) < 5 else f"{listing(members, 3)}": members}
                if edit.tool == "merge"
                else {}
            )
            changes = {
                "groups": kept | merged,
                "fixed": {level: own for level, own in term.fixed.items() if level not in groups},
            }
            base = recipe.data.base_levels.get(name)
            bases |= {name: term.groups.get(base, (base,))[0]} if base else {}
        elif edit.tool == "base":
            bases[name] = groups[0]
        elif edit.tool == "fix":
            others = {level: own for level, own in term.fixed.items() if level not in groups}
            changes = {"fixed": others | (dict.fromkeys(groups, edit.answers[0]) if edit.answers[0] else {})}
            # A relativity means nothing without its base, so that is pinned too.
            bases[name] = recipe.data.base_levels.get(name) or str(table["base"].values[0])
        term = term.but(**changes)
        terms = recipe.options.get("terms", {}) | {name: term.model_dump(mode="json", exclude_defaults=True)}
        return recipe.but(options=recipe.options | {"terms": terms}, data=recipe.data.but(base_levels=bases))
