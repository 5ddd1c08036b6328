"""A triangle as it was understood on opening, and the user's answers about it."""

from typing import Any

from engine.recipe import Data, Recipe, Roles
from engine.run import is_reserving

# Settings under [data] and roles, by name, as JSON holds them.
Choices = dict[str, Any]


def _part_of(choices: Choices, section: type[Data] | type[Roles]) -> Choices:
    return {name: value for name, value in choices.items() if name in section.model_fields}


def with_choices(recipe: Recipe, choices: Choices) -> Recipe:
    """A reserving recipe with what the user said of its triangle."""
    if not is_reserving(recipe.model):
        return recipe
    data = recipe.data.but(**_part_of(choices, Data))
    return recipe.but(data=data, roles=recipe.roles.but(**_part_of(choices, Roles)))
