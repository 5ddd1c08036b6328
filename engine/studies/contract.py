"""What a study is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine.data.dataset import Dataset
from engine.models.contract import Model
from engine.progress import Progress
from engine.recipe import Recipe
from engine.validation.outcome import Outcome

# Another run's recipe, held whole so that the study repeats on new data. It shares the study's data and steps.
Embedded = dict[str, Any]


@dataclass(frozen=True)
class Inquiry:
    recipe: Recipe
    dataset: Dataset
    progress: Progress
    # Runs an embedded recipe, or finds it already run.
    consult: Callable[[Embedded], tuple[Recipe, Outcome]]


class Study(Model):
    @abstractmethod
    def study(self, inquiry: Inquiry) -> Outcome: ...
