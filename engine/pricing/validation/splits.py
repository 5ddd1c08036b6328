"""Which rows are held out, and the folds of the rest. Rows of one policy stay together.

Each policy draws a number from the seed and its own key, and is placed by the rank of that number. So shares are
exact, the order of the rows is irrelevant, and nearly every policy keeps its place when others come or go.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, is_rising, looked_up
from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import categories
from engine.data.roles import policy_column
from engine.pricing.validation.row_keys import RowKeys, draws, row_keys
from engine.reading.names import squashed

SCARCE_PER_FOLD = 10


def _parts(drawn: Array, sizes: Array) -> Array:
    """Part 0 for the `sizes[0]` lowest draws, part 1 for the next, and so on."""
    starts = np.cumsum(sizes)[:-1]
    lowest_draws = np.sort(drawn)[starts[starts < len(drawn)]]
    parts = np.zeros(len(drawn), np.int16)
    for lowest in lowest_draws:
        parts += drawn >= lowest
    return parts


def _dealt(count: int, folds: int) -> Array:
    """How many each fold has when so many policies are dealt round."""
    return np.asarray(count // folds + (np.arange(folds) < count % folds))


class Splitter:
    """The holdout and the folds of one recipe on one data set."""

    def __init__(self, dataset: Dataset, recipe: Recipe, origin: tuple[Dataset, Array] | None = None) -> None:
        """`origin` is the raw table and each row's place in it. Drawing there keeps a holdout through any step."""
        self.dataset = dataset
        self.recipe = recipe
        self.origin = origin or (dataset.preparation and (dataset.raw, dataset.preparation.parents))
        self.policy = recipe.roles.policy or policy_column(dataset)

    @cached_property
    def _keys(self) -> RowKeys:
        if self.origin and (self.policy is None or squashed(self.policy) in map(squashed, self.origin[0].names)):
            raw, parents = self.origin
            return row_keys(raw, self.policy).through(parents)
        return row_keys(self.dataset, self.policy)

    @property
    def policies(self) -> Array:
        """Each row's policy, numbered from 0. A row without an id is a policy of its own."""
        return self._keys.policies

    def take(self, everything: Portfolio, wanted: Array) -> Portfolio:
        """The wanted rows in standard order, so that a model draws, sums and breaks ties alike for a shuffled file."""
        if self._keys.order is None:
            return everything.take(wanted)
        return everything.at(self._keys.in_order(wanted).astype(np.intp))

    def held_out(self) -> Array:
        """Which rows of the data set are only scored."""
        share = self.recipe.split.holdout
        if self.recipe.roles.holdout:
            return self._flagged(self.recipe.roles.holdout)
        if not share:
            return np.zeros(len(self.dataset.frame), bool)
        if self.recipe.roles.time:
            times = self._times(np.arange(len(self.dataset.frame)))
            cut = np.quantile(times, 1 - share, method="higher")
            return np.asarray(times >= cut if cut > times.min() else times > cut)
        return self._drawn_holdout(share)

    def _flagged(self, name: str) -> Array:
        flags = np.nan_to_num(self.dataset.numbers(name, "holdout"))
        is_odd = (flags != 0) & (flags != 1)
        if is_odd.any():
            row = is_odd.argmax()
            raise InputError(
                f"Column '{name}' marks held-out rows with 1 and others with 0, but row "
                f"{self.dataset.file_rows[row]} holds {flags[row]:g}. Correct it, or choose another column.",
                "holdout",
            )
        return np.asarray(flags == 1)

    def _drawn_holdout(self, share: float) -> Array:
        drawn = draws(self._keys.keys, self.recipe.seed, 0)
        strata = self._strata() if self.recipe.split.stratified else [np.ones(len(drawn), bool)]
        held = np.zeros(len(drawn), bool)
        policies_so_far = 0
        for members in strata:
            count = int(members.sum())
            # Rounding the running total keeps the whole share exact too.
            quota = round(share * (policies_so_far + count)) - round(share * policies_so_far)
            held[members] = _parts(drawn[members], np.array([quota, count - quota])) == 0
            policies_so_far += count
        return looked_up(held, self.policies)

    def _strata(self) -> Iterator[Array]:
        """The policies of each class, or those without a claim and those with one on any row."""
        name = self.recipe.roles.response or ""
        column = self.dataset.column(name, "response")
        if self.dataset.is_text(name):
            of_row = column.cat.codes.to_numpy(np.int32) + 1
        else:
            of_row = (np.nan_to_num(self.dataset.numbers(name)) != 0).astype(np.int32)
        # A policy that the steps removed is in none.
        of_policy = np.full(len(self._keys.keys), -1, np.int32)
        np.maximum.at(of_policy, self.policies, of_row)
        return (of_policy == stratum for stratum in np.flatnonzero(np.bincount(of_row)))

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
        return self._renumbered(portfolio)[0]

    def _renumbered(self, portfolio: Portfolio) -> tuple[Array, Array]:
        """Each row's policy among those present, and which of all the policies those are."""
        policies = looked_up(self.policies, portfolio.rows)
        if is_rising(policies):
            return np.arange(len(policies), dtype=np.int32), policies
        present = np.zeros(len(self._keys.keys), bool)
        present[policies] = True
        return looked_up(np.cumsum(present, dtype=np.int32) - 1, policies), np.flatnonzero(present)

    def _drawn_folds(self, portfolio: Portfolio, wanted: int, repeat: int) -> Array:
        groups, present = self._renumbered(portfolio)
        drawn = draws(looked_up(self._keys.keys, present), self.recipe.seed, 1 + repeat)
        sizes = _dealt(len(drawn), wanted)
        claimed = np.zeros(len(drawn), bool)
        claimed[groups[portfolio.response != 0]] = True
        with_claims = int(claimed.sum())
        # Scarce claims are dealt evenly, so that no fold lacks them. Doing so always would understate
        # the standard error between folds.
        is_scarce = min(with_claims, len(drawn) - with_claims) < SCARCE_PER_FOLD * wanted
        if not (self.recipe.split.stratified or is_scarce):
            return looked_up(_parts(drawn, sizes), groups)
        folds = np.empty(len(drawn), np.int16)
        claim_free_sizes = _dealt(len(drawn) - with_claims, wanted)
        folds[~claimed] = _parts(drawn[~claimed], claim_free_sizes)
        folds[claimed] = _parts(drawn[claimed], sizes - claim_free_sizes)
        return looked_up(folds, groups)

    def folds(self, portfolio: Portfolio, wanted: int, repeat: int = 0) -> Array:
        """Each row's fold, from the fold column, in time order, or drawn by the seed."""
        name = self.recipe.roles.fold
        if name:
            column = self.dataset.stored(name, "fold").iloc[portfolio.rows]
            if column.hasnans:
                row = self.dataset.file_rows[portfolio.rows[column.isna().to_numpy()].min()]
                raise InputError(f"Row {row} has no fold in column '{name}'. Give every fitted row one.", "fold")
            coded = categories(name, column)
            folds = looked_up(np.cumsum(coded.totals() > 0, dtype=np.int32) - 1, coded.codes)
        elif self.recipe.roles.time:
            times = self._times(portfolio.rows)
            counts = np.bincount(times)
            folds = np.unique(((np.cumsum(counts) - counts) * wanted // len(times))[times], return_inverse=True)[1]
        else:
            folds = self._drawn_folds(portfolio, wanted, repeat)
        if not 0 < folds.max() < 1000:
            raise InputError(
                f"Cross-validation needs from 2 to 1,000 folds, and these rows give {folds.max() + 1:,}. "
                "Check the fold column and the policy id.",
                "fold",
            )
        return np.asarray(folds)
