"""What the plain and the penalised GLM share: the link, the terms, and editing them on a chart."""

from typing import ClassVar

from engine.core.errors import InputError, listing
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.pricing.glm.families import Family, FamilyName, family_of
from engine.pricing.glm.links import LinkName
from engine.pricing.glm.shapes import Groups, InteractionOptions, TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.linear import RELATIVITIES_KEY

# A merged level of more members than this is named for the first few.
MOST_SPELLED_OUT = 4


def load_solver() -> None:
    """Import the solver and load its kernels, before anyone is waiting for them."""
    from engine.pricing.glm import kernels, path, plain  # noqa: F401

    kernels.load()


class LinearModel(PortfolioModel):
    """A model whose terms the user shapes, and edits on its charts."""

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
        return Structure(self.terms, interactions, surface, task.recipe.data.base_levels)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """The recipe after a tool is used, or a band is dragged, on a predictor's relativities."""
        if not edit.page.tables or not edit.page.tables[0].key.startswith(RELATIVITIES_KEY):
            return super().revise(recipe, edit)
        name = edit.page.name
        table = edit.page.tables[0]
        term = self.terms.get(name, TermOptions())
        selected = list(dict.fromkeys(str(table["group"].values[row]) for row in edit.rows))
        still_fixed = {level: relativity for level, relativity in term.fixed.items() if level not in selected}
        old_base = recipe.data.base_levels.get(name)
        bases = {other: level for other, level in recipe.data.base_levels.items() if other != name}
        if edit.tool == "edges":
            shape = term.shape if term.shape in ("piecewise", "spline") else "bands"
            term = term.but(shape=shape, edges=edit.edges, fixed={}, groups={})
        elif edit.tool in ("merge", "split"):
            if old_base:
                # A group's name may not outlive the edit, so its first member stands for it.
                bases[name] = _members(term, old_base)[0]
            term = term.but(groups=_regrouped(term, selected, merge=edit.tool == "merge"), fixed=still_fixed)
        elif edit.tool == "base":
            bases[name] = selected[0]
        elif edit.tool == "fix":
            if edit.answers[0]:
                term = term.but(fixed=still_fixed | dict.fromkeys(selected, edit.answers[0]))
            else:
                term = term.but(fixed=still_fixed)
            # A relativity means nothing without its base, so that is pinned too.
            bases[name] = old_base or str(table["base"].values[0])
        terms = recipe.options.get("terms", {}) | {name: term.model_dump(mode="json", exclude_defaults=True)}
        return recipe.but(options=recipe.options | {"terms": terms}, data=recipe.data.but(base_levels=bases))


def _members(term: TermOptions, group: str) -> tuple[str, ...]:
    return term.groups.get(group, (group,))


def _regrouped(term: TermOptions, selected: list[str], merge: bool) -> Groups:
    """The term's groups once the selected ones are split up, and if asked, merged into one."""
    groups = {group: levels for group, levels in term.groups.items() if group not in selected}
    if merge:
        members = tuple(level for group in selected for level in _members(term, group))
        label = " + ".join(members) if len(members) <= MOST_SPELLED_OUT else listing(members, 3)
        groups[label] = members
    return groups
