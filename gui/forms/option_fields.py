"""The fields for options that name several columns, pairs of them, or other runs."""

from collections.abc import Sequence
from typing import Any

from engine.data.dataset import Dataset
from engine.reading.names import says
from engine.registry import MODELS
from engine.run import Result, embedded
from gui.forms.column_list import ColumnList
from gui.forms.fields import Field, Fields, choice
from gui.forms.pair_editor import PairEditor
from gui.forms.segment_options import by_origin


def add_option(
    group: Fields, name: str, schema: dict[str, Any], value: Any, dataset: Dataset, runs: Sequence[Result] = ()
) -> None:
    about, picks = schema["description"], schema["picks"]
    # A run is held by name, so the form offers it as it now stands.
    current = {own.name: embedded(own.recipe) for own in runs if own.predictions is not None}
    if picks == "columns":
        ticks = ColumnList(
            dataset.names if schema["guess"] else filter(dataset.is_number, dataset.names),
            value or (),
            schema["title"],
            most_rows=5,
        )
        group.add(
            name, "", about, Field(ticks, lambda: ticks.ticked() or (None if value is None else ()), ticks.edited)
        )
    elif picks == "pairs":
        editor = PairEditor(dataset.names, value or ())
        group.add(name, "", about, Field(editor, lambda: editor.pairs, editor.edited))
    elif picks == "by_origin":
        group.add(name, schema["title"], about, by_origin(value))
    elif picks == "run":
        chosen = value and (value.get("name") or value["model"])
        known = ({chosen: value} if value else {}) | current
        field = choice({None: "(none)"} | {own: own for own in known}, chosen)
        group.add(name, schema["title"], about, Field(field.widget, lambda: known.get(field.value()), field.changed))
    elif picks == "runs":
        held = {own.get("name") or own["model"]: own for own in value or ()}
        listed = ColumnList(held | current, held, schema["title"])
        group.add(
            name, "", about, Field(listed, lambda: [(held | current)[own] for own in listed.ticked()], listed.edited)
        )
    else:
        group.add_typed(name, schema, value, dataset.names)


def likely_runs(schemas: dict[str, Any], runs: Sequence[Result]) -> dict[str, Any]:
    """For a new form, the latest run whose name suits each option that takes one, or all for one that takes many."""
    priced = [own for own in runs if own.predictions is not None]
    single = {
        name: embedded(own.recipe)
        for name, schema in schemas.items()
        for own in priced
        if schema["picks"] == "run" and schema["guess"] and says(own.name, schema["guess"])
        if own.recipe.model in MODELS
    }
    alike = [
        embedded(own.recipe)
        for own in priced
        if own.recipe.roles.response and own.recipe.roles.response == priced[-1].recipe.roles.response
    ]
    return single | {name: alike for name, schema in schemas.items() if schema["picks"] == "runs" and len(alike) > 1}
