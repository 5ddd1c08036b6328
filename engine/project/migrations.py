"""Bringing the JSON of an earlier format up to today's, one format at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from engine.project.schema import FORMAT

Json = dict[str, Any]


@dataclass
class Documents:
    """A project's JSON, parsed and not yet checked. A migration changes it in place."""

    manifest: Json
    runs: list[Json]


def _from_format_1(documents: Documents) -> None:
    """Runs gain ids. Their links are found once they are loaded, by comparing their recipes."""
    manifest = documents.manifest
    manifest["runs"] = [
        {"id": uuid4().hex, "table": table, "colour": colour, "links": []} for table, colour in manifest["runs"]
    ]
    manifest["step_links"] = []
    manifest["triangle_choices"] = {}


MIGRATIONS: dict[int, Callable[[Documents], None]] = {1: _from_format_1}


def migrate(documents: Documents) -> None:
    for old in range(documents.manifest["format"], FORMAT):
        MIGRATIONS[old](documents)
        documents.manifest["format"] = old + 1
