"""Models > Random forest."""

from engine.core.model import option
from engine.pricing.learner_model import training_of
from engine.pricing.learners.forest import ForestSettings, fit_forest
from engine.pricing.learners.trees import kernels
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.forest import forest_findings


class Forest(PortfolioModel):
    """The average of many deep trees, each grown on a resample and offered a few predictors at each split.

    Use it as a benchmark that needs no tuning: it shows how much signal a GLM leaves unused.

    Out of bag should level off as trees are added; if it is still falling, add more. For classes, Margins shows the
    share of rows that are called wrongly, left of zero.
    """

    title = "Random forest"
    complexity = ("max_depth", (1, 2, 4, 6, 9, 13, 20))

    trees: int = option(100, "Trees", "More trees are steadier and slower.", advanced=False, ge=1, le=5000)
    predictor_share: float = option(
        0.5, "Predictors per split", "The share offered to each split. 1 is bagging.", gt=0, le=1
    )
    max_depth: int = option(30, "Greatest depth", "The most questions on the way to a leaf.", ge=1, le=30)
    min_leaf: int | None = option(None, "Smallest leaf", "In rows. Automatic allows for how rare claims are.", ge=1)

    def prepare(self) -> None:
        kernels().load()

    def fit(self, task: Task) -> Fit:
        settings = ForestSettings(
            trees=self.trees, predictor_share=self.predictor_share, max_depth=self.max_depth, min_leaf=self.min_leaf
        )
        fit = fit_forest(training_of(task), settings, policies=task.groups())
        return Fit(
            scorer=fit.scorer,
            family=task.family.unlinked(),
            describe=lambda expected: forest_findings(fit, task.family),
            gains=lambda: task.named(fit.gains()),
        )
