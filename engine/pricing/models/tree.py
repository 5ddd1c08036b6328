"""Models > Decision tree."""

from engine.core.model import option
from engine.pricing.learner_model import training_of
from engine.pricing.learners.cart import Shrinkage, TreeSettings, fit_tree
from engine.pricing.learners.selection import Rule
from engine.pricing.learners.trees import kernels
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.tree import tree_findings


class DecisionTree(PortfolioModel):
    """One tree of yes/no questions (CART), pruned back by cross-validation. Its leaves read as rules.

    Use it to find segments and thresholds that can be told in words. It predicts less well than a forest or boosting.

    Tree shows the strongest splits from left to right, and Leaves gives every rule with its rate. Pruning shows the
    cross-validated error at each size.
    """

    title = "Decision tree"
    starts_uncompiled = True
    starts_group = True
    complexity = ("max_depth", (1, 2, 3, 4, 6, 8, 12, 16))

    max_depth: int = option(
        20, "Greatest depth", "The most questions on the way to a leaf.", advanced=False, ge=1, le=30
    )
    min_leaf: int | None = option(None, "Smallest leaf", "In rows. Automatic allows for how rare claims are.", ge=1)
    shrinkage: Shrinkage = option(
        "parent", "Shrink leaves", "Towards each parent, or by one claim towards the overall rate as rpart does."
    )
    level_price: float = option(
        1.0,
        "Price of a level",
        "For counts and yes/no, the deviance that a split is charged for each category past two. 0 is plain CART.",
        ge=0,
    )
    folds: int = option(10, "Folds", "How many parts the training rows are split into.", ge=2, le=1000)
    rule: Rule = option("minimum", "Rule", "The lowest CV error, or the smallest tree within one standard error of it.")

    def prepare(self) -> None:
        kernels().load()

    def fit(self, task: Task) -> Fit:
        settings = TreeSettings(
            max_depth=self.max_depth,
            min_leaf=self.min_leaf,
            shrinkage=self.shrinkage,
            level_price=self.level_price,
            folds=self.folds,
            rule=self.rule,
        )
        fit = fit_tree(training_of(task), settings)
        predictors = task.portfolio.predictors
        return Fit(
            scorer=fit.scorer,
            family=task.family.unlinked(),
            describe=lambda expected: tree_findings(fit, predictors, task.volume_title, task.rate_title),
            gains=lambda: task.named(fit.pruned.gains(len(predictors))),
        )
