"""What was typed into a run's form and not fitted, kept while the user looks at something else."""

from dataclasses import dataclass
from typing import Any

from engine.core.recipe import Recipe
from engine.registry import without_defaults


@dataclass(frozen=True)
class UnfittedEdits:
    """The differences between `before` and `typed`. The run may be refreshed meanwhile, so only those are kept."""

    before: Recipe
    typed: Recipe

    def made_to(self, recipe: Recipe) -> Recipe:
        """The same edits, made to the run's recipe as it now stands."""
        before = without_defaults(self.before)
        typed = self.typed
        changed_options = _changed(before.options, typed.options)
        cleared_options = before.options.keys() - typed.options.keys()
        options = {name: value for name, value in recipe.options.items() if name not in cleared_options}
        return recipe.but(
            seed=recipe.seed if typed.seed == before.seed else typed.seed,
            data=recipe.data.but(**_changed(dict(before.data), dict(typed.data))),
            roles=recipe.roles.but(**_changed(dict(before.roles), dict(typed.roles))),
            split=recipe.split.but(**_changed(dict(before.split), dict(typed.split))),
            options=options | changed_options,
        )


def _changed(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in after.items() if name not in before or before[name] != value}
