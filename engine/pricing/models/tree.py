from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Chart, Findings, Page, Table, column, metric
from engine.pricing.learners.pruning import collapse_costs, held_out_losses, pruned
from engine.pricing.learners.selection import CV_MARK, CV_TITLE, Curve, Rule
from engine.pricing.learners.trees import ACTUAL, LEFT, WEIGHT, Grower, Grown, TreeScorer, kernels
from engine.pricing.model import Expected, Fit, PortfolioModel, Task
from engine.pricing.pages.tree import tree_pages

MOST_BINS = 4096
# A parent counts for the square root of the number of claims over this, and from 1 to 30 claims.
PARENT_SHARE = 10


class DecisionTree(PortfolioModel):
    """One tree of yes/no questions (CART), pruned back by cross-validation. Its leaves read as rules.

    Use it to find segments and thresholds that can be told in words. It predicts less well than a forest or boosting.

    Tree shows the strongest splits from left to right, and Leaves gives every rule with its rate. Pruning shows the
    cross-validated error at each size.
    """

    title = "Decision tree"
    starts_group = True
    complexity = ("max_depth", (1, 2, 3, 4, 6, 8, 12, 16))

    max_depth: int = option(
        20, "Greatest depth", "The most questions on the way to a leaf.", advanced=False, ge=1, le=30
    )
    min_leaf: int | None = option(None, "Smallest leaf", "In rows. Automatic allows for how rare claims are.", ge=1)
    shrinkage: Literal["parent", "overall", "none"] = option(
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
        portfolio, family = task.portfolio, task.family
        grower = Grower(portfolio, family, MOST_BINS)
        least = self.min_leaf or int(max(5, min(3 * grower.rows_per_event, len(portfolio) / 20), len(portfolio) / 6000))
        # Other families have no fixed scale of deviance to state the price in.
        folds, price = task.folds(self.folds), 0.0 if family.has_dispersion else self.level_price

        def grow(fold: int) -> tuple[Grown, Array]:
            """The tree grown without a fold, and the leaf of each of the fold's rows."""
            training = folds != fold
            in_fold = grower
            if fold >= 0 and task.relearns:
                in_fold = Grower(task.learned_from(training), family, MOST_BINS)
            grown = in_fold.grow(training, least, self.max_depth, len(portfolio.predictors), level_price=price)
            grown = Grown(grown.with_means(self._shrunk(grown, task, grower.rows_per_event)), grown.stats)
            return grown, grown.tree.leaves(in_fold.codes, np.flatnonzero(~training))

        (full, _), *others = task.progress.map(grow, range(-1, folds.max() + 1), "Tree")
        costs = collapse_costs(full)
        steps = np.append(np.unique(costs[costs > 0])[::-1], 0)
        # Each subtree is best over a range of prices, and is tried at the geometric middle of it.
        prices = np.append(np.inf, np.sqrt(steps[1:] * steps[:-1]))

        def held_out(fold: int) -> Array:
            rows = np.flatnonzero(folds == fold)
            grown, leaves = others[fold]
            share = grown.stats[0, WEIGHT] / full.stats[0, WEIGHT]
            losses = held_out_losses(grown, leaves, grower.amounts[rows], family, prices * share)
            return losses + family.deviance_constant(portfolio.rate[rows], portfolio.volume[rows])

        curve = Curve.of(
            np.array(task.progress.map(held_out, range(len(others)))), np.bincount(folds, portfolio.volume)
        )
        sizes = 1 + np.searchsorted(np.sort(-costs), -steps)
        at = curve.choice(self.rule)
        kept = pruned(full, costs > steps[at])
        if self.shrinkage == "parent" and family.allows_zero and not family.is_binary:
            # Drawing a costly leaf towards its parent takes more from the total than the cheap ones give back.
            leaves = kept.tree.nodes[:, LEFT] == 0
            expected_total = kept.stats[leaves, WEIGHT] @ kept.tree.means[leaves]
            kept = Grown(kept.with_means(kept.tree.means * portfolio.actual.sum() / expected_total), kept.stats)

        def describe(expected: Expected) -> Findings:
            columns = [column("leaves", "Leaves", "count", sizes), column("cost", "Cost of a leaf", "number", steps)]
            chart = Chart(
                title="Cross-validated error by size of tree",
                x="leaves",
                y_title=CV_TITLE,
                marks=[CV_MARK],
                guides=curve.guides(sizes),
            )
            pruning = Page(
                tab="Pruning",
                chart=chart,
                tables=[Table(key="pruning", title="Pruning", columns=columns + curve.columns())],
            )
            return Findings(
                metrics=[
                    metric("leaves", "Leaves", "count", sizes[at]),
                    metric("min_leaf", "Smallest leaf allowed", "count", least),
                ],
                pages=[
                    *tree_pages(kept, grower.bins, portfolio.predictors, task.volume_title, task.rate_title),
                    pruning,
                ],
            )

        scorer = TreeScorer(bins=grower.bins, trees=[kept.tree])
        return Fit(scorer, family.unlinked(), describe, lambda: task.named(kept.gains(len(portfolio.predictors))))

    def _shrunk(self, grown: Grown, task: Task, rows_per_event: float) -> Array:
        """Where zero is a possible response, so that no leaf is priced at zero."""
        weight, actual, overall = grown.stats[:, WEIGHT], grown.stats[:, ACTUAL], grown.tree.means[0]
        claim = 1 / overall if task.family.is_count and overall > 0 else rows_per_event * task.portfolio.volume.mean()
        claim *= task.family.allows_zero and self.shrinkage != "none"
        if self.shrinkage == "parent":
            claims = np.clip(np.sqrt(weight[0] / claim) / PARENT_SHARE, 1, 30) if claim else 0
            return np.asarray(kernels().credible_means(grown.tree.nodes, grown.stats, float(claim * claims)))
        return np.asarray((actual + claim * overall) / (weight + claim))
