"""What a study is: a menu entry that looks into a data set or into other runs, and what it is given."""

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
from engine.pricing.catalogue import PORTFOLIO_MODELS
from engine.pricing.model import PortfolioModel
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.setup import Setup, set_up


@dataclass(frozen=True)
class Inquiry:
    """A study's recipe and data, and its way to the runs that it refers to."""

    recipe: Recipe
    dataset: Dataset
    progress: Progress
    # Runs an embedded recipe, or finds it already run.
    consult: Callable[[Embedded], tuple[Recipe, Outcome]]
    # An embedded recipe with this study's data and steps.
    complete: Callable[[Embedded], Recipe]
    # The same as `consult` for a recipe that may name a file of its own, with the data that it was fitted on.
    consult_anywhere: Callable[[Embedded], tuple[Dataset, Recipe, Outcome]]

    def set_up(self, embedded: Embedded | None) -> tuple[PortfolioModel, Setup]:
        """Another run's model and training rows, ready to be refitted."""
        recipe = self.complete(embedded) if embedded else None
        if recipe is None or recipe.model not in PORTFOLIO_MODELS:
            raise InputError("Fit a portfolio model on this data, and choose it here.", "run")
        model = checked(PORTFOLIO_MODELS[recipe.model], recipe.options, "options")
        self.progress.wait_for(model.prepare)
        # The study's own steps learned from rows that this run holds out.
        dataset = prepared_for(recipe, self.dataset, self.progress)
        setup = set_up(model, recipe, dataset, self.progress, {})
        if setup.classes:
            raise InputError("This works on counts, amounts and yes/no, not on several classes.", "run")
        task = replace(setup.task, relearning=Relearner(recipe, dataset))
        return model, replace(setup, task=task)


class Study(Model):
    """A menu entry that is not itself a fit of a response."""

    @abstractmethod
    def study(self, inquiry: Inquiry) -> Outcome:
        """Carry the study out."""
