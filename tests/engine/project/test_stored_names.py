"""What recipes and project files call things. A name may be added to the list, but never taken from it.

To add those that are new: `uv run python -m tests.engine.project.test_stored_names`.
"""

import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from engine.prepare.replay import STEPS
from engine.pricing.glm.scoring import Scorer
from engine.project.schema import Manifest
from engine.registry import ANALYSES
from engine.run import Result

PINNED = Path(__file__).with_name("stored_names.json")


def field_paths(annotation, within=()):
    """The path of each field under a type, such as findings.pages.tab. No class's name is part of one."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in within:
        for name, field in annotation.model_fields.items():
            yield name
            for inner in field_paths(field.annotation, (*within, annotation)):
                yield f"{name}.{inner}"
    for argument in get_args(annotation):
        yield from field_paths(argument, within)


def stored_names():
    kinds = {"manifest": Manifest, "result": Result}
    kinds |= {f"model {name}": model for name, model in ANALYSES.items()}
    kinds |= {f"step {name}": step for name, step in STEPS.items()}
    kinds |= {f"scorer {tag}": scorer for tag, scorer in Scorer.kinds.items()}
    return {kind: set(field_paths(annotation)) for kind, annotation in kinds.items()}


def test_no_stored_name_has_gone():
    today = stored_names()
    pinned = json.loads(PINNED.read_text())
    assert set(pinned) <= set(today)
    assert {(kind, name) for kind, names in pinned.items() for name in set(names.split()) - today[kind]} == set()


if __name__ == "__main__":
    PINNED.write_text(json.dumps({kind: " ".join(sorted(names)) for kind, names in stored_names().items()}, indent=1))
