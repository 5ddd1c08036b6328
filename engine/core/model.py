"""What a model is: its options as typed fields, and one method that fits it.

The fields are the only statement of the options. They make the form, the recipe keys and the assumptions.
"""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from engine.core.recipe import Recipe, Value, setting
from engine.core.results import Cure, Entry, Page

# Another run's recipe, held whole so that it repeats on new data. It shares the holder's data and steps.
Embedded = dict[str, Any]
# The tools of an edit that holds entries, and of one that holds a cure.
TYPED = "typed"
CURE = "cure"


def option(default: Any, title: str, about: str, *, advanced: bool = True, **more: Any) -> Any:
    return setting(title, about, default, advanced=advanced, **more)


@dataclass(frozen=True)
class Edit:
    """The use of a page's tool, what was typed into its inputs, or the cure of a check."""

    tool: str
    page: Page
    # The Dataset that the page was made from. Its class lies above this layer.
    dataset: Any
    # The selected cells of its first table, as row and column.
    cells: tuple[tuple[int, int], ...] = ()
    answers: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    entries: tuple[Entry, ...] = ()
    cure: Cure | None = None

    @property
    def rows(self) -> list[int]:
        return sorted({row for row, _ in self.cells if row < self.page.tables[0].rows})


class Model(Value):
    title: ClassVar[str]
    menu: ClassVar[str]
    starts_group: ClassVar[bool] = False
    # The roles that its form offers.
    roles: ClassVar[tuple[str, ...]]

    # The options that the next model chosen on the same data starts with.
    shared_options: ClassVar[tuple[str, ...]] = ()
    # Whether it is quick enough to refit whenever a predictor is ticked.
    refits_at_once: ClassVar[bool] = False
    # Whether a small table is fitted `without_compiling`, and so without `prepare`.
    starts_uncompiled: ClassVar[bool] = False

    @classmethod
    def paragraphs(cls) -> list[str]:
        """A model's docstring is its help: what it does, when to use it, and how to read its charts."""
        return [" ".join(paragraph.split()) for paragraph in (cls.__doc__ or "").split("\n\n")]

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """A tool named after an option switches it on. `apply` makes the change that the selected row spells out."""
        if edit.tool != "apply":
            return recipe.but(options=recipe.options | {edit.tool: True})
        row = edit.rows[0] if edit.page.tools[0].least_rows else 0
        return changed(recipe, json.loads(str(edit.page.tables[0]["recipe"].values[row])))

    def prepare(self) -> None:
        """Load the libraries and kernels that a fit needs."""

    def assumptions(self) -> list[tuple[str, str]]:
        fields = type(self).model_fields
        return [(fields[name].title or name, _worded(value)) for name, value in self if value not in (None, (), {})]


def revised(model: Model, recipe: Recipe, edit: Edit) -> Recipe:
    """The recipe after an edit. A cure spells out its own change, and the model interprets any other."""
    if edit.cure:
        return changed(recipe, edit.cure.changes)
    return model.revise(recipe, edit)


def changed(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    """With some of its parts replaced. Options and roles are changed one by one, and an option of None is reset."""
    kept = {} if "model" in changes else recipe.options
    options = {name: value for name, value in (kept | changes.get("options", {})).items() if value is not None}
    roles = recipe.roles.but(**changes.get("roles", {}))
    return recipe.but(**changes | {"roles": roles, "options": options})


def _worded(value: object) -> str:
    if isinstance(value, tuple):
        return "; ".join(map(_worded, value))
    if isinstance(value, dict) and "model" in value:
        return str(value.get("name") or value["model"])
    if isinstance(value, dict):
        return "; ".join(f"{key}: {part}" for key, part in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)
