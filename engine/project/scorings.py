"""Which run priced a scored file, so that its prices go out of date with the run."""

import hashlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.data.dataset import Dataset
from engine.project.copies import unnamed
from engine.run import Result

if TYPE_CHECKING:
    from engine.score import Unseen


@dataclass(frozen=True)
class Scoring:
    # The key of the scored data set, and the id of the run that priced it.
    dataset: str
    run: str
    # The run's `version_of` at the time.
    version: str
    # How unseen levels were priced, to price them so again.
    unseen: "Unseen"


def version_of(result: Result, dataset: Dataset) -> str:
    """A digest of all that decides a run's prices: its recipe, less its names, and the contents of its files."""
    files = [dataset.raw, *(dataset.preparation.attached if dataset.preparation else ())]
    decisive = [unnamed(result.recipe.model_dump(mode="json")), [file.fingerprint for file in files]]
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
