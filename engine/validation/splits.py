"""Which rows are held out, and the folds of the rest. Rows of one policy stay together."""

from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Array, is_rising, looked_up
from engine.data.dataset import Dataset
from engine.data.names import squashed
from engine.data.portfolio import Portfolio
from engine.data.predictors import categories
from engine.data.roles import policy_column
from engine.errors import InputError
from engine.recipe import Recipe

SCARCE_PER_FOLD = 10


class Splitter:
    def __init__(self, dataset: Dataset, recipe: Recipe, origin: tuple[Dataset, Array] | None = None) -> None:
        """`origin` is the raw table and each row's place in it. Drawing there keeps a holdout through any step."""
        self.dataset, self.recipe = dataset, recipe
        self.origin = origin or (dataset.preparation and (dataset.raw, dataset.preparation.parents))
        self.policy = recipe.roles.policy or policy_column(dataset)

    @cached_property
    def _numbered(self) -> tuple[Array, int]:
        table, parents = self.dataset, None
        if self.origin and (self.policy is None or squashed(self.policy) in map(squashed, self.origin[0].names)):
            table, parents = self.origin
        codes: Array = np.arange(len(table.frame), dtype=np.int32)
        if self.policy is not None:
            column = table.stored(self.policy, "policy")
            if not (table.is_number(self.policy) and is_rising(column.to_numpy())):
                codes = pd.factorize(column)[0]
                codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes).astype(np.int32)
        return codes if parents is None else codes[parents], int(codes.max()) + 1

    @property
    def policies(self) -> Array:
        """Each row's policy, numbered from 0. A row without an id is a policy of its own."""
        return self._numbered[0]

    def held_out(self) -> Array:
        name, share = self.recipe.roles.holdout, self.recipe.split.holdout
        if name:
            flags = np.nan_to_num(self.dataset.numbers(name, "holdout"))
            for row in np.flatnonzero((flags != 0) & (flags != 1))[:1]:
                raise InputError(
                    f"Column '{name}' marks held-out rows with 1 and others with 0, but row "
                    f"{self.dataset.file_rows[row]} holds {flags[row]:g}. Correct it, or choose another column.",
                    "holdout",
                )
            return np.asarray(flags == 1)
        if not share:
            return np.zeros(len(self.dataset.frame), bool)
        count = self._numbered[1]
        order = np.random.default_rng([self.recipe.seed, 0]).choice(count, round(share * count), replace=False)
        if self.recipe.roles.time:
            times = self._times(np.arange(len(self.policies)))
            cut = np.quantile(times, 1 - share, method="higher")
            return np.asarray(times >= cut if cut > times.min() else times > cut)
        if self.recipe.split.stratified:
            shuffled = np.random.default_rng([self.recipe.seed, 0]).permutation(count)
            strata = np.zeros(count)
            strata[self.policies] = self._strata()
            shuffled = shuffled[np.argsort(strata[shuffled], kind="stable")]
            order = shuffled[np.diff(np.floor(share * np.arange(count + 1) + 0.5)) > 0]
        held = np.zeros(count, bool)
        held[order] = True
        return np.asarray(held[self.policies])

    def _strata(self) -> Array:
        name = self.recipe.roles.response or ""
        column = self.dataset.column(name, "response")
        return np.asarray(
            column.cat.codes if self.dataset.is_text(name) else np.nan_to_num(self.dataset.numbers(name)) != 0
        )

    def _times(self, rows: Array) -> Array:
        """Each row's rank in time."""
        name = self.recipe.roles.time or ""
        column = self.dataset.trusted(name, "time")
        if column.hasnans:
            raise InputError(
                f"Row {self.dataset.file_rows[column.isna().to_numpy().argmax()]} has no '{name}'. Fill or filter it.",
                "time",
            )
        return np.asarray(categories(name, column).codes[rows].astype(int))

    def groups(self, portfolio: Portfolio) -> Array:
        """The policies of some rows, numbered from 0."""
        own, present = looked_up(self.policies, portfolio.rows), np.zeros(self._numbered[1], bool)
        if is_rising(own):
            return np.arange(len(own), dtype=np.int32)
        present[own] = True
        return looked_up(np.cumsum(present, dtype=np.int32) - 1, own)

    def folds(self, portfolio: Portfolio, wanted: int, repeat: int = 0) -> Array:
        name = self.recipe.roles.fold
        if name:
            column = self.dataset.stored(name, "fold").iloc[portfolio.rows]
            if column.hasnans:
                row = self.dataset.file_rows[portfolio.rows[column.isna().to_numpy().argmax()]]
                raise InputError(f"Row {row} has no fold in column '{name}'. Give every fitted row one.", "fold")
            coded = categories(name, column)
            folds = looked_up(np.cumsum(coded.totals() > 0, dtype=np.int32) - 1, coded.codes)
        elif self.recipe.roles.time:
            times = self._times(portfolio.rows)
            counts = np.bincount(times)
            folds = np.unique(((np.cumsum(counts) - counts) * wanted // len(times))[times], return_inverse=True)[1]
        else:
            groups = self.groups(portfolio)
            shuffled = np.arange(groups.max() + 1, dtype=np.int32)
            np.random.default_rng([self.recipe.seed, 1 + repeat]).shuffle(shuffled)
            claimed, dealt = np.zeros(len(shuffled), bool), np.empty(len(shuffled), np.int16)
            claimed[groups[portfolio.response != 0]] = True
            # Scarce claims are dealt evenly, so that no fold lacks them. Doing so always would understate
            # the standard error between folds.
            if self.recipe.split.stratified or min(claimed.sum(), (~claimed).sum()) < SCARCE_PER_FOLD * wanted:
                shuffled = shuffled[np.argsort(claimed[shuffled], kind="stable")]
            for fold in range(wanted):
                dealt[shuffled[fold::wanted]] = fold
            folds = looked_up(dealt, groups)
        if not 0 < folds.max() < 1000:
            raise InputError(
                f"Cross-validation needs from 2 to 1,000 folds, and these rows give {folds.max() + 1:,}. "
                "Check the fold column and the policy id.",
                "fold",
            )
        return np.asarray(folds)
