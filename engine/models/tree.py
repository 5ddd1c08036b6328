import numpy as np

from engine.arrays import Array
from engine.learning.pruning import collapse_costs, held_out_losses, pruned
from engine.learning.tree_pages import tree_pages
from engine.learning.trees import ACTUAL, WEIGHT, Grower, Grown, TreeScorer, kernels
from engine.models.contract import Fit, PortfolioModel, Task, option
from engine.models.selection import CV_MARK, CV_TITLE, Curve, Rule
from engine.results import Chart, Findings, Page, Table, column, metric

MOST_BINS = 4096


class DecisionTree(PortfolioModel):
    """One tree of yes/no questions (CART), pruned back by cross-validation. Its leaves read as rules."""

    title = "Decision tree"
    starts_group = True

    max_depth: int = option(
        12, "Greatest depth", "The most questions on the way to a leaf.", advanced=False, ge=1, le=30
    )
    min_leaf: int | None = option(None, "Smallest leaf", "In rows. Automatic allows for how rare claims are.", ge=1)
    folds: int = option(10, "Folds", "How many parts the training rows are split into.", ge=2, le=1000)
    rule: Rule = option("minimum", "Rule", "The lowest CV error, or the smallest tree within one standard error of it.")

    def prepare(self) -> None:
        kernels().load()

    def fit(self, task: Task) -> Fit:
        portfolio, family = task.portfolio, task.family
        grower = Grower(portfolio, family, MOST_BINS)
        least = self.min_leaf or int(max(5, min(3 * grower.rows_per_event, len(portfolio) / 20), len(portfolio) / 2000))
        folds = task.folds(self.folds)

        def grow(fold: int) -> Grown:
            grown = grower.grow(folds != fold, least, self.max_depth, len(portfolio.predictors))
            return Grown(grown.with_means(_shrunk(grown, task, grower.rows_per_event)), grown.stats)

        full, *others = task.progress.map(grow, range(-1, folds.max() + 1), "Tree")
        costs = collapse_costs(full)
        steps = np.append(np.unique(costs[costs > 0])[::-1], 0)
        # Each subtree is best over a range of prices, and is tried at the geometric middle of it.
        prices = np.append(np.inf, np.sqrt(steps[1:] * steps[:-1]))

        def held_out(fold: int) -> Array:
            rows, grown = np.flatnonzero(folds == fold), others[fold]
            share = grown.stats[0, WEIGHT] / full.stats[0, WEIGHT]
            losses = held_out_losses(
                grown, grown.tree.leaves(grower.codes, rows), grower.amounts[rows], family, prices * share
            )
            return losses + family.deviance_constant(portfolio.rate[rows], portfolio.volume[rows])

        curve = Curve.of(
            np.array(task.progress.map(held_out, range(len(others)))), np.bincount(folds, portfolio.volume)
        )
        sizes = 1 + np.searchsorted(np.sort(-costs), -steps)
        at = curve.choice(self.rule)
        kept = pruned(full, costs > steps[at])

        def describe(expected: Array) -> Findings:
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


def _shrunk(grown: Grown, task: Task, rows_per_event: float) -> Array:
    """As rpart does, each node gets one claim's worth of the overall rate, so that none is priced at zero."""
    weight, actual, overall = grown.stats[:, WEIGHT], grown.stats[:, ACTUAL], grown.tree.means[0]
    prior = rows_per_event * task.portfolio.volume.mean() if task.family.allows_zero else 0
    if task.family.is_count and overall > 0:
        prior = 1 / overall
    return np.asarray((actual + prior * overall) / (weight + prior))
