"""The fields for options that name several columns, pairs of them, or other runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine.core.model import Embedded
from engine.data.dataset import Dataset
from engine.reading.names import says
from engine.registry import MODELS, ON_ANY_DATA
from engine.run import Result, embedded, with_its_data
from gui.dialogs import DATA_FILES
from gui.forms.column_list import ColumnList
from gui.forms.fields import NONE, Field, choice
from gui.forms.pair_editor import PairEditor
from gui.forms.path_field import path_field
from gui.forms.schema import Setting
from gui.forms.typed_fields import field_for

# After the name of a run that has been deleted, or that came from a recipe file.
COPY = " (a copy)"


def option_field(setting: Setting, value: Any, dataset: Dataset, runs: Sequence[Result] = ()) -> Field:
    """The field for any of a model's options. `runs` are those that it may be built on."""
    if setting.picks == "columns":
        return columns_field(setting, value, dataset)
    if setting.picks == "factors":
        tried = [name for result in runs for name in result.recipe.roles.predictors or ()]
        return ColumnList([*(value or ()), *tried], value or (), setting.title, most_rows=4).as_field()
    if setting.picks == "pairs":
        return PairEditor(dataset.names, value or ()).as_field()
    if setting.picks == "run":
        # A run that prices no rows, such as an indication, may still replace another of its kind.
        alike = [result for result in runs if value and result.recipe.model == value["model"]]
        return _run_field(value, _offered(runs) | {result.name: embedded(result.recipe) for result in alike})
    if setting.picks == ON_ANY_DATA:
        yes_no = [result for result in runs if result.fitted and result.fitted.family.is_binary]
        return _run_field(value, {result.name: with_its_data(result.recipe) for result in yes_no})
    if setting.picks == "runs":
        return _runs_field(setting, value or (), runs)
    if setting.picks == "project":
        return path_field(setting, value, "*.lossworks", when_empty="This project")
    if setting.picks == "file":
        return path_field(setting, value, DATA_FILES, when_empty="None")
    return field_for(setting, value, dataset.names)


def columns_field(setting: Setting, value: Sequence[str] | None, dataset: Dataset) -> Field:
    """A setting that was automatic stays so until something is ticked."""
    names = dataset.names if setting.guess else [name for name in dataset.names if dataset.is_number(name)]
    ticks = ColumnList(names, value or (), setting.title, most_rows=5)
    if value is None:
        return replace(ticks.as_field(), value=lambda: ticks.ticked() or None)
    return ticks.as_field()


def _name_of(held: Embedded) -> str:
    return str(held.get("name") or held["model"])


def _offered(runs: Sequence[Result]) -> dict[str, Embedded]:
    """A run is held by name, so the form offers it as it now stands."""
    return {result.name: embedded(result.recipe) for result in runs if result.predictions is not None}


def _run_field(held: Embedded | None, recipes: dict[str, Embedded]) -> Field:
    texts: dict[str | None, str] = {None: NONE, **{name: name for name in recipes}}
    chosen = _name_of(held) if held else None
    if held and chosen and chosen not in recipes:
        recipes[chosen] = held
        texts[chosen] = chosen + COPY
    names = choice(texts, chosen)
    return replace(names, value=lambda: recipes.get(names.value()))


def _runs_field(setting: Setting, held: Sequence[Embedded], runs: Sequence[Result]) -> Field:
    offered = _offered(runs)
    ticked = {_name_of(recipe): recipe for recipe in held}
    recipes = ticked | offered
    ticks = ColumnList(recipes, ticked, setting.title)
    for name in ticked.keys() - offered.keys():
        ticks.entries[name].setText(0, name + COPY)
    return replace(ticks.as_field(), value=lambda: [recipes[name] for name in ticks.ticked()])


def likely_runs(settings: dict[str, Setting], runs: Sequence[Result]) -> dict[str, Any]:
    """For a new form, the latest run whose name suits each option that takes one, or all for one that takes many."""
    priced = [result for result in runs if result.predictions is not None]
    if not priced:
        return {}
    latest_response = priced[-1].recipe.roles.response
    alike = [result for result in priced if latest_response and result.recipe.roles.response == latest_response]
    likely: dict[str, Any] = {}
    for name, setting in settings.items():
        if setting.picks == "runs" and len(alike) > 1:
            likely[name] = [embedded(result.recipe) for result in alike]
        elif setting.picks == "run" and setting.guess:
            for result in priced:
                if result.recipe.model in MODELS and says(result.name, setting.guess):
                    likely[name] = embedded(result.recipe)
    return likely
