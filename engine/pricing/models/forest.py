import math
from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.pricing.learners.selection import margin_page
from engine.pricing.learners.trees import Grower, Grown, TreeScorer, kernels
from engine.pricing.model import Expected, Fit, PortfolioModel, Task

MOST_BINS = 255
FOLDS = 3
OUT_OF_BAG_ROWS = 150_000
# The weights, in claims, that a node's parent may be given.
CREDIBILITIES = (0.1, 0.5, 2, 8, 30, 100)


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
        portfolio, family, rows = task.portfolio, task.family, len(task.portfolio)
        grower = Grower(portfolio, family, MOST_BINS)
        least = self.min_leaf or int(max(2, min(1.5 * grower.rows_per_event, rows / 20), rows / 8000))
        offered = math.ceil(self.predictor_share * len(portfolio.predictors))
        watched = np.sort(np.random.default_rng(task.recipe.seed).permutation(rows)[:OUT_OF_BAG_ROWS])
        groups = task.groups()

        def grow(number: int, grower: Grower = grower, held: Array | None = None) -> tuple[Grown, Array, Array]:
            """A tree, the watched rows that judge it, and their leaves. Given `held` rows, only those judge it."""
            random = np.random.default_rng([task.recipe.seed, number])
            size = groups.max() + 1
            counts = np.bincount(random.integers(size, size=size), minlength=size)[groups]
            if held is not None:
                counts = np.where(held, 0, counts if counts[~held].any() else 1)
            grown = grower.grow(counts, least, self.max_depth, offered, int(random.integers(1, 2**31 - 1)))
            unused = np.flatnonzero(counts[watched] == 0 if held is None else held[watched]).astype(np.int32)
            return grown, unused, grown.tree.leaves(grower.codes, watched[unused])

        forest = task.progress.map(grow, range(self.trees), "Tree")
        judged = forest
        if task.relearns:
            # A row out of the bag still helped the steps to learn. So other trees are judged, grown in folds.
            folds = task.folds(min(FOLDS, max(self.trees, 2)))
            held = [folds == fold for fold in range(folds.max() + 1)]
            growers = [Grower(task.learned_from(~rows), family, MOST_BINS) for rows in held]
            judged = task.progress.map(
                lambda number: grow(number, growers[number % len(held)], held[number % len(held)]),
                range(self.trees),
                "Tree in a fold",
            )
        claim = grower.rows_per_event * portfolio.volume.mean()
        y, weight = portfolio.rate[watched], portfolio.volume[watched]

        def means(grown: Grown, credibility: float) -> Array:
            return np.asarray(kernels().credible_means(grown.tree.nodes, grown.stats, credibility * claim))

        def averages(credibility: float, sizes: list[int]) -> Iterator[Array]:
            """Each watched row's mean over the trees that did not see it."""
            sums, votes = np.zeros(len(y)), np.zeros(len(y))
            for size, (grown, unused, leaves) in enumerate(judged, 1):
                task.progress.check()
                sums[unused] += means(grown, credibility)[leaves]
                votes[unused] += 1
                if size in sizes:
                    yield np.where(votes > 0, sums / np.maximum(votes, 1), grown.tree.means[0])

        def out_of_bag(credibility: float, sizes: list[int]) -> list[float]:
            return [
                float(np.average(family.unit_deviance(y, own), weights=weight)) for own in averages(credibility, sizes)
            ]

        errors = task.progress.map(lambda each: out_of_bag(each, [self.trees])[0], CREDIBILITIES)
        credibility = CREDIBILITIES[int(np.argmin(errors))]
        trees = [grown.with_means(means(grown, credibility) / self.trees) for grown, _, _ in forest]
        scorer = TreeScorer(bins=grower.bins, trees=trees)
        if not family.is_binary and rows == len(watched):
            # Resampling and credibility both pull the total off, though only on a small file.
            scorer = _balanced(scorer, task)

        def describe(expected: Expected) -> Findings:
            sizes = np.unique(np.linspace(min(5, self.trees), self.trees, 20).astype(int)).tolist()
            title = "Mean out-of-bag deviance"
            columns = [
                column("trees", "Trees", "count", sizes),
                column("error", title, "number", out_of_bag(credibility, sizes)),
            ]
            chart = Chart(title="Out-of-bag error", x="trees", y_title=title, marks=[Mark(kind="line", y="error")])
            sampled = f"The out-of-bag error is measured on a sample of {OUT_OF_BAG_ROWS:,} training rows."
            return Findings(
                metrics=[
                    metric("out_of_bag_deviance", title, "number", min(errors)),
                    metric("credibility", "Weight of a node's parent, in claims", "number", credibility),
                    metric("min_leaf", "Smallest leaf allowed", "count", least),
                ],
                pages=[
                    Page(
                        tab="Out of bag",
                        chart=chart,
                        tables=[Table(key="out_of_bag", title=chart.title, columns=columns)],
                    ),
                    *(
                        margin_page((2 * y - 1) * (2 * own - 1), "out-of-bag rows")
                        for own in averages(credibility, [self.trees] * family.is_binary)
                    ),
                ],
                notes=[info(sampled)] if rows > OUT_OF_BAG_ROWS else [],
            )

        def gains() -> dict[str, float]:
            return task.named(np.mean([grown.gains(len(portfolio.predictors)) for grown, _, _ in forest], axis=0))

        return Fit(scorer, family.unlinked(), describe, gains)


def _balanced(scorer: TreeScorer, task: Task) -> TreeScorer:
    """Scaled to give the actual total, or shifted where the response can be negative."""
    portfolio = task.portfolio
    actual = portfolio.actual.sum()
    expected = portfolio.volume @ scorer.linear(portfolio.predictors, len(portfolio), task.progress)
    if not task.family.power:
        return scorer.model_copy(update={"shift": float((actual - expected) / portfolio.volume.sum())})
    trees = [tree.model_copy(update={"means": tree.means * (actual / expected)}) for tree in scorer.trees]
    return scorer.model_copy(update={"trees": trees})
