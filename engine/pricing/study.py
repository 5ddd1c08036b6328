"""What a study is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.model import Embedded, Model
from engine.core.progress import Progress
from engine.core.recipe import Recipe, checked
from engine.data.dataset import Dataset
from engine.prepare.relearning import Relearner
from engine.prepare.replay import prepared_for
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.model import PortfolioModel
from engine.pricing.models.stacking import Stacking
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.setup import Setup, set_up

REFITTABLE = SINGLE_MODELS | {"stacking": Stacking}


@dataclass(frozen=True)
class Inquiry:
    recipe: Recipe
    dataset: Dataset
    progress: Progress
    # Runs an embedded recipe, or finds it already run.
    consult: Callable[[Embedded], tuple[Recipe, Outcome]]
    # An embedded recipe with this study's data and steps.
    complete: Callable[[Embedded], Recipe]

    def set_up(self, embedded: Embedded | None) -> tuple[PortfolioModel, Setup]:
        """Another run's model and training rows, ready to be refitted."""
        recipe = self.complete(embedded) if embedded else None
        model = (
            checked(REFITTABLE[recipe.model], recipe.options, "options")
            if recipe and recipe.model in REFITTABLE
            else None
        )
        if recipe is None or not isinstance(model, PortfolioModel):
            raise InputError("Fit a portfolio model on this data, and choose it here.", "run")
        self.progress.wait_for(model.prepare)
        # The study's own steps learned from rows that this run holds out.
        dataset = prepared_for(recipe, self.dataset, self.progress)
        setup = set_up(model, recipe, dataset, self.progress, {})
        setup = replace(setup, task=replace(setup.task, relearning=Relearner(recipe, dataset)))
        if setup.classes:
            raise InputError("This works on counts, amounts and yes/no, not on several classes.", "run")
        return model, setup


class Study(Model):
    @abstractmethod
    def study(self, inquiry: Inquiry) -> Outcome: ...
