"""Steps that turn numbers into bands, and levels into groups."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.recipe import Data, setting
from engine.core.results import info
from engine.data.portfolio import Portfolio, build_portfolio, unusable
from engine.data.predictors import MISSING, band_labels, categories, equal_edges, numbers
from engine.prepare.context import StepContext
from engine.prepare.step import ColumnStep
from engine.pricing.glm.families import family_of
from engine.pricing.learners.pruning import collapse_costs
from engine.pricing.learners.tree_layout import CUT
from engine.pricing.learners.trees import Grower

# The tree that places band edges: the most cuts that it chooses among, and its depth.
TREE_BINS = 4096
TREE_DEPTH = 12


class NamedStep(ColumnStep):
    name: str | None = setting("New column", "Left empty, the column itself is replaced.", None)

    def writes(self) -> list[str]:
        return [self.name or self.column]


class Band(NamedStep):
    """Cuts a number into bands. Each band includes its lower edge."""

    title = "Band a number"

    method: Literal["equal_exposure", "tree"] = setting(
        "Method", "A tree cuts where the response changes most. Edges override either method.", "equal_exposure"
    )
    bands: int = setting("Bands", "The most bands that the method makes.", 6, ge=2, le=200)
    edges: tuple[float, ...] = setting("Edges", "Type them, or drag them on the chart.", (), max_length=500)

    def describe(self) -> str:
        if self.edges:
            edges = [f"{edge:.10g}" for edge in self.edges]
            return f"Band {self.column} at {listing(edges, 20)}"
        return f"Band {self.column} by {self.method.replace('_', ' ')}"

    def learn(self, context: StepContext) -> Self:
        if self.edges:
            return self
        predictor = numbers(self.column, context.dataset.numbers(self.column, "column"))
        rows = context.training_rows()
        if self.method == "tree":
            roles = context.roles.but(predictors=())
            portfolio = replace(build_portfolio(context.dataset, Data(path=""), roles), predictors=[predictor])
            is_blank = np.isnan(context.dataset.numbers(self.column))
            left_out = np.any([is_blank, *unusable(portfolio, roles).values()], axis=0)
            rows = rows[~left_out[rows]]
            edges = self._tree_edges(portfolio.at(rows)) if len(rows) else np.empty(0)
        else:
            weight = np.ones(len(rows))
            if context.roles.exposure and context.roles.exposure in context.dataset.names:
                weight = np.fmax(context.dataset.numbers(context.roles.exposure)[rows], 0.0)
            edges = equal_edges(predictor.take(rows), weight, self.bands)
        if not len(edges):
            raise InputError(f"No cut in '{self.column}' could be found. Type the edges.", "edges")
        return self.but(edges=edges.tolist())

    def _tree_edges(self, portfolio: Portfolio) -> Array:
        """The tree's splits that pruning would keep longest, each moved up to the next value that occurs."""
        family = family_of("poisson" if portfolio.response.min() >= 0 else "gaussian")
        grower = Grower(portfolio, family, TREE_BINS)
        smallest_leaf = max(len(portfolio) // (10 * self.bands), 1)
        grown = grower.grow(np.ones(len(portfolio)), smallest_leaf, TREE_DEPTH, 1)
        by_strength = np.argsort(-collapse_costs(grown)[grown.splits], kind="stable")
        strongest = grown.splits[by_strength][: self.bands - 1]
        midpoints = grower.bins.edges[0]
        predictor = portfolio.predictors[0]
        assert midpoints is not None and predictor.values is not None
        cuts = midpoints[grown.tree.nodes[strongest, CUT] - 1]
        values = predictor.values[predictor.totals() > 0]
        return np.unique(values[np.searchsorted(values, cuts)])

    def apply(self, context: StepContext) -> None:
        values = context.dataset.numbers(self.column, "column")
        edges = np.unique(self.edges)
        codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))
        bands = pd.Categorical.from_codes(codes, pd.Index(band_labels(edges)))
        context.put(self.name or context.dataset.find(self.column), bands)


class Group(NamedStep):
    """Merges levels. Any that are not listed stay as they are, or go into one other group."""

    title = "Group levels"

    groups: dict[str, tuple[str, ...]] = setting("Groups", "Select levels and press Merge.", {})
    other: str | None = setting("Other levels", "A name for all the levels not listed.", None)

    def describe(self) -> str:
        return f"Group {self.column} into {listing([*self.groups, *filter(None, [self.other])], 6)}"

    def apply(self, context: StepContext) -> None:
        coded = categories(self.column, context.dataset.column(self.column, "column"))
        group_of: dict[str, str] = {}
        for group, levels in self.groups.items():
            for level in levels:
                if group_of.setdefault(level, group) != group:
                    raise InputError(
                        f"Level {level} is in both '{group_of[level]}' and '{group}'. Keep it in one.", "groups"
                    )
        absent = [level for level in group_of if level not in coded.levels]
        if absent:
            context.tell(info(f"{context.label} lists levels that no row has: {listing(absent)}."))
        labels = [group_of.get(level, self.other or level) for level in coded.levels]
        order = list(dict.fromkeys(label for label in labels if label != MISSING))
        codes = pd.Index(order).get_indexer(pd.Index(labels))[coded.codes]
        context.put(self.name or context.dataset.find(self.column), pd.Categorical.from_codes(codes, pd.Index(order)))
