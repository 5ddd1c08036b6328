"""The Tune menu entry."""

from engine.core.results import Findings
from engine.pricing.learners.fold_errors import FoldError, held_out_curve, training_curve
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.refits import tuning
from engine.pricing.refitting import CrossValidating, fold_error
from engine.pricing.study import Inquiry


class Tune(CrossValidating):
    """Training and cross-validated error as a model grows more complex, with the one-standard-error choice.

    Use it to check or replace a model's default complexity.

    Training error keeps falling while cross-validated error turns up. Prefer the simplest setting within one standard
    error of the minimum.
    """

    title = "Tune"

    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """Fit every candidate in every fold."""
        setting, candidates = model.candidates(task)
        settings = list(candidates.values())
        held = self.held_rows(task)

        def trial_error(trial: int) -> FoldError:
            fold, candidate = divmod(trial, len(settings))
            return fold_error(model.but(**settings[candidate]), task, ~held[fold], held[fold])

        errors = inquiry.progress.share(trial_error, range(len(held) * len(settings)), "Trial")
        by_fold = [errors[start : start + len(settings)] for start in range(0, len(errors), len(settings))]
        curve = held_out_curve(by_fold, self.repeats if self.scheme == "k_fold" else 1)
        recipe = task.recipe.model_dump(mode="json", exclude_defaults=True, exclude={"steps"})
        recipes = [recipe | {"name": "", "options": task.recipe.options | options} for options in settings]
        return tuning(setting, list(candidates), training_curve(by_fold), curve, recipes)
