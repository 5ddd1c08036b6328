"""Bringing the JSON of an earlier format up to today's, one format at a time."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from engine import RESOURCES
from engine.project.schema import FORMAT

Json = dict[str, Any]


@dataclass
class Documents:
    """A project's JSON, parsed and not yet checked. A migration changes it in place."""

    manifest: Json
    runs: list[Json]


def _from_format_1(documents: Documents) -> None:
    """Runs gain ids, and the defaults that they were fitted with.

    Their links are found once they are loaded, by comparing their recipes.
    """
    manifest = documents.manifest
    manifest["runs"] = [
        {"id": uuid4().hex, "table": table, "colour": colour, "links": []} for table, colour in manifest["runs"]
    ]
    manifest["step_links"] = []
    manifest["scorings"] = []
    manifest["triangle_choices"] = {}
    defaults = json.loads((RESOURCES / "format_1_defaults.json").read_text(encoding="utf-8"))
    for run in documents.runs:
        _write_defaults_into(run["recipe"], defaults)


def _write_defaults_into(recipe: Json, defaults: dict[str, Json]) -> None:
    """Also into the recipes that it holds."""
    recipe["options"] = defaults[recipe["model"]] | recipe.get("options", {})
    for value in recipe["options"].values():
        for held in value if isinstance(value, list) else [value]:
            if isinstance(held, dict) and held.get("model") in list(defaults):
                _write_defaults_into(held, defaults)


def _from_format_2(documents: Documents) -> None:
    """Format 3 only adds: the rate review's models and steps, and fields whose defaults mean what was meant before."""


MIGRATIONS: dict[int, Callable[[Documents], None]] = {1: _from_format_1, 2: _from_format_2}


def migrate(documents: Documents) -> None:
    for old in range(documents.manifest["format"], FORMAT):
        MIGRATIONS[old](documents)
        documents.manifest["format"] = old + 1
