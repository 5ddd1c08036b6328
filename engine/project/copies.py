"""What a recipe holds of other runs: their whole recipes, or a chain ladder's pattern.

A recipe holds copies so that it can run alone. A project's links say which run each copy stands for.
"""

from dataclasses import dataclass
from typing import Any

from engine.core.model import Embedded
from engine.core.recipe import Recipe
from engine.registry import ANALYSES, ON_ANY_DATA, options_holding_runs
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.selection import Selection
from engine.run import embedded, with_its_data

PATTERN_SOURCE = "chain_ladder"
# The others develop restated amounts, counts or severities, so the chain ladder's selections are not meant for them.
OWN_PATTERN = (PATTERN_SOURCE, "berquist_sherman", "frequency_severity")


@dataclass(frozen=True)
class Copy:
    """Another run's recipe, with the option that holds it and its position if that option is a list."""

    option: str
    position: int
    recipe: Embedded
    # Whether it may be of a run on other data, and so names its own file and steps.
    brings_its_data: bool = False

    @property
    def name(self) -> str:
        return str(self.recipe.get("name", ""))

    def afresh(self, source: Recipe) -> Embedded:
        """What it would be if it were taken from `source` now."""
        return with_its_data(source) if self.brings_its_data else embedded(source)


def copies_in(recipe: Recipe) -> list[Copy]:
    """The other runs' recipes that this one holds."""
    copies = []
    for option in options_holding_runs(recipe.model):
        held = recipe.options.get(option) or []
        if isinstance(held, dict):
            held = [held]
        brings_its_data = option in options_holding_runs(recipe.model, (ON_ANY_DATA,))
        copies += [Copy(option, position, inner, brings_its_data) for position, inner in enumerate(held)]
    return copies


def with_copy(recipe: Recipe, copy: Copy, inner: Embedded) -> Recipe:
    """The recipe with `inner` in the place of one of its copies."""
    held = recipe.options[copy.option]
    if isinstance(held, dict):
        return recipe.but(options=recipe.options | {copy.option: inner})
    listed = [*held[: copy.position], inner, *held[copy.position + 1 :]]
    return recipe.but(options=recipe.options | {copy.option: listed})


def unnamed(value: Any) -> Any:
    """A copy without its name, or the names of the copies within it. A name changes no figure."""
    if isinstance(value, list | tuple):
        return [unnamed(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_recipe = "model" in value
    return {key: unnamed(item) for key, item in value.items() if not (is_recipe and key == "name")}


def can_follow_a_pattern(recipe: Recipe) -> bool:
    return issubclass(ANALYSES[recipe.model], PatternedModel) and recipe.model not in OWN_PATTERN


def _selections(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in Selection.model_fields and value is not None}


def _with_selections(options: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
    others = {name: value for name, value in options.items() if name not in Selection.model_fields}
    taken = _selections(source)
    if taken.get("tail") == "none" and options.get("tail") != "none":
        # The chain ladder has no tail by default, which is no reason to take away the one that a booking proposes.
        del taken["tail"]
    return others | taken


def pattern_of(recipe: Recipe) -> dict[str, Any]:
    """The options that select the link ratios and the tail: those for all segments, and those for one alone."""
    for_all = Selection.model_validate(_selections(recipe.options)).model_dump(mode="json")
    for_one = {label: _selections(given) for label, given in recipe.options.get("segments", {}).items()}
    return for_all | {"segments": {label: given for label, given in for_one.items() if given}}


def with_pattern(recipe: Recipe, source: Recipe) -> Recipe:
    """The recipe with the selections of `source` in the place of its own. It keeps all else, such as loss ratios."""
    options = _with_selections(recipe.options, source.options)
    held = options.pop("segments", {})
    taken = source.options.get("segments", {})
    merged = {label: _with_selections(held.get(label, {}), taken.get(label, {})) for label in held | taken}
    if segments := {label: given for label, given in merged.items() if given}:
        options["segments"] = segments
    return recipe.but(options=options)


def measure_of(recipe: Recipe) -> str:
    """Which of a data set's triangles a reserving recipe develops. A pattern means nothing on another."""
    return " | ".join([recipe.roles.value or "", *recipe.roles.segment])
