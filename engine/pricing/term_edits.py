"""What each edit on a predictor's relativities does to a linear model's recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.errors import InputError, listing
from engine.core.model import Edit
from engine.core.recipe import Recipe
from engine.core.results import Entry, Findings, Table
from engine.data.predictors import MISSING, band_labels
from engine.pricing.glm.shapes import TermOptions, named_groups
from engine.pricing.pages.linear import RELATIVITIES_KEY
from engine.pricing.pages.term_grids import EDGE, edge_name

FORMER_BASE = "The base when the others were fixed"


@dataclass(frozen=True)
class Factor:
    """One predictor's part of a recipe."""

    name: str
    term: TermOptions
    # None leaves the choice to the fit.
    base: str | None

    @classmethod
    def of(cls, recipe: Recipe, name: str) -> "Factor":
        term = TermOptions.model_validate(recipe.options.get("terms", {}).get(name, {}))
        return cls(name=name, term=term, base=recipe.data.base_levels.get(name))

    def written_in(self, recipe: Recipe) -> Recipe:
        """The recipe with this in place of what it said of the predictor."""
        edges = set(map(edge_name, self.term.edges or ()))
        # Even a blank reason marks an edge as the analyst's.
        reasons = {
            choice: reason
            for choice, reason in self.term.reasons.items()
            if choice in edges or (reason and choice in self.term.fixed)
        }
        term = self.term.but(reasons=reasons).model_dump(mode="json", exclude_defaults=True)
        terms = recipe.options.get("terms", {}) | {self.name: term}
        bases = {other: level for other, level in recipe.data.base_levels.items() if other != self.name}
        if self.base:
            bases[self.name] = self.base
        return recipe.but(options=recipe.options | {"terms": terms}, data=recipe.data.but(base_levels=bases))


def edited(recipe: Recipe, edit: Edit) -> Recipe:
    """After a tool is used, an edge is dragged, or a relativity or an edge is typed."""
    factor = Factor.of(recipe, edit.page.name)
    table = edit.page.tables[0]
    selected = list(dict.fromkeys(str(table["group"].values[row]) for row in edit.rows))
    if edit.entries and edit.entries[0].address["sets"] == EDGE:
        assert edit.page.chart and edit.page.chart.edges
        factor = _with_typed_edges(factor, edit.entries, edit.page.chart.edges.at)
    elif edit.entries:
        factor = _with_fixed(factor, edit.entries, table)
    elif edit.tool == "edges":
        assert edit.page.chart and edit.page.chart.edges
        moved = {edge_name(edge): "" for edge in edit.edges if edge not in edit.page.chart.edges.at}
        factor = replace(factor, term=factor.term.but(reasons=moved | factor.term.reasons))
        factor = _with_edges(factor, edit.edges)
    elif edit.tool == "base":
        factor = _rebased(factor, selected[0], table)
    elif edit.tool in ("merge", "split"):
        factor = _regrouped(factor, selected, merge=edit.tool == "merge")
    return factor.written_in(recipe)


def with_base(recipe: Recipe, findings: Findings, name: str, level: str | None) -> Recipe:
    """With another base for a predictor that has fixed relativities. None is the level with most exposure."""
    tables = {table.key: table for page in findings.pages for table in page.tables}
    table = tables.get(RELATIVITIES_KEY + name)
    if table is None or not table.has("base"):
        raise InputError(f"'{name}' has fixed relativities, so fit it before choosing another base.", "predictors")
    if level is None:
        level = str(table["level"].values[np.array(table["exposure"].values).argmax()])
    groups = dict(zip(table["level"].values, table["group"].values, strict=True))
    return _rebased(Factor.of(recipe, name), str(groups.get(level, level)), table).written_in(recipe)


def _rebased(factor: Factor, new_base: str, table: Table) -> Factor:
    """No price moves. With r the new base's relativity, each fixed one is divided by r.

    They were fixed against the old base, so that is now fixed too, at 1 / r.
    """
    term = factor.term
    if not term.fixed:
        return replace(factor, base=new_base)
    old_base = _group_of(term, factor.base or str(table["base"].values[0]))
    if new_base == old_base:
        return replace(factor, base=new_base)
    on_page = dict(zip(table["group"].values, table["relativity"].values, strict=True))
    relativity = term.fixed.get(new_base, on_page.get(new_base))
    # The page may be a refit behind.
    is_current = all(np.isclose(float(on_page.get(level) or 0), fixed) for level, fixed in term.fixed.items())
    if not isinstance(relativity, float) or not (is_current or new_base in term.fixed):
        raise InputError(
            f"'{factor.name}' has fixed relativities, and {new_base} has no estimate to restate them by. "
            "Let the fit finish, or choose another base.",
            "predictors",
        )
    # Under a link that adds effects, the base has an effect of 0.
    if on_page.get(old_base) == 0:
        fixed = {level: old - relativity for level, old in (term.fixed | {old_base: 0.0}).items()}
    else:
        fixed = {level: old / relativity for level, old in (term.fixed | {old_base: 1.0}).items()}
    fixed.pop(new_base, None)
    if min(fixed.values()) <= 0:
        raise InputError(
            f"Against {new_base}, a fixed effect of '{factor.name}' would be zero or less. Free it first with Delete.",
            "predictors",
        )
    reasons = {old_base: term.reasons.get(new_base) or FORMER_BASE} | term.reasons
    return replace(factor, term=term.but(fixed=fixed, reasons=reasons), base=new_base)


def _with_fixed(factor: Factor, entries: Sequence[Entry], table: Table) -> Factor:
    fixed: dict[str, object] = dict(factor.term.fixed)
    reasons = dict(factor.term.reasons)
    for entry in entries:
        group = entry.address["group"]
        if entry.value is None:
            fixed.pop(group, None)
        else:
            fixed[group] = entry.value
            reasons[group] = entry.reason
    # A relativity means nothing without its base, so that is pinned too.
    base = factor.base or str(table["base"].values[0])
    return replace(factor, term=factor.term.but(fixed=fixed, reasons=reasons), base=base)


def _with_typed_edges(factor: Factor, entries: Sequence[Entry], automatic: tuple[float, ...]) -> Factor:
    edges = automatic if factor.term.edges is None else factor.term.edges
    replaced = {entry.address.get("at") for entry in entries}
    typed = {float(entry.value): entry.reason for entry in entries if entry.value is not None}
    reasons = factor.term.reasons | {edge_name(edge): reason for edge, reason in typed.items()}
    factor = replace(factor, term=factor.term.but(reasons=reasons))
    return _with_edges(factor, tuple(sorted((set(edges) - replaced) | set(typed))))


def _with_edges(factor: Factor, edges: tuple[float, ...]) -> Factor:
    """What was merged, fixed or made the base stays, so long as its bands do."""
    term = factor.term
    if term.shape in ("piecewise", "spline"):
        return replace(factor, term=term.but(edges=edges))
    bands = {*band_labels(np.array(sorted(set(edges)))), MISSING}
    groups = {group: members for group, members in term.groups.items() if bands.issuperset(members)}
    levels = bands | set(groups)
    base = factor.base if factor.base in levels else None
    fixed = {level: relativity for level, relativity in term.fixed.items() if level in levels}
    if fixed and base is None:
        raise InputError(
            f"That changes the base band of '{factor.name}', which {listing(fixed)} is fixed against. "
            "Free it first with Delete, or make another band the base."
        )
    shape = "graduated" if term.shape == "graduated" else "bands"
    return replace(factor, term=term.but(shape=shape, edges=edges, fixed=fixed, groups=groups), base=base)


def _group_of(term: TermOptions, level: str) -> str:
    return next((group for group, members in term.groups.items() if level in members), level)


def _members(term: TermOptions, group: str) -> tuple[str, ...]:
    return term.groups.get(group, (group,))


def _regrouped(factor: Factor, selected: list[str], merge: bool) -> Factor:
    """Once the selected groups are freed and split up, and if asked, merged into one."""
    term = factor.term
    groups = {group: levels for group, levels in term.groups.items() if group not in selected}
    if merge:
        groups |= named_groups([[level for group in selected for level in _members(term, group)]])
    fixed = {level: relativity for level, relativity in term.fixed.items() if level not in selected}
    # A group's name may not outlive the edit, so its first member stands for it.
    base = _members(term, factor.base)[0] if factor.base else None
    return replace(factor, term=term.but(groups=groups, fixed=fixed), base=base)
